"""The calls that kernel_rows.py records. A Python number or list is float32 or int32, as in TensorFlow."""
import numpy as np
import tensorflow as tf

# The other outputs are scratch space, whose content depends on the device.
MEANINGFUL_OUTPUTS = {"FusedBatchNorm" + kind + version: 3 for kind in ("", "Grad") for version in ("", "V2", "V3")}

NAN, INF = float("nan"), float("inf")
BF16 = tf.bfloat16.as_numpy_dtype
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
_random = np.random.RandomState(1)
_calls = []


def ok(ops, *arguments, **attributes):
    _calls.extend((op, arguments, attributes, False) for op in ops.split())


def bad(ops, *arguments, **attributes):
    _calls.extend((op, arguments, attributes, True) for op in ops.split())


def real(*shape, dtype=np.float32):
    """Eighths, which are short to write and exact in every float type."""
    return (np.asarray(_random.randint(-16, 17, shape)) / 8).astype(dtype)


def positive(*shape, dtype=np.float32):
    return (np.abs(real(*shape)) + 0.25).astype(dtype)


def ints(*shape, dtype=np.int32, low=-9, high=10):
    return np.asarray(_random.randint(low, high, shape)).astype(dtype)


def distinct(*shape):
    return _random.permutation(int(np.prod(shape))).reshape(shape).astype(np.float32)


def cplx(*shape, dtype=np.complex64):
    return (real(*shape) + 1j * real(*shape)).astype(dtype)


def flags(*shape):
    return ints(*shape) > 0


def words(*shape):
    return np.array([b"w%d" % i for i in range(int(np.prod(shape)))], object).reshape(shape)


def long(values):
    return np.array(values, np.int64)


NO_INTS = np.zeros(0, np.int32)


def unary_calls():
    analytic = "Neg Square Reciprocal Inv Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tan Sinh Cosh Tanh Sigmoid Sign "
    inverse = "Asin Acos Atan Asinh Acosh Atanh "
    rest = "Abs Erf Erfc Floor Ceil Round Rint IsNan IsInf IsFinite Softplus Softsign Elu Selu Relu Relu6 LeakyRelu"
    ok(analytic + inverse + rest, [-7.25, -2.5, -1.5, -0.5, 0.0, 0.125, 0.5, 1.0, 2.5, 9.0])
    ok(analytic + inverse + rest, np.array([[-0.75], [0.375], [3.0]]))
    ok("Exp Tanh Sigmoid Log Sqrt Abs IsNan IsInf IsFinite Floor Softplus Sign", [NAN, INF, -INF, 100.0, -110.0])
    ok("Neg Exp Tanh Abs Relu Sigmoid IsNan Round", real(3, dtype=np.float16))
    ok("Neg Exp Tanh Abs Relu", real(3, dtype=BF16))
    ok("Neg Exp Relu IsNan", real(2, 0))
    ok(analytic + "Conj Real Imag Angle ComplexAbs", np.array([1 + 2j, -0.5 + 0.25j, -1 - 1j], np.complex64))
    ok("Real Imag Angle ComplexAbs", cplx(2, dtype=np.complex128), Tout=tf.float64)
    for dtype in (np.int8, np.int32, np.int64):
        ok("Abs Neg Sign Square Relu Relu6 Invert PopulationCount", np.array([-128, -3, 0, 7, 100], dtype))
    ok("Invert PopulationCount", np.array([0, 200], np.uint8))
    ok("Lgamma Digamma", [-2.5, 0.125, 1.0, 4.5, 30.0])
    ok("Erfinv Ndtri", [0.0, 0.001, 0.25, 0.5, 0.875, 1.0, 2.0])
    ok(" ".join("Bessel" + kind for kind in "I0 I0e I1 I1e J0 J1 K0 K0e K1 K1e Y0 Y1".split()), [0.25, 3.0, 9.0])
    ok("Igamma Igammac Zeta Polygamma", [[2.0], [3.0]], [0.5, 4.0])
    ok("Betainc", [1.0, 2.5], [3.0, 0.5], 0.25)
    ok("LogicalNot", flags(2, 2))
    ok("LeakyRelu", real(4), alpha=1.5)
    ok("Softmax LogSoftmax", real(2, 3, 4))
    ok("Softmax LogSoftmax", [[1000.0, 999.0, -INF], [-1e9, 0.0, 0.0]])
    ok("Softmax LogSoftmax", real(0, 3))
    ok("Softmax", real(5, dtype=np.float16))
    bad("Softmax", 1.0)
    ok("CheckNumerics CheckNumericsV2", real(2), message="here")
    bad("CheckNumerics", [1.0, NAN], message="here")
    bad("CheckNumerics", [INF], message="here")
    for value in (0, 2.5, "", "a", [0], real(0), False):
        ok("ToBool", value)


def cast_calls():
    for dtype in (tf.int8, tf.int32, tf.int64, tf.bool, tf.float16, tf.bfloat16, tf.float64, tf.complex64):
        ok("Cast", [-2.75, -0.5, 0.0, 1.3, 100.9], DstT=dtype)
    for dtype in (tf.uint8, tf.int16, tf.int32, tf.uint32, tf.uint64, tf.float32, tf.bool):
        ok("Cast", long([-1, 0, 300, 2**40 + 1]), DstT=dtype)
    ok("Cast", flags(2, 2), DstT=tf.float32)
    ok("Cast", [3, 4], DstT=tf.int64)
    ok("Cast", cplx(3), DstT=tf.float32)
    ok("Cast", cplx(3), DstT=tf.complex128)
    ok("Cast", np.array([0, 255], np.uint8), DstT=tf.float32)
    ok("Cast", real(0), DstT=tf.int32)
    bad("Cast", "1", DstT=tf.float32)
    ok("Bitcast", real(2), type=tf.int32)
    ok("Bitcast", [258, -1], type=tf.uint8)
    ok("Bitcast", ints(3, 2), type=tf.int64)
    bad("Bitcast", ints(3), type=tf.int64)


def binary_calls():
    ring = "Add AddV2 Sub Mul Maximum Minimum SquaredDifference "
    order = "Less LessEqual Greater GreaterEqual Equal NotEqual "
    division = "Div FloorDiv TruncateDiv FloorMod Mod TruncateMod "
    guarded = "DivNoNan MulNoNan Xdivy Xlogy Xlog1py "
    ok(ring + order + division + guarded + "RealDiv Pow Atan2 NextAfter", [[-3.5], [0.0], [2.0]], [-2.0, 0.5, 2.0])
    ok(guarded + "RealDiv Pow FloorDiv", [0.0, 1.0, -1.0], 0.0)
    ok("Maximum Minimum Less GreaterEqual Equal NotEqual", [NAN, 1.0, NAN, INF], [1.0, NAN, NAN, INF])
    for dtype in (np.int32, np.int64):
        ok(ring + order + division, np.array([[-7], [0], [6]], dtype), np.array([-2, 3], dtype))
    for dtype in (np.float16, BF16, np.float64):
        ok("AddV2 Mul RealDiv Less Maximum", real(3, dtype=dtype), positive(3, dtype=dtype))
    for dtype in INTEGERS:
        ok("AddV2 Mul FloorDiv Less", np.array([100, 5], dtype), np.array([3, 120], dtype))
        ok("LeftShift RightShift", np.array([100, -5, 9]).astype(dtype), np.array([2, 1, 70], dtype))
    for first, second in [((), ()), ((9,), ()), ((), (9,)), ((2, 1, 5), (3, 1)), ((2, 5), (5,)), ((1, 1), (3,)),
                          ((0, 3), (1, 3)), ((2, 1, 2, 1, 2), (2, 1, 2, 1))]:
        ok("Sub", real(*first), real(*second))
    ok("AddV2 Mul", [2**31 - 1, -2**31], [1, -1])
    ok("Add Sub Mul RealDiv Pow Equal SquaredDifference DivNoNan", cplx(3), cplx(3) + 3)
    ok("Add Equal NotEqual", words(2, 1), words(2))
    ok("Equal LogicalAnd LogicalOr", [[False], [True]], [False, True])
    ok("BitwiseAnd BitwiseOr BitwiseXor", ints(2, 3), ints(3))
    ok("Pow", [2, -3, 0, 7], [10, 3, 0, 1])
    ok("Complex", real(2, 1), real(2))
    ok("ApproximateEqual", [1.0, 2.0], [1.05, 2.5], tolerance=0.1)
    ok("Equal NotEqual", real(2), real(3), incompatible_shape_error=False)
    ok("Equal", real(2), real(2, 1), incompatible_shape_error=False)
    bad("AddV2 Less Equal", real(2), real(3))
    bad(division, [1, 2], [1, 0])
    bad("Pow", 2, -1)
    ok("AddN", [real(2, 2), real(2, 2), real(2, 2)])
    ok("AddN", [ints(2)])
    ok("AccumulateNV2", [real(2), real(2)], shape=tf.TensorShape([2]))
    bad("AddN", [real(2), real(1)])
    ok("ClipByValue", real(2, 3), -0.5, 1.0)
    ok("ClipByValue", ints(3), [0, 1, 2], 5)
    bad("ClipByValue", real(2, 3), real(3), 1.0)
    ok("Select SelectV2", flags(2, 3), real(2, 3), real(2, 3))
    ok("Select SelectV2", True, words(2), words(2) + b"!")
    ok("Select SelectV2", [True, False], ints(2, 2), ints(2, 2))
    ok("Select SelectV2", flags(0), real(0), real(0))
    ok("SelectV2", flags(3, 1), real(2), 0.0)
    ok("SelectV2", False, real(2), 0.0)
    bad("Select", [True, False], real(3), real(3))
    bad("Select", True, real(3), real(2))
    ok("TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad", positive(4), real(4))
    ok("ReluGrad Relu6Grad EluGrad SeluGrad SoftplusGrad SoftsignGrad LeakyReluGrad", real(4), [-0.5, 0.0, 2.0, 7.0])


def reduction_calls():
    numeric = "Sum Prod Mean Min Max "
    for axes in (1, [-1], [0, 2], NO_INTS, [0, 1, 2]):
        ok(numeric + "EuclideanNorm", real(2, 3, 2), axes)
    ok(numeric, ints(2, 3), long([-1]), keep_dims=True)
    ok(numeric, real(0, 2), 0)
    ok(numeric, real(0, 2), 1)
    ok("Sum Prod Min Max", ints(0), 0)
    ok("Sum Max Min", [[1.0, NAN, 2.0], [INF, 1.0, 0.0]], 1)
    ok("Sum Max Mean", np.array([100, 120, 90], np.uint8), 0)
    ok("Sum Mean Max", real(4, 2, dtype=np.float16), 0)
    ok("Sum Prod Mean", cplx(2, 3), 1)
    ok("Sum", 2.0, NO_INTS)
    ok("All Any", [[True, False], [True, True], [False, False]], 1)
    ok("All Any", flags(0), 0, keep_dims=True)
    bad("Sum", real(2), 1)
    for axis in (0, 1, -1):
        ok("ArgMax ArgMin", ints(2, 4, 3, low=0, high=3), axis)
    ok("ArgMax ArgMin", real(5), 0, output_type=tf.int32)
    ok("ArgMax", real(0, 2), 1)
    ok("ArgMax", [False, True, True], 0)
    bad("ArgMax", real(0, 2), 0)
    for exclusive in (False, True):
        for reverse in (False, True):
            ok("Cumsum Cumprod", real(2, 3, 2), -2, exclusive=exclusive, reverse=reverse)
    ok("Cumsum", ints(4, dtype=np.int64), 0)
    ok("Cumsum", real(2, 0), 1)
    bad("Cumsum", real(2), 1)
    ok("L2Loss", real(2, 3))
    ok("SoftmaxCrossEntropyWithLogits", real(2, 3), positive(2, 3))
    ok("SparseSoftmaxCrossEntropyWithLogits", real(2, 3), [2, 0])
    bad("SparseSoftmaxCrossEntropyWithLogits", real(2, 3), [3, 0])


def shape_calls():
    ok("Shape Size Rank ZerosLike OnesLike StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst", real(2, 3))
    ok("Shape Size Rank ZerosLike OnesLike DebugGradientIdentity", True)
    ok("Shape Size", real(2, 0), out_type=tf.int64)
    ok("ZerosLike", words(2))
    ok("Empty", [2, 1], dtype=tf.int32, init=True)
    ok("FakeParam", dtype=tf.float32, shape=tf.TensorShape([0, 2]))
    ok("DataFormatVecPermute", [1, 2, 3, 4])
    ok("DataFormatVecPermute", ints(2, 2), src_format="NHWC", dst_format="NCWH")
    ok("DataFormatDimMap", [0, 1, -1])
    ok("ShapeN", [real(2), real(1, 3)])
    ok("EnsureShape", real(2, 3), shape=tf.TensorShape([None, 3]))
    bad("EnsureShape", real(2, 3), shape=tf.TensorShape([None, 2]))
    for first, second in [([2, 1, 3], [4, 1]), ([2, 1], [2, 1]), (NO_INTS, [1, 2]), ([1, 3], [1, 1])]:
        ok("BroadcastArgs BroadcastGradientArgs", first, second)
    bad("BroadcastArgs", [2], [3])
    ok("ConcatOffset", 1, [[2, 3], [2, 4], [2, 1]])
    for shape in ([3, 2], [-1], [2, -1, 1], long([1, 6])):
        ok("Reshape", real(2, 3), shape)
    ok("Reshape", [5], NO_INTS)
    ok("Reshape", real(0, 4), [-1, 2])
    ok("Reshape", real(0, 4), [0, -1])
    for shape in ([4], [-1, -1], [4, -1], [-2, 3], [0, -1]):
        bad("Reshape", real(2, 3), shape)
    for axis in (0, 2, -1, -3):
        ok("ExpandDims", real(2, 3), axis)
    bad("ExpandDims", real(2), 2)
    ok("Squeeze", real(1, 2, 1))
    ok("Squeeze", real(1, 2, 1), squeeze_dims=[-1])
    bad("Squeeze", real(1, 2), squeeze_dims=[1])
    for shape, value in [([2, 3], 1.5), (NO_INTS, 7), (long([2]), "a"), ([0, 2], True)]:
        ok("Fill", shape, value)
    bad("Fill", [-1], 0)
    for limits in [(0, 5, 1), (5, -2, -3), (2, 2, 1), (0.0, 1.0, 0.3), long([1, 8, 2])]:
        ok("Range", *limits)
    bad("Range", 0, 5, 0)
    bad("Range", 5, 0, 1)
    ok("LinSpace", 1.0, 2.0, 5)
    ok("LinSpace", 1.0, 2.0, 1)
    for x, multiples in [(real(2, 1), [2, 3]), (words(2), [2]), (real(2, 2), [0, 1]), (3, NO_INTS)]:
        ok("Tile", x, multiples)
    bad("Tile", real(2), [1, 2])
    bad("Tile", real(2), [-1])
    ok("BroadcastTo", real(3, 1), [2, 3, 2])
    ok("BroadcastTo", 1, [0])
    bad("BroadcastTo", real(3), [3, 1])


def rearranging_calls():
    ok("ConcatV2", [real(2, 1), real(2, 0), real(2, 3)], -1)
    ok("ConcatV2", [words(1, 2), words(2, 2)], 0)
    ok("Concat", 1, [ints(2, 1, 2), ints(2, 2, 2)])
    bad("ConcatV2", [real(2, 1), real(3, 1)], 1)
    bad("ConcatV2", [real(2), real(2)], 1)
    for axis in (0, 1, -1):
        ok("Pack", [real(2, 3), real(2, 3)], axis=axis)
        ok("Unpack", real(2, 2, 2), axis=axis, num=2)
        ok("Split", axis, real(2, 4, 2), num_split=2)
    ok("Pack", [1, 2, 3])
    ok("Pack", [real(0)])
    bad("Pack", [real(2), real(3)])
    bad("Unpack", real(3), num=2)
    bad("Split", 0, real(3), num_split=2)
    ok("SplitV", real(2, 5), [2, -1, 0], -1, num_split=3)
    bad("SplitV", real(5), [2, 2], 0, num_split=2)
    for permutation in ([0, 1, 2], [2, 0, 1], [1, 0, 2], [0, 2, 1]):
        ok("Transpose", real(2, 1, 3), permutation)
    ok("Transpose", ints(2, 3, 2, 2, dtype=np.int8), long([0, 3, 1, 2]))
    ok("Transpose", words(2, 2), [1, 0])
    ok("Transpose", real(0, 2), [1, 0])
    ok("ConjugateTranspose", cplx(2, 3), [1, 0])
    bad("Transpose", real(2, 2), [0, 0])
    for axes in ([0], [-1, 0], NO_INTS):
        ok("ReverseV2", real(2, 3), axes)
    ok("ReverseV2", real(0, 2), [0, 1])
    bad("ReverseV2", real(2, 3), [1, -1])
    ok("Reverse", real(2, 3), [False, True])
    ok("ReverseSequence", real(3, 4), long([0, 4, 2]), seq_dim=1)
    ok("ReverseSequence", real(3, 2, 2), [3, 2], seq_dim=0, batch_dim=1)
    bad("ReverseSequence", real(1, 2), [3], seq_dim=1)
    ok("Roll", real(2, 5), [-7, 1], [-1, 0])
    ok("Roll", real(4), 1, 0)
    ok("Pad", real(2, 2), [[1, 0], [0, 2]])
    ok("Pad", ints(0, 1), long([[1, 1], [0, 0]]))
    ok("PadV2", words(2), [[1, 1]], "-")
    bad("Pad", real(2), [[-1, 0]])
    bad("Pad", real(2, 2), [[1, 0]])
    for mode in ("REFLECT", "SYMMETRIC"):
        ok("MirrorPad", real(2, 3), [[1, 1], [2, 0]], mode=mode)
    bad("MirrorPad", real(2), [[2, 0]], mode="REFLECT")
    ok("SpaceToDepth DepthToSpace", distinct(1, 2, 4, 8), block_size=2)
    bad("SpaceToDepth DepthToSpace", real(1, 3, 2, 2), block_size=2)
    ok("SpaceToBatchND", distinct(2, 3, 4, 1), [2, 3], [[0, 1], [1, 1]])
    ok("BatchToSpaceND", distinct(6, 2, 2), [3], [[1, 2]])
    ok("SpaceToBatch BatchToSpace", distinct(4, 2, 2, 1), [[0, 0], [1, 1]], block_size=2)
    bad("SpaceToBatchND BatchToSpaceND", real(1, 3), [2], [[0, 0]])


def slice_calls():
    ok("Slice", real(3, 4), [1, 1], [-1, 2])
    ok("Slice", words(3), long([3]), long([0]))
    bad("Slice", real(3), [2], [2])
    bad("Slice", real(3), [-1], [1])
    x = distinct(3, 4, 2)
    ok("StridedSlice", x, [1, -3], [9, -1], [1, 1])
    ok("StridedSlice", x, [0, 0], [0, 0], [-1, 2], begin_mask=3, end_mask=3)
    ok("StridedSlice", x, [-1], [0], [1], shrink_axis_mask=1)
    ok("StridedSlice", x, [0, 0, 1], [0, 0, 2], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2, shrink_axis_mask=4)
    ok("StridedSlice", x, [0, 9, 0], [0, -9, 0], [1, -3, 1], new_axis_mask=5)
    ok("StridedSlice", x, [2], [1], [1])
    ok("StridedSlice", x, [-9], [-9], [-1], end_mask=1)
    ok("StridedSlice", x, [1], [2], [1], shrink_axis_mask=1, begin_mask=1)
    ok("StridedSlice", [5, 6, 7], long([1]), long([2]), long([1]), shrink_axis_mask=1)
    ok("StridedSlice", 5, [0], [0], [1], new_axis_mask=1)
    ok("StridedSlice", real(0, 2), [0, 1], [0, 2], [-1, 1], begin_mask=1, end_mask=1, shrink_axis_mask=2)
    bad("StridedSlice", x, [3], [4], [1], shrink_axis_mask=1)
    bad("StridedSlice", x, [0], [1], [0])
    bad("StridedSlice", real(2), [0, 0], [1, 1], [1, 1])
    ok("StridedSliceGrad", [3, 4], [1, 3], [2, 0], [1, -2], real(2), shrink_axis_mask=1)
    ok("TensorStridedSliceUpdate", real(3, 4), [1, 3], [2, 0], [1, -2], real(2), shrink_axis_mask=1)


def index_calls():
    x = distinct(2, 3, 2)
    ok("Gather", x, [1, 1, 0])
    for indices, axis in [(1, 0), ([[2, 0]], 1), (long([1]), -1), (NO_INTS, 1)]:
        ok("GatherV2", x, indices, axis)
    ok("GatherV2", x, [[2, 0], [1, 1]], 1, batch_dims=1)
    ok("GatherV2", x, [[1], [0]], 2, batch_dims=-1)
    ok("GatherV2", words(3), [2, 2], 0)
    bad("GatherV2", x, [2], 0)
    bad("GatherV2", x, -1, 0)
    bad("GatherV2", real(0), 0, 0)
    for indices in ([[1, 2], [0, 0]], [1, 2, 1], [[[1]]], ints(2, 0), ints(0, 2)):
        ok("GatherNd", x, indices)
    bad("GatherNd", x, [[0, 3]])
    bad("GatherNd", x, [[0, 0, 0, 0]])
    ok("OneHot", [0, 2, -1, 3], 3, 5.0, -1.0)
    ok("OneHot", long([[1], [0]]), 2, 1, 0, axis=1)
    ok("OneHot", 1, 2, True, False, axis=0)
    bad("OneHot", [0], -1, 1, 0)
    for mask in (flags(2, 3), [0.0, NAN, 2.0], flags(0, 2)):
        ok("Where", mask)
    scatters = "TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax ScatterNdNonAliasingAdd"
    ok(scatters, real(3, 2), [[2], [0], [2]], real(3, 2))
    ok(scatters + " TensorScatterUpdate", ints(2, 3), long([[1, 2], [0, 0]]), [7, -7])
    ok("TensorScatterUpdate", words(3), [[1]], ["x"])
    ok("TensorScatterUpdate", real(2, 2), ints(0, 1), real(0, 2))
    bad("TensorScatterUpdate", real(2), [[2]], [1.0])
    bad("TensorScatterUpdate", real(2, 2), [[1]], [1.0])
    ok("ScatterNd", [[1], [3], [1]], real(3, 2), [4, 2])
    bad("ScatterNd", [[4]], [1.0], [4])
    ok("InplaceUpdate InplaceAdd InplaceSub", real(3, 2), [2, 0], real(2, 2))
    ok("DynamicStitch ParallelDynamicStitch", [[2, 0], 1], [real(2, 2), real(2)])
    ok("DynamicStitch", [[0, 1, 2], [1]], [[5, 6, 7], [1]])
    bad("DynamicStitch", [[0, 1]], [real(3)])
    ok("DynamicPartition", real(4, 2), [2, 0, 2, 0], num_partitions=3)
    bad("DynamicPartition", real(2), [0, 2], num_partitions=2)
    ok("InvertPermutation", [2, 0, 1])
    bad("InvertPermutation", [1, 1])
    ok("UnravelIndex", [5, 22], [4, 2, 3])
    ok("UnravelIndex", 3, [2, 2])
    bad("UnravelIndex", [4], [2, 2])


def search_calls():
    ok("TopKV2", [[1.0, 3.0, 3.0, -INF], [0.0, -1.0, 5.0, 0.0]], 3)
    ok("TopKV2", ints(5, dtype=np.int64), 5)
    ok("TopKV2", real(2, 3), 0)
    bad("TopKV2", real(2), 3)
    ok("InTopKV2", [[1.0, 3.0, 3.0], [2.0, 1.0, 0.0], [1.0, NAN, 0.0], [0.0, 0.0, 0.0]], [2, 1, 0, 7], 1)
    ok("InTopK", distinct(3, 4), [0, 1, 2], k=2)
    ok("NthElement", distinct(2, 4), 1)
    ok("NthElement", ints(5), 1, reverse=True)
    for x in ([3, 1, 3, -2, 1], ["b", "a", "b"], [0.0, NAN, -0.0, NAN], real(0)):
        ok("Unique UniqueWithCounts", x)
    ok("UniqueV2 UniqueWithCountsV2", [[1, 2, 1], [0, 0, 0]], [1], out_idx=tf.int64)
    bad("Unique", real(2, 2))
    ok("ListDiff", [1, 2, 3, 2, 5], [3, 9, 1])
    ok("LowerBound UpperBound", [[1.0, 2.0, 2.0], [-1.0, 0.0, 4.0]], [[2.0, 9.0], [-3.0, 0.0]])
    ok("Bucketize", [[-5.0, 0.0], [0.5, 99.0]], boundaries=[0.0, 1.0, 10.0])
    ok("Bincount DenseBincount", [1, 3, 1, 9], 4, real(0))
    ok("Bincount DenseBincount", [[1, 0], [1, 1]], 3, ints(2, 2))
    ok("DenseBincount", [1, 1], 2, ints(0), binary_output=True)
    bad("Bincount", [-1], 2, real(0))
    for merge in (False, True):
        ok("CTCGreedyDecoder", np.repeat(distinct(3, 2, 3), 2, 0), [6, 3], merge_repeated=merge)
        ok("CTCBeamSearchDecoder", distinct(6, 2, 4) / 9, [6, 4], beam_width=3, top_paths=2, merge_repeated=merge)
    bad("CTCGreedyDecoder", real(2, 1, 2), [3])


def sparse_calls():
    ok("SegmentSum SegmentProd SegmentMin SegmentMax SegmentMean", real(4, 2), [0, 0, 2, 2])
    ok("SegmentSum SegmentMean", ints(3), long([1, 1, 1]))
    ok("SegmentSum", real(0, 2), NO_INTS)
    bad("SegmentSum", real(2), [1, 0])
    unsorted = "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax"
    ok(unsorted, real(4, 2), [2, -1, 0, 2], 4)
    ok(unsorted, ints(2, 2), [[1, 0], [1, 1]], 3)
    bad("UnsortedSegmentSum", real(2), [0, 2], 2)
    for fold in ("Sum", "Mean", "SqrtN"):
        ok("SparseSegment" + fold, real(3, 2), [2, 0, 2], [0, 2, 2])
        ok("SparseSegment%sWithNumSegments" % fold, real(3, 2), [2, 0], [1, 1], 3)
    bad("SparseSegmentSum", real(3, 2), [3], [0])
    places, shape = long([[0, 1], [2, 0], [2, 2]]), long([4, 3])
    ok("SparseToDense", places, shape, words(3), "-")
    ok("SparseToDense", [1, 3], [5], 1.0, 0.0)
    ok("SparseToDense", places[::-1], shape, real(3), 0.0, validate_indices=False)
    bad("SparseToDense", places[::-1], shape, real(3), 0.0)
    bad("SparseToDense", [5], [5], 1.0, 0.0)
    ok("SparseReshape", places, shape, long([2, -1, 2]))
    bad("SparseReshape", places, shape, long([5]))
    ok("SparseReorder", places[::-1], real(3), shape)
    ok("SparseFillEmptyRows", places, words(3), shape, "-")
    ok("SparseFillEmptyRows", places[::-1], real(3), shape, 0.0)
    ok("SparseFillEmptyRows", places[:0], ints(0), long([2, 0]), 7)
    bad("SparseFillEmptyRows", places, real(3), long([2, 3]), 0.0)
    ok("SparseTensorDenseMatMul", places, real(3), shape, real(3, 2))
    ok("SparseTensorDenseMatMul", places, real(3), shape, real(2, 4), adjoint_a=True, adjoint_b=True)
    ok("SparseTensorDenseAdd", places, real(3), shape, real(4, 3))
    ok("RaggedRange", [0, 5, 2], [3, 4, 7], 2)
    splits = [long([0, 2, 2, 3]), long([0, 1, 4, 4])]
    ok("RaggedTensorToSparse", splits, real(4, 2))
    ok("RaggedGather", splits, real(4), [[2, 0], [1, 0]], OUTPUT_RAGGED_RANK=3)
    bad("RaggedGather", splits, real(4), [3], OUTPUT_RAGGED_RANK=2)
    ok("RaggedTensorToTensor", long(-1), real(4, 2), real(2), splits, row_partition_types=["ROW_SPLITS"] * 2)
    ok("RaggedTensorToTensor", long([-1, 2]), words(4), "", [long(3), long([0, 0, 0, 2])],
       row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS"])


def matrix_calls():
    for first in (False, True):
        for second in (False, True):
            ok("MatMul", real(*(3, 2)[::1 if first else -1]), real(*(4, 3)[::1 if second else -1]),
               transpose_a=first, transpose_b=second)
    for dtype in (np.float16, np.float64, np.int32, np.int64, np.complex64):
        ok("MatMul", ints(2, 3, dtype=dtype), ints(2, 3, dtype=dtype), transpose_b=True)
    for rows, depth, columns in [(1, 9, 5), (5, 9, 1), (2, 0, 3), (0, 2, 3), (130, 2, 2), (9, 10, 11)]:
        ok("MatMul", real(rows, depth), real(depth, columns))
    ok("SparseMatMul", real(2, 3), real(3, 2))
    bad("MatMul", real(2, 3), real(2, 3))
    bad("MatMul", real(3), real(3, 1))
    ok("BatchMatMul BatchMatMulV2", real(2, 2, 3), real(2, 3, 2))
    ok("BatchMatMulV2", real(2, 1, 3, 2), real(3, 1, 3), adj_x=True, adj_y=True)
    ok("BatchMatMulV2", ints(2, 2, 3), ints(3, 2))
    ok("BatchMatMulV2", cplx(1, 2, 2), cplx(1, 2, 2), adj_x=True)
    ok("BatchMatMulV3", ints(1, 2, 3), ints(2, 3, 1), Tout=tf.int32)
    bad("BatchMatMul BatchMatMulV2", real(2, 1, 1), real(3, 1, 1))
    ok("BiasAdd BiasAddV1", real(2, 2, 3), real(3))
    ok("BiasAdd", real(1, 2, 2, 3), real(2), data_format="NCHW")
    bad("BiasAdd", real(2, 3), real(1))
    ok("BiasAddGrad", real(2, 2, 3))
    ok("BiasAddGrad", real(2, 2, 1, 3), data_format="NCHW")
    for equation, *shapes in [("ij,jk->ik", (2, 3), (3, 2)), ("bij,bkj->kbi", (2, 2, 3), (2, 4, 3)),
                              ("...i,...i->...", (2, 1, 3), (2, 3)), ("ii->i", (3, 3)), ("ijk->j", (2, 3, 2)),
                              ("i,j->ij", (2,), (3,)), ("abc,cde->ae", (2, 2, 2), (2, 3, 2)),
                              ("ij,jk->ik", (2, 0), (0, 2))]:
        ok("Einsum", [real(*shape) for shape in shapes], equation=equation)
    bad("Einsum", [real(2, 3), real(2, 3)], equation="ij,jk->ik")
    for below, above in [(0, -1), (-1, 0), (1, 1), (0, 0)]:
        ok("MatrixBandPart", distinct(2, 3, 4), below, above)
    ok("MatrixDiag Diag", real(2, 2))
    ok("MatrixDiagPart", real(2, 2, 3))
    ok("DiagPart", real(2, 2, 2, 2))
    ok("MatrixSetDiag", real(2, 3, 2), real(2, 2))
    ok("MatrixDiagV2 MatrixDiagV3", real(2), 1, -1, -1, 9.0)
    ok("MatrixDiagV3", real(2), -1, 3, -1, 0.0)
    ok("MatrixDiagV3", real(0), 1, -1, -1, 9.0)
    ok("MatrixDiagPartV2", distinct(3, 4), [-1, 2], 9.0)
    ok("MatrixSetDiagV2", distinct(3, 3), real(2), -1)
    for align in ("RIGHT_LEFT", "LEFT_RIGHT"):
        ok("MatrixDiagV3", real(3, 3), [-1, 1], -1, -1, 9.0, align=align)
        ok("MatrixDiagPartV3", distinct(2, 3, 4), [-2, 2], -1.0, align=align)
        ok("MatrixSetDiagV3", distinct(4, 3), real(3, 3), [-2, 0], align=align)
    bad("MatrixDiagPartV3", real(2, 2), 3, 0.0)


def algebra_calls():
    square = real(2, 3, 3) + np.float32(4 * np.eye(3)[::-1])
    for adjoint in (False, True):
        ok("MatrixInverse", square, adjoint=adjoint)
        ok("MatrixSolve", square, real(2, 3, 2), adjoint=adjoint)
        ok("MatrixTriangularSolve", positive(3, 3), real(2, 3, 1), adjoint=adjoint, lower=adjoint)
    ok("MatrixDeterminant LogMatrixDeterminant", square)
    ok("MatrixDeterminant MatrixInverse Cholesky", real(0, 0))
    ok("Cholesky", square @ square.transpose(0, 2, 1))
    ok("Cholesky", [[1.0, 2.0], [2.0, 1.0]])
    bad("MatrixInverse", [[1.0, 2.0], [2.0, 4.0]])
    bad("MatrixDeterminant", real(2, 3))
    ok("Cross", real(2, 3), real(2, 3))


def convolution_calls():
    one, two = [1, 1, 1, 1], [1, 2, 2, 1]
    for padding, out in (("SAME", (3, 2)), ("VALID", (2, 1))):
        window = dict(strides=two, padding=padding)
        ok("Conv2D DepthwiseConv2dNative", real(2, 5, 4, 2), real(2, 3, 2, 2), **window)
        ok("Conv2D DepthwiseConv2dNative", real(1, 5, 4, 2), real(2, 2, 2, 1), strides=one, padding=padding,
           dilations=one)
        ok("Conv2D", real(1, 5, 4, 1), real(2, 2, 1, 2), strides=one, padding=padding, dilations=[1, 2, 3, 1])
        ok("Conv2DBackpropInput", [1, 5, 4, 2], real(2, 3, 2, 3), real(1, *out, 3), **window)
        ok("Conv2DBackpropFilter", real(2, 5, 4, 2), [2, 3, 2, 3], real(2, *out, 3), **window)
        ok("DepthwiseConv2dNativeBackpropInput", [1, 5, 4, 2], real(2, 3, 2, 2), real(1, *out, 4), **window)
        ok("DepthwiseConv2dNativeBackpropFilter", real(1, 5, 4, 2), [2, 3, 2, 2], real(1, *out, 4), **window)
        ok("ExtractImagePatches", real(1, 4, 4, 2), ksizes=two, rates=[1, 1, 2, 1], **window)
    plain = dict(strides=one, padding="VALID")
    ok("Conv2D", real(1, 2, 2, 3), real(1, 1, 3, 2), **plain)
    ok("Conv2D", real(1, 3, 3, 4), real(2, 2, 2, 4), **plain)
    ok("Conv2D", real(0, 3, 3, 1), real(1, 1, 1, 1), **plain)
    ok("Conv2D", real(1, 2, 3, 3), real(2, 2, 2, 3), data_format="NCHW", **plain)
    for dtype in (np.float16, np.float64):
        ok("Conv2D DepthwiseConv2dNative", real(1, 3, 2, 2, dtype=dtype), real(2, 2, 2, 1, dtype=dtype), **plain)
    ok("Conv2D", real(1, 3, 3, 1), real(2, 2, 1, 1), strides=two, padding="EXPLICIT",
       explicit_paddings=[0, 0, 3, 0, 1, 2, 0, 0])
    ok("Conv2DBackpropInput", [3, 3], real(2, 2, 1, 1, dtype=float), real(1, 2, 2, 1, dtype=float), **plain)
    bad("Conv2D", real(1, 3, 3, 3), real(2, 2, 2, 1), **plain)
    bad("Conv2D", real(1, 2, 2, 1), real(5, 5, 1, 1), **plain)
    bad("Conv2DBackpropInput", [1, 9, 9, 1], real(2, 2, 1, 1), real(1, 2, 2, 1), **plain)
    volume = dict(strides=[1, 2, 1, 1, 1], padding="SAME")
    ok("Conv3D", real(1, 3, 2, 3, 2), real(2, 2, 2, 2, 2), **volume)
    ok("Conv3DBackpropInputV2", [1, 3, 2, 2, 1], real(2, 2, 2, 1, 2), real(1, 2, 2, 2, 2), **volume)
    ok("Conv3DBackpropFilterV2", real(1, 3, 2, 2, 1), [2, 2, 2, 1, 2], real(1, 2, 2, 2, 2), **volume)


def pool_calls():
    size, two = [1, 3, 2, 1], [1, 2, 2, 1]
    for padding, out in (("SAME", (2, 2)), ("VALID", (1, 1))):
        x, window = distinct(2, 4, 3, 2) - 20, dict(ksize=size, strides=two, padding=padding)
        pooled = tf.nn.max_pool2d(x, **window).numpy()
        ok("MaxPool AvgPool MaxPoolWithArgmax", x, **window)
        ok("MaxPoolV2", x, size, two, padding=padding)
        ok("MaxPoolGrad", x, pooled, real(2, *out, 2), **window)
        ok("MaxPoolGradV2", x, pooled, real(2, *out, 2), size, two, padding=padding)
        ok("AvgPoolGrad", [1, 4, 3, 2], real(1, *out, 2), **window)
    ok("MaxPoolWithArgmax", distinct(2, 2, 2, 1), ksize=two, strides=two, padding="VALID", include_batch_in_index=True)
    ok("MaxPool", ints(1, 2, 2, 1), ksize=two, strides=two, padding="VALID")
    ok("MaxPool AvgPool", real(0, 2, 2, 1), ksize=two, strides=two, padding="SAME")
    x, volume = distinct(1, 3, 2, 3, 1), dict(ksize=[1, 2, 2, 2, 1], strides=[1, 2, 2, 2, 1], padding="SAME")
    ok("MaxPool3D AvgPool3D", x, **volume)
    ok("MaxPool3DGrad", x, tf.nn.max_pool3d(x, **volume).numpy(), real(1, 2, 1, 2, 1), **volume)
    ok("AvgPool3DGrad", [1, 3, 2, 3, 1], real(1, 2, 1, 2, 1), **volume)
    ok("LRN", real(1, 2, 1, 5), depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)


def layer_calls():
    norms, x = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", real(2, 2, 3, 2)
    ok(norms, x, real(2), real(2), real(2), positive(2), is_training=False, epsilon=0.01)
    ok(norms, x, real(2), real(2), real(0), real(0), is_training=True)
    ok("FusedBatchNormV3", x, real(2), real(2), real(2), positive(2), exponential_avg_factor=0.25, data_format="NCHW")
    ok("FusedBatchNormV3", x.astype(np.float16), real(2), real(2), real(2), positive(2), is_training=False)
    bad("FusedBatchNorm", x, real(3), real(3), real(3), positive(3), is_training=False)
    for training in (False, True):
        saved = (real(2, 2, 3, 2), x, real(2), x.mean((0, 1, 2)), x.var((0, 1, 2)))
        ok("FusedBatchNormGrad FusedBatchNormGradV2", *saved, is_training=training)
        ok("FusedBatchNormGradV3", *saved, 0.0, is_training=training)
    ok("FakeQuantWithMinMaxArgs", real(8), min=-1.1, max=1.0, num_bits=4)
    ok("FakeQuantWithMinMaxVars", real(8), 0.3, 1.7, narrow_range=True)
    ok("FakeQuantWithMinMaxVarsPerChannel", real(3, 2), [-1.3, 0.0], [1.0, 0.6])
    for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        ok("Dequantize", tf.constant([0, 3, 255], tf.quint8), -1.25, 2.0, mode=mode)
        ok("Dequantize", tf.constant([-128, 3, 127], tf.qint8), -3.0, 2.0, mode=mode)
    state = (real(2, 2), real(2, 2), real(5, 8), real(2), real(2), real(2), real(8))
    for peephole in (False, True):
        ok("LSTMBlockCell", real(2, 3), *state, use_peephole=peephole, cell_clip=0.75)
        ok("BlockLSTM BlockLSTMV2", long(3), real(3, 2, 3), *state, use_peephole=peephole)
    ok("GRUBlockCell", real(2, 3), real(2, 2), real(5, 4), real(5, 2), real(4), real(2))


def signal_calls():
    resizes = "ResizeBilinear ResizeNearestNeighbor ResizeBicubic"
    for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        ok(resizes, real(1, 3, 5, 2), [5, 3], **mode)
        ok(resizes, ints(2, 2, 3, 1, dtype=np.uint8, low=0), [1, 3], **mode)
    bad("ResizeBilinear", real(1, 2, 2, 1), [0, 2])
    crops = [[0.0, 0.0, 1.0, 1.0], [0.75, 0.125, 0.25, 1.25]]
    ok("CropAndResize", real(2, 4, 3, 2), crops, [1, 0], [2, 3], extrapolation_value=9.0)
    ok("CropAndResize", real(2, 4, 3, 1), crops, [1, 0], [1, 3], method="nearest")
    ok("CropAndResize", real(1, 2, 2, 1), real(0, 4), NO_INTS, [2, 2])
    bad("CropAndResize", real(1, 2, 2, 1), crops, [0, 1], [2, 2])
    boxes = np.float32([[0, 0, 1, 1], [0, .125, 1, 1.125], [1, 1, 0, .5], [0, 5, 1, 6], [0, 5, 1, 6], [2, 2, 2, 2]])
    scores = [0.875, 0.75, 0.625, 0.5, 0.5, 0.125]
    ok("NonMaxSuppression", boxes, scores, 9)
    ok("NonMaxSuppressionV2", boxes, scores, 2, 0.25)
    ok("NonMaxSuppressionV2", real(0, 4), real(0), 2, 0.5)
    ok("NonMaxSuppressionV3 NonMaxSuppressionV4", boxes, scores, 9, 0.5, 0.125)
    ok("NonMaxSuppressionV4", boxes, scores, 6, 0.5, 0.25, pad_to_max_output_size=True)
    for sigma in (0.0, 0.5):
        ok("NonMaxSuppressionV5", boxes, scores, 9, 0.5, 0.25, sigma)
    bad("NonMaxSuppressionV2", boxes, scores[:2], 2, 0.5)
    ok("CombinedNonMaxSuppression", boxes.reshape(2, 3, 1, 4), distinct(2, 3, 2), 2, 5, 0.5, 1.5)
    ok("CombinedNonMaxSuppression", boxes.reshape(1, 3, 2, 4), distinct(1, 3, 2), 1, 5, 0.5, 0.0, pad_per_class=True,
       clip_boxes=False)
    ok("FFT IFFT FFT2D IFFT2D FFT3D IFFT3D", cplx(2, 3, 4))
    ok("FFT", cplx(1, dtype=np.complex128))
    for length in (5, 6):
        ok("RFFT", real(2, 6), [length])
        ok("IRFFT", cplx(2, 4), [length])
    ok("RFFT2D", real(3, 4), [2, 4])
    ok("RFFT3D", real(2, 2, 3), [2, 2, 3])
    ok("IRFFT2D", np.fft.rfft2(real(3, 4)).astype(np.complex64), [3, 4])
    ok("IRFFT3D", np.fft.rfftn(real(2, 2, 3)).astype(np.complex64), [2, 2, 3])
    bad("RFFT", real(3), [4])


def string_calls():
    texts = [" Two  words ", "", "a,b,,c", "x"]
    ok("StringLength StringLower StringUpper StringStrip", texts)
    ok("StringLength", ["héé"], unit="UTF8_CHAR")
    ok("StringJoin", [words(2), "-", words(2)], separator="_")
    bad("StringJoin", [words(2), words(3)])
    ok("ReduceJoin", words(2, 3), -1, separator=" ", keep_dims=True)
    ok("ReduceJoin", words(2, 2), [0, 1])
    for separator in (" ,", "", ","):
        ok("StringSplit StringSplitV2", texts, separator)
        ok("StringSplit", texts, separator, skip_empty=False)
        ok("StringSplitV2", texts, separator, maxsplit=1)
    for widths, padding, preserve in [([2], 0, False), ([1, 3], -1, False), ([4], 1, True), ([3], 0, True)]:
        ok("StringNGrams", words(4), long([0, 3, 3, 4]), separator=" ", ngram_widths=widths, left_pad="<",
           right_pad=">", pad_width=padding, preserve_short_sequences=preserve)
    ok("StringToHashBucketFast", texts + ["long " * 20], num_buckets=5000)
    # The hash has a method for each range of lengths.
    lengths = (0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 129, 200)
    ok("StringToHashBucketFast", [("é" * (length // 3) + str(7 ** 300))[:length - length // 3] for length in lengths],
       num_buckets=2 ** 63 - 1)
    ok("Substr", ["hello", "world"], -3, 2)
    ok("Substr", "héllo", [1, 5], [2, 9], unit="UTF8_CHAR")
    bad("Substr", "ab", 3, 1)
    ok("Substr", ["héllo"], 1, -1, unit="UTF8_CHAR")
    bad("Substr", ["héllo"], -2, -1, unit="UTF8_CHAR")
    ok("StringToHashBucket", texts + ["8 bytes.", "long " * 20], num_buckets=2**62)
    ok("StringToHashBucketStrong", texts + ["8 bytes.", "long " * 60], num_buckets=2**62, key=[-3, 2**40])
    ok("StringToNumber", ["1.00000005960464477539062500001"])
    ok("AsString", np.uint8([200]), fill="+")
    ok("AsString", ["ab"], width=4)
    bad("AsString", [3], precision=2)
    ok("StringFormat", [np.float64([0.1, 1e15]), np.float16([1.1])], template="%s %s")
    ok("UnicodeDecode", ["aé€😀", "", "\t"], input_encoding="UTF-8", replace_control_characters=True)
    ok("UnicodeEncode", [97, 233, 0x1F600, 0xD800, -1], long([0, 2, 2, 5]), output_encoding="UTF-8")
    bad("UnicodeEncode", [0x110000], long([0, 1]), output_encoding="UTF-8", errors="strict")
    ok("RaggedBincount", long([0, 3, 3, 5]), [1, 0, 1, 9, 2], 3, [0.5, 1.0, 2.0, 4.0, 8.0])
    ok("RaggedBincount", long([0, 3]), [1, 0, 1], 3, np.float32([]), binary_output=True)
    ok("RegexFullMatch", texts, "[a-z,]*")
    ok("StaticRegexFullMatch", "s3://x", pattern="^s3://.*")
    bad("RegexFullMatch", texts, "(")
    ok("RegexReplace", texts, "([a-c]),", r"<\1>")
    ok("StaticRegexReplace", texts, pattern=" ", rewrite="_", replace_global=False)
    ok("StringToNumber", ["1.5", " -2e3 ", "inf"])
    ok("StringToNumber", ["-12", "9007199254740993"], out_type=tf.int64)
    bad("StringToNumber", ["1.5"], out_type=tf.int32)
    for values in ([1.5, -0.001], [3, -40], [True, False]):
        ok("AsString", values)
    ok("AsString", [1234.5], precision=2, scientific=True)
    ok("AsString", long([7]), width=3, fill="0")
    ok("StringFormat", [ints(2, 2, 5), np.float32([1.5, 0.1, 1 / 3]), "a", True], template="%s and %s, %s %s",
       summarize=2)
    ok("StringFormat", [words(2), real(0), 7], template="%s%s%s", summarize=-1)
    ok("DecodeRaw", ["abcd", "0123"], out_type=tf.int16, little_endian=False)
    ok("DecodeRaw", "abcd", out_type=tf.int32)
    bad("DecodeRaw", "abc", out_type=tf.int16)
    ok("ShardedFilename", "part", 3, 12)


def bad_index_calls():
    ignore = dict(bad_indices_policy="IGNORE")
    ok("GatherNd", real(3, 2), [[-1], [1], [3]], **ignore)
    ok("GatherNd", ints(2, 3), long([[[0, 3], [1, 2]], [[2, 0], [1, -1]]]), **ignore)
    ok("GatherNd", words(2), [2], **ignore)
    ok("GatherNd", real(3, 2), ints(0, 1), **ignore)
    bad("GatherNd", real(3), [[3]], bad_indices_policy="ERROR")
    ok("ScatterNd", [[1], [9], [-1], [2], [1]], real(5, 2), [4, 2], **ignore)
    scatters = "TensorScatterAdd TensorScatterSub TensorScatterMin TensorScatterMax ScatterNdNonAliasingAdd"
    ok(scatters + " TensorScatterUpdate", real(2, 3), [[0, 3], [1, 1], [-1, 2], [0, 0]], real(4), **ignore)


def extreme_calls():
    """Values at the ends of their dtypes, where a shortcut in a kernel or a rule shows."""
    infinities = np.array([-INF, -INF, INF, INF, -INF, 1, INF], np.float32)
    ok("SegmentMin SegmentMax", infinities, [0, 0, 1, 1, 2, 2, 4])
    ok("UnsortedSegmentMin UnsortedSegmentMax", infinities, [0, 0, 1, 1, 2, 2, 4], 5)
    ok("Min Max ArgMin ArgMax", infinities[:6].reshape(3, 2), 1)
    ok("TensorScatterMin TensorScatterMax", infinities[1:3], [[0], [1]], infinities[1:3])
    ok("TopKV2", infinities, 7)
    for dtype in (np.float32, np.float64):
        ok("Erfc Sigmoid Tanh Softplus Elu Relu6", np.array([-INF, -800, -9, -0.5, 0, 2, 9, 800, INF, NAN], dtype))
    ok("Pow", long([31, -31, 3, 2, 0]), long([12, 11, 39, 64, 0]))
    ok("Pow", long([31, -31]), long(11))
    ok("Pow", [[7], [-3]], [30, 21, 1])
    ok("Pow", np.array([3, -2], np.int8), np.array([5, 7], np.int8))
    ok("Pow", NO_INTS, 0)
    ok("Div TruncateDiv FloorDiv Mod FloorMod", 1, [-2, -1, 1, 2, 2 ** 31 - 1])
    ok("RealDiv", [[1.0]], [2.0, -4.0])
    wide = long([2 ** 62 + 1, -2 ** 62 + 2, 2 ** 53 + 1, 2 ** 31 + 3])
    ok("Sum Mean Prod Cumsum Cumprod", wide, 0)
    ok("Sum Prod", [2 ** 31 - 1, 2 ** 30 + 1, 3], 0)
    ok("Div FloorDiv Mod FloorMod", wide, long(-7))
    for limits in [(0.0, 0.3, 0.1), (0.0, 0.6, 0.2), (1.0, -0.2, -0.3), np.array([0, 0.3, 0.1]), (5, -1, -1),
                   (-2 * 10 ** 9, 2 * 10 ** 9, 10 ** 9), long([2 ** 60, 2 ** 60 + 7, 3]),
                   long([0, 2 ** 60 + 1, 2 ** 59])]:
        ok("Range", *limits)
    ok("Relu Relu6", wide)


def split_limit_calls():
    for separator in (",", ""):
        for limit in (0, -2, 2):
            ok("StringSplitV2", [" a,b c,,d ", ""], separator, maxsplit=limit)


def quantizing_calls():
    both = "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4"
    ties = [-9.0, -2.5, -1.5, -0.5, 0.0, 0.5, 1.5, 2.5, 9.0]
    for mode in ("HALF_TO_EVEN", "HALF_UP"):
        ok(both, ties, -4.0, 3.0, num_bits=3, range_given=True, round_mode=mode)
    for given in (False, True):
        for signed, narrow in [(True, False), (True, True), (False, False)]:
            form = dict(range_given=given, signed_input=signed, narrow_range=narrow)
            ok("QuantizeAndDequantizeV2", real(7), -1.3, 0.9, **form)
            ok("QuantizeAndDequantizeV3", real(2, 3, 2), [-1.0, 0.0, -0.3], [0.5, 1.7, 2.0], 4, axis=1, **form)
        for x in (real(0, 2), np.float32([0, 0]), -positive(3), 1.25):
            ok("QuantizeAndDequantizeV4", x, 0.0, 0.0, range_given=given)
    ok("QuantizeAndDequantizeV2", real(3), real(3), real(3), axis=0)
    ok("QuantizeAndDequantizeV3", real(5, dtype=float), np.float64(-1.1), np.float64(1.9), 33)
    ok("QuantizeAndDequantizeV3", real(5), -1.0, 1.0, 2, narrow_range=True)
    bad("QuantizeAndDequantizeV3", real(2), -1.0, 1.0, 0)
    bad("QuantizeAndDequantizeV2", real(2), real(2), real(2), axis=1)
    bad("QuantizeAndDequantizeV2", real(2, 3), [0.0, 0.0], [1.0, 1.0], axis=1, range_given=True)


def image_calls():
    corners = np.float32([[[r, g, b] for r in (0, 1) for g in (0, 1)] for b in (0, 1)])
    for pixels in (corners, positive(2, 2, 2, 3) / 2, real(1, 1, 2, 3, 3), real(0, 2, 3)):
        ok("RGBToHSV HSVToRGB", pixels)
        for amount in (-0.625, 0.3, 1.0):
            ok("AdjustHue", pixels, amount)
            ok("AdjustSaturation AdjustContrastv2", pixels, amount * 2)
    ok("RGBToHSV HSVToRGB", np.array([0.25, 0.5, 0.125]))
    ok("AdjustContrastv2", real(2, 3, 1), 1.5)
    bad("RGBToHSV HSVToRGB", real(2, 4))
    bad("AdjustHue AdjustSaturation", real(1, 1, 2), 0.5)
    bad("AdjustHue AdjustSaturation AdjustContrastv2", real(2, 3), 0.5)
    for aligns in (False, True):
        for size in ([2, 3], [7, 11], [1, 5]):
            ok("ResizeArea", real(1, 5, 7, 2), size, align_corners=aligns)
        ok("ResizeArea", ints(2, 1, 3, 1, dtype=np.uint8, low=0), [2, 2], align_corners=aligns)
    ok("ResizeArea", np.float32([1, 2, INF, 4]).reshape(1, 1, 4, 1), [1, 2])
    ok("ResizeArea", real(0, 2, 2, 1), [1, 3])
    bad("ResizeArea", real(1, 2, 2, 1), [0, 2])
    bad("ResizeArea", real(2, 2, 1), [1, 1])


def set_calls():
    def sparse(x, kept):
        return long(np.argwhere(kept)), x[kept], long(x.shape)

    a, b = ints(2, 2, 4, low=-2, high=3), ints(2, 2, 3, low=-2, high=3)
    texts = np.array([["b", "", "é", "b"], ["a", "B", "ab", "a"]], object)
    for operation in ("a-b", "b-a", "intersection", "union"):
        ok("DenseToDenseSetOperation", a, b, set_operation=operation)
        ok("DenseToDenseSetOperation", texts, texts[::-1, 1:3], set_operation=operation)
        ok("DenseToDenseSetOperation", ints(2, 0), ints(2, 2), set_operation=operation)
        ok("DenseToSparseSetOperation", a, *sparse(b, b > 0), set_operation=operation)
        ok("SparseToSparseSetOperation", *sparse(a, a < 1), *sparse(b, b != 0), set_operation=operation)
    ok("DenseToDenseSetOperation", long([[2**62 + 1, -2**62, 2**62]]), long([[2**62]]), set_operation="a-b")
    ok("DenseToDenseSetOperation", np.uint8([[200, 3]]), np.uint8([[7]]), set_operation="union")
    ok("DenseToDenseSetOperation", ints(0, 2), ints(0, 3), set_operation="union")
    bad("DenseToDenseSetOperation", ints(2, 2), ints(3, 2), set_operation="union")
    bad("DenseToDenseSetOperation", ints(2), ints(2), set_operation="union")
    for x, kept in [(a, a > 0), (a, a > 9), (texts, texts != "B")]:
        ok("SetSize", *sparse(x, kept))


def ragged_calls():
    ok("RaggedRange", [5, 0, -3, 4], [0, 7, -3, 9], [-2, 3, 1, -1], Tsplits=tf.int32)
    ok("RaggedRange", [0.0, 1.0, 2.0], [0.3, -0.2, 1.0], [0.1, -0.3, 0.5])
    ok("RaggedRange", long(2**60), long(2**60 + 7), long(3))
    ok("RaggedRange", -2 * 10**9, 2 * 10**9, [10**9, 2 * 10**9])
    ok("RaggedRange", 2.0**24, 2.0**24 + 400, 1.0)  # Adding 1 changes nothing there.
    ok("RaggedRange", [1.0], [0.0], 1.0)
    ok("RaggedRange", NO_INTS, NO_INTS, 1)
    splits, none = [long([0, 0, 3, 3, 4, 4])], [long([0])]
    for partitions, values in [(splits, words(4)), (none, real(0)), ([long([0, 0])], real(0, 2)),
                               ([np.int32([0, 1, 3])], ints(3, 2, 2))]:
        ok("RaggedTensorToSparse", partitions, values)
        for shape in (-1, [3, 2] + [-1] * (values.ndim - 1)):
            ok("RaggedTensorToTensor", shape, values, np.zeros((), values.dtype) if values.size != 4 else "-",
               partitions, row_partition_types=["ROW_SPLITS"])
    ok("RaggedTensorToTensor", long([-1, 0]), real(4), 9.0, splits, row_partition_types=["ROW_SPLITS"])
    ok("RaggedTensorToTensor", long([2, -1, 4, 2]), flags(4, 2), [True], [long(4), long([0, 0, 2]), long([0, 1, 1, 2])],
       row_partition_types=["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"])
    for indices in ([3, 1, 0, 1], [4], NO_INTS):
        ok("RaggedGather", splits, words(4, 2), indices, OUTPUT_RAGGED_RANK=1)
    ok("RaggedGather", [np.int32([0, 1, 3])], real(3), long([[[1, 0]], [[0, 0]]]), OUTPUT_RAGGED_RANK=3)


def elimination_calls():
    all_three = "MatrixDeterminant LogMatrixDeterminant MatrixInverse"
    for dtype in (np.float32, np.float64):
        ok(all_three, np.array([[0, 2, 1], [0, 0, -4], [1, 1, 0]], dtype))
        ok(all_three, (real(2, 1, 5, 5) + 6 * np.eye(5)[[2, 0, 4, 1, 3]]).astype(dtype))
        for shape in [(1, 1), (0, 2, 2), (2, 0, 0)]:
            ok(all_three, -positive(*shape, dtype=dtype))
        ok("MatrixDeterminant LogMatrixDeterminant", np.array([[[1, 2], [2, 4]], [[0, 1], [0, 3]]], dtype))
    ok("MatrixSolve", np.array([[1e-20, 1], [1, 1]]), np.array([[1.0], [2.0]]))
    ok("MatrixSolve", [[2.0]], real(1, 0))
    for k in ([1], [-1, -1]):
        ok("MatrixDiagV3", real(2, 2), k, -1, -1, 9.0)
        ok("MatrixDiagPartV3", distinct(2, 3, 3), k, 9.0)
        ok("MatrixSetDiagV3", distinct(2, 3, 3), real(2, 2), k)


def text_calls():
    for texts in ([["Aé É ßİ", ""], ["Σ♠😀z", "a"]], "Zz", words(0, 2)):
        ok("StringLower StringUpper", texts)
    ok("StringLower StringUpper", ["Ab"], encoding="utf-8")
    ok("StringToNumber", [["+1.5", "0x10", "1e39"], ["-INF", "nan", "1e-50"]])
    ok("StringToNumber", "0.1", out_type=tf.float64)
    ok("StringToNumber", ["010", " -2147483648 "], out_type=tf.int32)
    for dtype in (tf.uint32, tf.uint64):
        ok("StringToNumber", ["+3", str(dtype.max)], out_type=dtype)
        bad("StringToNumber", ["-1"], out_type=dtype)
    ok("StringToNumber", words(0))
    for values in (np.int8([-128, 65]), long([[-2**63], [2**53 + 1]]), np.uint64(2**64 - 1), NO_INTS, "a"):
        ok("AsString", values)
    ok("Equal NotEqual", ["a", "", "A"], "a")
    ok("Equal", words(0, 2), words(2))
    x = words(2, 3, 2)  # A runtime copies strings in other ways than numbers.
    for axis in (0, 1, 2):
        ok("GatherV2", x, [1, 0, 1], axis)
        ok("Unpack", x, axis=axis, num=x.shape[axis])
        ok("ReverseV2", x, [axis])
    ok("GatherV2", x, [[2], [0]], 1, batch_dims=1)
    ok("GatherNd", x, [[1, 2], [0, 0]])
    ok("TensorScatterUpdate", x, [[1]], x[:1])
    ok("StridedSlice", x, [1, 0], [2, 3], [1, 2], shrink_axis_mask=1)
    ok("Tile Transpose", x, [2, 1, 0])
    ok("Tile", x, [1, 2, 2])
    ok("BroadcastTo", x[:, :1], [2, 2, 3, 2])
    ok("Split", 1, x, num_split=3)
    ok("Roll", x, 1, 1)
    ok("ReverseSequence", x, [2, 3], seq_dim=1)
    ok("DynamicPartition", x, [1, 0], num_partitions=2)
    ok("DynamicStitch", [[1, 0]], [x])
    ok("SelectV2", flags(3, 1), x, "-")


def dropped_calls():
    steps, parents = ints(4, 2, 3, low=0), ints(4, 2, 3, low=0, high=3)
    for lengths, end_token in [([4, 4], 99), ([2, 9], 5), ([0, 3], 0)]:
        ok("GatherTree", steps, parents, lengths, end_token)
    ok("GatherTree", steps[:0], parents[:0], [1, 1], 9)
    ok("GatherTree", [[[1]], [[2]]], [[[-1]], [[0]]], [2], 9)
    bad("GatherTree", [[[1]], [[2]]], [[[0]], [[5]]], [2], 9)
    bad("GatherTree", steps, parents, [4], 9)
    ok("TopK", distinct(2, 3), k=1)
    for scale in (False, True):
        ok("BatchNormWithGlobalNormalization", real(1, 2, 2, 2), real(2), positive(2), real(2), real(2),
           variance_epsilon=0.01, scale_after_normalization=scale)


def calls(for_tensorflow_1):
    """Each is an op, its arguments, its attributes, and whether it must fail."""
    groups = [unary_calls, cast_calls, binary_calls, reduction_calls, shape_calls, rearranging_calls, slice_calls,
              index_calls, search_calls, sparse_calls, matrix_calls, algebra_calls, convolution_calls, pool_calls,
              layer_calls, signal_calls, string_calls, bad_index_calls, extreme_calls, split_limit_calls,
              quantizing_calls, image_calls, set_calls, ragged_calls, elimination_calls, text_calls]
    for group in [dropped_calls] if for_tensorflow_1 else groups:
        _random.seed(1)
        group()
    return _calls
