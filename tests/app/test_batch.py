"""What `convert` promises of a folder of models."""

import contextlib
import json
import os
import resource
import signal
from pathlib import Path

from sandbox import CASES, COND, PLAIN, PROGRAM, SAMPLES, Sandbox, wait_for, workspace

SAVED_MODEL = CASES / "format/saved_model_v2/saved_model"
CHECKPOINT = CASES / "format/meta_ref"
ONNX = CASES / "onnx/external_data"
SHARD = "model.data-00000-of-00001"


class Batch(Sandbox):
    def report(self):
        return json.loads(self.path("report.json").read_text())

    def outcomes(self):
        return {entry["input"]: entry["error"] or "ok" for entry in self.report()["models"]}


class Finding(Batch):
    def test_mirrors_a_tree_and_counts_each_model_once(self):
        self.write("in/a/b/cond.pbtxt", COND)
        self.copy(SAVED_MODEL, "in/a/saved.v2")
        self.copy(CHECKPOINT, "in/training")
        self.copy(ONNX, "in/onnx")
        self.copy(CASES / "onnx/opset_11/model.onnx", "in/really_onnx.pb")
        self.call("convert in -o out -j 2")
        self.assertEqual(self.names("out"),
                         ["a/b/cond.pb", "a/saved.v2.pb", "onnx/model.onnx", "really_onnx.onnx", "training/model.pb"])
        self.assertIn("[5/5] in/", self.messages)
        self.assertTrue(self.messages.endswith("5 models: 5 converted, 0 up to date, 0 failed.\n"))
        self.call("convert in -o alone -j 1")
        self.assertEqual(self.files("alone"), self.files("out"))

    def test_skips_what_is_no_model(self):
        self.write("in/plain.pbtxt", PLAIN)
        for name, content in {
            "notes.txt": "no model", "feed.json": '{"x": 1}', "labels.pbtxt": "item { id: 1 }",
            "texture.png.meta": "fileFormatVersion: 2", "ci.yml": "node: 18", "model.json": '{"layers": 3}',
            "test_data_set_0/input_0.pb": b"\x08\x01\x10\x01\x4a\x04\0\0\0\0", ".cache/model.pb": "?",
        }.items():
            self.write("in/" + name, content)
        os.mkfifo(self.path("in/pipe.pb"))
        os.mkfifo(self.path("in/pipe.switchyard.json"))
        self.call("convert in -o out")
        self.assertEqual(self.names("out"), ["plain.pb"])
        self.assertNotIn("warning", self.messages)

    def test_warns_of_models_that_it_does_not_read(self):
        self.write("in/net.h5", b"\x89HDF\r\n\x1a\n\0")
        self.write("in/web/model.json", '{"modelTopology": {"model_config": {}}}')
        self.refuses("convert in -o out", "Keras")
        self.write("in/plain.pbtxt", PLAIN)
        self.call("convert in -o out --report report.json")
        keras, layers = self.report()["warnings"]
        self.assertRegex(keras, "in/net.h5: .*Keras.* skipped")
        self.assertIn("layers model", layers)

    def test_a_damaged_model_fails_and_stops_no_other(self):
        damaged = {
            "cut.pb": (CASES / "cond/nested_2/model.pb").read_bytes()[:-90], "empty.onnx": "", "text.pbtxt": COND[:-9],
            "zeros.meta": bytes(64), "page.pbtxt": "<!DOCTYPE html><html>", "web/model.json": '{"format": "graph-m',
            "lfs.meta": "version https://git-lfs.github.com/spec/v1\n", "broken.switchyard.json": "{",
            "orphan.switchyard.json": workspace("gone.pb"),
        }
        for name, content in damaged.items():
            self.write("in/" + name, content)
        self.copy(CHECKPOINT, "in/no_shard")
        self.path("in/no_shard/" + SHARD).unlink()
        self.copy(SAVED_MODEL, "in/no_graph")
        self.path("in/no_graph/saved_model.pb").unlink()
        self.path("in/dangling.pb").symlink_to("nowhere")
        self.write("in/plain.pbtxt", PLAIN)
        self.call("convert in -o out --report report.json", 1)
        self.assertIn("13 models: 1 converted, 0 up to date, 12 failed.", self.messages)
        self.assertEqual([path.name for path in self.path("out").iterdir()], ["plain.pb"])
        for entry in self.report()["models"]:
            self.assertEqual(entry["ok"], entry["input"] == "in/plain.pbtxt")
            self.assertEqual(entry["ok"], entry["error"] is None)
            self.assertIn(entry["error"] or "", self.messages)

    def test_a_workspace_file_stands_in_for_its_model(self):
        self.write("in/cond.pbtxt", COND)
        self.write("in/ops.pb", b"\x0a\x06\x0a\x04Mine")
        self.write("in/negative.switchyard.json", workspace("cond.pbtxt", set={"p:0": False}, op_defs=["ops.pb"]))
        self.copy(SAVED_MODEL, "in/saved")
        self.write("in/by_file.switchyard.json", workspace("saved/saved_model.pb"))
        self.copy(CHECKPOINT, "in/training")
        self.write("in/by_prefix.switchyard.json", workspace("training/model"))
        self.copy(SAVED_MODEL, "in/other")
        self.write("in/other/inside.switchyard.json", workspace("."))
        self.call("convert in -o out")
        self.assertEqual(self.names("out"), ["by_file.pb", "by_prefix.pb", "negative.pb", "other/inside.pb"])
        self.assertIn("[-2.0]", self.call("run out/negative.pb --feed x=2"))
        self.call("convert in -o out --set p=true")
        self.assertIn("[2.0]", self.call("run out/negative.pb --feed x=2"))

    def test_a_model_has_one_output_however_it_is_named(self):
        self.copy(CHECKPOINT, "a")
        self.copy(SAVED_MODEL, "saved")
        self.write("cond.pbtxt", COND)
        self.write("cond.switchyard.json", workspace("cond.pbtxt"))
        self.call(f"convert a/model a/model.index a/model.meta a/{SHARD} saved/saved_model.pb saved/ "
                  "cond.pbtxt cond.switchyard.json -o out --report report.json")
        self.assertEqual(self.names("out"), ["cond.pb", "model.pb", "saved.pb"])
        self.assertEqual(list(self.outcomes()), ["a/model", "saved/saved_model.pb", "cond.switchyard.json"])

    def test_follows_links_but_not_in_circles(self):
        self.write("in/v1/plain.pbtxt", PLAIN)
        self.write("elsewhere/cond.pbtxt", COND)
        self.write("beside.pbtxt", PLAIN)
        for link, target in {"in/a_latest": "v1", "in/linked": "../elsewhere", "in/alias.pbtxt": "v1/plain.pbtxt",
                             "in/v1/up": "..", "in/above": "..", "elsewhere/back": "../in", "in/itself": "itself",
                             "in/results": "../out"}.items():
            self.path(link).symlink_to(target)
        for _ in range(2):
            self.call("convert in -o out")
            self.assertEqual(self.names("out"), ["alias.pb", "linked/cond.pb", "v1/plain.pb"])

    def test_the_output_folder_may_lie_inside_the_input(self):
        self.write("in/plain.pbtxt", PLAIN)
        for output in ["in/out", "./in/../in/out/"]:
            self.call("convert in -o " + output)
            self.assertEqual(self.names("in"), ["out/plain.pb", "plain.pbtxt"])


class Options(Batch):
    def setUp(self):
        super().setUp()
        self.write("in/cond.pbtxt", COND)
        self.write("in/plain.pbtxt", PLAIN)

    def test_a_pin_that_one_model_lacks_is_a_warning(self):
        self.call("convert in -o out --set p=false --report report.json")
        cond, plain = self.report()["models"]
        self.assertEqual((cond["before"]["ops"]["Switch"], cond["after"]["nodes"], cond["warnings"]), (1, 2, []))
        self.assertEqual(cond["rewrites"][0]["kind"], "pinned_input")
        self.assertIn("no input named 'p'", plain["warnings"][0])

    def test_a_pin_that_all_lack_is_an_error(self):
        for pin in ["--set q=true", "--shape q=1", "--set p=true --set q=true -j 2"]:
            self.refuses("convert in -o out " + pin, "None of the models has an input named 'q'")

    def test_an_assumption_that_one_model_lacks_is_a_warning(self):
        self.copy(SAMPLES / "collatz.pbtxt", "in/loop.pbtxt")
        self.call("convert in -o out --max-trips while=3 --take while/cond=then --report report.json")
        _, loop, plain = self.report()["models"]
        self.assertEqual(loop["warnings"], [])
        self.assertIn(b"assumptions_hold", self.files("out")["loop.pb"])
        self.assertIn("no loop or conditional named 'while'", plain["warnings"][0])
        self.assertIn("no loop or conditional named 'while/cond'", plain["warnings"][1])

    def test_an_assumption_that_all_lack_is_an_error(self):
        self.refuses("convert in -o out --max-trips q=3", "None of the models has a loop named 'q'")
        self.refuses("convert in -o out --take q=then", "None of the models has a conditional named 'q'")

    def test_draws_beside_each_output(self):
        self.call("convert in -o out --svg --to onnx")
        self.assertEqual(self.names("out"), ["cond.onnx", "cond.svg", "plain.onnx", "plain.svg"])
        self.assertIn(b"negated", self.files("out")["cond.svg"])

    def test_what_cannot_be_verified_is_not_written(self):
        self.write("in/deep/odd.pbtxt", PLAIN.replace("Neg", "Mystery"))
        self.call("convert in -o out --verify --svg", 1)
        self.assertEqual(sorted(os.listdir(self.path("out"))), ["cond.pb", "cond.svg", "plain.pb", "plain.svg"])

    def test_writes_to_a_pipe_only_what_is_verified(self):
        self.assertIn('op: "Neg"', self.call("convert in/plain.pbtxt --verify --to pbtxt -o /dev/stdout"))
        self.write("odd.pbtxt", PLAIN.replace("Neg", "Mystery"))
        self.assertEqual(self.call("convert odd.pbtxt --verify --to pbtxt -o /dev/stdout", 1), "")


class Updating(Batch):
    def converts(self, flags="", status=0):
        """The models that are converted anew."""
        self.call("convert in -o out --update --report report.json " + flags, status)
        return [entry["input"] for entry in self.report()["models"] if not entry["up_to_date"]]

    def test_goes_by_content_and_not_by_date(self):
        self.write("in/cond.pbtxt", COND)
        self.write("in/plain.pbtxt", PLAIN)
        self.assertEqual(len(self.converts()), 2)
        written = self.path("out/cond.pb").stat().st_ino
        self.path("in/cond.pbtxt").touch()
        self.assertEqual(self.converts("-j 2"), [])
        self.assertIn("0 converted, 2 up to date, 0 failed", self.messages)
        self.write("in/plain.pbtxt", PLAIN.replace("Neg", "Abs"))
        os.utime(self.path("in/plain.pbtxt"), (0, 0))
        self.assertEqual(self.converts(), ["in/plain.pbtxt"])
        self.assertEqual(self.path("out/cond.pb").stat().st_ino, written)
        self.write("out/cond.pb", "replaced")
        self.assertEqual(self.converts(), ["in/cond.pbtxt"])

    def test_notices_options(self):
        self.write("in/cond.pbtxt", COND)
        for flags in ["", "--set p=true", "--set p=false", "--no-fold", "--outputs x", "--verify", "--partial",
                      "--svg"]:
            with self.subTest(flags):
                self.assertEqual(self.converts(flags), ["in/cond.pbtxt"])
                self.assertEqual(self.converts(flags), [])
        self.path("out/cond.svg").unlink()
        self.assertEqual(self.converts("--svg"), ["in/cond.pbtxt"])
        for pin in [True, False]:
            self.write("in/cond.switchyard.json", workspace("cond.pbtxt", set={"p": pin}))
            self.assertEqual(self.converts(), ["in/cond.switchyard.json"])

    def test_notices_weights(self):
        self.copy(ONNX, "in/onnx")
        self.copy(CHECKPOINT, "in/training")
        self.path("in/training/model.index").rename(self.path("later.index"))
        self.converts()
        self.path("later.index").rename(self.path("in/training/model.index"))
        self.assertEqual(self.converts(), ["in/training/model.meta"])
        self.write("in/onnx/weights.bin", self.path("in/onnx/weights.bin").read_bytes()[::-1])
        self.assertEqual(self.converts(), ["in/onnx/model.onnx"])
        self.write("in/training/" + SHARD, self.path("in/training/" + SHARD).read_bytes()[::-1])
        for _ in range(2):
            self.assertEqual(self.converts(status=1), ["in/training/model.meta"])


class Refusing(Batch):
    def test_two_inputs_never_share_an_output(self):
        self.write("a/model.pbtxt", COND)
        self.write("b/model.pbtxt", PLAIN)
        self.write("c/one.switchyard.json", workspace("../a/model.pbtxt"))
        self.write("d/one.switchyard.json", workspace("../a/model.pbtxt", no_fold=True))
        self.copy(CASES / "onnx/opset_11/model.onnx", "model.onnx")
        for words in ["a/model.pbtxt b/model.pbtxt -o out", "a b -o out", "c d -o out", "a model.onnx -o out --to onnx",
                      "a model.onnx -o out --svg", "a -o out --report out/../out/model.pb"]:
            with self.subTest(words):
                self.refuses("convert " + words, "would both be written")

    def test_an_input_is_never_overwritten(self):
        self.write("in/model.pbtxt", PLAIN)
        self.write("feed.json", '{"x": 1}')
        self.write("ops.pbtxt", 'op { name: "Mine" }')
        self.write("m.switchyard.json", workspace("in/model.pbtxt", feed="feed.json"))
        self.write("beams.json", '{"array": [[1]], "parent_ids": [[0]], "sequence_length": [1]}')
        self.copy(SAVED_MODEL, "saved")
        self.copy(CHECKPOINT, "training")
        self.path("alias").symlink_to("in")
        self.path("soft/model.pbtxt").symlink_to("../in/model.pbtxt")
        self.path("hard/model.pbtxt").hardlink_to(self.path("in/model.pbtxt"))
        for words in [
            *(f"convert in --to pbtxt -o {folder}" for folder in ["in", "./in/../in/", "alias", "soft", "hard"]),
            *(f"convert in/model.pbtxt -o {folder}/model.pbtxt" for folder in ["alias", "soft", "hard"]),
            "convert saved -o saved/saved_model.pb", f"convert training/model --to pb -o training/{SHARD}",
            "convert m.switchyard.json -o in/model.pbtxt", "convert m.switchyard.json -o m.switchyard.json",
            "convert m.switchyard.json -o feed.json", "convert in/model.pbtxt --op-defs ops.pbtxt -o ops.pbtxt",
            "convert in -o out --report in/model.pbtxt", "svg in/model.pbtxt -o alias/model.pbtxt",
            "run in/model.pbtxt --feed feed.json -o feed.json", "run m.switchyard.json -o feed.json",
            "verify m.switchyard.json --save-feed in/model.pbtxt", "beams beams.json --svg beams.json",
            "view m.switchyard.json --screenshot in/model.pbtxt",
        ]:
            with self.subTest(words):
                self.refuses(words, "would replace the input")
        weights = self.files("training")
        self.call(f"convert training -o out --report training/{SHARD}", 1)
        self.assertEqual(self.files("training"), weights)

    def test_a_report_that_cannot_be_written_is_found_out_first(self):
        self.write("in/model.pbtxt", PLAIN)
        self.refuses("convert in -o out --report in", "cannot be written: Is a directory")
        self.refuses("convert in -o out --report in/model.pbtxt/a/report.json", "cannot be written: Not a directory")


def is_running(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def writing_children(parent, folder):
    """The processes that `parent` started and that have a file open for writing in the folder."""
    children = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int((process / "stat").read_text().rpartition(")")[2].split()[1]) == parent and any(
                    link.readlink().is_relative_to(folder) for link in (process / "fd").iterdir()):
                children.add(int(process.name))
    return children


class Mishaps(Batch):
    def setUp(self):
        super().setUp()
        self.write_endless("in/endless")
        self.write("in/plain.pbtxt", PLAIN)
        self.old = {"endless.pb": b"old", "endless.svg": b"old", "plain.pb": b"old", "plain.svg": b"old"}
        for name, content in self.old.items():
            self.write("out/" + name, content)

    def start_writing(self):
        """Gives a batch and its child, which has written its files but will never have verified them."""
        batch = self.start("convert in -o out --verify --svg --report report.json", start_new_session=True,
                           preexec_fn=self.prepare_process)
        return batch, wait_for(lambda: writing_children(batch.pid, self.path("out"))).pop()

    @staticmethod
    def prepare_process():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for number in [signal.SIGINT, signal.SIGHUP]:
            signal.signal(number, signal.SIG_DFL)

    def assert_only_plain_is_new(self):
        self.assertEqual({name: content == b"old" for name, content in self.files("out").items()},
                         {"endless.pb": True, "endless.svg": True, "plain.pb": False, "plain.svg": False})

    def test_a_hang_stops_no_other(self):
        self.call("convert in -o out --verify --svg --time-limit 3 --report report.json", 1)
        self.assertIn("took more than 3 s", self.outcomes()["in/endless.switchyard.json"])
        self.assert_only_plain_is_new()

    def test_a_crash_stops_no_other(self):
        batch, child = self.start_writing()
        os.kill(child, signal.SIGABRT)
        self.assertEqual(batch.wait(), 1)
        self.assertIn("ended on a signal", self.outcomes()["in/endless.switchyard.json"])
        self.assert_only_plain_is_new()

    def test_models_are_converted_at_once(self):
        batch = self.start("convert in -o out --verify -j 2")
        self.assertIn("[1/2] in/plain.pbtxt -> out/plain.pb", batch.stderr.readline())

    def test_a_signal_leaves_no_process_and_no_part_of_a_file(self):
        self.write("report.json", "old")
        before = self.files()
        for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT), (os.kill, signal.SIGTERM),
                             (os.kill, signal.SIGHUP), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL)]:
            with self.subTest(send=send.__name__, signal=number.name):
                batch, child = self.start_writing()
                send(batch.pid, number)
                self.assertEqual(batch.wait(), -number)
                wait_for(lambda: not is_running(child))
                after = self.files()
                if number == signal.SIGKILL and not self.has_unnamed_files():
                    after = {name: content for name, content in after.items() if not name.endswith(".tmp")}
                self.assertEqual(after, before)

    def test_too_little_memory_is_an_error(self):
        if b"__asan_init" in Path(PROGRAM).read_bytes():
            self.skipTest("A sanitiser reserves more address space than any limit allows.")
        self.write("square.pbtxt", 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'
                                   'node { name: "out" op: "MatMul" input: "x" input: "x" }')
        self.write("feed.json", json.dumps({"x": [[1] * 500] * 500}))
        for words in ["run square.pbtxt --feed feed.json -o out.npz",
                      "convert in/plain.pbtxt -o out.onnx --svg --verify"]:
            statuses = []
            while statuses[-1:] != [0]:
                size = (16 + len(statuses)) << 20
                process = self.start(words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size)))
                messages = process.communicate()[1]
                statuses.append(process.returncode)
                # With the least room, the system cannot even load the program.
                if process.returncode not in (0, 127):
                    self.assertEqual(process.returncode, 1, f"{words} in {size} bytes: {messages}")
                    self.assertIn("not enough memory", messages)
            self.assertIn(1, statuses)

    def has_unnamed_files(self):
        with contextlib.suppress(OSError):
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
            return True
        return False

    def test_a_full_disk_leaves_the_old_files(self):
        def with_room(size):
            return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}

        self.write("report.json", "old")
        before = self.files()
        self.call("convert in -o out --report report.json", 1, **with_room(10))
        self.assertIn("report.json: The file cannot be written", self.messages)
        self.assertEqual(self.files(), before)
        # The models fit, but not their pictures.
        self.call("convert in -o out --svg", 1, **with_room(1000))
        self.assertIn("plain.svg: The file cannot be written", self.messages)
        self.call("svg in/plain.pbtxt -o out/plain.svg", 1, **with_room(1000))
        self.assertEqual(self.files(), before)
        self.call("convert in/plain.pbtxt -o out/plain.pb", **with_room(1000))
