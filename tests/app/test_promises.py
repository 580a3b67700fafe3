"""What scripts rely on, and no release may break: flags, statuses, the keys of JSON, and the workspace format."""

import json
import re
from pathlib import Path

from sandbox import CASES, COND, DATA, PROGRAM, SAMPLES, Sandbox, workspace

MANUAL = DATA.parents[2] / "docs"

TENSOR = {"dtype": str, "shape": list, "data": list}
COUNTS = {"nodes": int, "ops": dict}
CONTROL_FLOW = [{"node": str, "op": str, "depth": int, "predicate": str, "value_count": int,
                 "kept_by": [{"node": str, "shape_only": bool, "dimension": type(None), "text": str}]}]
FIT = {"target": str, "max_trips": dict, "take": dict, "state_as_io": bool, "no_fuse": bool, "opset": type(None)}
INFO = {
    "model": str, "format": str, "signatures": list, "before": COUNTS, "after": COUNTS, "control_flow": CONTROL_FLOW,
    "inputs": [{"name": str, "dtype": str, "shape": list, "dims": list, "has_default": bool, "pinned": bool,
                "used": bool}],
    "outputs": [{"name": str, "dtype": str, "shape": list, "dims": list}], "warnings": [str], "fit": FIT,
    "problems": [{"kind": str, "node": str, "reason": str, "remedy": str, "options": [str], "convert_mends": bool}],
    "metadata": [{"key": str, "value": str}], "parameters": {"count": int, "tensors": int, "bytes": int},
    "declared_ranges": list,
}
NONE = type(None)
CONVERTED = {
    "input": str, "output": str, "ok": bool, "up_to_date": bool, "error": NONE, "files": [str], "before": COUNTS,
    "after": COUNTS, "control_flow": CONTROL_FLOW, "warnings": list, "fit": FIT, "written": COUNTS,
    "rewrites": [{"kind": str, "node": str, "summary": str, "reason": str, "from": list, "to": list}],
}
FAILED = {**CONVERTED, "error": str, "files": list, "before": NONE, "after": NONE, "rewrites": list,
          "control_flow": list, "fit": NONE, "written": NONE}
EVENTS = {
    "branch": {"taken": str}, "iteration": {"index": int, "values": dict}, "loop_end": {"iterations": int},
    "element": {"index": int, "values": [TENSOR], "kept": bool}, "stream_end": {"elements": int, "reason": str},
    "nan": {}, "watch": {"value": TENSOR},
}


class CommandLine(Sandbox):
    def listed_by_help(self, command):
        listed = set()
        # Newer releases of CLI11 give the long names a column of their own.
        text = re.sub(r"(?m)^  (-\w,| {3}) {5}--", lambda found: f"  {found[1].strip()}--",
                      self.call([command, "--help"]))
        for names, value in re.findall(r"^  (-[-\w,]+|[A-Z]+)(?: (\S+))?", text, re.M):
            listed.update(name + ("=" + value if re.fullmatch(r"[a-z]+(\|[a-z]+)+", value) else "")
                          for name in names.split(","))
        return listed - {"-h", "--help"}

    def test_commands_and_flags(self):
        lines = [line.split() for line in (DATA.parent / "promised_flags.txt").read_text().splitlines()]
        promised = {words[0]: set(words[1:]) for words in lines if words[0] != "#"}
        of_models = promised.pop("models")
        commands = re.findall(r"^  ([a-z]+)  ", self.call("--help"), re.M)
        self.assertEqual(commands, [name.rstrip("+") for name in promised])
        for name, flags in promised.items():
            with self.subTest(name):
                self.assertEqual(self.listed_by_help(name.rstrip("+")), flags | of_models if "+" in name else flags)

    def test_guessed_outputs_are_those_of_the_first_release(self):
        self.copy(CASES / "lowering/loose_loop_outputs/model.pb", "m.pb")
        self.assertEqual(list(json.loads(self.call("run m.pb --feed x=1"))),
                         ["while/Identity:0", "while/Identity_1:0", "while/Identity_2:0", "out:0"])

    def test_statuses(self):
        self.write("cond.pbtxt", COND)
        self.write("other.pbtxt", COND.replace("Neg", "Cos"))
        for words, status in {"info cond.pbtxt": 0, "info none.pb": 1, "run cond.pbtxt": 1, "info": 2, "ops --all": 2,
                              "verify cond.pbtxt other.pbtxt": 1, "convert cond.pbtxt -o a.pb -j 0": 2,
                              "run cond.pbtxt -o a.npy": 2, "svg cond.pbtxt -o a.png": 2}.items():
            self.call(words, status)
        self.assertRegex(self.call("--version"), r"^switchyard \d+\.\d+\.\d+\n$")

    def test_view_hands_its_flags_to_the_window(self):
        self.copy(Path(PROGRAM), "switchyard")
        self.write("switchyard-gui", '#!/bin/sh\necho "$@"')
        self.path("switchyard-gui").chmod(0o755)
        words = "view m.pb --feed x=1 --theme dark --set p=true --max-nodes 7 --no-fold"
        self.assertEqual(self.call(words, executable=self.path("switchyard")), words + "\n")


class Json(Sandbox):
    def assert_form(self, value, form, place="the top"):
        """An object must have just the form's keys, each of them in the manual, and a list at least one item."""
        if isinstance(form, dict):
            self.assertEqual(set(value), set(form), place)
            for key in form:
                self.assertTrue(re.search(f'[`"]{key}[`"]', self.page), f"json.md lacks {key}")
                self.assert_form(value[key], form[key], key)
        elif isinstance(form, list):
            self.assertTrue(value, place)
            for item in value:
                self.assert_form(item, form[0], place)
        else:
            self.assertIs(type(value), form, place)

    def setUp(self):
        super().setUp()
        self.page = (MANUAL / "json.md").read_text()
        self.copy(SAMPLES, "samples")

    def test_info(self):
        self.assert_form(json.loads(self.call("info samples/batch_norm.pb --json --signature warns")), INFO)

    def test_report(self):
        self.call("convert samples/batch_norm.pb none.pb -o out --report report.json", 1)
        report = json.loads(self.files()["report.json"])
        self.assert_form(report, {"models": list, "warnings": list})
        self.assert_form(report["models"][0], CONVERTED)
        self.assert_form(report["models"][1], FAILED)

    def test_run(self):
        self.write("cond.pbtxt", COND)
        printed = self.call('run cond.pbtxt --outputs out --feed p=false --feed x=[[1,"nan","inf"]]')
        self.assertEqual(json.loads(printed),
                         {"out": {"dtype": "float32", "shape": [1, 3], "data": [-1, "nan", "-inf"]}})
        printed = self.call(["run", CASES / "dataset/range/model.pb", "--feed", "n=9", "--outputs", "TakeWhileDataset"])
        self.assert_form(json.loads(printed)["TakeWhileDataset"],
                         {**TENSOR, "elements": [[TENSOR]], "ended": str})

    def test_trace(self):
        printed = "".join(self.call(f"trace samples/{words} --json") for words in [
            "collatz.switchyard.json", "nan_loop.switchyard.json --watch x", "take_while.switchyard.json"])
        events = {event["event"]: event for event in map(json.loads, printed.splitlines())}
        self.assertEqual(set(events), set(EVENTS))
        for kind, event in events.items():
            self.assertIn(f"`{kind}`", self.page)
            self.assert_form(event, {"event": str, "node": str, "within": list, **EVENTS[kind]})

    def test_beams(self):
        self.write("beams.json",
                   '{"array": [[7, 8], [1, 2]], "parent_ids": [[0, 0], [1, 0]], "sequence_length": [2, 2]}')
        self.assertEqual(json.loads(self.call("beams beams.json --json")),
                         {"beams": {"dtype": "int32", "shape": [2, 2], "data": [8, 7, 1, 2]}})
        model = CASES / "faithful/beam_search_names/model.onnx"
        printed = self.call(["beams", model, "--feed", "input_ids=[[3,5]]", "--json"])
        self.assert_form(json.loads(printed), {"beams": TENSOR, "scores": TENSOR})

    def test_ops(self):
        self.assert_form(json.loads(self.call("ops --json")),
                         {"opset": int, "ops": [{"domain": str, "name": str, "runs": bool, "lowers": bool}]})


class Workspace(Sandbox):
    def test_version_1_opens_whole(self):
        self.copy(DATA / "version_1.switchyard.json", "a/all.switchyard.json")
        self.copy(SAMPLES / "collatz.pbtxt", "a/collatz.pbtxt")
        self.write("a/ops.pbtxt", 'op { name: "Mine" }')
        self.write("a/feed.json", '{"n": 27}')
        self.write("a/words.txt", "one\n")
        # 6 takes 8 steps to reach 1, and the count is pinned to start at 100.
        outputs = json.loads(self.call("run a/all.switchyard.json"))
        self.assertEqual({name: value["data"] for name, value in outputs.items()},
                         {"out:0": [108], "while/Exit_1": [108]})
        self.assertEqual(self.messages.count("warning"), 1, self.messages)
        self.assertIn("signature", self.messages)
        self.assertIn("b.steps = 101", self.call("trace a/all.switchyard.json"))
        page = (MANUAL / "workspace.md").read_text()
        for key in json.loads(self.files("a")["all.switchyard.json"]).keys() - {"from_a_later_release"}:
            self.assertIn(f"`{key}`", page)

    def test_other_spellings_and_made_up_feeds(self):
        self.write("cond.pbtxt", COND)
        self.write("a.switchyard.json", workspace("cond.pbtxt", shape={"x": [3]}, fold=False, signature=None,
                                                  feed={"x": "range", "p": True}))
        self.assertEqual(json.loads(self.call("run a.switchyard.json"))["out:0"]["data"], [0, 1, 2])
        self.assertEqual(self.messages, "")

    def test_a_later_version_is_refused(self):
        self.write("a.switchyard.json", '{"version": 2, "graph": "model.pb"}')
        self.refuses("info a.switchyard.json", "Its version is 2, and this release reads 1. Open it with a newer")
        self.write("a.switchyard.json", '{"version": "1", "model": "model.pb"}')
        self.refuses("info a.switchyard.json", '"version" must be the number 1')

    def test_a_misspelt_key_gets_a_warning(self):
        self.write("cond.pbtxt", COND)
        self.write("a.switchyard.json", workspace("cond.pbtxt", output=["x"]))
        for words in ["info a.switchyard.json", "convert a.switchyard.json -o a.pb"]:
            self.call(words)
            self.assertIn('Did you mean "outputs"?', self.messages)
