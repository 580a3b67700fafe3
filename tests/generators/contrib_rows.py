"""Records what ONNX Runtime computes for its own ops, in the form of kernel_rows.py.

Usage: contrib_rows.py FOLDER

All inputs but the first are initializers, since ONNX Runtime picks other kernels for constant weights. Where only a GPU
has a kernel, `like` records the standard ops that its optimiser fuses into that op.
"""
import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx.parser
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as failures

ROWS = []
RANDOM = np.random.RandomState(1)
HALF, I8, U8, I32, I64 = np.float16, np.int8, np.uint8, np.int32, np.int64
OPSETS = [helper.make_opsetid("", 16), helper.make_opsetid("com.microsoft", 1)]
IN_ONNX_DOMAIN = ("LayerNormalization", "SimplifiedLayerNormalization")


def real(*shape, dtype=np.float32):
    """Quarters, which are short to write and exact in every float type."""
    return (np.asarray(RANDOM.randint(-6, 7, shape)) / 4).astype(dtype)


def uneven(*shape):
    """For what is quantised by its own range, where quarters would fall on ties."""
    return np.round(RANDOM.uniform(-2, 2, shape), 3).astype(np.float32)


def scales(*shape, dtype=np.float32):
    return np.round(RANDOM.uniform(0.01, 0.03, shape), 4).astype(dtype)


def codes(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return np.asarray(RANDOM.randint(limits.min, limits.max + 1, shape)).astype(dtype)


def small(dtype, *shape):
    """Weights of 7 bits. With 8, the sums of some processors saturate."""
    return codes(dtype, *shape) // dtype(2)


def quantized(dtype, *shape):
    return codes(dtype, *shape), scales(), near_middle(dtype)


def near_middle(dtype, *shape):
    return np.asarray(RANDOM.randint(-9, 10, shape) + (128 if dtype == U8 else 0)).astype(dtype)


def as_arrays(arguments):
    """A Python float is float32, and an int is int32."""
    arrays = [x if x is None or isinstance(x, (np.ndarray, np.generic)) else np.asarray(x).astype(
        np.float32 if np.asarray(x).dtype == np.float64 else I32) for x in arguments]
    return [None if x is None else np.asarray(x) for x in arrays]


def tensor(array, exact):
    """An input is written with the fewest digits that give it back."""
    data = array.ravel().tolist()
    if array.dtype.kind == "f":
        data = [float(str(x) if exact else "%.7g" % x) for x in array.ravel()]
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def run(nodes, inputs, outputs):
    """The nodes read x0, x1... and give y0, y1..."""
    given = {"x%d" % i: x for i, x in enumerate(inputs) if x is not None}
    feeds = {"x0": given.pop("x0")} if inputs[0].dtype.kind != "V" else {}
    element_type = helper.np_dtype_to_tensor_dtype(inputs[0].dtype)
    # ONNX Runtime cannot infer the dtype of attention's scores, which are the fourth output.
    declared = [helper.make_tensor_value_info(name, element_type, None) if name == "y3"
                else helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "row", [helper.make_tensor_value_info(name, element_type, None) for name in feeds],
                              declared, [numpy_helper.from_array(x, name) for name, x in given.items()])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1  # Each thread of DynamicQuantizeLSTM quantises its share of the batch by itself.
    model = helper.make_model(graph, opset_imports=OPSETS, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def domain_of(op):
    return "ai.onnx" if op in IN_ONNX_DOMAIN else "com.microsoft"


def call(op, inputs, count, attributes):
    outputs = ["y%d" % i for i in range(count)]
    node = helper.make_node(op, ["" if x is None else "x%d" % i for i, x in enumerate(inputs)], outputs,
                            domain="" if op in IN_ONNX_DOMAIN else domain_of(op), **attributes)
    return run([node], inputs, outputs)


def add_row(op, inputs, attributes, **outcome):
    ROWS.append({"op": op, "domain": domain_of(op), "opset": 16 if op in IN_ONNX_DOMAIN else 1,
                 "attributes": attributes, "inputs": [None if x is None else tensor(x, True) for x in inputs],
                 **outcome})


def record(op, inputs, attributes, results):
    add_row(op, inputs, attributes, outputs=[None if y is None else tensor(y, False) for y in results])


def ok(ops, *arguments, outputs=1, **attributes):
    inputs = as_arrays(arguments)
    for op in ops.split():
        record(op, inputs, attributes, call(op, inputs, outputs, attributes))


def like(text, op, *arguments, outputs=1, **attributes):
    inputs = as_arrays(arguments)
    nodes = onnx.parser.parse_graph("g () => () {%s}" % text).node
    record(op, inputs, attributes, run(nodes, inputs, ["y%d" % i for i in range(outputs)]))


def bad(op, *arguments, outputs=1, **attributes):
    inputs = as_arrays(arguments)
    try:
        call(op, inputs, outputs, attributes)
    except (failures.Fail, failures.InvalidArgument, failures.RuntimeException):
        add_row(op, inputs, attributes, fails=True)
    else:
        sys.exit(op + " did not fail")


def activation_rows():
    for dtype in (np.float32, HALF):
        ok("Gelu FastGelu QuickGelu", real(2, 3, dtype=dtype))
        ok("BiasGelu FastGelu", real(2, 1, 3, dtype=dtype), real(3, dtype=dtype))
    ok("QuickGelu", real(4), alpha=1.0)
    bad("BiasGelu", real(2, 3), real(1))
    like("s = Add(x0, x1) y0 = Add(s, x2)", "BiasAdd", real(2, 1, 3), real(3), real(2, 1, 3))
    like("s = Add(x0, x1) a, b = Split<axis=2>(s) g = com.microsoft.Gelu(b) y0 = Mul(a, g)", "BiasSplitGelu",
         real(1, 2, 4), real(4))
    for inner, bias in ((1, real(2, 1, 3)), (0, real(1, 3, 3))):
        like("s = Add(x0, x1) y0 = Softmax(s)", "BiasSoftmax", real(2, 3, 3), bias, axis=2, is_inner_broadcast=inner)
    like("s = Add(x0, x1) f = Flatten(s) p = Softmax(f) d = Shape(s) y0 = Reshape(p, d)", "BiasSoftmax",
         real(2, 2, 2), real(2, 2), is_inner_broadcast=0)


def fused_rows():
    ok("FusedMatMul TransposeMatMul", real(2, 3, 2), real(4, 3), transA=1, transB=1, alpha=0.5)
    ok("FusedMatMul", real(2, 2, 3), real(3), transB=1)
    ok("FusedMatMul", real(2, 3, dtype=HALF), real(2, 2, 3, dtype=HALF), transB=1, alpha=0.25)
    ok("FusedMatMul", real(2, 1, 3, 2), real(1, 3, 2, 1), transBatchA=1)
    ok("FusedMatMul", real(2, 3, 4), real(1, 3, 2), transBatchA=1, transA=1, transBatchB=1, transB=1)
    bad("FusedMatMul", real(2, 3), real(2, 3))
    ok("FusedGemm", real(2, 3), real(3, 2), activation="Relu")
    ok("FusedGemm", real(3, 2), real(2, 3), real(2), transA=1, transB=1, alpha=0.5, beta=2.0, activation="LeakyRelu",
       activation_alpha=0.25)
    ok("FusedGemm", real(2, 3), real(3, 2), activation="HardSigmoid", activation_alpha=0.25, activation_beta=0.75)
    ok("FusedGemm", real(2, 3), real(3, 2), activation="Selu", activation_alpha=1.5, activation_gamma=0.5)
    like("p = MatMul(x0, x1) y0 = com.microsoft.FastGelu(p, x2)", "GemmFastGelu", real(1, 2, 3), real(3, 2), real(2))
    for name, given in (("Relu", None), ("Tanh", None), ("Sigmoid", None), ("LeakyRelu", [0.25]),
                        ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.25, 0.5])):
        ok("FusedConv", real(1, 2, 4), real(2, 2, 2), real(2), activation=name,
           **({"activation_params": given} if given else {}))
    ok("FusedConv", real(1, 2, 3, 3), real(2, 1, 2, 2), None, real(1, 2, 2, 2), activation="Relu", group=2,
       strides=[2, 1], pads=[1, 0, 0, 1], dilations=[1, 2], kernel_shape=[2, 2])
    like("x = Transpose<perm=[0,3,1,2]>(x0) w = Transpose<perm=[0,3,1,2]>(x1) c = Conv<pads=[1,0,0,0]>(x, w, x2) "
         "y0 = Transpose<perm=[0,2,3,1]>(c)", "NhwcConv", real(1, 2, 3, 2), real(3, 2, 1, 2), real(3),
         pads=[1, 0, 0, 0])


def normalization_rows():
    ok("LayerNormalization", real(2, 3), real(3), real(3), outputs=3)
    ok("SimplifiedLayerNormalization", real(2, 1, 3), real(3), outputs=2, stash_type=1)
    ok("SimplifiedLayerNormalization", real(2, 2, 2), real(2, 2), axis=1, epsilon=0.5)
    ok("SimplifiedLayerNormalization", real(1, 3, dtype=HALF) * HALF(400), real(3, dtype=HALF))
    both = "SkipLayerNormalization SkipSimplifiedLayerNormalization"
    ok(both, real(2, 3), real(2, 3), real(3))
    ok(both, real(2, 2, 3), real(1, 2, 3), real(3), real(3), outputs=4, epsilon=0.25)
    ok(both, *(real(*shape, dtype=HALF) for shape in ((2, 1, 4), (1, 4), (4,), (4,))))
    ok("SkipLayerNormalization", real(1, 2, 3), real(1, 2, 3), real(3), None, real(3), outputs=4)
    bad("SkipLayerNormalization", real(1, 2, 3), real(1, 2, 3), real(1))

    ids, segments, mask = [[0, 3, 1], [2, 2, 0]], [[0, 0, 1], [1, 0, 0]], [[1, 1, 1], [1, 0, 0]]
    words, places, norm = real(4, 3), real(5, 3), (real(3), real(3))
    ok("EmbedLayerNormalization", ids, None, words, places, None, *norm, outputs=2)
    ok("EmbedLayerNormalization", ids, segments, words, places, real(2, 3), *norm, mask, outputs=3, epsilon=0.25)
    for positions in ([[4, 0, 1]], [[4, 0, 1], [1, 2, 3]]):
        ok("EmbedLayerNormalization", ids, None, words, places, None, *norm, None, positions, outputs=2)
    for wrong in (-1, 4):
        bad("EmbedLayerNormalization", [[wrong]], None, words, places, None, *norm, outputs=2)
    tables = [quantized(U8, *shape) for shape in ((4, 3), (5, 3), (2, 3), (3,), (3,))]
    data, steps, zeros = zip(*tables)
    ok("QEmbedLayerNormalization", ids, segments, *data, mask, *steps, *zeros, outputs=2)

    def groups(x, y):
        return ("d = Shape(%s) e = Constant<value_ints=[0,2,-1]>() g = Reshape(%s, e) "
                "one = Constant<value_floats=[1.0,1.0]>() zero = Sub(one, one) n = InstanceNormalization(g, one, zero) "
                "r = Reshape(n, d) t = Transpose<perm=[0,2,3,1]>(r) m = Mul(t, x1) %s = Add(m, x2) " % (x, x, y))
    first = "f = Transpose<perm=[0,3,1,2]>(%s) "
    like(first % "x0" + groups("f", "a") + "s = Sigmoid(a) y0 = Mul(a, s)", "GroupNorm", real(2, 1, 2, 4), real(4),
         real(4), groups=2, activation=1)
    like(groups("x0", "a") + "y0 = Transpose<perm=[0,3,1,2]>(a)", "GroupNorm", real(1, 4, 2, 1), real(4), real(4),
         groups=2, activation=0, channels_last=0)
    like("k = Constant<value_ints=[1,2]>() u = Unsqueeze(x3, k) v = Add(x0, u) y1 = Add(v, x4) " + first % "y1"
         + groups("f", "y0"), "SkipGroupNorm", real(2, 1, 2, 4), real(4), real(4), real(2, 4), real(4), groups=2,
         activation=0, outputs=2)


# Masks for a batch of 2 with 2 queries and 3 keys.
KEY_MASKS = ([2, 3], [[0, 1, 1], [1, 0, 1]], [[[1, 0, 1], [0, 1, 1]], [[1, 1, 0], [1, 0, 0]]],
             [3, 2, 0, 2, 4, 0, 3, 6])


def attention_rows():
    def projection():
        return real(2, 2, 2), real(2, 12), real(12)
    ok("Attention", *projection(), num_heads=2)
    ok("Attention", *projection(), num_heads=2, unidirectional=1, scale=0.25, outputs=2)
    for mask in (*KEY_MASKS[:3], [3, 2, 1, 0], [[0], [1]]):
        ok("Attention", *projection(), mask, real(2, 2, 2, 1, 2), num_heads=2, outputs=2)
    # Padding on the left leaves the first query nothing to see but its own masked key.
    ok("Attention", *projection(), [[0, 1], [1, 1]], num_heads=1, unidirectional=1)
    ok("Attention", *projection(), KEY_MASKS[1], real(2, 2, 1, 1, 4), num_heads=1, unidirectional=1,
       mask_filter_value=-2.0, outputs=2)
    ok("Attention", *projection(), None, None, real(2, 2, 2, 2), num_heads=2, qkv_hidden_sizes=[2, 2, 8])
    ok("Attention", real(1, 1, 2), real(2, 6), real(6), None, real(2, 1, 1, 0, 2), num_heads=1, outputs=2)
    ok("Attention", real(1, 2, 2, dtype=HALF), real(2, 6, dtype=HALF), real(6, dtype=HALF), num_heads=1)
    bad("Attention", *projection(), [1, 1, 1], num_heads=2)
    bad("Attention", *projection(), [[1, 1, 1], [1, 1, 1]], num_heads=2)
    ok("QAttention", codes(U8, 2, 2, 2), small(I8, 2, 12), real(12), scales(), scales(), [2, 1], near_middle(U8),
       near_middle(I8), num_heads=2)
    ok("QAttention", codes(U8, 2, 2, 2), small(U8, 2, 6), real(6), scales(), scales(6) / 4, KEY_MASKS[1],
       near_middle(U8), small(U8, 6), real(2, 2, 1, 1, 2), num_heads=1, unidirectional=1, outputs=2)


def multi_head_rows():
    op = "MultiHeadAttention"
    ok(op, real(1, 2, 4), real(1, 3, 4), real(1, 3, 2), real(10), num_heads=2, scale=0.5)
    for mask in KEY_MASKS:
        ok(op, real(2, 2, 2), real(2, 3, 2), real(2, 3, 2), None, mask, num_heads=1, mask_filter_value=-3.0, outputs=4)
    ok(op, real(1, 2, 4), real(1, 2, 3, 2), real(1, 2, 3, 2), real(12), None, real(1, 1, 2, 3), num_heads=2)
    ok(op, real(1, 2, 4), real(1, 2, 4), real(1, 2, 4), real(12), [[0, 1, 1]], real(1, 2, 2, 3), real(1, 2, 1, 2),
       real(1, 2, 1, 2), num_heads=2, unidirectional=1, outputs=3)
    for queries in (1, 2):
        ok(op, real(1, queries, 2), real(1, 3, 2), real(1, 3, 2), num_heads=1, unidirectional=1, outputs=3)
    bad(op, real(1, 2, 4), real(1, 3, 2), real(1, 3, 4), num_heads=2)
    flat = "d = Constant<value_ints=[0,0,-1]>() k = Reshape(b, d) v = Reshape(c, d) "
    like("a, b, c = Split<axis=3>(x0) " + flat + "q = Reshape(a, d) y0 = com.microsoft.%s<num_heads=2>(q, k, v)" % op,
         op, real(1, 2, 2, 3, 2), num_heads=2)
    like("b, c = Split<axis=3>(x1) " + flat + "y0 = com.microsoft.%s<num_heads=2>(x0, k, v)" % op, op, real(1, 2, 4),
         real(1, 3, 2, 2, 2), num_heads=2)

    def step(batch):
        return real(batch, 1, 2), real(batch, 1, 2), real(batch, 1, 2)

    def buffers(batch):
        return real(batch, 1, 4, 2), real(batch, 1, 4, 2)
    sources = [[[1, 0, 0, 0], [1, 1, 0, 0]], [[0, 1, 1, 1], [1, 0, 0, 0]]]
    ok(op, *step(4), real(6), None, None, *buffers(4), [2], sources, num_heads=1, outputs=3)
    masked, shared = "DecoderMaskedMultiHeadAttention", {"num_heads": 1, "past_present_share_buffer": 1}
    ok(masked, *step(2), KEY_MASKS[1], real(1, 1, 1, 3), *buffers(2), [2], None, None, real(6), output_qk=1, outputs=4,
       **shared)
    ok(masked, *step(4), [[0, 1, 1]] * 4, None, *buffers(4), [2], [2], sources, outputs=3, **shared)
    ok(masked, real(2, 1, 4), real(2, 2, 3, 2), real(2, 2, 3, 2), KEY_MASKS[1], num_heads=2)
    bad(masked, real(1, 2, 2), real(1, 1, 3, 2), real(1, 1, 3, 2), num_heads=1)


def rotary_rows():
    op = "RotaryEmbedding"
    for interleaved in (0, 1):
        ok(op, real(2, 2, 8), I64([[0, 3], [2, 1]]), real(4, 2), real(4, 2), interleaved=interleaved)
        ok(op, real(1, 2, 2, 6), I64([1]), real(3, 2), real(3, 2), interleaved=interleaved, rotary_embedding_dim=4,
           num_heads=2)
    ok(op, real(2, 2, 8), I64([2]), real(4, 1), real(4, 1), rotary_embedding_dim=2, num_heads=2, scale=1.0)
    ok(op, real(1, 3, 2), I64([[0, 1, 0]]), real(2, 1), real(2, 1), is_packed_batching=1)
    ok(op, real(1, 1, 2, 4, dtype=HALF), I64([[1, 0]]), real(2, 2, dtype=HALF), real(2, 2, dtype=HALF))
    bad(op, real(1, 2, 4), I64([[0, 1, 1]]), real(2, 2), real(2, 2))


def group_query_rows():
    def attend(count, cached, lengths, *rest, heads=2, groups=1, size=8, packed=False, dtype=np.float32, outputs=3,
               **attributes):
        batch = len(lengths)
        widths = [heads + 2 * groups, 0, 0] if packed else [heads, groups, groups]
        new = [real(batch, count, width * size, dtype=dtype) if width else None for width in widths]
        past = [None if cached is None else real(batch, groups, cached, size, dtype=dtype) for _ in range(2)]
        ok("GroupQueryAttention", *new, *past, [n - 1 for n in lengths], max(lengths), *rest, num_heads=heads,
           kv_num_heads=groups, outputs=outputs, **attributes)
    attend(2, None, [2], heads=4, groups=2)
    attend(2, 3, [2], packed=True, scale=0.25)
    attend(1, 2, [3, 2], heads=1)
    attend(2, None, [2], heads=1, qk_output=2, outputs=4)
    attend(1, 4, [2], dtype=HALF)
    attend(2, 2, [4], None, None, None, real(1, 2, 2, 4), local_window_size=2, softcap=1.5, qk_output=1, outputs=4)
    attend(2, 0, [2], heads=1, smooth_softmax=1)
    attend(1, 1, [2], None, None, None, None, real(2))
    turning = {"heads": 1, "size": 16, "do_rotary": 1}
    attend(2, None, [2], real(2, 8), real(2, 8), rotary_interleaved=1, packed=True, **turning)
    attend(1, 1, [2, 1], real(2, 8), real(2, 8), **turning)
    attend(2, None, [2], real(3, 8), real(3, 8), I64([[1, 0]]), **turning)
    attend(2, 1, [3], real(3, 8), real(3, 8), I64([[2, 0]]), **turning)
    attend(1, 1, [2], real(2, 8), real(2, 8), heads=1, size=32, do_rotary=1)
    bad("GroupQueryAttention", real(1, 1, 24), real(1, 1, 16), real(1, 1, 16), None, None, [0], 1, num_heads=3,
        kv_num_heads=2, outputs=3)


def block_rows():
    def product(x, columns, *, bits=4, block=16, zeros=None, groups=None, bias=None, **attributes):
        depth = x.shape[-1]
        blocks = -(-depth // block)
        points = {None: None, "packed": codes(U8, columns, -(-blocks * bits // 8)),
                  "float": real(columns, blocks, dtype=x.dtype) + 8}[zeros]
        ok("MatMulNBits", x, codes(U8, columns, blocks, block * bits // 8), scales(columns, blocks, dtype=x.dtype),
           points, groups, bias, K=depth, N=columns, bits=bits, block_size=block, **attributes)
    for bits in (2, 4, 8):
        product(real(2, 1, 20), 2, bits=bits)
        product(real(40), 3, bits=bits, zeros="packed", bias=real(3))
        product(uneven(2, 40), 2, bits=bits, block=32, zeros="packed", accuracy_level=4)
    product(real(1, 16), 11, accuracy_level=1)
    product(real(1, 32, dtype=HALF), 2, zeros="packed", bias=real(2, dtype=HALF))
    product(uneven(1, 32), 2, zeros="float", accuracy_level=4)
    # Given groups, ONNX Runtime 1.24 ignores packed zero points.
    for zeros in (None, "float"):
        product(uneven(1, 32), 2, zeros=zeros, groups=RANDOM.permutation(32).astype(I32) // 16, accuracy_level=4)
    product(real(0, 16), 2)
    bad("MatMulNBits", real(1, 15), codes(U8, 2, 1, 8), scales(2), K=16, N=2, block_size=16)
    bad("MatMulNBits", real(1, 16), codes(U8, 2, 1, 8), scales(3), K=16, N=2, block_size=16)

    every_code = U8([16 * i + i + 1 for i in range(0, 16, 2)])
    for kind in (0, 1):
        ok("MatMulBnb4", [[1.0]], every_code, [1.0], K=1, N=16, block_size=16, quant_type=kind)
        ok("MatMulBnb4", real(2, 1, 7), codes(U8, 11), scales(2) * 50, K=7, N=3, block_size=16, quant_type=kind)

    op = "GatherBlockQuantized"
    for dtype in (ml_dtypes.int4, ml_dtypes.uint4):
        ok(op, codes(dtype, 3, 18), I64([[2], [-3]]), scales(3, 2), codes(dtype, 3, 2), block_size=16)
        ok(op, codes(dtype, 18, 2), [17, -1, 3], scales(2, 2, dtype=HALF), block_size=16, quantize_axis=0)
    ok(op, codes(ml_dtypes.int4, 17, 3), [[2]], scales(2, 3), block_size=16, quantize_axis=0, gather_axis=1)
    for bits in (4, 8):
        ok(op, codes(U8, 2, 2 * bits), [1], scales(2, 1), block_size=16, bits=bits)
        # If a row has an odd number of 4-bit zero points, ONNX Runtime 1.24 finds only those of the first row.
        for blocks, row in ((2, 1), (3, 0)):
            ok(op, codes(U8, 2, 2 * bits * blocks), row, scales(2, blocks), codes(U8, 2, -(-blocks * bits // 8)),
               block_size=16, bits=bits)
    bad(op, codes(U8, 2, 8), [2], scales(2, 1), block_size=16)


def q_linear_rows():
    for dtype in (U8, I8):
        def result():
            return scales(), near_middle(dtype)
        ok("QLinearAdd QLinearMul", *quantized(dtype, 2, 3), *quantized(dtype, 3), *result())
        ok("QLinearAdd", *quantized(dtype, 4), *quantized(dtype), scales())
        ok("QLinearSigmoid QLinearLeakyRelu", *quantized(dtype, 6), *result())
        ok("QLinearLeakyRelu", *quantized(dtype, 4), *result(), alpha=0.25)
        lowest = dtype(np.iinfo(dtype).min)
        for opset in (11, 13):
            ok("QLinearSoftmax", *quantized(dtype, 2, 2, 2), 1 / 256, lowest, opset=opset, axis=1)
        ok("QLinearSoftmax", dtype([[127, 0], [9, 8]]), 0.5, dtype(0), 1 / 256, lowest, opset=13)
        ok("QLinearWhere", np.array([[True], [False]]), *quantized(dtype, 3), *quantized(dtype, 2, 3), *result())
        ok("QLinearConcat", *result(), *quantized(dtype, 2, 1), *quantized(dtype, 2, 2), axis=-1)
        for last in (0, 1):
            ok("QLinearGlobalAveragePool", *quantized(dtype, 1, 2, 3, 2), *result(), channels_last=last)
            ok("QLinearAveragePool", *quantized(dtype, 1, 2, 3, 2), *result(), channels_last=last, kernel_shape=[2, 2],
               pads=[1, 0, 0, 1], strides=[1, 2], count_include_pad=int(dtype == I8))
            ok("QLinearConv", *quantized(dtype, 1, 2, 3, 2), small(I8, 2, 2, 2, 1), scales(2), I8([0, 0]), 0.0317,
               near_middle(dtype), [900, -400], channels_last=last, pads=[0, 0, 1, 0])
        ok("NhwcMaxPool", codes(dtype, 1, 3, 3, 2), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    ok("QLinearSoftmax", *quantized(U8, 2, 3), 0.0107, U8(3), opset=13)
    ok("QLinearAveragePool", *quantized(U8, 1, 1, 5), scales(), U8(128), kernel_shape=[2], strides=[2], ceil_mode=1)
    ok("QLinearAveragePool", *quantized(U8, 1, 1, 4), scales(), U8(128), kernel_shape=[3], auto_pad="SAME_UPPER")
    for dtype in (U8, I8, np.int16, np.uint16):
        ok("QuantizeLinear", uneven(2, 3), scales(), dtype(7))
        ok("DequantizeLinear", codes(dtype, 2, 3), scales(2), codes(dtype, 2), axis=0)
    ok("QuantizeLinear", uneven(2, 3), scales(3), near_middle(U8, 3))
    ok("DequantizeLinear", [70000, -3], scales())
    ok("DequantizeLinear", codes(ml_dtypes.int4, 2, 3), scales(3), codes(ml_dtypes.int4, 3))
    overhanging = {"ceil_mode": 1, "count_include_pad": 1}
    ok("QLinearAveragePool", U8([[[100, 100, 100]]]), 1.0, U8(0), 1.0, U8(0), kernel_shape=[2], strides=[2],
       **overhanging)
    for last in (0, 1):
        ok("QLinearAveragePool", *quantized(U8, 1, 3, 3, 3), scales(), U8(128), kernel_shape=[3, 2], strides=[2, 2],
           pads=[1, 1, 0, 1], channels_last=last, **overhanging)
    for mode in ("SAME_UPPER", "SAME_LOWER"):
        cropping = {"auto_pad": mode, "strides": [5, 4]}
        ok("QLinearAveragePool", *quantized(U8, 1, 1, 5, 4), scales(), U8(128), kernel_shape=[1, 2], **cropping)
        ok("NhwcMaxPool", codes(I8, 1, 5, 4, 1), kernel_shape=[1, 2], **cropping)
        ok("QLinearConv", *quantized(U8, 1, 5, 4, 1), I8([[[[60]]]]), scales(), I8(0), 0.0317, U8(128), channels_last=1,
           **cropping)
    # Each average lies on a tie, and the zero point is odd.
    ties = U8([[[1, 2, 2, 5], [4, 9, 6, 7]]]), 1.0, U8(0), 1.0, U8(1)
    ok("QLinearAveragePool", *ties, kernel_shape=[2])
    ok("QLinearAveragePool", *ties, kernel_shape=[4])
    ok("QLinearGlobalAveragePool", *ties)


def integer_product_rows():
    for a, b in ((U8, U8), (U8, I8), (I8, I8)):
        ok("QGemm", *quantized(a, 2, 3), small(b, 3, 2), scales(), small(b), [900, -400], 0.0317, near_middle(a))
        ok("QGemm", *quantized(a, 3, 2), small(b, 4, 3), scales(4), small(b, 4), transA=1, transB=1, alpha=0.5)
        ok("MatMulIntegerToFloat", codes(a, 2, 1, 3), small(b, 3, 2), scales(1), scales(2), near_middle(a), small(b, 2),
           real(2))
    ok("MatMulIntegerToFloat", codes(U8, 2, 1, 3), small(I8, 2, 3, 2), scales(), scales(2, 1, 2))
    for dtype in (U8, I8):
        ok("DynamicQuantizeMatMul", uneven(2, 1, 3), small(dtype, 3, 2), scales())
        ok("DynamicQuantizeMatMul", uneven(2, 3), small(dtype, 3, 2), scales(2), small(dtype, 2), real(2))
    ok("DynamicQuantizeMatMul", [[0.0, 0.0]], small(I8, 2, 2), scales(), None, real(2))

    def lstm(x, dtype, *rest, ways=1, per_column=False, **attributes):
        shape = (ways, 8) if per_column else (ways,)
        points = np.full(shape, 64 if dtype == U8 else 0, dtype)
        ok("DynamicQuantizeLSTM", x, small(dtype, ways, 3, 8), small(dtype, ways, 2, 8), *(*rest, *[None] * 5)[:5],
           scales(*shape), points, scales(*shape), points, hidden_size=2, outputs=3, **attributes)
    lstm(uneven(3, 1, 3), U8)
    lstm(uneven(3, 2, 3), I8, real(2, 16), None, uneven(2, 2, 2), real(2, 2, 2), ways=2, per_column=True,
         direction="bidirectional")
    lstm(uneven(4, 3, 3), I8, real(2, 16), [3, 1, 0], uneven(2, 3, 2), real(2, 3, 2), ways=2, direction="bidirectional")
    lstm(uneven(2, 1, 3), I8, real(1, 16), None, None, real(1, 1, 2), real(1, 6), direction="reverse", clip=0.75)
    lstm(uneven(2, 1, 3), I8, input_forget=1, activations=["sigmoid", "Relu", "Softsign"])


def expert_rows():
    for activation in ("relu", "gelu", "silu", "identity"):
        ok("MoE", real(2, 2), uneven(2, 3), real(3, 4, 2), real(3, 4), real(3, 2, 4), real(3, 2), k=2,
           activation_type=activation, normalize_routing_weights=int(activation == "silu"))
    ok("MoE", real(1, 2, 2), [[0.0, 0.0, 0.0], [1.0, 1.0, 0.0]], real(3, 3, 2), None, real(3, 2, 3))
    for limits in ({}, {"swiglu_limit": 0.75, "activation_alpha": 1.702, "activation_beta": 1.0}):
        ok("MoE", real(2, 2), uneven(2, 2), real(2, 6, 2), real(2, 6), real(2, 2, 3), activation_type="swiglu",
           swiglu_fusion=1, **limits)


def main():
    onnxruntime.set_default_logger_severity(4)
    for group in (activation_rows, fused_rows, normalization_rows, attention_rows, multi_head_rows, rotary_rows,
                  group_query_rows, block_rows, q_linear_rows, integer_product_rows, expert_rows):
        RANDOM.seed(1)  # A new row then leaves the other groups as they were.
        group()
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in ROWS)
    (Path(sys.argv[1]) / "contrib.jsonl").write_text(text)


if __name__ == "__main__":
    main()
