"""`verify`, and what `convert` does with feeds and with inputs that it does not need."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
from sandbox import CASES, COND, DATA, PLAIN, SAMPLES, Sandbox

PAIRS = DATA / "pairs"
CHAIN = PLAIN + 'node { name: "last" op: "Exp" input: "out" }\n'
WEIGHT = 'node { name: "w" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2 } } } }\n'


def chain_of_images(length, side):
    dims = f"dim {{ size: {side} }} " * 2
    lines = [f'node {{ name: "n0" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} '
             f'attr {{ key: "shape" value {{ shape {{ {dims} }} }} }} }}']
    lines += [f'node {{ name: "n{i + 1}" op: "Neg" input: "n{i}" }}' for i in range(length)]
    return "\n".join(lines)


class Verify(Sandbox):
    def verdict(self, words, status=0):
        return json.loads(self.call(words + " --json", status))

    def pairs(self):
        """Each pair's description and folder."""
        for pair in sorted(PAIRS.iterdir()):
            self.copy(pair, pair.name)
            yield json.loads((pair / "pair.json").read_text()), pair.name

    def test_pairs_get_their_verdict_on_made_up_inputs(self):
        for pair, name in self.pairs():
            words = f"verify {name}/a.onnx {name}/b.onnx --tolerance {pair['tolerance']}"
            self.assertIs(self.verdict(words, 0 if pair["agree"] else 1)["agree"], pair["agree"])

    def test_layers_name_a_fair_suspect(self):
        for pair, name in self.pairs():
            for first, second, more in [("a", "b", f"--tolerance {pair['tolerance']}"), ("a", "b", ""), ("b", "a", "")]:
                words = f"verify {name}/{first}.onnx {name}/{second}.onnx --feed {name}/feed.npz --layers {more}"
                verdict = self.verdict(words, 0 if pair["agree"] else 1)
                self.assertIn(verdict["suspect"], pair["suspects"] or [None])
                self.assertGreater(len(verdict["layers"]), 100)
                self.assertEqual(set(verdict["layers"][0]), {"tensor", "node", "within", "max_abs", "cosine", "snr_db"})

    def test_a_narrower_model_is_given_its_tolerance_aloud(self):
        self.copy(PAIRS / "float_width_only", "p")
        words = "verify p/a.onnx p/b.onnx --feed p/feed.npz"
        self.assertRegex(self.call(words), r"in float16.* 1% of its size. The worst was off by 0\.\d+%")
        self.assertEqual(self.verdict(words)["chosen_tolerance"], 0.01)
        self.assertNotIn("chosen_tolerance", self.verdict(words + " --tolerance 1e-5", 1))

    def test_an_overflow_is_blamed_without_layers_too(self):
        self.copy(PAIRS / "fp16_rms_overflow", "p")
        self.assertIn("node 'node_pow_1'. It overflows", self.call("verify p/a.onnx p/b.onnx --feed p/feed.npz", 1))

    def test_a_recording_has_layers(self):
        self.write("m.pbtxt", CHAIN)
        self.write("values.json", '{"last": 1.5, "out": -0.000001}')
        verdict = self.verdict("verify m.pbtxt --feed x=0.000001 --expect values.json --layers", 1)
        self.assertEqual([(row["tensor"], round(row["max_abs"], 3)) for row in verdict["layers"]],
                         [("out", 0), ("last:0", 0.5)])
        self.assertEqual(verdict["suspect"], "last")

    def test_json_tells_what_was_run_and_what_was_not_reached(self):
        self.copy(SAMPLES / "collatz.pbtxt", "m.pbtxt")
        self.assertEqual(self.verdict("verify m.pbtxt --feed n=2"), {
            "agree": True, "trials": {"run": 1, "skipped": 0, "both_failed": 0}, "skipped": [],
            "unreached": ["while/cond:else"], "uncompared": [], "difference": None, "suspect": None, "error": None})
        self.assertIn("while:body", self.verdict("verify m.pbtxt --feed n=1")["unreached"])

    def test_json_tells_the_node_and_the_iteration_of_a_difference(self):
        text = (SAMPLES / "collatz.pbtxt").read_text()
        self.write("a.pbtxt", text)
        self.write("b.pbtxt", text.replace("int_val: 3", "int_val: 5"))
        verdict = self.verdict("verify a.pbtxt b.pbtxt --feed n=6 --max-steps 10000", 1)
        self.assertEqual((verdict["agree"], verdict["difference"]["within"]), (False, [1]))

    def test_recorded_values_are_the_judge(self):
        self.write("m.pbtxt", CHAIN)
        np.savez(self.path("right.npz"), x=np.float32(0), last=np.float64(1))
        self.assertEqual(self.verdict("verify m.pbtxt --expect right.npz")["trials"]["run"], 1)
        self.write("wrong.json", '{"last:0": 7, "out": 1}')
        self.assertEqual(self.verdict("verify m.pbtxt --feed x=0 --expect wrong.json", 1)["difference"]["node"], "out")
        self.write("inner.json", '{"out": -2}')
        self.assertEqual(self.verdict("verify m.pbtxt --feed x=2 --expect inner.json")["uncompared"], ["last:0"])

    def test_a_recording_that_judges_nothing_fails(self):
        self.write("m.pbtxt", PLAIN)
        for text, message in [("{}", "holds no value"), ('{"x": 1}', "holds no value"), ('{"ouy": 1}', "'out'")]:
            self.write("values.json", text)
            self.refuses("verify m.pbtxt --feed x=1 --expect values.json", message)
        self.write("values.json", '{"out": 1}')
        self.refuses("verify m.pbtxt --expect values.json", "No value was given for the input 'x'")

    def test_a_recording_of_weights_judges_nothing(self):
        self.write("m.pbtxt", PLAIN.replace('"Neg" input: "x"', '"Mul" input: ["x", "w"]') + WEIGHT)
        self.write("values.json", '{"x": 1, "w": 2}')
        self.refuses("verify m.pbtxt --expect values.json", "only weights and inputs")

    def test_random_ops_draw_alike_in_onnx(self):
        self.copy(CASES / "lowering/other_draws/model.pb", "m.pb")
        self.call("convert m.pb --outputs draws -o m.onnx --verify")
        self.call("verify m.pb m.onnx --outputs draws --seed 1")
        self.call("convert m.pb --outputs draws -o m.pbtxt")
        self.write("other.pbtxt", self.path("m.pbtxt").read_text().replace('"RealDiv"', '"Mul"'))
        self.assertIn("differs", self.call("verify other.pbtxt m.onnx --outputs draws --json", 1))

    def test_onnx_test_data_is_both_feed_and_judge(self):
        self.copy(Path(os.environ["SWITCHYARD_ONNX_TESTS"], "node/test_add"), "add")
        self.assertIn("agree on 1 set", self.call("verify add/model.onnx --expect add/test_data_set_0"))
        shutil.copy(self.path("add/test_data_set_0/input_0.pb"), self.path("add/test_data_set_0/output_0.pb"))
        self.call("verify add/model.onnx --expect add/test_data_set_0", 1)

    def test_a_pin_may_be_gone_from_the_second_model(self):
        self.write("m.pbtxt", COND)
        self.call("convert m.pbtxt --set p=false -o clean.pb")
        self.call("verify m.pbtxt clean.pb --set p=false")
        self.call("verify m.pbtxt clean.pb --set p=true", 1)

    def test_a_decoder_needs_no_feed_even_without_names(self):
        self.copy(CASES / "exported/trace_llama_step/model.onnx", "m.onnx")
        inputs = json.loads(self.call("info m.onnx --json"))["inputs"]
        model = self.path("m.onnx").read_bytes()
        # A name that is a number says only that the size is open.
        for name in {dim for entry in inputs for dim in entry["dims"] if isinstance(dim, str)}:
            field = bytes([0x12, len(name)])
            model = model.replace(field + name.encode(), field + b"0" * len(name))
        self.write("m.onnx", model)
        self.assertEqual(json.loads(self.call("info m.onnx --json"))["inputs"][0]["dims"], [None, None])
        self.assertTrue(self.verdict("verify m.onnx")["agree"])

    def peak_memory(self, words):
        process = self.start(words)
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0, words)
        return usage.ru_maxrss * 1024

    def test_a_large_network_is_verified_and_traced_in_the_memory_of_a_run(self):
        self.write("m.pbtxt", chain_of_images(400, 1024))
        limit = 3 * self.peak_memory("run m.pbtxt --random-inputs -o out.npz") + (256 << 20)
        for words in ["verify m.pbtxt", "verify m.pbtxt m.pbtxt --layers",
                      "trace m.pbtxt --random-inputs --watch max(n7)", "convert m.pbtxt -o m.onnx --verify"]:
            self.assertLess(self.peak_memory(words), limit, words)


class Convert(Sandbox):
    def inputs_of(self, model):
        return {entry["name"]: entry["shape"] for entry in json.loads(self.call(f"info {model} --json"))["inputs"]}

    def test_a_feed_gives_a_rank_and_is_verified_with(self):
        self.write("m.pbtxt", PLAIN)
        self.call("convert m.pbtxt -o m.onnx --feed x=[[1,2]] --verify")
        self.assertEqual(self.inputs_of("m.onnx"), {"x:0": [None, None]})
        self.copy(CASES / "loop/error_in_iteration_3/model.pb", "fails.pb")
        self.refuses("convert fails.pb -o out.pb --verify --feed x=[1] --feed n=4", "the model fails")

    def test_a_feed_is_never_overwritten_and_counts_for_update(self):
        self.write("m.pbtxt", PLAIN)
        self.write("feed.json", '{"x": [1]}')
        self.refuses("convert m.pbtxt --feed feed.json -o feed.json", "would replace the input")
        self.call("convert m.pbtxt --feed feed.json -o m.onnx --update")
        self.write("feed.json", '{"x": [[1]]}')
        self.call("convert m.pbtxt --feed feed.json -o m.onnx --update")
        self.assertEqual(self.inputs_of("m.onnx"), {"x:0": [None, None]})

    def test_an_input_that_goes_is_named_unless_it_is_kept(self):
        self.copy(CASES / "faithful/onnx_inputs_dropped/model.onnx", "m.onnx")
        self.call("convert m.onnx -o out.onnx")
        self.assertRegex(self.messages, "'mask'.*--keep-inputs")
        self.assertNotIn("mask", self.inputs_of("out.onnx"))
        self.call("convert m.onnx -o out.onnx --keep-inputs --verify")
        self.assertNotIn("mask", self.messages)
        self.assertEqual(self.inputs_of("out.onnx"), self.inputs_of("m.onnx"))

    def test_a_pinned_input_can_be_kept_in_either_format(self):
        self.write("m.pbtxt", COND)
        for output, names in [("m.pb", ["x", "p"]), ("m.onnx", ["x:0", "p:0"])]:
            self.call(f"convert m.pbtxt --set p=false --shape x=2 --shape p= --keep-inputs --verify -o {output}")
            self.assertIn("has no effect", self.messages)
            self.assertEqual(list(self.inputs_of(output)), names)
            self.assertIn("[-1.0, -2.0]", self.call(f"run {output} --feed x=[1,2] --feed p=true"))

    def test_a_saved_model_keeps_only_its_signatures_inputs(self):
        self.copy(CASES / "faithful/keras_gru_dropout/saved_model", "m")
        self.call("convert m -o plain.pb")
        self.assertNotIn("--keep-inputs", self.messages)
        self.call("convert m -o kept.pb --keep-inputs")
        self.assertEqual(self.inputs_of("kept.pb"), self.inputs_of("plain.pb"))

    def test_a_tolerance_is_for_verifying(self):
        self.write("m.pbtxt", PLAIN)
        self.call("convert m.pbtxt -o m.onnx --verify --tolerance 0")
        for flags in ["--tolerance 0.01", "--verify --tolerance=-1"]:
            self.refuses(f"convert m.pbtxt -o other.onnx {flags}", "--tolerance needs --verify", 2)
