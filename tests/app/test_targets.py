"""Targets as users meet them: in info, in refusals, and as files."""

import json

from sandbox import CASES, PLAIN, SAMPLES, Sandbox


class Targets(Sandbox):
    def misfits(self, model, *flags):
        problems = json.loads(self.call(["info", str(model), "--json", *flags]))["problems"]
        return [problem for problem in problems if problem["kind"] == "misfit"]

    def test_info_tells_what_stays_from_what_is_mended(self):
        found = {problem["node"]: problem for problem in self.misfits(SAMPLES / "collatz.pbtxt", "--target", "flat")}
        self.assertFalse(found["while"]["convert_mends"])
        self.assertIn("--max-trips while=N", found["while"]["options"])
        bounded = self.misfits(SAMPLES / "collatz.pbtxt", "--target", "flat", "--max-trips", "while=3")
        self.assertEqual({problem["node"]: problem["convert_mends"] for problem in bounded},
                         {"while": True, "while/cond": True})

    def test_strict_fails_on_any_problem(self):
        self.copy(SAMPLES / "collatz.pbtxt", "collatz.pbtxt")
        self.call("info collatz.pbtxt --strict")
        self.call("info collatz.pbtxt --target flat")
        self.assertIn("has no loops", self.call("info collatz.pbtxt --target flat --strict", 1))
        self.assertTrue(json.loads(self.call("info collatz.pbtxt --target flat --strict --json", 1))["problems"])

    def test_tensorrt_objects_to_shapes_that_vary_and_to_sequences(self):
        for case, words in {"loop_growing": "carried values of a fixed shape", "loop_sequence": "no lists",
                            "if_shape_unknown": "branches of one shape"}.items():
            found = self.misfits(CASES / "onnx" / case / "model.onnx", "--target", "tensorrt")
            self.assertIn(words, " ".join(problem["reason"] for problem in found), case)
        self.assertEqual(self.misfits(SAMPLES / "collatz.pbtxt", "--target", "tensorrt"), [])

    def test_a_sequence_that_became_rows_is_no_longer_declared(self):
        for case in ("script_for_list", "script_while_list"):
            self.copy(CASES / "exported" / case / "model.onnx", "in.onnx")
            self.call("convert in.onnx --target tensorrt -o out.onnx --verify")
            ops = json.loads(self.call("info out.onnx --json"))["before"]["ops"]
            self.assertEqual([op for op in ops if "Sequence" in op], [])
            self.assertIn("Loop", ops)

    def test_the_remedies_for_a_tensorflow_list_work(self):
        for case, outputs, remedies in [
                ("beam/while_loop_tf2", [], ["--max-trips while=6", "--max-trips 6"]),
                ("loop/array_gather_scatter_concat", ["--outputs", "out_0"], ["--max-trips 6"])]:
            words = ["convert", str(CASES / case / "model.pb"), "--target", "tensorrt", "-o", "out.onnx", *outputs]
            self.call(words, 1)
            self.assertNotIn("/Loop=N", self.messages)
            for remedy in remedies:
                self.call(words + remedy.split() + ["--verify"])

    def test_a_misfit_is_refused_once_and_partial_writes_it(self):
        self.copy(SAMPLES / "collatz.pbtxt", "collatz.pbtxt")
        for output in ("out.pb", "out.onnx"):
            self.refuses(f"convert collatz.pbtxt --target flat -o {output}", "cannot be made to fit")
            self.assertEqual(self.messages.count("'while',"), 1, self.messages)
            self.assertNotIn("lowered", self.messages)
            self.call(f"convert collatz.pbtxt --target flat -o {output} --partial")
            self.assertIn("written as they are", self.messages)

    def test_a_faulty_target_is_named_before_any_work(self):
        self.write("m.pbtxt", PLAIN)
        for text, message in {"[]": "one JSON object", '{"opsets": 13}': "Did you mean 'opset'?",
                              '{"opset": "13"}': "whole number", '{"opset": 9}': "from 11 to",
                              '{"ops": "Relu"}': "a list", '{"ops": ["relu"]}': "Write it as 'Relu'",
                              '{"without": ["Sofplus"]}': "Did you mean 'Softplus'?",
                              '{"ops": [': "npu.json:1"}.items():
            self.write("npu.json", text)
            self.refuses("convert m.pbtxt --target npu.json -o out/", message)
            self.assertIn("npu.json", self.messages)
        self.refuses("info m.pbtxt --target npu", "There is no target 'npu'")
        self.refuses("info m.pbtxt --target gone.json", "gone.json")
        self.refuses("info m.pbtxt --opset 10", "from 11 to", 2)

    def test_a_target_file_is_an_input(self):
        self.write("models/m.pbtxt", PLAIN)
        self.write("models/npu.json", '{"opset": 13}')
        self.refuses("convert models/m.pbtxt --target models/npu.json -o models/npu.json", "would replace")
        batch = "convert models --target models/npu.json --to onnx -o out --update"
        self.call(batch)
        self.call(batch)
        self.assertIn("1 up to date", self.messages)
        self.write("models/npu.json", '{"opset": 18}')
        self.call(batch)
        self.assertIn("1 converted", self.messages)
