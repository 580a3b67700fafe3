"""Tests --state-as-io and split, where the conformance cases do not reach."""

import json

from sandbox import CASES, PLAIN, SAMPLES, Sandbox


def node(name, op, *inputs, **attributes):
    listed = "".join(f' attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items())
    return f'node {{ name: "{name}" op: "{op}" input: {json.dumps(inputs)}{listed} }}\n'


FLOAT = "type: DT_FLOAT"
SCALAR = {"dtype": FLOAT, "shape": "shape {}"}
START = node("x", "Placeholder", **SCALAR) + node("v", "VarHandleOp", shared_name='s: "v"', **SCALAR)


def read(name, *waits):
    return node(name, "ReadVariableOp", "v", *waits, dtype=FLOAT)


def write(name, op, *inputs):
    return node(name, op + "VariableOp", "v", *inputs, dtype=FLOAT)


def function(name, result, body):
    """Of the handle `v` and a float `x`. It gives `result`, or else both arguments."""
    arguments = 'input_arg { name: "v" type: DT_RESOURCE } input_arg { name: "x" type: DT_FLOAT }'
    results = [("y", "DT_BOOL", result)] if result else [("w", "DT_RESOURCE", "v"), ("y", "DT_FLOAT", "next:z:0")]
    outputs = "".join(f'output_arg {{ name: "{key}" type: {dtype} }}' for key, dtype, _ in results)
    returned = "".join(f'ret {{ key: "{key}" value: "{value}" }}' for key, _, value in results)
    body = body.replace("node {", "node_def {")
    return f'function {{ signature {{ name: "{name}" {arguments} {outputs} }} {body} {returned} }}\n'


def constant(name, value):
    return node(name, "Const", dtype=FLOAT, value=f"tensor {{ dtype: DT_FLOAT float_val: {value} }}")


# while (v += 1) < 4: x *= v
WRITES_IN_CONDITION = (
    START + node("loop", "While", "v", "x", T="list { type: [DT_RESOURCE, DT_FLOAT] }", cond='func { name: "test" }',
                 body='func { name: "trip" }') + node("out", "Identity", "loop:1") + "library {"
    + function("test", "less:z:0", constant("one", 1) + constant("four", 4) + write("add", "AssignAdd", "one:output:0")
               + read("now", "^add") + node("less", "Less", "now:value:0", "four:output:0"))
    + function("trip", None, read("now") + node("next", "Mul", "x", "now:value:0")) + "}")


class Streaming(Sandbox):
    def values(self, words):
        return {name: tensor["data"] for name, tensor in json.loads(self.call(words)).items()}

    def interface(self, model):
        info = json.loads(self.call(f"info {model} --json"))
        return [[entry["name"] for entry in info[side]] for side in ("inputs", "outputs")]


class State(Streaming):
    def test_control_edges_give_the_order(self):
        old_first = read("old") + write("add", "AssignAdd", "x", "^old") + node("out", "Neg", "old", "^add")
        write_first = write("add", "AssignAdd", "x") + read("new", "^add") + node("out", "Neg", "new")
        for text, out in (old_first, -5), (write_first, -7):
            self.write("m.pbtxt", START + text)
            for ending in "pb", "onnx":
                self.call(f"convert m.pbtxt --outputs out:0 --state-as-io -o out.{ending}")
                values = self.values(f"run out.{ending} --feed x=2 --feed v=5")
                self.assertEqual(values, {"out:0": [out], "v_next": [7]})

    def test_an_open_order_is_refused(self):
        races = {"'old' reads it before or after 'set'": read("old") + node("out", "Neg", "old", "^set"),
                 "writes it before or after": write("add", "AssignAdd", "x") + node("out", "Neg", "x", "^set", "^add")}
        for message, text in races.items():
            self.write("m.pbtxt", START + write("set", "Assign", "x") + text)
            for ending in "pb", "onnx":
                self.refuses(f"convert m.pbtxt --outputs out --state-as-io -o out.{ending}", message)
                self.assertNotIn("--state-as-io", self.messages)

    def test_a_write_that_we_cannot_restate_is_refused(self):
        step = node("step", "ResourceApplyGradientDescent", "v", "x", "x", T=FLOAT)
        self.write("m.pbtxt", START + step + read("out", "^step"))
        self.refuses("convert m.pbtxt --outputs out --state-as-io -o out.pb", "'step' uses it")

    def test_a_condition_may_write(self):
        self.write("m.pbtxt", WRITES_IN_CONDITION)
        for ending in "pb", "onnx":
            self.call(f"convert m.pbtxt --outputs out:0 --state-as-io -o out.{ending}")
            for first, expected in (0, {"out:0": [30], "v_next": [4]}), (7, {"out:0": [5], "v_next": [8]}):
                self.assertEqual(self.values(f"run out.{ending} --feed x=5 --feed v={first}"), expected)

    def test_the_refusal_for_onnx_offers_the_option(self):
        self.copy(CASES / "streaming/counter_in_cond/saved_model", "m")
        self.refuses("convert m -o m.onnx", "--state-as-io")
        self.call("convert m -o m.onnx --state-as-io --verify")
        self.assertEqual(self.messages, "")
        self.assertEqual(self.interface("m.onnx"), [["frame", "streak"], ["out_0", "out_1", "streak_next"]])

    def test_a_graph_def_that_we_wrote_keeps_its_saved_value(self):
        self.copy(CASES / "streaming/counter_in_cond/saved_model", "m")
        self.call("convert m -o m.pb")
        self.call("convert m.pb -o m.onnx --state-as-io --verify")
        self.assertEqual(self.values("run m.onnx --feed frame=[1,2]")["streak_next"], [6])

    def test_verify_feeds_the_state_back(self):
        self.copy(CASES / "streaming/counter_in_cond/saved_model", "m")
        self.call("convert m -o m.pbtxt --state-as-io")
        self.call("verify m m.pbtxt")
        self.write("stuck.pbtxt", self.path("m.pbtxt").read_text().replace('name: "streak_next"', 'name: "lost"')
                   + node("streak_next", "Identity", "streak"))
        self.assertIn("second call", self.call("verify m stuck.pbtxt", 1) + self.messages)

    def test_a_model_with_no_state_is_warned_of(self):
        self.write("m.pbtxt", PLAIN)
        self.call("convert m.pbtxt -o m.pb --state-as-io")
        self.assertIn("no state to expose", self.messages)


class Split(Streaming):
    def test_the_parts_pass_values_by_name(self):
        self.copy(CASES / "split/scan_rows/model.onnx", "m.onnx")
        self.call("split m.onnx -o parts")
        self.assertEqual(self.messages, "")
        self.assertEqual(self.names("parts"), ["drive.py", "finish.onnx", "start.onnx", "step.onnx"])
        self.assertEqual(self.interface("parts/step.onnx")[1],
                         ["continue_next", "iteration_next", "h_next", "states_row"])
        self.assertEqual(self.interface("parts/finish.onnx"), [["h", "states_rows"], ["last", "weights"]])

    def test_several_loops_need_a_choice(self):
        self.copy(CASES / "loop/sequential/model.pb", "m.pb")
        self.refuses("split m.pb -o parts", "--loop among 'first' and 'second'")
        self.refuses("split m.pb -o parts --loop other", "no loop named 'other'")
        self.refuses("split m.pb -o parts --loop first --max-trips first=2", "both unrolled and split")
        for loop in "first", "second":
            self.call(f"split m.pb -o parts --loop {loop}")
            self.assertNotIn("not checked", self.messages)

    def ops(self, model):
        return json.loads(self.call(f"info {model} --json"))["before"]["ops"]

    def test_a_loop_may_lie_in_a_branch(self):
        self.copy(CASES / "loop/while_in_cond/model.pb", "m.pb")
        self.call("split m.pb -o parts")
        self.assertNotIn("not checked", self.messages)
        self.assertIn("If", self.ops("parts/finish.onnx"))

    def test_only_the_other_loops_are_fused_or_unrolled(self):
        self.copy(CASES / "rnn/bidirectional/model.pb", "layers.pb")
        loop = json.loads(self.call("info layers.pb --json"))["control_flow"][0]["node"]
        self.call(f"split layers.pb -o parts --loop {loop}")
        layers = [{"LSTM", "GRU"} & self.ops(f"parts/{part}.onnx").keys() for part in ("step", "finish")]
        self.assertEqual([bool(found) for found in layers], [False, True])
        self.copy(CASES / "loop/sequential/model.pb", "m.pb")
        self.refuses("split m.pb -o flat --loop first --target flat", "In the part 'finish'")
        self.call("split m.pb -o flat --loop first --target flat --max-trips 8")
        self.assertIn("continue_next", self.interface("flat/step.onnx")[1])
        self.assertIn("assumptions_hold", self.interface("flat/finish.onnx")[1])

    def test_each_part_is_fitted_to_the_target(self):
        self.copy(CASES / "split/greedy_decoder/model.pb", "m.pb")
        for target, has_if in ("onnxruntime", True), ("flat", False):
            self.call(f"split m.pb -o parts --target {target}")
            self.assertEqual("If" in self.ops("parts/step.onnx"), has_if)
        self.copy(CASES / "onnx/loop_sequence/model.onnx", "lists.onnx")
        self.refuses("split lists.onnx -o lists --target flat", "must pass on the list")

    def test_what_cannot_be_split_writes_nothing(self):
        self.write("plain.pbtxt", PLAIN)
        self.refuses("split plain.pbtxt -o parts", "no loop")
        self.copy(CASES / "loop/nested_2/model.pb", "nested.pb")
        self.refuses("split nested.pb -o parts --loop while/while", "only an outermost loop")
        self.copy(SAMPLES / "decoder.onnx", "step.onnx")
        self.refuses("split step.onnx -o .", "step.onnx")
        self.refuses("split step.onnx -o plain.pbtxt", "no folder")

    def test_no_part_is_replaced_unless_all_are(self):
        self.copy(SAMPLES / "decoder.onnx", "m.onnx")
        self.write("parts/start.onnx", "old")
        self.write("parts/finish.onnx", "old")
        self.path("parts/drive.py").mkdir()
        self.refuses("split m.onnx -o parts", "drive.py")

    def test_what_could_not_be_checked_is_warned_of(self):
        self.copy(CASES / "state/random_walk/model.pb", "random.pb")
        self.call("split random.pb -o parts --state-as-io")
        self.assertIn("draws random numbers", self.messages)
        self.copy(CASES / "split/encode_refine/model.onnx", "m.onnx")
        self.call("split m.onnx -o parts --feed most=0")
        self.assertIn("made no trip", self.messages)
