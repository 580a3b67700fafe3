"""An invalid model can be looked at, but not converted or run."""

import json
from xml.etree import ElementTree

from sandbox import DATA, SAMPLES, Sandbox

DANGLING = "'second_input' is used, but nothing defines it. It lies in the body of the Loop 'sum_loop'."
SVG = "{http://www.w3.org/2000/svg}"


class InvalidModels(Sandbox):
    def setUp(self):
        super().setUp()
        self.copy(DATA / "invalid/dangling_capture.onnx", "dangling.onnx")
        self.copy(DATA / "invalid/half_loop_mismatch.onnx", "mismatch.onnx")

    def marked(self, words):
        """From the name of each box that the picture marks to the rest of its tooltip."""
        self.call(f"svg {words} -o out.svg")
        boxes = [group for group in ElementTree.parse(self.path("out.svg")).iter(SVG + "g")
                 if "!" in [text.text for text in group.findall(SVG + "text")]]
        return dict(title.text.split("\n", 1) for box in boxes for title in box.findall(SVG + "title"))

    def test_svg_marks_the_node(self):
        self.assertEqual(self.marked("dangling.onnx --stage both"), {"accumulate": f"Add\naccumulate: {DANGLING}"})
        self.assertIn(f"node 'accumulate': {DANGLING}", self.messages)
        self.assertEqual(list(self.marked("mismatch.onnx")), ["decode", "scale"])

    def test_svg_marks_a_closed_box(self):
        self.assertEqual(self.marked("dangling.onnx --expand 0"), {"sum_loop": f"Loop\naccumulate: {DANGLING}"})

    def test_a_region_has_only_its_own_faults(self):
        self.assertEqual(list(self.marked("mismatch.onnx --region decode:body")), ["scale"])
        self.assertNotIn("Its body declares", self.path("out.svg").read_text())

    def test_print_marks_the_line(self):
        marked = [line for line in self.call("print mismatch.onnx").splitlines() if "FAULT" in line]
        self.assertEqual(len(marked), 2)
        self.assertRegex(marked[0], r"for i in range\(n\): +# FAULT at 'decode': Its body declares 'h'")
        self.assertRegex(marked[1], r"x = x \* 0.5 +# .*FAULT at 'scale': .* in the body of the Loop 'decode'")
        self.assertIn("node 'decode'", self.messages)
        self.assertIn("node 'scale'", self.messages)

    def test_info_lists_the_faults_and_fails(self):
        self.assertIn(f"accumulate: {DANGLING}", self.call("info dangling.onnx", 1))
        self.assertIn(DANGLING, self.messages)
        info = json.loads(self.call("info mismatch.onnx --json", 1))
        self.assertEqual([(problem["kind"], problem["node"]) for problem in info["problems"]],
                         [("fault", "decode"), ("fault", "scale")])
        self.assertEqual([entry["name"] for entry in info["inputs"]], ["x", "n"])

    def test_the_other_commands_refuse(self):
        for words in ["convert -o out.onnx", "convert -o out.onnx --partial", "run", "trace", "verify"]:
            with self.subTest(words):
                self.refuses(f"{words} dangling.onnx", DANGLING)

    def test_a_tensorflow_graph_is_shown_and_refused_alike(self):
        text = (SAMPLES / "collatz.pbtxt").read_text()
        self.write("m.pbtxt", text.replace('name: "while/cond/half"', 'name: "renamed"'))
        (name, tooltip), = self.marked("m.pbtxt").items()
        self.assertRegex(tooltip, "It uses 'while/cond/half', but .* It runs in the loop")
        self.assertIn(f"FAULT at '{name}'", self.call("print m.pbtxt"))
        self.assertIn("It uses 'while/cond/half'", self.call("info m.pbtxt", 1))
        for words in ["convert -o out.pb", "run"]:
            self.refuses(f"{words} m.pbtxt", "It uses 'while/cond/half'")
