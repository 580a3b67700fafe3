"""`diff`: its statuses, its JSON, and that no real model differs from itself."""

import json

from sandbox import DATA, SAMPLES, Sandbox


class Diff(Sandbox):
    def changes(self, words, status):
        return json.loads(self.call(f"diff {words} --json", status))["changes"]

    def test_a_model_does_not_differ_from_itself(self):
        for model in [*sorted((DATA / "pairs").glob("*/b.onnx")), *sorted(SAMPLES.glob("*.pbtxt"))]:
            self.assertEqual(self.changes(f"{model} {model}", 0), [])

    def test_the_flipped_weight_is_listed(self):
        self.copy(DATA / "pairs/flipped_weight_in_loop", "pair")
        flipped = [change for change in self.changes("pair/a.onnx pair/b.onnx", 1) if "in its sign" in change["what"]]
        self.assertEqual([(change["kind"], change["node"]) for change in flipped],
                         [("changed", "model.model.transformer.h.1.mlp.c_fc.weight")])

    def test_a_lowered_input_has_the_shape_of_the_written_one(self):
        self.copy(SAMPLES / "page_rank.tflite", "a.tflite")
        self.call("convert a.tflite -o b.onnx")
        self.assertEqual([change["node"] for change in self.changes("a.tflite b.onnx --stage onnx", 1)], [""])

    def test_a_stage_leaves_out_what_converting_removes(self):
        self.copy(SAMPLES / "collatz.pbtxt", "a.pbtxt")
        self.call("convert a.pbtxt -o b.pb")
        self.assertIn("removed", {change["kind"] for change in self.changes("a.pbtxt b.pb", 1)})
        self.assertNotIn("Switch", self.call("diff a.pbtxt b.pb --stage after", 1))
