"""Records what TFLite's own kernels compute for small models, most of one op.

Usage: tflite_rows.py FOLDER

A row holds the model, compressed as Qt's qCompress does, its inputs, and the outputs of successive calls. A row with
`refused` is one that Switchyard must refuse in those words. The first input is fed, and the rest are constants unless
they say otherwise.
"""
import base64
import json
import struct
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers

from tflite_writer import RESOURCE, Model, T, fed, schema, tensor, typed

ROWS = []
RANDOM = np.random.RandomState(1)
F16, F32, I8, U8, I16, I32, I64 = np.float16, np.float32, np.int8, np.uint8, np.int16, np.int32, np.int64
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH, SIGN_BIT = 1, 2, 3, 4, 5
RESOLVERS = tf.lite.experimental.OpResolverType


def real(*shape):
    """Eighths, which are short to write."""
    return (np.asarray(RANDOM.randint(-15, 16, shape)) / 8).astype(F32)


def positive(*shape):
    return abs(real(*shape)) + F32(0.25)


def ints(*shape, dtype=I32):
    return np.asarray(RANDOM.randint(-9, 10, shape)).astype(dtype)


def truths(*shape):
    return RANDOM.rand(*shape) < 0.5


def ranged(dtype, reach=2.0):
    """A quantised type that holds about -reach to reach."""
    return typed(dtype, reach / (32000 if dtype == I16 else 120), {I8: -3, U8: 125, I16: 0}[dtype])


def coded(like, values):
    limits = np.iinfo(like.value.dtype)
    codes = np.clip(np.round(np.asarray(values) / like.scale) + like.zero, limits.min, limits.max)
    return replace(like, value=codes.astype(like.value.dtype))


def quantized(dtype, *shape):
    return coded(ranged(dtype), real(*shape))


def weights(*shape, axis=None):
    """int8, with one scale or one for each slice."""
    scale = 1 / 128 if axis is None else RANDOM.randint(4, 9, shape[axis]) / 1024
    return T(RANDOM.randint(-127, 128, shape).astype(I8), scale, axis=axis or 0)


def bias_for(x, w, count):
    scale = x.scale * np.asarray(w.scale)
    return T(np.round(real(count) / scale).astype(I64 if x.value.dtype == I16 else I32), scale)


def state(*shape, like=typed(F32)):
    return replace(like, value=np.zeros(shape, like.value.dtype), is_state=True)


def as_json(array):
    if array.dtype.kind in "SO":
        return {"dtype": "string", "shape": array.shape, "data": [text.decode() for text in array.ravel()]}
    data = [float("%.7g" % x) for x in array.ravel()] if array.dtype.kind == "f" else array.ravel().tolist()
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def record(name, model, calls=1, refused=None, outside=False, delegates=False, tolerance=None):
    content, feeds = model.serialised(outside), model.subgraphs[0].feeds
    packed = struct.pack(">I", len(content)) + zlib.compress(content, 9)
    row = {"name": name, "model": base64.b64encode(packed).decode(), "inputs": [as_json(x) for x in feeds]}
    ROWS.append(row)
    if refused:
        return row.update(refused=refused)
    resolver = RESOLVERS.AUTO if delegates else RESOLVERS.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    row["calls"] = []
    for _ in range(calls):
        for details, value in zip(interpreter.get_input_details(), feeds):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        row["calls"].append([as_json(interpreter.get_tensor(y["index"])) for y in interpreter.get_output_details()])
    if tolerance is not None:
        row["tolerance"] = tolerance


def ok(names, *inputs, out=None, kind="", calls=1, refused=None, outside=False, delegates=False, tolerance=None,
       **options):
    """`out` is like the first input unless given. An op that rounds to a scale of its own may be a step off."""
    inputs = [tensor(x) for x in inputs]
    if not any(x and x.is_fed for x in inputs):
        inputs[0] = fed(inputs[0])
    if out is None:
        out = typed(inputs[0].value.dtype, inputs[0].scale, inputs[0].zero)
    elif tolerance is None and isinstance(out, T) and out.scale is not None:
        tolerance = 1
    outputs = [y if isinstance(y, T) else typed(y) for y in (out if isinstance(out, list) else [out])]
    for name in names.split():
        model = Model()
        main = model.subgraph()
        main.give(main.op(name, inputs, outputs, kind, **options))
        record(name, model, calls, refused, outside, delegates, tolerance)


def only_runs():
    """ONNX has nothing for the last row."""
    ROWS[-1]["onnx"] = False


def also_flat():
    """The last row is also written for the target `flat`."""
    ROWS[-1]["flat"] = True


def elementwise():
    ok("ABS NEG SIGN CEIL FLOOR EXP SIN COS SQUARE RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 TANH LOGISTIC ELU HARD_SWISH "
       "LOG_SOFTMAX", real(2, 3) * 4)
    ok("ROUND", [-2.5, -0.5, 0.5, 1.5, 1.6])
    ok("LOG SQRT RSQRT", positive(4))
    ok("ABS NEG SIGN", ints(4))
    ok("LEAKY_RELU", real(5), kind="LeakyRelu", alpha=1.5)
    for approximate in (False, True):
        ok("GELU", real(5), kind="Gelu", approximate=approximate)
    ok("SOFTMAX", real(2, 2, 3), kind="Softmax", beta=0.5)
    ok("PRELU", real(1, 2, 2, 3), real(1, 1, 3))
    ok("PRELU", fed(real(2, 3), 0), real(2, 1))
    ok("FAKE_QUANT", real(6), kind="FakeQuant", min=-1.1, max=1.3, numBits=4)
    ok("MAXIMUM MINIMUM SQUARED_DIFFERENCE", real(2, 3), real(3))
    ok("MAXIMUM MINIMUM", ints(2, 1, dtype=I64), ints(3, dtype=I64))
    ok("POW", positive(2, 2), real(2))
    ok("POW", ints(3), [2, 0, 3])
    ok("ATAN2", real(6), real(6))
    ok("FLOOR_DIV FLOOR_MOD", real(4), [0.75, -0.75, 0.5, -2])
    ok("FLOOR_DIV", [1.0, -1, 2, 0.5, 3], [0.1, 0.1, -0.1, 0.1, 1.5])
    ok("FLOOR_DIV FLOOR_MOD", [7, -7, 7, -7], [2, 2, -2, -2])
    ok("DIV", [7, -7, 7, -7], [2, 2, -2, -2], kind="Div")
    ok("BITWISE_XOR", ints(4), ints(4))
    ok("RIGHT_SHIFT", [100, -100, 7], [2, 3, 0])
    ok("ADD_N", real(3), real(3), fed(real(3)))
    for name in ("Add", "Sub", "Mul", "Div"):
        for activation in (0, RELU, RELU_N1_TO_1, RELU6):
            ok(name.upper(), real(2, 2) * 4, positive(2), kind=name, fusedActivationFunction=activation)
        ok(name.upper(), ints(4), 2, kind=name, fusedActivationFunction=RELU)
    ok("ADD", real(2), 1.0, kind="Add", fusedActivationFunction=TANH, refused="fused activation TANH")
    ok("ADD", real(2), 1.0, kind="Add", fusedActivationFunction=9, refused="option that is newer")
    comparisons = "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL"
    ok(comparisons, [[1.0], [2.0]], [1.0, 2.0, 3.0], out=bool)
    ok(comparisons, T(np.array([1, 2, 4, 5], I8), 0.25), T(np.array([2], I8), 0.5), out=bool)
    ok("EQUAL", np.array([b"a", b"bc"]), np.array([b"bc", b"bc"]), out=bool)
    only_runs()
    ok("LOGICAL_AND LOGICAL_OR", [[True], [False]], [True, False])
    ok("LOGICAL_NOT", [True, False])
    ok("SELECT", [True, False], real(2, 2), real(2, 2), out=F32)
    ok("SELECT_V2", [True, False], ints(2, 1), 7, out=I32)
    ok("SELECT_V2", [True, False], quantized(I8, 2), quantized(I8, 2), out=ranged(I8), tolerance=0)
    for dtype in (I32, I64, I16, bool, F16):
        ok("CAST", real(5) * 2, out=dtype)
    ok("CAST", truths(3), out=F32)
    ok("CAST", quantized(U8, 3), out=F32)
    ok("BITCAST", real(2), out=I32)
    only_runs()


def quantized_elementwise():
    for dtype in (I8, U8, I16):
        x, wide, many = quantized(dtype, 2, 3), ranged(dtype, 4), 24 if dtype == I16 else 1
        unit = typed(dtype, 1 / (32768 if dtype == I16 else 256), -128 if dtype == I8 else 0)
        signed = typed(dtype, 1 / (32768 if dtype == I16 else 128), 128 if dtype == U8 else 0)
        other = coded(ranged(dtype, 3), real(3))
        for name in ("Add", "Sub", "Mul"):
            ok(name.upper(), x, other, out=wide, kind=name, fusedActivationFunction=RELU_N1_TO_1 * (name == "Sub"))
        ok("RELU RELU6", x, out=wide)
        ok("LEAKY_RELU", x, out=wide, kind="LeakyRelu", alpha=0.25)
        ok("LOGISTIC", x, out=unit, tolerance=many)
        ok("TANH", x, out=signed, tolerance=many)
        ok("SOFTMAX", x, out=unit, kind="Softmax", beta=1.0, tolerance=many)
        ok("MAXIMUM", x, quantized(dtype, 3))
        ok("QUANTIZE", real(6) * F32(1.2), out=ranged(dtype))
        ok("QUANTIZE", x, out=ranged(I8, 1.5))
        ok("DEQUANTIZE", x, out=F32)
        ok("MEAN", quantized(dtype, 1, 2, 2, 3), [1, 2], out=ranged(dtype, 1.5), kind="Reducer", keepDims=True)
        ok("PAD", x, [[1, 0], [0, 1]])
    x = quantized(I8, 2, 3)
    ok("ARG_MAX", x, 1, out=I32, kind="ArgMax", outputType=schema.TensorType.INT32)
    ok("HARD_SWISH ABS", x, out=ranged(I8, 3))
    ok("GELU", x, out=ranged(I8), kind="Gelu")
    ok("EXP", x, out=ranged(I8, 7))
    ok("RSQRT", coded(ranged(I8), positive(4)), out=ranged(I8))
    ok("SQUARED_DIFFERENCE", x, quantized(I8, 3), out=ranged(I8, 14))
    ok("PRELU", x, quantized(I8, 3), out=ranged(I8, 4))
    ok("LOG_SOFTMAX", x, out=typed(I8, 1 / 16, 127))
    ok("L2_NORMALIZATION", x, out=typed(I8, 1 / 128), kind="L2Norm")
    ok("SUM", x, [1], out=ranged(I8, 6), kind="Reducer")
    ok("REDUCE_MAX", x, [0], kind="Reducer")
    ok("DEQUANTIZE", weights(2, 3, axis=1), out=F32)
    ok("DEQUANTIZE", real(3).astype(F16), out=F32)


def reductions():
    for keep in (False, True):
        ok("SUM MEAN REDUCE_PROD REDUCE_MAX REDUCE_MIN", real(2, 2, 3), [0, -1, 0], kind="Reducer", keepDims=keep)
        ok("REDUCE_ALL REDUCE_ANY", [[True, True], [True, False], [False, False]], 1, kind="Reducer", keepDims=keep)
    ok("SUM MEAN REDUCE_PROD REDUCE_MAX REDUCE_MIN", fed(ints(2, 3), 0), [1], kind="Reducer")
    ok("ARG_MAX", [[1.0, 3, 3], [2, 0, 1]], [-1], out=I64, kind="ArgMax", outputType=schema.TensorType.INT64)
    ok("ARG_MIN", ints(3, 2), 0, out=I32, kind="ArgMin", outputType=schema.TensorType.INT32)
    for exclusive, reverse in ((False, False), (True, True)):
        ok("CUMSUM", real(2, 3), 1, kind="Cumsum", exclusive=exclusive, reverse=reverse)
    ok("TOPK_V2", [[1.0, 3, 3, 2], [4, 0, 1, 5]], fed(3), out=[F32, I32])
    ok("TOPK_V2", quantized(I8, 5), 2, out=[ranged(I8), I32])
    ok("UNIQUE", [3, 1, 3, 2, 1], out=[I32, I64], kind="Unique", idxOutType=schema.TensorType.INT64)
    ok("BUCKETIZE", [-1.0, 0, 0.5, 9], out=I32, kind="Bucketize", boundaries=[0, 1])
    ok("SEGMENT_SUM", real(3, 2), [0, 0, 1])
    ok("UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN", real(4, 2),
       [2, 0, -1, 2], 3)


def shapes():
    x = real(2, 3, 2)
    ok("RESHAPE", fed(x, 0), [-1, 4])
    ok("RESHAPE", fed(x), fed([3, -1]))
    ok("RESHAPE", x, kind="Reshape", newShape=[4, -1])
    ok("RESHAPE", [[1.0]], kind="Reshape", newShape=[0])
    for dtype, number in ((I32, schema.TensorType.INT32), (I64, schema.TensorType.INT64)):
        ok("SHAPE", fed(x, 1), out=dtype, kind="Shape", outType=number)
    ok("RANK", x, out=I32)
    ok("ZEROS_LIKE", ints(2))
    ok("EXPAND_DIMS", ints(2, 2), -1)
    ok("SQUEEZE", real(1, 2, 1), kind="Squeeze", squeezeDims=[-1])
    ok("SQUEEZE", real(1, 2, 1), kind="Squeeze")
    ok("CONCATENATION", real(2, 1), np.zeros((2, 0), F32), fed(real(2, 2), 1), kind="Concatenation", axis=-1)
    ok("CONCATENATION", quantized(U8, 2), coded(ranged(U8, 5), real(3)), out=ranged(U8, 3), kind="Concatenation")
    ok("CONCATENATION", real(2), real(2), kind="Concatenation", fusedActivationFunction=RELU, refused="activation")
    ok("PACK", ints(2), ints(2), kind="Pack", valuesCount=2, axis=-1)
    ok("UNPACK", x, out=[F32] * 3, kind="Unpack", num=3, axis=1)
    ok("SPLIT", -1, fed(x), out=[F32] * 2, kind="Split", numSplits=2)
    ok("SPLIT_V", x, [1, -1], 1, out=[F32] * 2, kind="SplitV", numSplits=2)
    ok("TILE", ints(2, 1), [2, 2])
    ok("BROADCAST_TO", real(2, 1), [2, 2, 2])
    ok("BROADCAST_ARGS", [2, 1, 3], [4, 1])
    ok("TRANSPOSE", x, [2, 0, 1])
    ok("TRANSPOSE", quantized(I8, 2, 3), [1, 0])
    ok("REVERSE_V2", x, [1])
    ok("REVERSE_SEQUENCE", x, [2, 3], kind="ReverseSequence", seqDim=1, batchDim=0)
    ok("FILL", [2, 2], 1.5, out=F32)
    ok("RANGE", 7, 0, -3)
    ok("RANGE", 0.5, 2.0, 0.5)
    ok("ONE_HOT", [2, 0, 5], 3, 1.5, -1.0, out=F32, kind="OneHot", axis=0)
    ok("MATRIX_DIAG", real(2, 2))
    ok("MATRIX_SET_DIAG", real(2, 3), real(2))
    ok("PAD", fed(real(2, 2), 0), np.array([[1, 0], [0, 2]], I64))
    ok("PADV2", ints(2), [[1, 2]], 7)
    ok("PADV2", quantized(I8, 2), [[1, 2]], quantized(I8, 1))
    for mode in (0, 1):
        ok("MIRROR_PAD", real(2, 3), [[1, 0], [2, 1]], kind="MirrorPad", mode=mode)
    ok("SPACE_TO_DEPTH", real(1, 2, 4, 2), kind="SpaceToDepth", blockSize=2)
    ok("DEPTH_TO_SPACE", quantized(I8, 1, 1, 2, 8), kind="DepthToSpace", blockSize=2)
    ok("SPACE_TO_BATCH_ND", quantized(I8, 1, 3, 2, 1), [2, 2], [[1, 0], [0, 2]])
    ok("SPACE_TO_BATCH_ND", real(1, 3, 2), [2], [[0, 1]])
    ok("BATCH_TO_SPACE_ND", real(4, 2, 1, 1), [2, 2], [[1, 0], [0, 0]])


def indexing():
    x = real(3, 4)
    ok("SLICE", fed(x), fed([1, 1]), [-1, 2])
    ok("STRIDED_SLICE", x, [1, -1], [0, 0], [1, -2], kind="StridedSlice", endMask=1)
    ok("STRIDED_SLICE", fed(x, 0), [-1], [0], [1], kind="StridedSlice", shrinkAxisMask=1)
    ok("STRIDED_SLICE", x, [0, 0, 1], [0, 0, 9], [1, 1, 1], kind="StridedSlice", ellipsisMask=1, newAxisMask=2)
    ok("STRIDED_SLICE", x, [1, 1], [2, 2], [1, 1], kind="StridedSlice", offset=True)
    ok("GATHER", x, fed([[3, 0]]), out=F32, kind="Gather", axis=-1)
    ok("GATHER", x, np.array([[1], [0], [3]], I64), kind="Gather", axis=1, batchDims=1)
    ok("GATHER", np.array([b"a", b"", b"cd"]), fed([2, 1]), out=typed("S1"), kind="Gather")
    ok("GATHER", quantized(I8, 3, 2), fed(1), out=ranged(I8), kind="Gather", tolerance=0)
    ok("GATHER_ND", x, [[2, 1], [0, 3]])
    ok("SCATTER_ND", [[1], [0], [1]], real(3, 2), [3, 2], out=F32)
    ok("SPARSE_TO_DENSE", [[0, 1], [1, 0]], [2, 2], real(2), 9.0, out=F32, kind="SparseToDense")
    ok("WHERE", [[True, False], [True, True]], out=I64)
    for table in (x, weights(3, 4), weights(3, 4, axis=0)):
        ok("EMBEDDING_LOOKUP", [2, 0], table, out=F32)
    ok("DYNAMIC_UPDATE_SLICE", fed(x), real(2, 2), fed([2, -1]))


def window(padding, stride=(1, 1), **more):
    return dict(padding=padding, strideH=stride[0], strideW=stride[1], **more)


def sparse(dense, block):
    """Rows in order, then the blocks of columns that are not all zero."""
    blocks = dense.reshape(len(dense), -1, block)
    kept = blocks.any(2)

    def level(size, segments=None, indices=None):
        table = schema.DimensionMetadataT()
        table.denseSize = size
        if segments is not None:
            table.format, table.arraySegmentsType, table.arrayIndicesType = 1, 1, 3
            table.arraySegments, table.arrayIndices = schema.Int32VectorT(), schema.Uint8VectorT()
            table.arraySegments.values, table.arrayIndices.values = segments, indices
        return table
    form = schema.SparsityParametersT()
    form.traversalOrder, form.blockMap = ([0, 1, 2], [1]) if block > 1 else ([0, 1], [])
    columns = level(0, [0, *np.cumsum(kept.sum(1)).tolist()], np.nonzero(kept)[1].tolist())
    form.dimMetadata = [level(len(dense)), columns, level(block)][:len(form.traversalOrder)]
    return T(dense, stored=blocks[kept].tobytes(), sparsity=form)


def layers():
    image = real(1, 4, 5, 2)
    for x, options in ((image, window(SAME, (2, 3), fusedActivationFunction=RELU6)),
                       (fed(image, 0, 1, 2), window(SAME, (2, 2))),
                       (image, window(VALID, dilationHFactor=2)), (fed(image, 1), window(SAME, dilationWFactor=2))):
        ok("CONV_2D", x, real(2, 2, 3, 2), real(2), kind="Conv2D", **options)
        ok("DEPTHWISE_CONV_2D", x, real(1, 2, 3, 4), real(4), kind="DepthwiseConv2D", depthMultiplier=2, **options)
    # Only the file says how many channels this image has.
    model = Model()
    main = model.subgraph()
    shaped, = main.op("RESHAPE", [fed(real(8)), fed([1, 2, 2, 2])], [T(image, open_axes=(0, 1, 2))])
    main.give(main.op("DEPTHWISE_CONV_2D", [shaped, tensor(real(1, 2, 1, 2)), tensor(real(2))], [typed(F32)],
                      "DepthwiseConv2D", depthMultiplier=1, **window(VALID)))
    record("DEPTHWISE_CONV_2D", model)
    ok("CONV_2D", real(1, 2, 2, 4), real(2, 1, 2, 2), real(2), kind="Conv2D", **window(VALID))
    ok("CONV_2D", image, weights(2, 2, 2, 2, axis=0), real(2), kind="Conv2D", tolerance=0.03, **window(VALID, (2, 2)))
    ok("CONV_3D", real(1, 3, 2, 3, 1), real(2, 1, 2, 1, 2), real(2), kind="Conv3D", strideD=2,
       fusedActivationFunction=RELU, **window(SAME, (1, 2)))
    ok("CONV_3D_TRANSPOSE", [1, 4, 2, 2, 1], real(2, 1, 2, 1, 2), fed(real(1, 2, 2, 2, 2)), real(1), out=F32,
       kind="Conv3D", strideD=2, **window(SAME))
    for padding, size in ((SAME, [1, 4, 3, 2]), (VALID, [1, 5, 4, 2])):
        ok("TRANSPOSE_CONV", size, real(2, 3, 2, 3), fed(real(1, 2, 2, 3)), real(2), out=F32, kind="TransposeConv",
           fusedActivationFunction=RELU, **window(padding, (2, 2)))
    # Only the XNNPACK delegate has this op of MediaPipe's, and it takes the result's shape from the file.
    ok("Convolution2DTransposeBias", real(1, 2, 2, 3), real(2, 2, 2, 3), real(2), out=T(real(1, 4, 4, 2)),
       custom=struct.pack("3i", 1, 2, 2), delegates=True)
    for x, options in ((image, window(SAME, (2, 2))), (fed(image, 1, 2), window(SAME, (3, 3))),
                       (image, window(VALID, (1, 2), fusedActivationFunction=RELU_N1_TO_1))):
        ok("MAX_POOL_2D AVERAGE_POOL_2D L2_POOL_2D", x, kind="Pool2D", filterHeight=3, filterWidth=2, **options)
    for corners, centres in ((False, False), (True, False), (False, True)):
        for kind, name in (("ResizeBilinear", "RESIZE_BILINEAR"), ("ResizeNearestNeighbor", "RESIZE_NEAREST_NEIGHBOR")):
            ok(name, real(1, 2, 4, 1), [5, 3], kind=kind, alignCorners=corners, halfPixelCenters=centres)
    ok("RESIZE_NEAREST_NEIGHBOR", fed(real(1, 2, 2, 1)), fed([4, 3]), kind="ResizeNearestNeighbor")
    ok("LOCAL_RESPONSE_NORMALIZATION", real(1, 1, 2, 4), kind="LocalResponseNormalization", radius=1, bias=2.0,
       alpha=0.5, beta=0.75)
    ok("L2_NORMALIZATION", [[3.0, 4.0], [0, 0]], kind="L2Norm")

    for keep in (False, True):
        ok("FULLY_CONNECTED", fed(real(2, 2, 3), 0), real(2, 3), real(2), kind="FullyConnected", keepNumDims=keep,
           fusedActivationFunction=RELU)
    ok("FULLY_CONNECTED", real(1, 2, 2), real(3, 4), None, kind="FullyConnected", outside=True)
    for matrix in (weights(3, 4), weights(3, 4, axis=0), replace(weights(3, 4), type_name="UINT8")):
        ok("FULLY_CONNECTED", real(2, 4), matrix, real(3), kind="FullyConnected", tolerance=0.02)
    ok("FULLY_CONNECTED", quantized(U8, 1, 16), quantized(U8, 4, 16), None, kind="FullyConnected", weightsFormat=1,
       refused="shuffled")
    holes = real(3, 8) * np.repeat([[1, 0], [0, 0], [1, 1]], 4, 1).astype(F32)
    for block in (1, 4):
        ok("FULLY_CONNECTED", real(2, 8), sparse(holes, block), real(3), kind="FullyConnected")
    for left, right in ((False, False), (True, False), (False, True)):
        ok("BATCH_MATMUL", real(2, 1, 2, 2), fed(real(2, 2, 2)), out=F32, kind="BatchMatMul", adjX=left, adjY=right)
    ok("BATCH_MATMUL", real(2, 2, 4), weights(4, 3), kind="BatchMatMul", tolerance=0.02)
    for name, stored in (("DENSIFY", sparse(holes, 4)), ("DEQUANTIZE", T(real(2, 8).astype(F16)))):
        model = Model()
        main = model.subgraph()
        matrix, = main.op(name, [stored], [T(stored.value.astype(F32))])
        main.give(main.op("FULLY_CONNECTED", [fed(real(1, 8)), matrix, None], [typed(F32)], "FullyConnected"))
        record(name, model)


def quantized_layers():
    for dtype in (I8, U8, I16):
        x, out = quantized(dtype, 1, 3, 4, 2), ranged(dtype, 6)

        def filter_of(*shape, axis):
            return coded(ranged(U8, 1), real(*shape) / 2) if dtype == U8 else weights(*shape, axis=axis)
        w = filter_of(2, 2, 2, 2, axis=0)
        ok("CONV_2D", x, w, bias_for(x, w, 2), out=out, kind="Conv2D", fusedActivationFunction=RELU6,
           tolerance=2 if dtype == I16 else 1, **window(SAME, (2, 1)))
        ok("TRANSPOSE_CONV", [1, 3, 4, 2], w, fed(x), bias_for(x, w, 2), out=out, kind="TransposeConv",
           tolerance=2 if dtype == I16 else 1, **window(SAME))
        w = filter_of(1, 2, 2, 4, axis=3)
        ok("DEPTHWISE_CONV_2D", x, w, bias_for(x, w, 4), out=out, kind="DepthwiseConv2D", depthMultiplier=2,
           tolerance=2 if dtype == I16 else 1, **window(SAME, (2, 2)))
        for axis in (None,) if dtype == U8 else (None, 0):
            w = filter_of(3, 8, axis=axis)
            ok("FULLY_CONNECTED", x, w, bias_for(x, w, 3), out=out, kind="FullyConnected",
               tolerance=2 if dtype == I16 else 1)
        ok("MAX_POOL_2D AVERAGE_POOL_2D", x, out=ranged(dtype), kind="Pool2D", filterHeight=2, filterWidth=2,
           **window(SAME, (2, 2)))
        ok("RESIZE_NEAREST_NEIGHBOR", quantized(dtype, 1, 2, 2, 1), [4, 3], kind="ResizeNearestNeighbor")
        if dtype != U8:
            ok("BATCH_MATMUL", quantized(dtype, 2, 2, 3), quantized(dtype, 3, 2), out=out, kind="BatchMatMul",
               tolerance=2)
    ok("RESIZE_BILINEAR", quantized(I8, 1, 2, 2, 1), [4, 3], out=ranged(I8), kind="ResizeBilinear",
       halfPixelCenters=True)
    x, nibbles = quantized(I8, 2, 4), RANDOM.randint(-7, 8, (2, 4)).astype(I8)
    packed = (nibbles.ravel()[::2] & 15 | nibbles.ravel()[1::2] << 4).tobytes()
    w = T(nibbles, 1 / 8, type_name="INT4", stored=packed)
    ok("FULLY_CONNECTED", x, w, bias_for(x, w, 2), out=ranged(I8, 6), kind="FullyConnected")


def lstm_weights(units=2, features=2, coupled=False, peepholes=False, projected=0, matrix=real):
    def gates(make, *shape):
        return [None if coupled else make(*shape)] + [make(*shape) for _ in range(3)]
    return [*gates(matrix, units, features), *gates(matrix, units, projected or units),
            *(gates(real, units)[:3] if peepholes else [None] * 3), *gates(real, units),
            *((real(projected, units), real(projected)) if projected else (None, None))]


def recurrent():
    """The second call starts from the state that the first left."""
    twice = dict(calls=2, fusedActivationFunction=TANH)
    x, row = real(2, 3, 2), real(2, 2)
    simple = [real(2, 2), real(2, 2), real(2)]
    ok("RNN", row, *simple, state(2, 2), kind="RNN", calls=2, fusedActivationFunction=RELU)
    ok("RNN", row, *simple, state(2, 2), kind="RNN", fusedActivationFunction=SIGN_BIT, refused="SIGN_BIT")
    ok("SVDF", row, real(4, 2), real(4, 3), real(2), state(2, 12), kind="SVDF", rank=2, calls=3,
       fusedActivationFunction=RELU)
    ok("LSTM", row, *lstm_weights(peepholes=True), state(2, 2), state(2, 2), kind="LSTM", cellClip=0.25, **twice)
    for major in (False, True):
        batch = x.shape[major]
        ok("UNIDIRECTIONAL_SEQUENCE_RNN", x, *simple, state(batch, 2), kind="SequenceRNN", timeMajor=major, **twice)
        ok("BIDIRECTIONAL_SEQUENCE_RNN", x, *simple, state(batch, 2), real(2, 2), real(2, 2), real(2), state(batch, 2),
           None, None, None, out=[F32] * (2 - major), kind="BidirectionalSequenceRNN", timeMajor=major,
           mergeOutputs=major, **twice)
        ok("BIDIRECTIONAL_SEQUENCE_LSTM", x, *lstm_weights(), *lstm_weights(coupled=True),
           *[state(batch, 2)] * 4, *[None] * 9, out=[F32] * (2 - major), kind="BidirectionalSequenceLSTM",
           timeMajor=major, mergeOutputs=major, **twice)
    ok("BIDIRECTIONAL_SEQUENCE_LSTM", x, *lstm_weights(), *lstm_weights(), *[state(2, 2)] * 4, *[None] * 9,
       kind="BidirectionalSequenceLSTM", timeMajor=False, mergeOutputs=True, fusedActivationFunction=TANH,
       refused="only for a batch of 1")

    def sequence(given, outputs=2, norms=(), x=x, **options):
        batch = tensor(x).value.shape[options.get("timeMajor", 0)]
        ok("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *given, state(batch, outputs), state(batch, len(given[12])), *norms,
           kind="UnidirectionalSequenceLSTM", **{**twice, **options})
    sequence(lstm_weights(), cellClip=0.5)
    sequence(lstm_weights(), x=fed(x, 0), timeMajor=True, fusedActivationFunction=RELU6)
    sequence(lstm_weights(coupled=True, peepholes=True, projected=3), 3, projClip=0.75)
    sequence(lstm_weights(units=3), 3, norms=[real(3) for _ in range(4)], tolerance=1e-4)
    sequence(lstm_weights(matrix=weights), tolerance=0.02)
    sequence(lstm_weights(), diagonalRecurrentTensors=True, refused="diagonal")

    model = Model()
    main = model.subgraph()
    x, hidden = fed(quantized(I8, 1, 3, 2)), typed(I8, 1 / 128)
    given = lstm_weights(matrix=weights)
    given[11:15] = [bias_for(x, w, 2) for w in given[:4]]
    main.give(main.op("UNIDIRECTIONAL_SEQUENCE_LSTM",
                      [x, *map(tensor, given), state(1, 2, like=hidden), state(1, 2, like=typed(I16, 2 ** -12)),
                       *[None] * 4], [hidden], "UnidirectionalSequenceLSTM", fusedActivationFunction=TANH))
    main.table.operators[0].intermediates = [main.add(replace(hidden, value=np.zeros(0, I8)), True) for _ in range(5)]
    record("UNIDIRECTIONAL_SEQUENCE_LSTM", model, calls=2, tolerance=2)
    also_flat()


def detection():
    corners = RANDOM.randint(0, 4, (6, 2)) / 4
    boxes, scores = np.hstack([corners, corners + 1]).astype(F32), RANDOM.permutation(6).astype(F32) / 8
    ok("NON_MAX_SUPPRESSION_V4", boxes, scores, 5, 0.4, 0.125, out=[I32, I32])
    ok("NON_MAX_SUPPRESSION_V5", boxes, scores, 5, 0.4, 0.125, 0.0, out=[I32, F32, I32])
    ok("NON_MAX_SUPPRESSION_V5", boxes, scores, 5, 0.4, 0.125, 0.5, out=[I32, F32, I32])
    offsets, anchors = real(1, 6, 4), np.hstack([corners, np.ones((6, 2))]).astype(F32)
    chances = RANDOM.permutation(18).reshape(1, 6, 3).astype(F32) / 16
    options = dict(max_detections=3, max_classes_per_detection=1, num_classes=2, nms_score_threshold=0.25,
                   nms_iou_threshold=0.5, y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0)

    def detect(offsets, chances, anchors, refused=None, **more):
        ok("TFLite_Detection_PostProcess", fed(offsets), fed(chances), anchors, out=[F32] * 4, refused=refused,
           custom=bytes(flexbuffers.Dumps({**options, **more})))
    detect(offsets, chances, anchors)
    detect(offsets, chances, anchors, use_regular_nms=True, detections_per_class=2, max_detections=5)
    detect(*(coded(ranged(U8), x) for x in (offsets, chances, anchors)))
    detect(offsets, chances, anchors, max_classes_per_detection=2, refused="several classes")


def lacking():
    model = Model()
    main = model.subgraph()
    x, = main.op("LSH_PROJECTION", [fed(real(2))], [T(real(2))])
    x, = main.op("ADD", [x, x], [T(real(2))], custom=b"")
    main.give(main.op("Mystery", [x], [T(real(2))], custom=bytes(flexbuffers.Dumps({"depth": 3}))))
    record("unknown ops", model, refused="LSH_PROJECTION")


def control_flow():
    """A predicate may have the shape [1], and a variable may be handed to a loop or found in it by its name."""
    number, truth = fed([0]), T(np.zeros(1, bool))
    model = Model()
    main, test, body, init = (model.subgraph() for _ in range(4))

    def handle(subgraph):
        return subgraph.op("VAR_HANDLE", [], [RESOURCE], "VarHandle", sharedName="total")[0]

    def read(subgraph, variable):
        return subgraph.op("READ_VARIABLE", [variable], [T(real(2))])[0]
    init.op("ASSIGN_VARIABLE", [handle(init), tensor(real(2))], [])
    test.give(test.op("LESS", [number, tensor([3])], [truth]))
    test.add(fed(RESOURCE))
    counter, given = body.add(number), body.add(fed(RESOURCE))
    more, = body.op("ADD", [read(body, handle(body)), tensor(1.0)], [T(real(2))], "Add")
    body.op("ASSIGN_VARIABLE", [given, more], [])
    body.give(body.op("ADD", [counter, tensor(1)], [T(number.value)], "Add") + [given])
    main.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=3)
    total = handle(main)
    first = read(main, total)
    main.op("WHILE", [fed([1]), total], [T(number.value), RESOURCE], "While", condSubgraphIndex=1, bodySubgraphIndex=2)
    main.give([first, read(main, total)])
    record("WHILE", model, calls=2)

    for name, inputs, options in (
            ("IF", [fed([False]), fed(real(2))], dict(kind="If", thenSubgraphIndex=1, elseSubgraphIndex=2)),
            ("STABLEHLO_COMPOSITE", [fed(real(2))], dict(kind="StableHLOComposite", decompositionSubgraphIndex=1))):
        model = Model()
        main = model.subgraph()
        for inner in ("EXP", "NEG"):
            branch = model.subgraph()
            branch.give(branch.op(inner, [fed(real(2))], [T(real(2))]))
        main.give(main.op(name, inputs, [T(real(2))], **options))
        if name != "IF":
            table = main.table.operators[0].builtinOptions2
            table.name, table.compositeAttributes = "exp", list(flexbuffers.Dumps({}))
        record(name, model)


def twins():
    model = Model()
    main, init = model.subgraph(), model.subgraph()
    types = dict(tableId=1, keyDtype=schema.TensorType.STRING, valueDtype=schema.TensorType.INT64)
    handle = replace(RESOURCE, value=np.zeros(1))
    init.op("HASHTABLE_IMPORT", [*init.op("HASHTABLE", [], [handle], "Hashtable", **types),
                                 T(np.array([b"a", b"bc"])), T(np.array([4, 5], I64))], [])
    main.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    table, = main.op("HASHTABLE", [], [handle], "Hashtable", **types)
    main.give(main.op("HASHTABLE_FIND", [table, fed(np.array([b"bc", b"z"])), T(np.array(-1, I64))], [typed(I64)]))
    main.give(main.op("RESHAPE", [*main.op("HASHTABLE_SIZE", [table], [typed(I64)]), tensor([1])], [typed(I64)]))
    record("HASHTABLE", model)
    only_runs()

    model = Model()
    main = model.subgraph()
    spectrum, = main.op("RFFT2D", [fed(real(2, 1, 5)), tensor([1, 4])], [typed(np.complex64)])
    spectrum, = main.op("RESHAPE", [spectrum, tensor([2, 3])], [typed(np.complex64)])
    spectrum, = main.op("EXPAND_DIMS", [spectrum, tensor(-1)], [typed(np.complex64)])
    spectrum, = main.op("SQUEEZE", [spectrum], [typed(np.complex64)], "Squeeze")
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        main.give(main.op(name, [spectrum], [typed(F32)]))
    record("RFFT2D", model)


def lookalikes():
    """Ops that differ only in the dtypes of their results."""
    for name, dtypes, more in (("CAST", (I32, F32, bool, I64), []), ("ARG_MAX", (I32, I64), [tensor(0)]),
                               ("SHAPE", (I32, I64), [])):
        model = Model()
        main = model.subgraph()
        x = main.add(fed([1.5, 0, -2.5], 0))
        for dtype in dtypes:
            code = getattr(schema.TensorType, np.dtype(dtype).name.upper())
            options = {"ARG_MAX": dict(kind="ArgMax", outputType=code), "SHAPE": dict(kind="Shape", outType=code)}
            main.give(main.op(name, [x, *more], [typed(dtype)], **options.get(name, {})))
        record(name, model)


def guarded():
    """The branch that divides by zero, or reads past the end, is not taken."""
    for name, harmful in (("DIV", 0), ("FLOOR_DIV", 0), ("FLOOR_MOD", 0), ("GATHER", 5)):
        model = Model()
        main, then, otherwise = model.subgraph(), model.subgraph(), model.subgraph()
        result = T(np.zeros(1, I32))
        then.give(then.op(name, [tensor([7]), fed([0])], [result], "Gather" if name == "GATHER" else ""))
        otherwise.give(otherwise.op("ADD", [tensor([7]), fed([0])], [result], "Add"))
        main.give(main.op("IF", [fed([False]), fed([harmful])], [result], "If", thenSubgraphIndex=1,
                          elseSubgraphIndex=2))
        record("guarded " + name, model)
        also_flat()


def sureness():
    """A share of 1 is a step above what a quantised softmax can give."""
    for dtype in (I8, U8):
        for logits in ([[9, -9, 0]], [[2], [-3]]):
            ok("SOFTMAX", coded(ranged(dtype, 10), logits), out=typed(dtype, 1 / 256, -128 if dtype == I8 else 0),
               kind="Softmax", beta=1.0)


def idle_quantizing():
    """An output holds the very integers of a tensor that another op uses."""
    model = Model()
    main = model.subgraph()
    like = replace(ranged(I8), value=np.zeros(3, I8))
    x, = main.op("QUANTIZE", [fed(real(3))], [like])
    main.give(main.op("QUANTIZE", [x], [like]) + main.op("NEG", main.op("DEQUANTIZE", [x], [T(real(3))]), [T(real(3))]))
    record("QUANTIZE", model)


def beyond_limits():
    for dtype in (U8, I16, I32):
        ok("CAST", [-1e30, -4e4, -300.5, -0.9, 200.7, 300, 4e4, 3e9], out=dtype)
    x = real(3, 4)
    ok("STRIDED_SLICE", x, [-2, -3], [2, 2], [1, 1], kind="StridedSlice", offset=True)
    for options in (dict(offset=True), dict(shrinkAxisMask=1)):
        ok("STRIDED_SLICE", x, [1, 1], [2, 2], [1, 1], kind="StridedSlice", beginMask=1, **options)
    for padding, size, refused in ((VALID, [1, 6, 5, 1], None), (VALID, [1, 4, 4, 1], "does not suit"),
                                   (SAME, [1, 4, 5, 1], "does not suit")):
        ok("TRANSPOSE_CONV", size, real(1, 3, 2, 1), fed(real(1, 2, 2, 1)), out=F32, kind="TransposeConv",
           refused=refused, **window(padding, (2, 2)))


def overlaps():
    """Box 0 overlaps box 1 by exactly a half, and is the same as box 2."""
    boxes = np.array([[0, 0, 1, 1], [0, 0, 1, 2], [0, 0, 1, 1], [6, 5, 5, 6], [5, 5, 6, 7]], F32)
    scores = [0.9, 0.8, 0.7, 0.6, 0.1]
    for threshold in (0.0, 0.5, 1.0):
        ok("NON_MAX_SUPPRESSION_V4", fed(boxes), scores, 5, fed(threshold), 0.0, out=[I32, I32])
        ok("NON_MAX_SUPPRESSION_V5", boxes, scores, 6, threshold, 0.0, 0.25, out=[I32, F32, I32])
    for sigma in (0.0, 0.5):
        ok("NON_MAX_SUPPRESSION_V5", fed(boxes), scores, fed(4), 0.75, 0.2, fed(sigma), out=[I32, F32, I32])


def complex_numbers():
    model = Model()
    main = model.subgraph()
    number = T(np.zeros(3, np.complex64))
    x, = main.op("CAST", [fed(real(3))], [number])
    x, = main.op("MUL", [x, T((real(3) + 1j * real(3)).astype(np.complex64))], [number], "Mul")
    main.give(main.op("CAST", [x], [T(real(3))]) + main.op("IMAG", [x], [T(real(3))]))
    record("MUL", model)


def short_signal():
    """TFLite pads it, which TensorFlow's op does not. The converter writes a PAD of its own."""
    model = Model()
    main = model.subgraph()
    spectrum = main.op("RFFT2D", [fed(real(1, 5)), tensor([1, 8])], [typed(np.complex64)])
    main.give(main.op("IMAG", spectrum, [typed(F32)]))
    record("RFFT2D", model, refused="short")


def draws():
    """Our random numbers are not TFLite's, so a model gives the shape, range and moments of many."""
    for name, inputs, dtype, measures in (
            ("RANDOM_UNIFORM", [[2, 5000]], F32, "REDUCE_MIN REDUCE_MAX"),
            ("RANDOM_STANDARD_NORMAL", [[2, 5000]], F32, ""),
            ("MULTINOMIAL", [[[0.0, 1, -99], [-99, 2, 0]], 5000], I64, "REDUCE_MIN REDUCE_MAX")):
        model = Model()
        main = model.subgraph()
        x, = main.op(name, [fed(inputs[0]), *map(tensor, inputs[1:])], [typed(dtype)], "Random", seed=1, seed2=2)
        main.give(main.op("SHAPE", [x], [typed(I32)], "Shape", outType=schema.TensorType.INT32))
        for measure in measures.split():
            main.give(main.op(measure, [x, tensor([1])], [typed(dtype)], "Reducer"))
        x, = main.op("CAST", [x], [typed(F32)])
        for power in (x, *main.op("SQUARE", [x], [typed(F32)])):
            main.give(main.op("MEAN", [power, tensor([1])], [typed(F32)], "Reducer"))
        record(name, model, tolerance=0.15)


def shared_variable():
    """One signature writes the variable that the other reads."""
    model = Model()
    main, writer, init = (model.subgraph() for _ in range(3))
    handles = [part.op("VAR_HANDLE", [], [RESOURCE], "VarHandle", sharedName="gain")[0] for part in model.subgraphs]
    main.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=2)
    gain, = main.op("READ_VARIABLE", [handles[0]], [T(real(2))])
    main.give(main.op("MUL", [fed(real(2)), gain], [T(real(2))], "Mul"))
    main.add(fed(real(1)))  # Nothing needs this input.
    writer.op("ASSIGN_VARIABLE", [handles[1], fed(real(2))], [])
    init.op("ASSIGN_VARIABLE", [handles[2], tensor(real(2))], [])
    model.signatures = {"serving_default": main, "tune": writer}
    record("shared variable", model)


def main():
    for family in (elementwise, quantized_elementwise, reductions, shapes, indexing, layers, quantized_layers,
                   recurrent, detection, lacking, control_flow, twins, lookalikes, guarded, sureness, idle_quantizing,
                   beyond_limits, overlaps, complex_numbers, short_signal, draws, shared_variable):
        family()
    lines = [json.dumps(row, separators=(",", ":")) + "\n" for row in ROWS]
    (Path(sys.argv[1]) / "tflite.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
