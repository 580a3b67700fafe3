"""Walking, tracing, debugging and comparing."""

import numpy as np
import switchyard
from onnx import numpy_helper, parser
from switchyard import Breakpoint

from support import SAMPLES, Case, one_op, sample


def scaled_by(factor):
    return one_op("Mul", shape=[2], weights=[numpy_helper.from_array(np.float32(factor), "w")])


class Walking(Case):
    def test_nodes_regions_and_values_lead_to_each_other(self):
        conversion = sample("collatz.pbtxt")
        graph = conversion.graph()
        self.assertEqual(len(graph.walk()), sum(conversion.op_counts().values()))
        cond, = (node for node in graph.walk() if node.op == "If")
        loop = cond.parent.owner
        self.assertEqual([region.label for region in loop.regions + cond.regions],
                         ["condition", "body", "then", "else"])
        self.assertEqual((loop.parent, graph.owner), (graph, None))
        self.assertEqual({cond.outputs[0], cond.outputs[0]}, {cond.outputs[0]})
        self.assertEqual((cond.inputs[0].dtype, cond.inputs[0].shape), ("bool", ()))
        self.assertIn("3 * n + 1", conversion.code(region=cond.regions[1].path))
        self.assertNotEqual(loop, sample("collatz.pbtxt").graph().results[0].node)

    def test_attributes_are_plain_values(self):
        attributes = sample("batch_norm.pb").graph("before").nodes[0].attributes
        self.assertEqual(attributes, {"dtype": "float32", "shape": (None, 4)})
        node = switchyard.convert(one_op("Transpose", perm=[1, 0])).graph().results[0].node
        self.assertEqual((node.domain, node.attributes), ("ai.onnx", {"perm": [1, 0]}))


class Tracing(Case):
    def test_events_have_the_loop_variables(self):
        trace = sample("collatz.pbtxt").trace({"n": 6}, watch="n", change={("n", 2): 4})
        self.assertEqual([event.values[0] for event in trace.events if event.kind == "watch"], [6, 3, 4, 2, 1])
        self.assertEqual(list(trace.outputs.values())[-1], 4)

    def test_a_change_spares_an_equal_node(self):
        model = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
            twins (float x) => (float y) { a = Neg(x)  b = Neg(x)  y = Add(a, b) }""")
        self.assertEqual(switchyard.convert(model).trace({"x": 1.0}, change={"a": 10.0}).outputs["y"], 9)

    def test_it_stops_at_a_nan(self):
        trace = sample("nan_loop.switchyard.json").trace(stop_on_nan=True)
        self.assertEqual((trace.events[-1].kind, trace.outputs), ("nan", None))

    def test_what_a_callback_raises_ends_an_endless_run(self):
        with self.assertRaises(ZeroDivisionError):
            sample("collatz.pbtxt").trace({"n": 0}, on_event=lambda event: 1 / (5 - event.index))

    def test_feeds_may_be_a_file_or_made_up(self):
        np.savez(self.folder / "feed.npz", x=16.0)
        self.assertEqual(sample("cond.pb").run(self.folder / "feed.npz")["y:0"], 4)
        self.assertEqual(sample("batch_norm.pb").run(random_inputs=True)["y:0"].ndim, 2)


class Debugging(Case):
    def test_it_moves_both_ways_and_changes_a_value(self):
        for stage in "before", "after":
            fourth = Breakpoint("iteration", "while", iteration=4)
            debugger = sample("collatz.pbtxt").debug({"n": 6}, breakpoints=[fourth], stage=stage)
            position = debugger.step("breakpoint")
            self.assertEqual((position.breakpoint, position.within), (fourth, (4,)))
            debugger.step()
            self.assertEqual(debugger.variables, {"n": 16, "steps": 4})
            self.assertEqual(debugger.go_to(position.step).node, position.node)
            debugger.back("iteration")
            self.assertEqual((debugger.value("n * 2"), debugger.outputs), (10, None))
            debugger.change("n", 2)
            self.assertEqual(debugger.step("breakpoint").reason, "finished")
            self.assertEqual(list(debugger.outputs.values())[-1], 4)

    def test_its_outputs_are_in_the_order_of_the_model(self):
        model = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
            pair (float x) => (float z, float a) { z = Neg(x)  a = Abs(x) }""")
        debugger = switchyard.convert(model).debug({"x": 2})
        debugger.step("breakpoint")
        self.assertEqual(list(debugger.outputs.items()), [("z", -2), ("a", 2)])

    def test_a_failure_pauses_it(self):
        debugger = switchyard.convert(one_op("Add", weights=[numpy_helper.from_array(np.ones(2, "f"), "w")])).debug(
            {"x": [1, 2, 3]})
        position = debugger.step("breakpoint")
        self.assertEqual((position.reason, position.node.name, position.problem.node), ("failure", "op", "op"))

    def test_a_breakpoint_that_does_not_fit_is_refused(self):
        self.assertIn("nowhere", str(self.refusal(sample("cond.pb").debug, {"x": 1},
                                                  breakpoints=[Breakpoint("node", "nowhere")])))


class Comparing(Case):
    def test_a_conversion_agrees_with_its_model(self):
        self.assertTrue(switchyard.verify(SAMPLES / "nested_conds.pb", stage="onnx"))
        self.assertEqual(switchyard.verify(SAMPLES / "cond.pb", feeds={"x": 1}).unreached, ["cond:else"])

    def test_two_models_differ_unless_the_tolerance_is_wide(self):
        verdict = switchyard.verify(scaled_by(2), scaled_by(2.01), feeds={"x": [1, 100]}, layers=True)
        self.assertFalse(verdict)
        self.assertEqual(verdict.difference.feeds["x"].tolist(), [1, 100])
        self.assertAlmostEqual(verdict.layers[-1].max_abs, 1, places=3)
        self.assertTrue(switchyard.verify(scaled_by(2), scaled_by(2.01), tolerance=0.01))
        self.assertEqual([change.kind for change in switchyard.diff(scaled_by(2), scaled_by(2.01))], ["changed"])

    def test_a_fitted_conversion_is_not_taken_for_its_file(self):
        path, fitted = SAMPLES / "cond.pb", sample("cond.pb", take={"cond": "then"})
        for pair in (path, fitted), (fitted, path):
            self.assertRaisesRegex(ValueError, "to_bytes", switchyard.verify, *pair)

    def test_recorded_values_judge_a_model(self):
        self.assertTrue(switchyard.verify(scaled_by(2), feeds={"x": [1, 2]}, expect={"y": [2, 4]}))
        self.assertEqual(switchyard.verify(scaled_by(2), expect={"x": [1, 2], "y": [2.0, 5.0]}).problem.node, "op")
        self.assertFalse(switchyard.verify(scaled_by(2), expect={"x": [1.0, 2.0]}))
