"""Files as people save and name them give the clean file's result, and foreign ones are told what they are."""

import codecs
import gzip
import io
import json
import pickle
import re
import subprocess
import sys
import tarfile
import zipfile

import numpy as np

from sandbox import CASES, COND, Sandbox, workspace

SAVINGS = {
    "a byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "UTF-16LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16BE with CRLF": lambda text: codecs.BOM_UTF16_BE + text.replace("\n", "\r\n").encode("utf-16-be"),
}

JS_MODEL = json.dumps({
    "format": "graph-model",
    "modelTopology": {"node": [{"name": "w", "op": "Const", "attr": {"dtype": {"type": "DT_FLOAT"}}},
                               {"name": "out", "op": "Neg", "input": ["w"]}]},
    "weightsManifest": [{"paths": ["shard1.bin"], "weights": [{"name": "w", "shape": [1], "dtype": "float32"}]}],
}, indent=1)


def zipped(name, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(name, content)
    return data.getvalue()


def tarred():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.add(CASES / "cond/simple/model.pb", "model.pb")
    return data.getvalue()


class Text(Sandbox):
    def test_each_text_input_in_each_encoding(self):
        self.write("cond.pbtxt", COND)
        self.call("convert cond.pbtxt -o cond.json")
        self.write("shard1.bin", np.float32(3).tobytes())
        self.write("odd.pbtxt", 'node { name: "out" op: "Odd" }')
        beams = '{"array": [[0], [1]],\n"parent_ids": [[0], [0]],\n"sequence_length": [2]}'
        self.write("beams.json", beams)
        run = "run {} --feed x=2 --feed p=false"
        for name, clean, words, expected in [
            ("a.pbtxt", COND, run, "[-2.0]"),
            ("a.json", self.path("cond.json").read_text(), run, "[-2.0]"),
            ("model.json", JS_MODEL, "run {}", "[-3.0]"),
            ("feed.json", '{"x": 2,\n"p": false}', "run cond.pbtxt --feed {}", "[-2.0]"),
            ("a.switchyard.json", workspace("cond.pbtxt").replace(",", ",\n"), run, "[-2.0]"),
            ("search.json", beams, "beams {} --json", "[0, 1]"),
            ("words.txt", "où\n你\n", "beams beams.json --vocabulary {}", "beam 0  où  你\n"),
            ("ops.pbtxt", 'op {\nname: "Odd"\noutput_arg { name: "y" type: DT_INT64 }\n}',
             "info odd.pbtxt --op-defs {}", "int64"),
        ]:
            for saving, encode in SAVINGS.items():
                with self.subTest(name, saving=saving):
                    self.write(name, encode(clean))
                    self.assertIn(expected, self.call(words.format(name)))

    def test_comments(self):
        self.write("a.pbtxt", "# first\n" + COND.replace("{ name", "{ # op: 'No' }\n name") + "# last")
        self.write("feed.json", '// first\n{"x": 2, /* never */ "p": false}')
        self.write("a.switchyard.json", "// first\n" + workspace("a.pbtxt", feed="feed.json"))
        self.assertIn("[-2.0]", self.call("run a.switchyard.json"))

    def test_camel_case_and_snake_case(self):
        camel = (CASES / "format/json_functions/model.json").read_text()
        snake = re.sub(r'"(nodeDef|inputArg|outputArg|tensorShape|intVal|floatVal|minConsumer)":',
                       lambda key: re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), key[0]), camel)
        self.assertIn('"node_def"', snake)
        for name, text in {"camel": camel, "snake": snake}.items():
            self.write(name + ".json", text)
            self.call(f"convert {name}.json -o {name}.pb")
        self.assertEqual(self.files()["snake.pb"], self.files()["camel.pb"])

    def test_a_fault_is_named(self):
        for line, word in {1: "#", 4: "Switch"}.items():
            self.write("coloured.pbtxt", COND.replace(word, "\x1b[1m" + word))
            self.refuses("info coloured.pbtxt", f"coloured.pbtxt:{line}: The text has the control character")
        self.write("beams.json", '{"array": [[0]], "parent_ids": [[0]], "sequence_length": [1]}')
        for words, message in {"": "is empty", '{"a": "b"}': "no vocabulary", "\0\1": "not text"}.items():
            self.write("words.txt", words)
            self.refuses("beams beams.json --vocabulary words.txt", message)
        self.write("cond.pbtxt", COND)
        self.write("a.switchyard.json", '{"version": 1,\n "model": "cond.pbtxt",}')
        self.refuses("info a.switchyard.json", "a.switchyard.json:2:24: The JSON is malformed")
        self.write("feed.json", json.dumps({"x": float("nan")}))
        self.refuses("run cond.pbtxt --feed feed.json", '"nan"')
        self.refuses("beams feed.json", "feed.json:1:7")


class Names(Sandbox):
    def test_a_wrong_or_upper_case_ending(self):
        for source in [CASES / "cond/simple/model.pb", CASES / "format/text/model.pbtxt",
                       CASES / "format/json/model.json", CASES / "onnx/opset_11/model.onnx"]:
            self.call(["convert", source, "-o", "clean.onnx"])
            for name in ["m.PB", "m.onnx", "m.pbtxt", "m.JSON", "m.txt", "m"]:
                with self.subTest(source.name, name=name):
                    self.copy(source, name)
                    self.call(f"convert {name} -o OUT.ONNX")
                    self.assertEqual(self.files()["OUT.ONNX"], self.files()["clean.onnx"])

    def test_upper_case_endings_of_other_files(self):
        self.write("cond.pbtxt", COND)
        with self.path("X.NPY").open("wb") as file:
            np.save(file, np.float32(2))
        self.write("A.SWITCHYARD.JSON", workspace("cond.pbtxt", feed={"x": "X.NPY"}))
        for words in ["A.SWITCHYARD.JSON", "cond.pbtxt --feed x=X.NPY"]:
            self.call(f"run {words} --feed p=false -o OUT.JSON")
            self.assertEqual(json.loads(self.files()["OUT.JSON"])["out:0"]["data"], [-2])
        self.write("unmarked.json", workspace("cond.pbtxt"))
        self.refuses("info unmarked.json", "end its name in .switchyard.json")

    def test_spaces_and_accents_in_paths(self):
        self.copy(CASES / "format/meta_ref", "mes modèles/été 2")
        self.write("mes modèles/ça va.switchyard.json", workspace("été 2/model"))
        self.call(["convert", "mes modèles", "-o", "déjà fait", "--verify", "--svg", "--report", "résumé 1.json"])
        self.assertEqual(self.names("déjà fait"), ["ça va.pb", "ça va.svg"])
        self.assertEqual(json.loads(self.files()["résumé 1.json"])["models"][0]["output"], "déjà fait/ça va.pb")

    def test_a_checkpoint_by_its_prefix_and_a_saved_model_by_its_file(self):
        for usual, other in [("meta_ref/model.meta", "meta_ref/model"),
                             ("saved_model_v2/saved_model", "saved_model_v2/saved_model/saved_model.pb")]:
            self.call(["convert", CASES / "format" / usual, "-o", "usual.pb"])
            self.call(["convert", CASES / "format" / other, "-o", "other.pb"])
            self.assertEqual(self.messages, "")
            self.assertEqual(self.files()["other.pb"], self.files()["usual.pb"])


class Arrays(Sandbox):
    def setUp(self):
        super().setUp()
        for dtype in ["FLOAT", "INT32"]:
            self.write(dtype, 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_%s } } }'
                              'node { name: "out" op: "Neg" input: "x" }' % dtype)

    def test_as_numpy_saves_them(self):
        values = np.arange(24).reshape(2, 3, 4)
        for model, dtypes in {"FLOAT": ["<f4", ">f4", "<f8", ">f8"], "INT32": ["<i4", ">i4", "<i8", ">i8"]}.items():
            for array in [values.astype(dtype, order=order) for dtype in dtypes for order in "CF"]:
                np.save(self.path("x.npy"), array)
                np.savez(self.path("plain.npz"), x=array)
                np.savez_compressed(self.path("compressed.npz"), x=array)
                for feed in ["x=x.npy", "plain.npz", "compressed.npz"]:
                    with self.subTest(feed, dtype=array.dtype.str, fortran=array.flags.f_contiguous):
                        self.call(f"run {model} --feed {feed} -o out.npz")
                        with np.load(self.path("out.npz")) as outputs:
                            self.assertEqual(outputs["out:0"].dtype, dtypes[0])
                            self.assertEqual(outputs["out:0"].tolist(), (-values).tolist())

    def test_a_wide_value_that_does_not_fit_is_refused(self):
        for model, value in {"FLOAT": np.float64(1e300), "INT32": np.int64(1 << 31)}.items():
            np.save(self.path("x.npy"), value)
            self.refuses(f"run {model} --feed x=x.npy", "out of its range")


class TablesAndImages(Sandbox):
    def model(self, dtype, *dims):
        shape = " ".join("dim { size: %d }" % dim for dim in dims)
        self.write("m.pbtxt", 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_%s } }'
                              'attr { key: "shape" value { shape { %s } } } }'
                              'node { name: "out" op: "Identity" input: "x" }' % (dtype, shape))

    def follow_remedy(self, name, kind):
        """Gives the output of a run on the file that the message says to make."""
        for feed in [name, "x=" + name]:
            self.refuses(f"run m.pbtxt --feed {feed}", kind)
        code = "import numpy\n" + self.messages.split("`")[1]
        subprocess.run([sys.executable, "-c", code], cwd=self.folder, check=True)
        self.call(f"run m.pbtxt --feed x={name.split('.')[0]}.npy -o out.npz")
        with np.load(self.path("out.npz")) as outputs:
            return outputs["out:0"].tolist()

    def test_a_table(self):
        for dtype, text, expected in [("FLOAT", "1.5,2\n3,4\n", [[1.5, 2], [3, 4]]),
                                      ("INT32", "\ufeff1;2\r\n", [[1, 2]]),
                                      ("INT64", "1\t2\n", [[1, 2]])]:
            with self.subTest(text):
                self.model(dtype, -1, 2)
                self.write("rows.csv", text)
                self.assertEqual(self.follow_remedy("rows.csv", "This is a CSV table"), expected)

    def test_an_image_for_a_model_that_decodes_it(self):
        self.model("STRING", -1)
        self.write("cat.gif", b"GIF89a\0\1;")
        self.assertEqual([np.bytes_(text) for text in self.follow_remedy("cat.gif", "a GIF image")], [b"GIF89a\0\1;"])

    def test_an_image_for_a_model_of_pixels(self):
        self.model("FLOAT", 1, 3, 20, 30)
        self.write("cat.png", b"\x89PNG\r\n\x1a\n")
        self.refuses("run m.pbtxt --feed cat.png", '.resize((30, 20)), "float32").transpose(2, 0, 1)[None])')


class Foreign(Sandbox):
    def test_is_told_what_it_is_and_what_to_do(self):
        for name, content, kind, remedy in [
            ("model.pb", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer", "git lfs pull"),
            ("model.onnx", "\n<!DOCTYPE html>\n<html>", "HTML page", "Download the raw file"),
            ("model.zip", zipped("model.pb", "?"), "zip archive", "Unpack"),
            ("model.tar", tarred(), "tar archive", "Unpack"),
            ("model.tar.gz", gzip.compress(tarred()), "gzip archive", "Unpack"),
            ("model.h5", b"\x89HDF\r\n\x1a\n\0\0", "Keras .h5", "model.export"),
            ("model.keras", zipped("metadata.json", '{"keras_version": "3"}'), "Keras .keras", "model.export"),
            ("model.tflite", b"\x1c\0\0\0TFL3", "TFLite file is cut short", "export it again"),
            ("model.pt", zipped("model/data.pkl", "?"), "PyTorch", "torch.export.save"),
            ("old.pth", pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch", "torch.export.save"),
            ("model.json", '{"modelTopology": {"class_name": "Sequential"}}', "layers model", "tensorflowjs_converter"),
        ]:
            with self.subTest(name):
                self.write(name, content)
                self.refuses(f"convert {name} -o out.onnx", name + ": ")
                self.assertRegex(self.messages, f"{kind}.*{remedy}")

    def test_a_missing_shard_is_named(self):
        self.copy(CASES / "format/meta_ref", "training")
        self.copy(CASES / "format/saved_model_v2/saved_model", "saved")
        self.copy(CASES / "onnx/external_data", "onnx")
        self.write("web/model.json", JS_MODEL)
        for model, shard in {"training": "training/model.data-00000-of-00001", "web": "web/shard1.bin",
                             "saved": "saved/variables/variables.data-00000-of-00001",
                             "onnx/model.onnx": "onnx/weights.bin"}.items():
            with self.subTest(model):
                self.path(shard).unlink(missing_ok=True)
                self.refuses(f"convert {model} -o out.onnx", self.path(shard).name + "', which is missing. Copy it")
