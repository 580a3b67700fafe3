"""Does what each message advises, and checks that it works."""

import json
import re

from sandbox import CASES, DATA, PLAIN, SAMPLES, Sandbox

# As freezing leaves a training branch: the variable has become a constant, and is still assigned to.
WRITES_IN_A_BRANCH = """
node { name: "updates" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
node { name: "mean" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 1 } } } }
node { name: "switch" op: "RefSwitch" input: ["mean", "updates"] }
node { name: "write" op: "AssignSub" input: ["switch:1", "switch:1"] }
node { name: "out" op: "Merge" input: ["switch", "write"] }
"""

WITH_DEFAULT = """
node { name: "two" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
node { name: "d" op: "PlaceholderWithDefault" input: "two" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { unknown_rank: true } } } }
node { name: "out" op: "Neg" input: "d" }
"""

SAME_KEY = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def { %s }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT } }
    outputs { key: "x" value { name: "out:0" dtype: DT_FLOAT } } } }
}
""" % PLAIN


class Remedies(Sandbox):
    def advised(self, flag):
        """The value that the last message gives for a flag."""
        found = re.search(flag + r" (\S+?)\.?(\s|$)", self.messages)
        self.assertIsNotNone(found, self.messages)
        return f"{flag} {found[1]}"

    def result(self, words):
        return [tensor["data"] for tensor in json.loads(self.call(words)).values()]

    def test_cutting_after_what_onnx_lacks(self):
        root = PLAIN.replace('"Neg"', '"MatrixSquareRoot"')
        self.write("m.pbtxt", root + 'node { name: "y" op: "Exp" input: "out" }')
        self.call("convert m.pbtxt -o m.onnx", 1)
        self.call(f"convert m.pbtxt -o m.onnx --verify {self.advised('--inputs')}")

    def test_no_cut_is_advised_that_leaves_nothing_to_compute(self):
        for name in ["saved_dense_table", "saved_anonymous_table"]:
            self.copy(CASES / "faithful" / name / "saved_model", name)
            self.call(f"convert {name} -o {name}.onnx", 1)
            self.assertIn("--outputs", self.messages)
            self.assertNotIn("--inputs", self.messages)

    def test_a_shape_that_the_default_lacks_makes_an_input_required(self):
        self.write("m.pbtxt", WITH_DEFAULT)
        self.call("convert m.pbtxt -o m.onnx")
        self.assertIn("--shape d=?,3", self.messages)
        for flag in ["--shape d=?,3", "--feed d=[1,2]"]:
            self.call(f"convert m.pbtxt -o m.onnx --verify {flag}")
            self.assertIn("must be fed", self.messages)

    def test_names_may_hold_equals_signs_and_commas(self):
        self.write("m.pbtxt", PLAIN.replace('"x"', '"a=b"').replace('"out"', '"c,d"'))
        self.assertEqual(self.result("run m.pbtxt --feed a=b=2 --outputs c,d,a=b"), [[-2], [2]])

    def test_an_output_with_the_key_of_an_input_is_renamed_for_onnx(self):
        self.write("m/saved_model.pbtxt", SAME_KEY)
        self.call("convert m -o m.onnx --verify")
        self.assertIn("'x_output'", self.messages)
        self.assertEqual(json.loads(self.call("run m.onnx --feed x=2"))["x_output"]["data"], [-2])

    def test_a_map_leaves_no_empty_list_among_the_outputs(self):
        self.copy(CASES / "faithful/map_fn_empty_tf2/model.pb", "m.pb")
        names = [output["name"] for output in json.loads(self.call("info m.pb --json"))["outputs"]]
        self.assertEqual([name for name in names if name.startswith("map/")], [])
        self.call("convert m.pb -o m.onnx")

    def test_pinning_the_switch_that_leads_to_a_write(self):
        self.write("m.pbtxt", WRITES_IN_A_BRANCH)
        self.call("convert m.pbtxt -o m.pb", 1)
        self.assertEqual(self.advised("--set"), "--set updates=false")
        self.call("convert m.pbtxt -o m.pb --verify --set updates=false")

    def test_no_pin_is_advised_for_a_write_that_always_runs(self):
        self.copy(CASES / "state/shared_counter/model.pb", "m")
        self.call("convert m -o m.onnx", 1)
        self.assertNotIn("--set", self.messages)
        self.assertIn("write a .pb file", self.messages)
        self.call("convert m -o m.pb")

    def test_an_output_that_must_be_renamed_still_verifies(self):
        self.write("m.pbtxt", PLAIN.replace('"out"', '"the out"').replace('"x"', '"the x"'))
        self.call("convert m.pbtxt -o m.pb --verify")
        self.assertIn("Refer to it as 'the_out'", self.messages)
        self.call("verify m.pbtxt m.pb")

    def test_cutting_after_an_op_with_no_kernel_inside_a_loop(self):
        self.write("m.pbtxt", (DATA / "endless.pbtxt").read_text().replace('"Cos"', '"MatrixSquareRoot"'))
        self.call("run m.pbtxt --feed x=1", 1)
        self.call(f"run m.pbtxt --feed x=1 --feed cos=2 --max-steps 100 {self.advised('--inputs')}", 1)
        self.assertRegex(self.messages, "(?s)every iteration gets the value.*stopped here after 100 steps")

    def test_every_name_that_a_report_gives_to_an_inlined_node_is_accepted(self):
        self.copy(CASES / "faithful/keras_gru_dropout/saved_model", "m")
        self.call("convert m -o m.pbtxt")
        top_level = self.path("m.pbtxt").read_text().partition("library {")[0]
        names = re.findall(r'name: "(\S+/\S+)"\s+op: "(?:Transpose|Fill|StridedSlice|BiasAdd|MatMul)"', top_level)
        self.assertGreater(len(names), 2)
        for name in names:
            self.assertEqual(list(json.loads(self.call(f"run m --random-inputs --outputs {name}"))), [name])
            self.call(f"convert m -o cut.pb --inputs {name}")
            self.assertIn(name, [entry["name"] for entry in json.loads(self.call("info cut.pb --json"))["inputs"]])

    def test_a_cut_inside_switches_keeps_its_branch_and_its_loop(self):
        self.copy(SAMPLES / "collatz.pbtxt", "m.pbtxt")
        for stage in ["before", "after"]:
            # With 8 in place of 3n + 1, the odd step leads from 6, 3 to 8, 4, 2, 1.
            words = f"run m.pbtxt --stage {stage} --inputs while/cond/add --feed while/cond/add=8 --feed n=6"
            self.assertEqual(self.result(words), [[5]])

    def test_a_loop_goes_by_the_name_that_info_prints(self):
        self.copy(SAMPLES / "collatz.pbtxt", "m.pbtxt")
        name = json.loads(self.call("info m.pbtxt --json"))["control_flow"][0]["node"]
        self.assertEqual(len(self.result(f"run m.pbtxt --feed n=6 --outputs {name}")), 1)
