import contextlib
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import switchyard
from onnx import numpy_helper
from switchyard import TensorInfo

from support import SAMPLES, TOP, Case, one_op, sample


class Loading(Case):
    def test_each_kind_of_source_gives_the_same_model(self):
        path = SAMPLES / "decoder.onnx"
        for source in str(path), path.read_bytes(), memoryview(path.read_bytes()), onnx.load(path):
            self.assertEqual(switchyard.diff(path, source), [])
        self.assertRaisesRegex(TypeError, "not a int", switchyard.load, 3)

    def test_a_large_file_may_be_rewritten_while_its_model_is_in_use(self):
        path = self.folder / "large.onnx"
        onnx.save(one_op("Add", weights=[numpy_helper.from_array(np.ones(5_000_000, np.float32), "w")]), path)
        conversion = switchyard.convert(path)
        path.write_bytes(b"")
        self.assertEqual(conversion.run({"x": 1})["y"][-1], 2)

    def test_its_files_are_still_known_in_another_working_folder(self):
        (self.folder / "elsewhere").mkdir()
        with contextlib.chdir(self.folder):
            onnx.save(one_op("Neg", shape=[]), "model.onnx")
            np.savez("feed.npz", x=2.0)
            np.savez("elsewhere/feed.npz", x=5.0)
            Path("old.json").write_text('{"name": "old", "opset": 13}')
            Path("w.switchyard.json").write_text('{"version": 1, "model": "model.onnx", "feed": "feed.npz"}')
            conversions = switchyard.convert("w.switchyard.json"), switchyard.convert("model.onnx", target="old.json")
        with contextlib.chdir(self.folder / "elsewhere"):
            for conversion in conversions:
                self.assertIn("would replace the input", self.refusal(conversion.save, "../model.onnx").cause)
            self.assertEqual(conversions[0].run()["y"], -2)
            self.assertEqual(onnx.load_from_string(conversions[1].to_bytes()).opset_import[0].version, 13)

    def test_bytes_cannot_name_other_files(self):
        model = one_op("Add", weights=[numpy_helper.from_array(np.ones(1000, np.float32), "w")])
        onnx.save(model, self.folder / "split.onnx", save_as_external_data=True, location="weights")
        self.assertIn("by its path", str(self.refusal(switchyard.load, model)))

    def test_an_invalid_model_can_be_shown_but_not_run(self):
        model = one_op("Neg")
        model.graph.node[0].input[0] = "nowhere"
        self.assertIn("nowhere", self.refusal(switchyard.load, model).cause)
        conversion = switchyard.convert(switchyard.load(model, allow_faults=True))
        self.assertIn("nowhere", conversion.problems()[0].cause)
        self.assertIn("nowhere", conversion.code())
        for call in conversion.run, conversion.debug, conversion.to_bytes, lambda: switchyard.verify(conversion):
            self.assertIn("nowhere", self.refusal(call).cause)


class Converting(Case):
    def test_shapes_and_dimensions_show_in_the_inputs(self):
        model = one_op("Neg", shape=[None, None, None])
        named = {"x": ["batch", None, 3]}
        self.assertEqual(switchyard.convert(model, shapes=named).inputs,
                         [TensorInfo("x", "float32", ("batch", None, 3))])
        self.assertEqual(switchyard.convert(model, shapes=named, dims={"batch": 2}).outputs[0].shape, (2, None, 3))
        self.assertIsNone(switchyard.convert(one_op("Neg")).inputs[0].shape)
        with self.assertWarnsRegex(switchyard.ModelWarning, "batch"):
            switchyard.convert(model, shapes=named, dims={"batch": (None, 1)}).run({"x": np.ones((2, 1, 3))})

    def test_open_axes_are_not_taken_to_be_equal(self):
        model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
            square (float[?, ?] x) => (bool[1] y) {
                a = Shape<end = 1>(x)  b = Shape<start = 1>(x)  y = Equal(a, b) }""")
        self.assertFalse(switchyard.convert(model, shapes={"x": ["?", "?"]}).run({"x": np.ones((2, 3))})["y"])
        for axis in "3", "a,b", -2:
            self.assertRaisesRegex(ValueError, "An axis", switchyard.convert, model, shapes={"x": [axis, None]})
        self.assertRaisesRegex(TypeError, "a size or a pair", switchyard.convert, model, dims={"x_dim0": "12"})

    def test_cutting_pinning_and_keeping(self):
        self.assertEqual([info.name for info in sample("batch_norm.pb", pins={"is_training": False}).inputs], ["x"])
        self.assertNotIn("If", sample("constant_predicate.pb").op_counts())
        self.assertIn("If", sample("constant_predicate.pb", fold=False).op_counts())
        self.assertEqual(sample("cond.pb", inputs="Greater", outputs="y").run({"x": 4, "Greater": True}), {"y": 2})

    def test_an_unneeded_input_can_be_kept(self):
        kept = sample("batch_norm.pb", outputs="MatMul", keep_inputs=True)
        self.assertEqual([info.name for info in kept.inputs], ["x", "is_training"])

    def test_state_becomes_inputs_and_outputs(self):
        conversion = switchyard.convert(TOP / "tests/cases/streaming/stateful_gru/saved_model", state_as_io=True)
        self.assertTrue(any(info.name.endswith("_next") for info in conversion.outputs))

    def test_a_partial_model_is_written_with_a_warning(self):
        with self.assertWarnsRegex(switchyard.ModelWarning, "written as they are"):
            self.assertIn(b"Loop", sample("collatz.pbtxt", target="flat").to_bytes(partial=True))

    def test_a_signature_is_chosen_on_loading(self):
        error = self.refusal(switchyard.load, SAMPLES / "page_rank.tflite", signature="absent")
        self.assertIn("load(signature=", error.remedy)

    def test_a_flat_model_says_when_its_assumptions_fail(self):
        flat = sample("collatz.pbtxt", target="flat", max_trips={"while": 10}, opset=15)
        self.assertEqual(flat.final_stage, "fitted")
        self.assertIn("fitted agree", switchyard.verify(flat, feeds={"n": 6}).text)
        self.assertNotIn("While", flat.op_counts())
        written = flat.to_bytes()
        self.assertEqual(onnx.load_from_string(written).opset_import[0].version, 15)
        session = onnxruntime.InferenceSession(written)
        for n, holds in (6, True), (27, False):
            self.assertEqual(session.run(["assumptions_hold"], {"n:0": np.array(n, np.int32)}), [holds])
            self.assertEqual(flat.run({"n": n})["assumptions_hold"], holds)
        self.assertFalse(sample("cond.pb", take={"cond": "then"}).run({"x": -1})["assumptions_hold"])

    def test_a_recurrent_layer_is_fused_unless_told_otherwise(self):
        self.assertIn("LSTM", sample("lstm.pb").op_counts("onnx"))
        self.assertIn("Loop", sample("lstm.pb", fuse=False).op_counts("onnx"))

    def test_saving_gives_the_bytes_and_takes_ranks_from_the_feeds(self):
        conversion = sample("cond.pb")
        conversion.save(self.folder / "cond.pbtxt", verify=True, feeds=[{"x": 1}, {"x": -1}], tolerance=0)
        self.assertEqual((self.folder / "cond.pbtxt").read_bytes(), conversion.to_bytes("pbtxt"))
        self.assertEqual(conversion.to_bytes(verify=True, feeds=None), conversion.to_bytes())
        ranked = switchyard.convert(one_op("Neg")).to_bytes(feeds={"x": [[1]]})
        self.assertEqual(len(switchyard.convert(ranked).inputs[0].shape), 2)

    def test_splitting_writes_the_parts(self):
        sample("collatz.pbtxt").split(self.folder, feeds={"n": 6})
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["drive.py", "finish.onnx", "start.onnx", "step.onnx"])

    def test_a_notebook_shows_the_picture(self):
        conversion = sample("cond.pb")
        self.assertEqual(conversion._repr_svg_(), conversion.svg("after"))
        self.assertNotEqual(conversion.svg(theme="dark", expand="all", boxes=False), conversion.svg())
        self.assertEqual(conversion.report()["after"]["ops"], conversion.op_counts())


class Errors(Case):
    def test_an_error_has_its_parts_and_can_cross_processes(self):
        error = pickle.loads(pickle.dumps(self.refusal(sample("cond.pb").run)))
        self.assertEqual((error.file, error.node), (str(SAMPLES / "cond.pb"), "x"))
        self.assertEqual(str(error), f"{error.file}: node 'x': {error.cause} {error.remedy}")

    def test_a_remedy_works_as_it_is_written(self):
        remedy = sample("batch_norm.pb").problems()[0].remedy
        keywords = remedy[remedy.index("pins="):].rstrip(".")
        self.assertEqual(eval(f"sample('batch_norm.pb', {keywords})").problems(), [])
        self.assertIn("max_trips=", self.refusal(sample("collatz.pbtxt", target="flat").to_bytes).remedy)
        self.assertIn("max_steps=", self.refusal(sample("collatz.pbtxt").run, {"n": 0}, max_steps=100).remedy)

    def test_limits_hold_until_they_are_reset(self):
        self.addCleanup(switchyard.set_limits)
        switchyard.set_limits(max_tensor_bytes=100)
        error = self.refusal(switchyard.convert(one_op("Neg")).run, {"x": np.ones(1000, np.float32)})
        self.assertIn("set_limits(max_tensor_bytes=", error.remedy)

    def test_wrong_arguments_are_named(self):
        conversion = sample("cond.pb")
        self.assertRaisesRegex(ValueError, "stage cannot be 'later'. Choose from 'before'", conversion.code, "later")
        self.assertRaisesRegex(TypeError, "go by name", conversion.run, [1])
        self.assertEqual(self.refusal(conversion.run, max_steps=-1).cause, "max_steps cannot be negative.")
        self.assertIn("flat", str(self.refusal(sample, "cond.pb", target="flatt")))
        self.assertIn("no such file", self.refusal(switchyard.load, TOP / "absent").cause)
