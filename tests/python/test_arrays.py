import gc
import sys
import weakref
from unittest import mock

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import switchyard
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper, numpy_helper

from support import Case, one_op, sample


def through(op, value, dtype=TensorProto.FLOAT, **options):
    return switchyard.convert(one_op(op, dtype, **options)).run({"x": value})["y"]


class Arrays(Case):
    def test_each_dtype_means_what_it_does_in_numpy(self):
        for dtype in ("float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool int4 "
                      "uint4 float8_e4m3fn float8_e5m2").split():
            with self.subTest(dtype):
                x = np.resize([0, 1, 3, 2 if dtype.startswith("u") else -2, 6], (20, 30))
                x = x.astype(getattr(ml_dtypes, dtype, dtype))
                code = helper.np_dtype_to_tensor_dtype(x.dtype)
                floats = through("Cast", x, code, result=TensorProto.FLOAT, to=TensorProto.FLOAT)
                assert_array_equal(floats, x.astype(np.float32), strict=True)
                assert_array_equal(through("Cast", floats, result=code, to=code), x, strict=True)

    def test_any_layout_gives_the_same_values(self):
        x = np.arange(600, dtype=np.float32).reshape(20, 30)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
        for value in (x.T, x[::2, ::-3], x.astype(">f4"), np.broadcast_to(x[0], (5, 30)), unaligned, x[:0], x[3, 4],
                      np.array(2, np.float32), x[:1, 0], x[:, 3], x.astype(np.float64)):
            with self.subTest(shape=value.shape, strides=value.strides):
                assert_array_equal(through("Neg", value), -value.astype(np.float32), strict=True)

    def test_python_integers_take_the_dtype_of_the_input(self):
        assert_array_equal(through("Neg", [[1, 2]]), np.float32([[-1, -2]]), strict=True)
        assert_array_equal(through("Identity", 2 ** 64 - 1, TensorProto.UINT64), np.uint64(2 ** 64 - 1), strict=True)
        assert_array_equal(through("Neg", [], TensorProto.INT8), np.int8([]), strict=True)
        self.assertEqual(sample("cond.pb", pins={"x": 9}, outputs="y").run()["y"], 3)

    def test_a_list_keeps_large_integers_and_empty_axes(self):
        self.assertEqual(through("Identity", [2 ** 64 - 1, 1], TensorProto.UINT64).tolist(), [2 ** 64 - 1, 1])
        self.assertEqual(through("Neg", 2 ** 70), -2.0 ** 70)
        self.assertEqual(self.refusal(through, "Neg", [2 ** 63, 1], TensorProto.INT64).node, "x")
        self.assertEqual(through("Neg", [np.zeros((0, 3), np.float32)]).shape, (1, 0, 3))

    def test_any_dense_tensor_of_pytorch_is_taken(self):
        import torch
        x = torch.tensor([[1.5, -2], [3, 4]])
        for value in x.clone().requires_grad_(), (-1j * x).conj().imag, x.bfloat16(), x.to(torch.float8_e4m3fn):
            with self.subTest(value=value):
                assert_array_equal(through("Neg", value.t()), -x.t().numpy(), strict=True)
                self.assertEqual(through("Neg", value[0, 0]), -1.5)
        self.assertEqual(through("Identity", torch.tensor(1j).conj(), TensorProto.COMPLEX64), -1j)

    def test_a_quantised_tensor_is_its_integers(self):
        path = self.folder / "quantised.pbtxt"
        path.write_text("""node { name: "q" op: "Const" attr { key: "dtype" value { type: DT_QINT8 } }
            attr { key: "value" value { tensor { dtype: DT_QINT8 tensor_shape {} int_val: -3 } } } }""")
        conversion = switchyard.convert(path, outputs="q")
        for value in conversion.run()["q"], conversion.graph().nodes[0].attributes["value"]:
            assert_array_equal(value, np.int8(-3), strict=True)

    def test_a_complex_number_may_differ_in_width(self):
        result = through("Identity", 1 + 2j, TensorProto.COMPLEX64)
        self.assertEqual((result.dtype, result), (np.complex64, 1 + 2j))
        self.assertIn("out of its range", self.refusal(through, "Identity", 1e300j, TensorProto.COMPLEX64).cause)

    def test_a_sequence_is_a_list_of_arrays(self):
        model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
            graph (seq(float[N]) rows, float[M] last) => (seq(float[N]) all) { all = SequenceInsert(rows, last) }""")
        conversion = switchyard.convert(model)
        session = onnxruntime.InferenceSession(model.SerializeToString())
        last = np.float32([7])
        for rows in [np.float32([1, 2]), np.float32([3])], [np.float32([1]), np.float32([2])], []:
            feeds = {"rows": rows, "last": last}
            wanted, = session.run(None, feeds)
            found = conversion.run({"rows": [row.astype(np.float64) for row in rows], "last": last})["all"]
            self.assertEqual(repr(found), repr(wanted))
            self.assertTrue(switchyard.verify(conversion, feeds=feeds, expect={"all": wanted}))
            self.assertFalse(switchyard.verify(conversion, feeds=feeds, expect={"all": wanted[:-1] + [last + 1]}))
        self.assertEqual(self.refusal(conversion.run, {"rows": [np.int32([1])], "last": last}).node, "rows")

    def test_strings_keep_every_byte(self):
        words = ["", "é", "zero\0", "\udcff"]
        self.assertEqual(through("Identity", words, TensorProto.STRING).tolist(), words)
        self.assertEqual(through("Identity", b"\xff\0", TensorProto.STRING).item(), "\udcff\0")
        for dtype in "U", "S", "T":
            self.assertEqual(through("Identity", np.array([["a"], ["bc"]], dtype), TensorProto.STRING).tolist(),
                             [["a"], ["bc"]])

    def test_what_would_change_its_meaning_is_refused(self):
        for value, dtype in ((1.5, TensorProto.INT32), (300, TensorProto.INT8), (np.int32(1), TensorProto.FLOAT),
                             ([1, "a"], TensorProto.STRING), ([[1], [2, 3]], TensorProto.FLOAT),
                             (None, TensorProto.FLOAT), (np.ma.array([1.0], mask=True), TensorProto.FLOAT),
                             (np.longdouble(1), TensorProto.FLOAT), (np.datetime64(1, "s"), TensorProto.INT64)):
            with self.subTest(value=value):
                self.assertEqual(self.refusal(through, "Identity", value, dtype).node, "x")

    def test_a_dtype_that_numpy_lacks_names_its_package(self):
        with mock.patch.dict(sys.modules, ml_dtypes=None), mock.patch.dict(np.sctypeDict):
            np.sctypeDict.pop("bfloat16", None)
            error = self.refusal(through, "Cast", 1.0, result=TensorProto.BFLOAT16, to=TensorProto.BFLOAT16)
        self.assertIn("ml_dtypes", error.remedy)

    def test_a_feed_is_read_in_place_and_then_let_go(self):
        x = np.zeros(1000, np.float32)
        conversion = switchyard.convert(one_op("Neg"))
        # Only a run that reads the array itself can see a write that comes after its start.
        outputs = conversion.trace({"x": x}, watch="x", on_event=lambda event: x.fill(5)).outputs
        self.assertEqual(outputs["y"][0], -5)
        held = weakref.ref(x)
        x = None
        gc.collect()
        self.assertIsNone(held())

    def test_nothing_that_is_kept_changes_with_the_callers_array(self):
        x = np.ones(1000, np.float32)
        conversion = switchyard.convert(one_op("Identity"))
        output = conversion.run({"x": x[10:]})["y"]
        pinned = switchyard.convert(one_op("Identity"), pins={"x": x})
        debugger = conversion.debug({"x": x})
        x.fill(2)
        debugger.step("breakpoint")
        for kept in output, pinned.run()["y"], debugger.outputs["y"]:
            assert_array_equal(kept, 1)

    def test_a_weight_is_shared_and_read_only_and_outlives_its_model(self):
        weight = numpy_helper.from_array(np.arange(1000, dtype=np.float32), "w")
        value = switchyard.convert(one_op("Add", weights=[weight])).graph().results[0].node.inputs[1]
        first, second = value.constant, value.constant
        del value
        gc.collect()
        self.assertTrue(np.shares_memory(first, second))
        assert_array_equal(first, np.arange(1000))
        with self.assertRaises(ValueError):
            first.flags.writeable = True

    def test_a_dataset_is_a_list_and_warns_if_it_is_cut(self):
        squares = sample("take_while.pb", outputs="ExperimentalTakeWhileDataset")
        self.assertEqual(list(squares.run({"limit": 5}).values()), [[[0], [1], [4]]])
        with self.assertWarnsRegex(switchyard.ModelWarning, "Raise max_elements") as caught:
            squares.run({"limit": 5}, max_elements=2)
        self.assertEqual(caught.filename, __file__)
