"""Records what ONNX Runtime computes, in the form of kernel_rows.py, for what ONNX 1.12's own node tests leave out.

For an op or a form that it lacks or gets wrong, ONNX's reference evaluator answers, and the row says so.

Usage: onnx_rows.py FOLDER
"""
import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from kernel_calls import INF, NAN, distinct, flags, ints, long, positive, real, words
from kernel_rows import element

ROWS = []
NONE = long([])


def as_array(value):
    """A Python float is float32, an int is int64, and bytes are text."""
    array = np.asarray(value)
    if array.dtype == object:
        return array.astype(str).astype(object)
    return array.astype(np.float32) if array.dtype == np.float64 and not isinstance(value, np.ndarray) else array


def is_narrow(dtype):
    return hasattr(ml_dtypes, dtype.name)


def tensor(array, digits):
    is_text = array.dtype.kind in "OU"
    values = array.astype(np.float64) if "float" in array.dtype.name else array
    digits = 15 if array.dtype == np.float64 else digits
    return {"dtype": "string" if is_text else array.dtype.name, "shape": array.shape,
            "data": [element(x, digits) for x in values.ravel().tolist()]}


def run(op, opset, inputs, attributes, count, gives=None, reference=False):
    """ONNX Runtime passes no narrow dtype to or from Python, so those are initializers, or are cast on the way out."""
    domain, _, op = op.rpartition(":")
    given = {"input%d" % i: x for i, x in enumerate(inputs) if x is not None}
    feeds = {name: x for name, x in given.items() if not is_narrow(x.dtype)}
    outputs = ["output%d" % i for i in range(count)]
    attributes = {key: numpy_helper.from_array(x) if isinstance(x, np.ndarray) else x for key, x in attributes.items()}
    nodes = [helper.make_node(op, ["" if x is None else "input%d" % i for i, x in enumerate(inputs)],
                              ["narrow"] if gives else outputs, domain=domain, **attributes)]
    if gives:
        nodes.append(helper.make_node("Cast", ["narrow"], outputs, to=TensorProto.FLOAT))
    declared = [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
                for name, x in feeds.items()]
    graph = helper.make_graph(nodes, op, declared, [helper.make_empty_tensor_value_info(x) for x in outputs],
                              [numpy_helper.from_array(x, name) for name, x in given.items() if name not in feeds])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)], ir_version=10)
    runtime = ReferenceEvaluator(model) if reference else onnxruntime.InferenceSession(model.SerializeToString())
    return [x.astype(gives) if gives else x for x in runtime.run(None, feeds)]


def row_of(op, opset, inputs, attributes):
    domain, _, op = op.rpartition(":")
    return {"op": op, **({"domain": domain} if domain else {}), "opset": opset,
            "attributes": {name: tensor(x, 9) if isinstance(x, np.ndarray) else x for name, x in attributes.items()},
            "inputs": [None if x is None else tensor(x, 9) for x in inputs]}


def ok(ops, opset, *arguments, outputs=1, open=False, gives=None, reference=False, **attributes):
    """An op of another domain is DOMAIN:NAME. `gives` is the dtype of an output that is narrow."""
    inputs = [None if x is None else as_array(x) for x in arguments]
    marks = {name: True for name, is_set in (("open", open), ("reference", reference)) if is_set}
    for op in ops.split():
        results = [tensor(x, 7) for x in run(op, opset, inputs, attributes, outputs, gives, reference)]
        ROWS.append(dict(row_of(op, opset, inputs, attributes), outputs=results, **marks))


def bad(op, opset, *arguments, **attributes):
    inputs = [None if x is None else as_array(x) for x in arguments]
    try:
        run(op, opset, inputs, attributes, 1)
    except (failures.Fail, failures.InvalidArgument, failures.RuntimeException):
        ROWS.append(dict(row_of(op, opset, inputs, attributes), fails=True))
    else:
        sys.exit(op + " did not fail")


def texts(*items):
    return np.array(items, object)


def elementwise_rows():
    ok("Mish Gelu", 20, real(6))
    ok("Gelu", 20, real(6), approximate="tanh")
    ok("BitwiseAnd BitwiseOr BitwiseXor", 18, ints(2, 3), ints(3))
    ok("BitwiseNot", 18, ints(3, dtype=np.uint8, low=0))
    ok("Div Mod", 14, [-7, 7, 6], [[2], [-2]])
    ok("Pow", 15, [2, -3], [3, 2])
    ok("Max Min", 13, [NAN, 1.0, INF], [0.0, NAN, 2.0])
    ok("Equal StringConcat", 20, words(2, 1), words(2))
    ok("Where", 16, flags(2, 1), ints(2), ints(1))
    ok("Cast", 19, [3, -1], to=8)
    ok("Cast", 19, np.array([b"12", b"-3"], object), to=7)
    ok("Clip", 9, real(5), min=-0.5)
    ok("QuantizeLinear", 21, real(2, 4), positive(2, 2) / 8, ints(2, 2, dtype=np.int8), axis=1, block_size=2)
    ok("DequantizeLinear", 21, ints(2, 3, dtype=np.int8), positive(2, 2), axis=1, block_size=2)
    bad("Add", 14, real(2), real(3))


def reduction_rows():
    every = ("ReduceSum ReduceProd ReduceMean ReduceMin ReduceMax ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
             "ReduceLogSumExp")
    ok(every, 18, positive(2, 3, 2), [-1, 0], keepdims=0)
    ok("ReduceSum ReduceProd ReduceMin ReduceMax ReduceL2", 18, real(2, 0), [1])
    ok("ReduceMax", 18, real(2, 2), NONE, noop_with_empty_axes=1)
    ok("ReduceMax ReduceMin", 20, flags(3, 2), [1])
    ok("ReduceMean", 18, ints(2, 3))
    ok("Softmax LogSoftmax Hardmax", 11, distinct(2, 2, 3))
    for first, second in [((3,), (3,)), ((3,), (2, 3, 2)), ((2, 2, 3), (3,)), ((2, 1, 2, 3), (2, 3, 1))]:
        ok("MatMul", 13, real(*first), real(*second))
    ok("Einsum", 12, real(2, 3), real(3, 2), real(2), equation="ij,jk,k")


def shape_rows():
    ok("Split", 18, real(7, 1), num_outputs=3, outputs=3)
    ok("Split", 11, real(2, 3), axis=-1, split=[1, 2], outputs=2)
    ok("Squeeze", 13, real(1, 2, 1))
    ok("Squeeze Unsqueeze", 11, real(1, 2, 1), axes=[-1, 0])
    ok("Slice", 9, real(3, 4), starts=[1], ends=[99], axes=[1])
    ok("Slice", 13, real(4), [-9], [-99], [0], [-1])
    ok("Slice", 13, real(4), [2**63 - 1], [-2**63], [0], [-2])
    ok("Reshape", 19, real(2, 3, 2), [0, -1])
    ok("Pad", 19, real(2, 3), [3, 1], None, [-1], mode="wrap")
    ok("Pad", 18, real(3, 3), [-1, 1, 1, -1], 9.0)
    ok("Pad", 9, real(2), pads=[1, 1], value=3.0)
    ok("Expand", 13, real(2, 1), [3, 1, 0])
    ok("Range", 11, 5, 0, 1)
    ok("TopK", 9, distinct(2, 3), k=2, axis=0, outputs=2)
    for reduction in ("min", "max"):
        ok("ScatterND", 18, real(3, 2), [[-1], [2]], real(2, 2), reduction=reduction)
        ok("ScatterElements", 18, real(2, 3), [[1, -2]], real(1, 2), axis=1, reduction=reduction)
    ok("NonZero", 13, real(0, 2), open=True)
    bad("Gather", 13, real(2), [2])
    bad("Reshape", 19, real(2, 3), [4])


def window_rows():
    ok("Conv", 11, real(1, 4, 5), real(6, 2, 2), real(6), group=2, dilations=[2], pads=[1, 0])
    ok("Conv", 11, real(2, 2, 4, 3), real(4, 1, 2, 2), group=2, strides=[2, 1], auto_pad="SAME_LOWER")
    ok("Conv", 11, real(1, 3, 2, 2), real(2, 3, 1, 1), real(2))
    ok("ConvTranspose", 11, real(1, 4, 3), real(4, 1, 3), real(2), group=2, strides=[2], pads=[1, 0],
       output_padding=[1])
    for mode in ("SAME_UPPER", "SAME_LOWER"):
        ok("ConvTranspose", 11, real(1, 1, 3), real(1, 2, 3), strides=[2], auto_pad=mode)
    ok("MaxPool AveragePool LpPool", 19, real(1, 2, 6), kernel_shape=[2], strides=[2], dilations=[2], ceil_mode=1)
    ok("AveragePool", 19, real(1, 1, 4), kernel_shape=[3], strides=[2], pads=[1, 1], ceil_mode=1, count_include_pad=1)
    ok("MaxPool", 12, distinct(2, 2, 3, 2), kernel_shape=[2, 2], outputs=2)
    ok("GlobalLpPool LpNormalization", 18, real(2, 2, 3), p=1)
    ok("LpNormalization", 18, real(2, 3), axis=0)
    ok("GroupNormalization", 21, real(2, 4, 3), real(4), real(4), num_groups=2)
    ok("RMSNormalization", 23, real(2, 3), real(3))
    ok("Swish", 24, real(4), alpha=0.5)


def recurrent_rows():
    for op, gates, outputs in (("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3)):
        weights = (real(2, 2 * gates, 3), real(2, 2 * gates, 2), real(2, 4 * gates))
        ok(op, 14, real(3, 2, 3), *weights, np.int32([3, 1]), real(2, 2, 2), hidden_size=2, direction="bidirectional",
           outputs=outputs)
        ok(op, 14, real(3, 1, 3), *(x[:1] for x in weights), hidden_size=2, direction="reverse", clip=0.75,
           outputs=outputs)
    ok("GRU", 14, real(2, 1, 2), real(1, 6, 2), real(1, 6, 2), real(1, 12), hidden_size=2, linear_before_reset=1,
       activations=["HardSigmoid", "softsign"], activation_alpha=[0.25], activation_beta=[0.5], outputs=2)
    ok("LSTM", 14, real(2, 1, 2), real(1, 8, 2), real(1, 8, 2), None, None, real(1, 1, 2), real(1, 1, 2), real(1, 6),
       hidden_size=2, input_forget=1, outputs=3)


def signal_rows():
    x = real(1, 1, 4, 5)
    ok("Resize", 10, x, [1.0, 1.0, 1.5, 0.6], open=True)
    ok("Resize", 10, x, [1.0, 1.0, 2.0, 0.8], mode="linear", open=True)
    for mode in ("linear", "cubic"):
        ok("Resize", 19, x, None, None, [1, 1, 3, 2], mode=mode, antialias=1, exclude_outside=int(mode == "cubic"))
    ok("Resize", 19, x, None, [0.7, 1.3], mode="linear", axes=[3, 2], open=True,
       coordinate_transformation_mode="half_pixel_symmetric")
    for policy in ("not_larger", "not_smaller"):
        ok("Resize", 19, x, None, None, [3, 7], axes=[2, 3], keep_aspect_ratio_policy=policy)
    ok("GridSample", 20, real(2, 2, 2, 3, 2), real(2, 1, 2, 2, 3) * 0.7, padding_mode="reflection")
    for mode in ("avg", "max"):
        ok("RoiAlign", 16, real(2, 2, 4, 4), [[0.0, 1.0, 7.0, 9.0], [2.0, 2.0, 3.0, 5.0]], [1, 0], mode=mode,
           output_height=2, spatial_scale=0.5)
    ok("DFT", 20, real(2, 6, 1), 8, onesided=1)
    ok("DFT", 20, real(1, 3, 2, 2), None, 1, inverse=1)
    ok("STFT", 17, real(1, 9, 1), 2, positive(4))


def corner_rows():
    """Where the specification is silent or loose, and ONNX Runtime decides."""
    ok("Range", 11, 0.0, 0.3, 0.1, open=True)
    ok("Range", 11, -0.7, 1.0, 0.1, open=True)
    for ceil_mode in (0, 1):
        ok("MaxPool AveragePool LpPool", 19, real(1, 2, 2), kernel_shape=[3], strides=[2], ceil_mode=ceil_mode)
    ok("ConvTranspose", 11, real(1, 2, 3), real(2, 2, 2), strides=[3], auto_pad="SAME_UPPER")
    ok("Slice", 13, real(3, 2), [1], [2**63 - 1], [0], [-1], open=True)
    for op, gates, outputs in (("GRU", 3, 2), ("LSTM", 4, 3)):
        ok(op, 14, real(2, 2, 2), real(1, 2 * gates, 2), real(1, 2 * gates, 2), None, np.int32([0, 2]), real(1, 2, 2),
           hidden_size=2, outputs=outputs)


def attention_rows():
    query, key, value = real(2, 4, 2, 2), real(2, 2, 2, 2), real(2, 2, 2, 1)
    past = real(2, 2, 1, 2), real(2, 2, 1, 1)
    padded = np.array([[0, 0, 0], [0, 1, 1], [1, 1, 0], [1, 0, 1]], bool).reshape(2, 1, 2, 3)
    ok("Attention", 23, query, key, value, padded, *past, is_causal=1, outputs=3)
    ok("Attention", 24, query[:1], key[:1], value[:1], real(1, 2, 2), scale=0.25, softcap=1.5)
    ok("Attention", 23, real(2, 2, 1, 1), real(2, 2, 2, 1), real(2, 2, 2, 1), real(2, 1, 2))
    small = real(1, 2, 2), real(1, 3, 1), real(1, 3, 2)
    for mode in range(4):
        ok("Attention", 23, *small, real(2, 3), q_num_heads=2, kv_num_heads=1, softcap=2.0, qk_matmul_output_mode=mode,
           outputs=4)
    ok("Attention", 23, *(real(1, 2, 2, 2, dtype=np.float16) for _ in range(3)), is_causal=1)
    ok("Attention", 23, real(1, 1, 2, 2), real(1, 1, 2, 2), real(1, 1, 2, 2), None, real(1, 1, 0, 2), real(1, 1, 0, 2),
       is_causal=1, outputs=3)
    ok("Attention", 24, real(2, 1, 1, 2), real(2, 1, 4, 2), real(2, 1, 4, 2), real(2, 1, 1, 3), None, None, [3, 1],
       reference=True)
    bad("Attention", 23, real(1, 3, 1, 2), real(1, 2, 1, 2), real(1, 2, 1, 2))
    bad("Attention", 23, real(1, 1, 1, 2), real(1, 1, 2, 2), real(1, 1, 2, 2), real(1, 3))
    for interleaved in (0, 1):
        ok("RotaryEmbedding", 23, real(2, 1, 2, 6), real(4, 2), real(4, 2), [[3, 0], [1, 1]], rotary_embedding_dim=4,
           interleaved=interleaved)
        ok("RotaryEmbedding", 23, real(1, 2, 8), real(1, 2, 2), real(1, 2, 2), num_heads=2, interleaved=interleaved)
    ok("RotaryEmbedding", 23, *(real(*dims, dtype=np.float16) for dims in ((1, 2, 1, 2), (3, 1), (3, 1))), [[2]])
    bad("RotaryEmbedding", 23, real(1, 1, 1, 4), real(2, 1), real(2, 1), [[0]])
    ok("RMSNormalization", 23, real(2, 2, 3, dtype=np.float16), real(2, 3, dtype=np.float16), axis=1, epsilon=0.5)
    ok("TensorScatter", 24, real(2, 2, 3, 1), real(2, 2, 2, 1), [1, 0], reference=True)
    ok("TensorScatter", 24, ints(2, 3, 2), ints(2, 2, 2), [2, 4], axis=1, mode="circular", reference=True)
    ok("TensorScatter", 24, real(1, 2, 3), real(1, 2, 1), axis=-1, reference=True)


def narrow_rows():
    def cast(x, dtype, opset=21, **attributes):
        ok("Cast", opset, x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), gives=dtype, **attributes)

    # Ties, subnormals, and either side of where each format overflows.
    edges = [0.0, -0.3, 1.0625, 1.1875, 1.125, 0.0009765625, 0.003, 1e-5, -247.0, 249.0, 463.0, -465.0, 61000.0,
             62000.0, NAN]
    for name in ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"):
        dtype = getattr(ml_dtypes, name)
        cast(edges, dtype)
        cast(edges + [-INF], dtype, saturate=0, reference=True)
        ok("QuantizeLinear", 21, [0.3, -7.0, 1e6], 0.5, np.zeros((), dtype), gives=dtype)
        ok("DequantizeLinear", 21, real(2, 2).astype(dtype), positive(2), axis=0)
    cast([0.25, 0.75, -1.25, 2.5, 5.0, 5.1, -100.0], ml_dtypes.float4_e2m1fn, 23, reference=True)
    for mode in ("up", "down", "nearest"):
        cast([0.25, 0.3, 1.5, 4.25, 7.0], ml_dtypes.float8_e8m0fnu, 24, round_mode=mode, reference=True)
    for dtype, opset in ((ml_dtypes.int4, 21), (ml_dtypes.uint4, 21), (ml_dtypes.int2, 25), (ml_dtypes.uint2, 25)):
        cast(np.int32([-9, -1, 1, 7, 17]), dtype, opset)
        cast([0.4, 0.5, -0.5, -1.5, 2.5], dtype, opset)
        zero_points = ints(2, 2, low=0, high=2).astype(dtype)
        ok("QuantizeLinear", opset, real(2, 3) * 4, positive(2, 2) / 2, zero_points, axis=1, block_size=2, gives=dtype)
        ok("DequantizeLinear", opset, ints(3, 2).astype(dtype), positive(2, 2), zero_points, axis=0, block_size=2)
    ok("Transpose", 21, ints(3, 3).astype(ml_dtypes.int4), gives=ml_dtypes.int4)
    ok("QuantizeLinear", 21, np.float16([100.06, 2049]), np.float16(0.3), np.int16(0), reference=True)


def image_rows():
    ok("Col2Im", 18, real(2, 4, 3), [5], [2], strides=[2], pads=[1, 0], reference=True)
    ok("Col2Im", 18, real(2, 8, 6), [3, 4], [2, 2], dilations=[2, 1], strides=[1, 2], pads=[1, 0, 1, 1])
    ok("Col2Im", 18, real(1, 2, 4), [2, 2, 2], [1, 2, 1])
    for align in (0, 1):
        ok("AffineGrid", 20, real(2, 2, 3), [2, 1, 1, 3], align_corners=align)
        ok("AffineGrid", 20, real(1, 3, 4), [1, 1, 2, 3, 2], align_corners=align)
    ok("CenterCropPad", 18, real(2, 5, 2), [5, 2], axes=[-1, 1])
    ok("CenterCropPad", 18, ints(4, 1), [1, 2])
    ok("DeformConv", 19, real(1, 4, 3, 4), real(2, 2, 2, 1), real(1, 8, 2, 2), real(2), real(1, 4, 2, 2), group=2,
       offset_group=2, strides=[1, 2], dilations=[2, 1], pads=[1, 0, 0, 0], reference=True)
    ok("DeformConv", 19, real(2, 1, 2, 3), real(2, 1, 1, 2), real(2, 4, 2, 2), reference=True)
    ok("MaxUnpool", 11, real(1, 2, 2), [[[0, 2], [4, 5]]], kernel_shape=[2], strides=[2], pads=[1, 0])
    ok("MaxUnpool", 11, real(1, 1, 1, 2), [[[[4, 3]]]], [1, 1, 2, 4], kernel_shape=[2, 2], strides=[2, 2])
    ok("MaxRoiPool", 21, real(2, 2, 4, 5), [[1.0, 1.0, 0.0, 7.0, 5.0], [0.0, 6.0, 4.0, 19.0, 3.0]], pooled_shape=[2, 3],
       spatial_scale=0.5)
    ok("MelWeightMatrix", 17, 3, 32, 8000, 120.0, 3600.0)
    ok("MelWeightMatrix", 17, 5, 7, 16000, 0.0, 6000.0, output_datatype=TensorProto.DOUBLE)


def text_rows():
    ok("RegexFullMatch", 20, texts(["ab1", "xab1"], ["", "é2"]), pattern=r"(ab|.)\d")
    for settings in ({}, {"maxsplit": 1}, {"delimiter": "--"}, {"delimiter": " ", "maxsplit": 2}):
        ok("StringSplit", 20, texts([" a  b c ", ""], ["--a---b--", "  "]), outputs=2, open=True, **settings)
    for settings in ({"case_change_action": "UPPER"}, {"case_change_action": "LOWER", "is_case_sensitive": 1}):
        ok("StringNormalizer", 10, texts(["Él b", "Ça", "ça", "", "ß"]), stopwords=["ça", "b"], locale="C.UTF-8",
           open=True, **settings)
    for mode in ("TF", "IDF", "TFIDF"):
        ok("TfIdfVectorizer", 9, np.int32([[1, 2, 1, 2, 3, 1], [3, 3, 2, 1, 1, 2]]), mode=mode, min_gram_length=1,
           max_gram_length=3, max_skip_count=1, ngram_counts=[0, 1, 5], ngram_indexes=[3, 1, 0, 2],
           pool_int64s=[1, 1, 2, 2, 1, 1, 1, 3], weights=[0.5, 2.0, 3.0, 7.0])
    ok("TfIdfVectorizer", 9, texts("a", "b", "c", "b"), mode="TF", min_gram_length=2, max_gram_length=2,
       max_skip_count=9, ngram_counts=[0, 1], ngram_indexes=[0, 1], pool_strings=["a", "a", "b"])


def ml_rows():
    ok("ai.onnx.ml:ArrayFeatureExtractor", 1, real(3), [2, 0])
    ok("ai.onnx.ml:ArrayFeatureExtractor", 1, words(2, 1, 3), [[1], [1]])
    ok("ai.onnx.ml:Binarizer", 1, [0.5, 0.625, -1.0], threshold=0.5)
    ok("ai.onnx.ml:LabelEncoder", 2, texts(["b", "?"]), keys_strings=["a", "b"], values_floats=[0.5, 1.5])
    ok("ai.onnx.ml:LabelEncoder", 4, [NAN, -0.0, 2.0], keys_floats=[0.0, 1.0], values_strings=["x", "y"])
    ok("ai.onnx.ml:LabelEncoder", 4, np.array([NAN, 1.0, 2.0]), keys_tensor=np.array([1.0, NAN]),
       values_tensor=long([5, 6]), default_tensor=long([9]))
    trees = dict(n_targets=3, tree_roots=[0, 2, 5], nodes_modes=np.uint8([0, 6, 3, 1, 4, 2]),
                 nodes_featureids=[0, 1, 1, 0, 0, 1], nodes_splits=np.float32([0.5, 0, 1, -1, 2, 3]),
                 nodes_truenodeids=[1, 0, 3, 3, 4, 5], nodes_trueleafs=[0, 1, 0, 1, 1, 1],
                 nodes_falsenodeids=[2, 1, 4, 2, 5, 0], nodes_falseleafs=[1, 1, 0, 1, 1, 1],
                 nodes_missing_value_tracks_true=[1, 0, 0, 0, 1, 0], membership_values=np.float32([1, 3, NAN]),
                 leaf_targetids=[0, 1, 0, 1, 0, 1], leaf_weights=np.float32([0.125, 0.25, 0.375, 0.5, 0.0625, 0.1875]))
    for aggregate, transform in ((0, 0), (1, 1), (2, 2), (3, 3)):
        ok("ai.onnx.ml:TreeEnsemble", 5, [[0.5, 3.0], [NAN, 1.0], [2.0, 0.0], [-2.0, 2.0]],
           aggregate_function=aggregate, post_transform=transform, **trees)
        # ONNX Runtime has the specification's numbers for softmax and for the logistic function the other way round.
        ROWS[-1]["attributes"]["post_transform"] = {1: 2, 2: 1}.get(transform, transform)


def cropping_rows():
    for mode in ("SAME_UPPER", "SAME_LOWER"):
        same = {"auto_pad": mode, "strides": [5, 4]}
        ok("MaxPool AveragePool LpPool", 19, distinct(1, 1, 5, 8), kernel_shape=[1, 2], **same)
        ok("AveragePool", 19, distinct(1, 1, 5, 4), kernel_shape=[2, 1], count_include_pad=1, **same)
        ok("Conv", 11, distinct(1, 1, 5, 8), real(2, 1, 1, 1), **same)
        ok("ConvInteger", 10, np.arange(20, dtype=np.uint8).reshape(1, 1, 5, 4), np.uint8([[[[2]]]]), **same)


def feature_rows():
    ok("ai.onnx.ml:Scaler", 1, real(2, 3), offset=[0.5, 1.0, -2.0], scale=[2.0, 0.25, 3.0])
    ok("ai.onnx.ml:Scaler", 1, [3, -4], offset=[0.5], scale=[2.0])
    for norm in ("MAX", "L1", "L2"):
        ok("ai.onnx.ml:Normalizer", 1, [[1.0, -4.0], [0.0, 0.0], [-1.0, -2.0]], norm=norm)
    ok("ai.onnx.ml:Imputer", 1, [[1.0, 2.0], [2.0, NAN]], imputed_value_floats=[7.0, 8.0], replaced_value_float=2.0)
    ok("ai.onnx.ml:Imputer", 1, [[0, 2], [3, 0]], imputed_value_int64s=[9])
    ok("ai.onnx.ml:OneHotEncoder", 1, texts(["b"], ["?"]), cats_strings=["a", "b"])
    ok("ai.onnx.ml:OneHotEncoder", 1, [2.5, -1.0], cats_int64s=[-1, 0, 2], zeros=0)
    bad("ai.onnx.ml:OneHotEncoder", 1, [1], cats_int64s=[0, 2], zeros=0)
    for x in (texts("b", "?"), [1, 7, 5]):
        ok("ai.onnx.ml:CategoryMapper", 1, x, cats_strings=["a", "b"], cats_int64s=[7, 1], default_int64=-3)
        ok("ai.onnx.ml:LabelEncoder", 1, x, classes_strings=["a", "b"], default_string="none")
    ok("ai.onnx.ml:FeatureVectorizer", 1, real(2, 3), real(2, 1), inputdimensions=[2, 3])


def model_rows():
    def floats(count):
        return real(count).tolist()

    def classify(op, count, **attributes):
        labels = {"classlabels_strings": list("cab"[:count])}
        if "post_transform" in attributes:
            labels = {"classlabels_int64s" if op.startswith("Tree") else "classlabels_ints": [7, 3, 5][:count]}
        ok("ai.onnx.ml:" + op, 1, x, outputs=2, **labels, **attributes)

    x = [[0.5, 3.0], [1.5, -1.0], [-2.0, 0.25], [-0.5, -1.5]]
    for count, transform in ((1, "LOGISTIC"), (3, "SOFTMAX"), (2, "NONE")):
        line = dict(coefficients=floats(2 * count), intercepts=floats(count), post_transform=transform)
        ok("ai.onnx.ml:LinearRegressor", 1, x, targets=count, **line)
        classify("LinearClassifier", max(count, 2), **line)
    ok("ai.onnx.ml:LinearRegressor", 1, [1.0, 2.0], coefficients=floats(2))
    ok("ai.onnx.ml:SVMRegressor", 1, x, coefficients=floats(2), rho=[0.5], one_class=1, kernel_params=floats(3))
    for kind, count in (("LINEAR", 2), ("POLY", 3), ("RBF", 3), ("SIGMOID", 2)):
        machine = dict(kernel_type=kind, kernel_params=[0.25, 0.5, 3.0], support_vectors=floats(8))
        ok("ai.onnx.ml:SVMRegressor", 1, x, n_supports=4, coefficients=floats(4), rho=[0.5], **machine)
        pairs = count * (count - 1) // 2
        machine.update(vectors_per_class=[1, 3] if count == 2 else [1, 2, 1], coefficients=floats(4 * count - 4),
                       rho=floats(pairs))
        classify("SVMClassifier", count, **machine)
        classify("SVMClassifier", count, prob_a=floats(pairs), prob_b=floats(pairs), post_transform="NONE", **machine)

    # The last tree is only a leaf.
    nodes = dict(nodes_treeids=[0, 0, 0, 0, 0, 1, 1, 1, 2], nodes_nodeids=[0, 1, 2, 3, 4, 0, 1, 2, 0],
                 nodes_modes="BRANCH_LEQ BRANCH_GT LEAF LEAF LEAF BRANCH_LT LEAF LEAF LEAF".split(),
                 nodes_featureids=[0, 1, 0, 0, 0, 1, 0, 0, 0], nodes_values=[0.5, 0.25, 0, 0, 0, -1.0, 0, 0, 0],
                 nodes_truenodeids=[1, 3, 0, 0, 0, 1, 0, 0, 0], nodes_falsenodeids=[2, 4, 0, 0, 0, 2, 0, 0, 0],
                 nodes_missing_value_tracks_true=[1, 0, 0, 0, 0, 0, 0, 0, 0])
    x.append([NAN, 1.0])

    def trees(prefix, ids, weights):
        votes = {"treeids": [0, 0, 0, 0, 1, 1, 2], "nodeids": [2, 3, 3, 4, 1, 2, 0], "ids": ids, "weights": weights}
        return nodes | {f"{prefix}_{name}": value for name, value in votes.items()}

    spread, shares, margins = [0, 1, 2, 0, 1, 0, 0], [0.5, 0.125, 0.0, 0.25, 0.25, 0.125, 0.0], floats(7)
    for function in ("AVERAGE", "SUM", "MIN", "MAX"):
        ok("ai.onnx.ml:TreeEnsembleRegressor", 3, x, n_targets=3, aggregate_function=function, base_values=floats(3),
           **trees("target", spread, margins))
    ok("ai.onnx.ml:TreeEnsembleRegressor", 1, [[1.0, 0.0]], n_targets=1, post_transform="LOGISTIC",
       **trees("target", [0] * 7, margins))
    classify("TreeEnsembleClassifier", 3, **trees("class", spread, [-1.0] * 7))
    classify("TreeEnsembleClassifier", 3, post_transform="SOFTMAX", base_values=floats(3),
             **trees("class", spread, margins))
    for transform in ("SOFTMAX", "LOGISTIC"):
        classify("TreeEnsembleClassifier", 3, post_transform=transform, **trees("class", spread, margins))
        ok("ai.onnx.ml:TreeEnsembleRegressor", 1, x, n_targets=3, post_transform=transform, base_values=floats(3),
           **trees("target", spread, margins))
    classify("TreeEnsembleClassifier", 2, **trees("class", [0] * 7, shares))
    classify("TreeEnsembleClassifier", 2, post_transform="LOGISTIC", **trees("class", [0] * 7, shares))
    classify("TreeEnsembleClassifier", 2, **trees("class", [0] * 7, margins))
    classify("TreeEnsembleClassifier", 2, post_transform="LOGISTIC", base_values=[0.25],
             **trees("class", [0] * 7, margins))


def main():
    onnxruntime.set_default_logger_severity(4)
    for group in (elementwise_rows, reduction_rows, shape_rows, window_rows, recurrent_rows, signal_rows,
                  corner_rows, attention_rows, narrow_rows, image_rows, text_rows, ml_rows, cropping_rows,
                  feature_rows, model_rows):
        group()
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in ROWS)
    (Path(sys.argv[1]) / "onnx.jsonl").write_text(text)


if __name__ == "__main__":
    main()
