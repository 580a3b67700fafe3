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

    def test_a_bound_that_cannot_be_applied_is_a_problem(self):
        [problem] = json.loads(self.call("info in/collatz.pbtxt --json --max-trips while=1000000000"))["problems"]
        self.assertIn("--max-nodes N", problem["options"])

    def test_each_option_makes_an_output_stale(self):
        words = "in -o out --to onnx --update --max-trips 4"
        for flag in ["", *FLAGS]:
            words += " " + flag
            self.assertEqual([self.entry(words)["up_to_date"] for _ in range(2)], [False, True], flag)

    def test_a_target_file_lies_by_its_workspace_and_is_an_input(self):
        self.write("in/cond.pbtxt", COND)
        self.write("in/runtimes/npu.json", '{"ops": ["Neg", "Where", "Identity"]}')
        self.write("in/a.switchyard.json", workspace("cond.pbtxt", target="runtimes/npu.json",
                                                     shape={"x": [2], "p": []}))
        words = "in/a.switchyard.json -o a.onnx --update"
        self.assertNotIn("If", self.entry(words)["written"]["ops"])
        self.assertTrue(self.entry(words)["up_to_date"])
        self.write("in/runtimes/npu.json", '{"ops": ["Neg", "If", "Identity"]}')
        self.assertIn("If", self.entry(words)["written"]["ops"])
        self.refuses("convert in/a.switchyard.json -o in/runtimes/npu.json", "would replace the input")
        self.refuses("convert in/cond.pbtxt --target in/runtimes/npu.json -o a.pb --report in/runtimes/npu.json",
                     "would replace the input")

    def test_the_report_counts_what_was_written(self):
        for output, remainder in [("a.pb", "FloorMod"), ("a.onnx", "Mod")]:
            entry = self.entry(f"in/collatz.pbtxt -o {output} --target flat --max-trips 3")
            self.assertEqual(entry["after"]["ops"]["FloorMod"], 1)
            self.assertEqual(entry["written"]["ops"][remainder], 3)
            self.assertLessEqual({"frame_to_while", "unrolled", "made_select"}, {r["kind"] for r in entry["rewrites"]})

    def test_every_command_takes_the_stage(self):
        model = "in/collatz.pbtxt --target flat --max-trips 8 --stage fitted"
        for start, holds in [(6, True), (7, False)]:
            outputs = json.loads(self.call(f"run {model} --feed n={start}"))
            self.assertEqual(outputs["assumptions_hold"]["data"], [holds])
        self.assertIn("out:0 = 8", self.call(f"trace {model} --feed n=6"))
        self.assertEqual(self.call(f"print {model}").count("%"), 8)
        self.call(f"verify {model}")
        self.call(f"svg {model.replace('fitted', 'both')} -o a.svg")
        self.assertIn(">Fitted<", self.path("a.svg").read_text())
