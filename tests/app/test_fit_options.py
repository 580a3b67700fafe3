"""The options of fitting, in workspace files, batches, reports and the commands that take a stage."""

import json

from sandbox import COND, DATA, SAMPLES, Sandbox, workspace

KEYS = {"target": "flat", "max_trips": {"while": 3}, "take": {"while/cond": "else"}, "state_as_io": True,
        "no_fuse": True, "opset": 13}
FLAGS = ["--target flat", "--max-trips while=3", "--take while/cond=else", "--state-as-io", "--no-fuse", "--opset 13"]


class FitOptions(Sandbox):
    def setUp(self):
        super().setUp()
        self.copy(SAMPLES / "collatz.pbtxt", "in/collatz.pbtxt")

    def entry(self, words):
        self.call(f"convert {words} --report report.json")
        [entry] = json.loads(self.path("report.json").read_text())["models"]
        return entry

    def test_keys_mean_what_flags_do(self):
        self.write("in/a.switchyard.json", workspace("collatz.pbtxt", **KEYS))
        for words in ["in/a.switchyard.json", "in/collatz.pbtxt " + " ".join(FLAGS)]:
            self.assertEqual(json.loads(self.call(f"info {words} --json"))["fit"], KEYS)
        fit = json.loads(self.call("info in/a.switchyard.json --json --target tensorrt --max-trips 2"))["fit"]
        self.assertEqual(fit, {**KEYS, "target": "tensorrt", "max_trips": {"": 2, "while": 3}})
        page = (DATA.parents[2] / "docs/workspace.md").read_text()
        for key in KEYS:
            self.assertIn(f"`{key}`", page)

    def test_malformed_keys_are_refused(self):
        for key, value in [("target", 3), ("max_trips", -1), ("max_trips", {"while": "3"}), ("take", "then"),
                           ("state_as_io", 1), ("opset", 1.5)]:
            self.write("in/a.switchyard.json", workspace("collatz.pbtxt", **{key: value}))
            self.refuses("info in/a.switchyard.json", f'"{key}" must be')

    # PASSES
