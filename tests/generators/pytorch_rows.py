"""Records what PyTorch computes for each op that we define.

Usage: pytorch_rows.py FOLDER

A row has one node as torch.export would serialise it, the values of its inputs, and the results. Arguments that a call
leaves out stay out, so the rows test our defaults too. With `fails`, PyTorch rejects the call. With `refused`, it has a
form that we must refuse. With `unwritten`, we run it but refuse to write it as ONNX. With `random`, only the
distribution of the result matters. With `differs_in_onnx`, what we write gives another answer, as the manual says.
A `complex` tensor is written with its parts along a last axis.
"""
import json
import math
import operator
import sys
import warnings
from pathlib import Path

import torch
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64, uint8
from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_DTYPE as DTYPE_NUMBERS

ROWS = []
INF, NAN = math.inf, math.nan
T = torch.tensor


class Computed:
    """A Python number that only the run knows, as a size is."""

    def __init__(self, value):
        self.value = value


def real(*shape, dtype=float32):
    """Quarters, which are short to write and exact in every float type."""
    return (torch.randint(-6, 7, shape) / 4).to(dtype)


def distinct(*shape):
    return (torch.randperm(math.prod(shape)) / 4 - 2).reshape(shape)


def positive(*shape, dtype=float32):
    return (torch.randint(1, 9, shape) / 4).to(dtype)


def whole(*shape, dtype=int64, low=-5, high=6):
    return torch.randint(max(low, 0) if dtype == uint8 else low, high, shape).to(dtype)


def truths(*shape):
    return (torch.randperm(math.prod(shape)) % 2 == 0).reshape(shape)


def pairs(*shape):
    return torch.complex(real(*shape), real(*shape))


def encode(value):
    if not isinstance(value, torch.Tensor):
        return {**encode(T(value, dtype=float64 if isinstance(value, float) else None)), "number": True}
    if value.is_complex():
        return {**encode(torch.view_as_real(value.resolve_conj())), "complex": True}

    def plain(item):
        if not isinstance(item, float):
            return item
        rounded = item if value.dtype == float64 else float(f"{item:.7g}")
        return str(item) if not math.isfinite(item) else int(item) if item == int(item) and abs(item) < 99 else rounded

    return {"dtype": str(value.dtype)[6:], "shape": list(value.shape),
            "data": [plain(item) for item in value.flatten().tolist()]}


def serialize(value, feed):
    def fed(given):
        feed.append(encode(given))
        return f"x{len(feed) - 1}"

    if isinstance(value, torch.Tensor):
        return {"as_tensor": {"name": fed(value)}}
    if isinstance(value, Computed):
        return {f"as_sym_{type(value.value).__name__}": {"as_name": fed(value.value)}}
    if isinstance(value, list):
        items = [serialize(item, feed) for item in value]
        kinds = {kind for item in items for kind in item} or {"as_int"}
        if "as_none" in kinds:
            return {"as_optional_tensors": items}
        if "as_sym_int" in kinds:
            return {"as_sym_ints": [item.get("as_sym_int", item) for item in items]}
        kind, = kinds
        return {kind + "s": [item[kind] for item in items]}
    if isinstance(value, torch.dtype):
        return {"as_scalar_type": int(DTYPE_NUMBERS[value])}
    if isinstance(value, torch.device):
        return {"as_device": {"type": value.type, "index": None}}
    if isinstance(value, complex):
        return {"as_complex": {"real": value.real, "imag": value.imag}}
    if isinstance(value, float) and not math.isfinite(value):
        return {"as_float": json.dumps(value)}
    return {"as_none": True} if value is None else {"as_" + type(value).__name__.replace("str", "string"): value}


def actual(value):
    if isinstance(value, list):
        return [actual(item) for item in value]
    return value.value if isinstance(value, Computed) else value.clone() if isinstance(value, torch.Tensor) else value


def record(name, arguments, named, keep=None, **marks):
    module, _, python_name = name.rpartition(":")
    if module:
        function = getattr({"_operator": operator, "math": math, "torch": torch}[module], python_name)
        target, names = f"{module}.{python_name}", "abc"
    else:
        packet, _, overload = name.partition(".")
        function = getattr(getattr(torch.ops.aten, packet), overload or "default")
        target, names = f"torch.ops.{function}", [argument.name for argument in function._schema.arguments]
    feed = []
    given = {key: serialize(value, feed) for key, value in {**dict(zip(names, arguments)), **named}.items()}
    try:
        results = function(*actual(list(arguments)), **{key: actual(value) for key, value in named.items()})
        assert "fails" not in marks, name
    except (RuntimeError, IndexError):
        if "fails" not in marks:
            raise
        results = marks["fails"]
        marks["fails"] = True
    results = [] if results is None else list(results) if isinstance(results, (list, tuple)) else [results]
    results = [result for result in results if result is not None]
    if "empty" in name:
        results = [torch.zeros_like(result) for result in results]
    ROWS.append({"target": target, "arguments": given, "feed": feed,
                 "expect": [encode(result) for result in results[:keep]], **marks})


def ok(names, *arguments, keep=None, **named):
    """`keep` is how many of the results matter."""
    for name in names.split():
        record(name, arguments, named, keep)


def both(names, *arguments, **named):
    """Each op, and its form that works in place."""
    for name in names.split():
        packet, dot, overload = name.partition(".")
        ok(f"{name} {packet}_{dot}{overload}", *arguments, **named)


def fails(name, like, *arguments, **named):
    """`like` has the type that export would declare for the result."""
    record(name, arguments, named, fails=like)


def refused(name, *arguments, keep=None, **named):
    record(name, arguments, named, keep, refused=True)


def unwritten(name, *arguments, **named):
    record(name, arguments, named, unwritten=True)


def arithmetic_rows():
    both("add.Tensor sub.Tensor mul.Tensor multiply.Tensor div.Tensor true_divide.Tensor remainder.Tensor fmod.Tensor",
         real(2, 3), T([0.75, -0.5, 2]))
    both("add.Scalar sub.Scalar mul.Scalar div.Scalar remainder.Scalar fmod.Scalar", real(3), -0.3)
    ok("add.Tensor sub.Tensor rsub.Tensor", real(3), real(3), alpha=2.5)
    ok("add.Tensor rsub.Tensor", whole(3), whole(3), alpha=2)
    ok("rsub.Scalar", real(3), 1)
    for left, right in [(whole(3, dtype=int32), 2.5), (whole(3, dtype=int8), 3), (truths(3), 2), (truths(4), truths(4)),
                        (whole(3, dtype=uint8), whole(3, dtype=int8)), (real(3, dtype=float16), real(dtype=float64)),
                        (real(3, dtype=float16), real(3, dtype=bfloat16)), (whole(3), real(dtype=float64)),
                        (whole(3, dtype=int16), whole()), (real(3, dtype=float64), 0.1), (real(2), Computed(3)),
                        (whole(dtype=int32), whole()), (real(3, dtype=bfloat16), 0.3), (whole(3), 2**40 + 1)]:
        ok("add.Tensor mul.Tensor", left, right)
    ok("mul.Tensor", T([0.25, -0.125], dtype=float16), 1e5)
    ok("add_.Tensor", real(3, dtype=float16), real(3))
    numbers, divisors = T([7, -7, 7, -7, 6]), T([2, 2, -2, -2, 3])
    ok("div.Tensor floor_divide remainder.Tensor fmod.Tensor", numbers, divisors)
    ok("floor_divide", T([1.0, -1, 5.5, 1]), T([0.1, 0.1, -2, 0]))
    for mode in ("floor", "trunc", None):
        ok("div.Tensor_mode", numbers.int(), divisors.int(), rounding_mode=mode)
        both("div.Scalar_mode", real(4), 0.4, rounding_mode=mode)
    ok("div_.Tensor_mode", numbers, divisors, rounding_mode="floor")
    for exponent in (2, 3, 0.5, -1, 0):
        ok("pow.Tensor_Scalar", positive(3), exponent)
    ok("pow.Tensor_Scalar pow_.Scalar", whole(3), 3)
    ok("pow.Tensor_Scalar", whole(3, low=1), 0.5)
    ok("pow.Tensor_Tensor pow_.Tensor", positive(3), real(3))
    ok("pow.Tensor_Tensor", T([2, 1, -1, -1, 3]), T([-1, -2, -3, -2, 2]))
    ok("pow.Scalar", 10000, real(3))
    ok("maximum minimum max.other min.other atan2 logaddexp", real(2, 3), real(3))
    ok("maximum minimum", T([2**40, -2**40, 3]), T([1, 2**33, -2**35]))
    ok("maximum minimum", T([NAN, 1]), T([0, NAN]))
    ok("logaddexp", T([-INF, INF, 200]), T([-INF, INF, 199]))
    both("addcmul addcdiv", real(3), real(3), positive(3), value=0.5)
    ok("addcmul", whole(3), whole(3), whole(3))
    both("lerp.Scalar", real(3), real(3), 0.3)
    both("lerp.Tensor", real(3), real(3), real(3))
    both("clamp clip", real(6), -0.5, 0.75)
    both("clamp.Tensor", real(2, 3), real(3), real(2, 1))
    both("clamp_min clamp_max", real(4), 0.1)
    ok("clamp", whole(4), None, 1.5)
    ok("clamp", whole(4), 0)
    ok("clamp", T([NAN, 3]), 0, 1)
    ok("pow.Tensor_Scalar", T([31, -33]), 11)
    both("subtract.Tensor divide.Tensor", real(3), positive(3))
    both("negative absolute square sign sgn", real(4))
    ok("floor_divide_.Tensor __ixor__.Tensor", numbers, divisors)
    ok("remainder.Scalar_Tensor", 7, divisors)
    ok("remainder.Scalar_Tensor", -2.5, divisors)
    for bits in (0, 2, 9):
        ok("__lshift__.Scalar __rshift__.Scalar", T([-7, 100, 2**40 + 1]), bits)
        ok("__lshift__.Scalar __rshift__.Scalar", T([-7, 100], dtype=int8), bits)


def function_rows():
    both("acos asin atan asinh atanh cos cosh erf exp sin sinh tan neg abs floor ceil round", real(4) / 2)
    both("acosh log reciprocal sqrt rsqrt", positive(3) + 1)
    ok("log2 log10 exp2 square", positive(3))
    ok("expm1 log1p", T([1e-9, -1e-4, 0.3, 5, 0, INF, -1]))
    ok("sign sgn trunc frac round", T([-2.5, -0.5, 0, 0.5, 1.5, 1.75]))
    ok("sqrt exp sin reciprocal abs neg sign floor trunc square", whole(3, low=1, dtype=int32))
    ok("exp erf rsqrt", positive(3, dtype=float16))
    ok("exp log sin", positive(3, dtype=float64))
    ok("round.decimals", T([1.2345, -17.77]), decimals=2)
    ok("round.decimals", T([1234.5, -17.77]), decimals=-1)
    both("nan_to_num", T([NAN, INF, -INF, 1]))
    ok("nan_to_num", T([NAN, INF, -INF, 1], dtype=float16), 2.0, 3.0)


def logic_rows():
    for name in "eq ne lt le gt ge".split():
        ok(f"{name}.Tensor", whole(2, 3, low=0, high=3), whole(3, low=0, high=3).float())
        ok(f"{name}.Scalar", T([1, 2, 3]), 2)
    ok("lt.Scalar", T([1, 2, 3]), 2.5)
    ok("eq.Scalar", T([0.1, 0.2]), 0.1)
    ok("eq.Scalar", T([0.1, 0.2], dtype=float16), 0.1)
    ok("eq.Tensor gt.Tensor", truths(4), truths(4))
    both("logical_and logical_or", truths(4), truths(4))
    both("logical_not", truths(3))
    ok("logical_and logical_or logical_xor", T([0, 0.5, 0, 2]), T([0, 0, 3, -1]))
    ok("logical_not bitwise_not", T([0, 5, -3]))
    ok("bitwise_not", truths(3))
    ok("bitwise_not", whole(3, dtype=uint8))
    for left, right in [(truths(4), truths(4)), (T([12, -7, 2**40 + 5]), T([10, 3, -1]))]:
        ok("bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor __and__.Tensor __or__.Tensor __xor__.Tensor "
           "bitwise_and_.Tensor bitwise_or_.Tensor __iand__.Tensor __ior__.Tensor", left, right)
    ok("bitwise_and.Scalar bitwise_or.Scalar bitwise_xor.Scalar __and__.Scalar __or__.Scalar __xor__.Scalar",
       whole(3, dtype=int8), 6)
    ok("isnan isinf isfinite", T([NAN, -INF, 1]))
    ok("isnan isinf isfinite", whole(2))
    ok("where.self", truths(2, 1), whole(3), real())
    ok("where.self", truths(4), truths(4), truths(4))
    ok("where.ScalarSelf", truths(3), 0.5, whole(3))
    ok("where.ScalarOther", truths(3), real(3, dtype=float16), -INF)
    ok("where.Scalar", truths(3), 1, 0)
    both("masked_fill.Scalar", real(2, 3), truths(3), -INF)
    both("masked_fill.Tensor", whole(2, 3), truths(2, 1), T(9))
    ok("_assert_scalar", Computed(True), "It holds")
    fails("_assert_scalar", None, Computed(False), "It does not hold")
    ok("_assert_async.msg", T(True), "It holds")
    fails("_assert_async.msg", None, T([0.0]), "It does not hold")
    ok("_assert_tensor_metadata", real(2), dtype=float32)
    ok("sym_constrain_range sym_constrain_range_for_size", Computed(3), min=0, max=9)


def number_rows():
    ok(" ".join(f"_operator:{name}" for name in "add sub mul truediv floordiv mod pow eq ne lt le gt ge".split())
       + " torch:sym_max torch:sym_min", Computed(-7), 2)
    ok("_operator:mul _operator:truediv _operator:lt _operator:sub", Computed(0.1), Computed(3))
    ok("_operator:and_ _operator:or_", Computed(True), Computed(False))
    ok("_operator:neg torch:sym_float torch:_sym_sqrt", Computed(5))
    ok("math:trunc torch:sym_int", Computed(-2.75))
    ok("torch:sym_not", Computed(True))
    ok("torch:sym_ite", Computed(False), Computed(1), 2)
    for value in (real(1, 1), whole(dtype=int32), T([True])):
        ok("item _local_scalar_dense", value)
    ok("sym_size.int", real(2, 3), -1)
    ok("sym_numel", real(2, 3))


def activation_rows():
    x = T([-30, -3.5, -1, -0.25, 0, 0.5, 2, 7, 30])
    both("relu relu6 hardtanh leaky_relu elu celu selu sigmoid tanh silu mish hardsigmoid hardswish", x)
    ok("gelu log_sigmoid softplus hardshrink softshrink", x)
    ok("relu", whole(4))
    ok("gelu silu sigmoid relu", real(4, dtype=bfloat16))
    ok("sigmoid", whole(3))
    ok("gelu", x, approximate="tanh")
    ok("hardtanh", x, -0.5, 3)
    ok("leaky_relu celu hardshrink softshrink", x, 0.7)
    ok("leaky_relu", x.double(), 0.1)
    ok("elu", x, 0.5, 2, 0.25)
    ok("softplus", x, 2, 3)
    both("threshold", x, 0.5, -9)
    ok("prelu", real(2, 3, 2), real(3))
    ok("prelu", real(4), T([0.5]))
    ok("glu", real(2, 4))
    ok("glu", real(2, 3), 0)
    ok("softmax.int log_softmax.int", real(2, 3), 0)
    ok("softmax.int log_softmax.int", real(2, 3, dtype=float16), -1, float32)
    ok("_softmax _log_softmax", T([[1, -INF, 0]]), 1, False)
    ok("softmax.int", real(), 0)
    ok("dropout feature_dropout alpha_dropout dropout_ native_dropout", real(2, 2), 0.5, False)
    ok("dropout", real(2), 0.0, True)
    refused("dropout", real(2), 0.5, True)


def shape_rows():
    x = distinct(2, 3, 2)
    ok("alias detach detach_ lift_fresh lift_fresh_copy resolve_conj resolve_neg clone contiguous t mT numpy_T",
       real(2, 3))
    ok("t", real(2))
    for dtype in (int64, torch.bool, float16, uint8):
        ok("to.dtype", T([0, 0.5, 2.75]), dtype)
    ok("to.device", whole(2), torch.device("cpu"), float64)
    ok("to.dtype_layout _to_copy", truths(2), dtype=float32)
    ok("type_as to.other", real(3), whole(1))
    both("copy", whole(2, 3), real(3))
    ok("view _unsafe_view reshape", x, [-1, 4])
    ok("view reshape", x, [Computed(3), 2, -1])
    ok("view", real(1), [])
    ok("reshape", real(2, 0), [0, 3])
    ok("view_as reshape_as", x, real(3, 4))
    ok("flatten.using_ints", x)
    ok("flatten.using_ints", x, 1)
    ok("flatten.using_ints", x, 0, -2)
    ok("flatten.using_ints", real())
    ok("unflatten.int", real(2, 6), -1, [-1, Computed(2)])
    ok("unsqueeze unsqueeze_", real(2, 2), -2)
    ok("squeeze", real(1, 2, 1))
    ok("squeeze.dim squeeze_.dim", real(1, 2, 1), -1)
    ok("squeeze.dim", real(1, 2), 1)
    ok("squeeze.dims", real(1, 2, 1), [0, 1])
    ok("expand", real(2, 1), [Computed(2), -1, 3])
    ok("expand broadcast_to", real(1), [0])
    ok("expand_as", truths(2, 1), real(2, 3))
    ok("permute", x, [-1, 0, 1])
    ok("transpose.int swapaxes", x, -1, 1)
    ok("movedim.int", x, 0, -1)
    ok("movedim.intlist", x, [2, 0], [1, 2])
    ok("diagonal", real(3, 3))
    for offset in (-1, 1, 4):
        ok("diagonal", x, offset, 1, 0)
    ok("as_strided", x, [2, 3], [1, 4], 1)
    ok("as_strided", x, [2, 2], [2, 1])
    ok("unfold", distinct(5, 2), 0, 2, 2)
    ok("broadcast_tensors", [real(2, 1), whole(3)])
    ok("meshgrid", [whole(2), whole(3)])
    ok("meshgrid.indexing", [whole(2), whole(3)], indexing="xy")


def cut_and_join_rows():
    x = distinct(2, 5)
    ok("select.int", x, 1, -2)
    ok("select.int", x, 0, Computed(1))
    fails("select.int", real(5), x, 0, Computed(2))
    for bounds in [(), (1, 1), (1, None, -1), (-1, -4, 2**63 - 1, 2), (1, 4, 2), (1, Computed(-2), Computed(9))]:
        ok("slice.Tensor", x, *bounds)
    ok("narrow", x, 1, -2, 2)
    ok("narrow", x, 1, Computed(1), 3)
    ok("split.Tensor chunk", x, 2, 1)
    ok("chunk", distinct(5), 4)
    ok("split_with_sizes", x, [Computed(1), 0, 4], -1)
    ok("unbind.int", x)
    ok("cat concat stack", [real(2, 2), whole(2, 2)], -1)
    ok("cat stack", [truths(2), truths(2)])
    ok("cat", [real(0), real(2, 2)], 1)
    ok("repeat tile", real(2, 1), [2, 1, Computed(2)])
    ok("tile", real(2, 2), [2])
    ok("repeat_interleave.self_int", real(2, 2), 2)
    ok("repeat_interleave.self_int", real(2, 2), 3, 1)
    ok("flip", x, [0, -1])
    ok("roll", x, [1, -7], [0, 1])
    ok("roll", x, [3])
    both("tril triu", real(3, 3))
    ok("tril triu", truths(2, 2, 3), 1)
    ok("tril", whole(3, 2), -1)
    ok("pixel_shuffle", distinct(1, 8, 1, 2), 2)
    ok("pixel_unshuffle", distinct(2, 2, 4), 2)
    ok("constant_pad_nd", x, [1, -2, 0, 1], 0.5)
    ok("constant_pad_nd pad", truths(2), [Computed(1), 1])
    ok("pad", whole(2), [1, 0], "constant", 3.0)
    for mode in ("reflect", "replicate", "circular"):
        ok("pad", distinct(1, 2, 3), [2, 1, 1, 0], mode)
    ok("reflection_pad1d replication_pad1d", x, [2, -1])
    ok("reflection_pad2d replication_pad2d", distinct(1, 2, 2), [1, 0, 0, 1])
    ok("reflection_pad3d replication_pad3d", distinct(1, 2, 2, 2), [1, 0, 0, 1, 1, 0])


def creation_rows():
    ok("zeros ones empty.memory_format", [2, Computed(3)])
    ok("zeros ones", [], dtype=torch.bool)
    ok("empty_strided", [2, 2], [1, 2])
    for value in (1.5, 2**40 + 1, True, Computed(3)):
        ok("full", [2], value)
    ok("full", [2], 2.7, dtype=int32)
    ok("new_zeros new_ones new_empty", whole(1), [2, 1])
    ok("new_full", real(1, dtype=float16), [2], -INF)
    ok("zeros_like ones_like empty_like zero_", real(2, 2))
    ok("full_like", real(2), 3, dtype=int8)
    both("fill.Scalar", whole(2), 2.5)
    both("fill.Tensor", real(2), T(3))
    ok("scalar_tensor", 3)
    ok("scalar_tensor", Computed(3), dtype=int64)
    ok("arange", Computed(3))
    ok("arange", 2.5)
    ok("arange.start", 1, 4, dtype=float16)
    ok("arange.start_step", 5, -1, -2)
    ok("arange.start_step", 0, 1, 0.1)
    refused("arange.start_step", 0.5, 4, 1.5, dtype=int64)
    ok("linspace", -1, 1, 5)
    ok("linspace", 3, 4, 1)
    refused("linspace", 0, 5, 3, dtype=int64)
    ok("eye", 2)
    ok("eye.m", 2, 3, dtype=int64)


def index_rows():
    x, table = distinct(2, 3, 2), distinct(4, 2)
    ok("embedding", table, T([[3, 0], [1, 1]]), 1)
    ok("embedding", table, T([2], dtype=int32))
    fails("embedding", real(1, 2), table, T([-1]))
    fails("embedding", real(1, 2), table, T([4]))
    ok("index_select", x, 1, T([2, 0]))
    ok("index_select", x, -1, T(1))
    ok("gather", x, 1, whole(1, 4, 2, low=0, high=3))
    ok("take", x, T([[0, -1]]))
    rows, columns = T([[1], [-2]]), T([0, 1, 1])
    for indices in [[rows], [None, columns], [rows, columns], [None, rows, columns], [rows, None, columns],
                    [truths(2, 3)], [None, truths(3), T(1)], [T(1), T(2), T(0)]]:
        ok("index.Tensor", x, indices)
        ok("index_put", x, indices, T(9.0))
        ok("index_put", x, indices, real(*torch.ops.aten.index(x, indices).shape), True)
    ok("_unsafe_index.Tensor", x, [rows])
    both("index_put", x, [T([1, 0]), None, T([0, 1])], real(2, 3))
    ok("index_put", x, [None, T([2, 0]), T([0, 1])], real(2, 2))
    ok("index_put", x, [T([1, 0])], real(3, 1))
    ok("index_put", x, [truths(2, 3)], real(3, 2))
    ok("nonzero", T([[0, 0.5], [2, 0]]))
    ok("nonzero", T(1))
    ok("masked_select", table, truths(2))
    ok("one_hot", T([0, 2]), 4)
    ok("one_hot", T([0, 2]))
    indices, offsets = T([1, 3, 0, 1, 2]), T([0, 2, 2])
    for mode in (0, 1, 2):
        ok("embedding_bag _embedding_bag", table, indices, offsets, False, mode, keep=1)
    ok("embedding_bag.padding_idx", table, indices, T([0, 2, 5]), False, 1, False, None, True, 1, keep=1)
    ok("_embedding_bag_forward_only", table, indices, offsets, False, 0, False, real(5), keep=1)
    refused("_embedding_bag", table, indices, offsets)
    ok("put", table, T([7, 0]), real(2))
    ok("put", table, T([1, 1]), real(2), True)
    ok("select_scatter", x, real(2, 2), 1, -1)
    ok("slice_scatter", x, real(2, 2, 2), 1, 0, None, 2)
    ok("slice_scatter", x, real(1, 3, 2), 0, Computed(1))
    both("index_copy", table, 0, T([3, 1]), real(2, 2))
    both("index_add", table, 1, T([1, 1, 0]), real(4, 3), alpha=2)
    both("index_fill.int_Scalar", table, 1, T([-1]), 5)
    places = T([[3, 0], [1, 2]])
    both("scatter.src", table, 0, places, real(3, 2))
    both("scatter.value", truths(4, 2), 0, places, 1)
    both("scatter_add", whole(4, 2), 0, T([[1, 0], [1, 0]]), whole(2, 2))
    for how in ("sum", "prod", "mean", "amax", "amin"):
        both("scatter_reduce.two", real(4), 0, T([1, 1, 3]), real(3), how)
        ok("scatter_reduce.two", whole(2, 3), 1, T([[1, 1, 0]]), whole(2, 3), how, include_self=False)
    both("masked_scatter", table, truths(2), distinct(3, 2))


def reduction_rows():
    x = distinct(2, 3, 2)
    ok("sum prod mean amax amin max min argmax argmin any all var std", real(2, 3))
    ok("sum prod max any all", truths(4))
    ok("sum prod min argmin", whole(4, dtype=int8))
    ok("sum mean max argmax", real())
    ok("sum mean any all", real(0))
    ok("sum mean", real(4, dtype=float16))
    ok("sum", T([0.75, 1.75]), dtype=int32)
    ok("sum.dim_IntList mean.dim amax amin any.dims all.dims logsumexp var.dim std.dim", x, [0, -1])
    ok("sum.dim_IntList mean.dim amax logsumexp", x, [1], True)
    ok("sum.dim_IntList mean.dim any.dims", x, [])
    ok("mean.dim", whole(2, 2), None, True, dtype=float64)
    ok("prod.dim_int any.dim all.dim argmax argmin max.dim min.dim", real(2, 3), -1)
    ok("prod.dim_int any.dim argmax max.dim", real(2, 3), 0, True)
    ok("argmax", x, None, True)
    ok("argmax argmin max.dim", T([1, 3, 3, 1]), 0)
    ok("var.dim", x, [1], False, True)
    ok("var.correction std.correction var_mean.correction std_mean.correction", x, [1], correction=0.5, keepdim=True)
    ok("var.correction", x)
    ok("logsumexp", T([[-INF, -INF], [300, 299]]), [1])
    for order in (2, 1, 0, INF, -INF, 3):
        ok("linalg_vector_norm", real(2, 3), order, [1])
    ok("linalg_vector_norm linalg_norm norm.Scalar", real(2, 2))
    ok("linalg_norm norm.ScalarOpt_dim", real(2, 3), 1, [0], True)
    refused("linalg_norm", real(2, 2), 2)
    both("cumsum", real(2, 3), 1)
    ok("cumsum cumprod", truths(2, 2), 0)
    ok("cumprod", positive(2, 3, 2), 1)
    ok("diff", whole(2, 4), 2)
    ok("diff", truths(3), 1, 0, truths(1), truths(2))
    ok("sort argsort", distinct(2, 3))
    ok("sort argsort", distinct(3, 2), 0, True)
    ok("sort.stable argsort.stable", T([2, 1, 2, 1]), stable=True, descending=True)
    ok("topk", distinct(2, 4), 2)
    ok("topk", distinct(4, 2), Computed(3), 0, False)


def layer_rows():
    for left, right in [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 2)), ((2, 1, 2, 3), (2, 3, 1))]:
        ok("matmul", real(*left), real(*right))
    for dtype in (float32, float64, float16, bfloat16, int64):
        ok("mm", whole(2, 3, dtype=dtype), whole(3, 2, dtype=dtype))
        ok("linear", whole(2, 1, 3, dtype=dtype), whole(2, 3, dtype=dtype), whole(2, dtype=dtype))
    ok("bmm", real(2, 1, 2), real(2, 2, 3))
    ok("mv", real(2, 3), real(3))
    ok("dot outer", real(3), real(3))
    ok("linear", real(2, 3), real(2, 3), real(2))
    ok("linear", real(3), real(2, 3))
    ok("addmm", real(2), real(2, 3), real(3, 2))
    ok("addmm", T([NAN]), real(2, 3), real(3, 2), beta=0, alpha=2)
    ok("baddbmm", real(1, 2), real(2, 1, 2), real(2, 2, 2), beta=0.5)
    ok("einsum", "bij,bkj->bik", [real(2, 2, 3), real(2, 1, 3)])
    ok("einsum", "...ii", [real(2, 2, 2)])
    attend = "scaled_dot_product_attention"
    query, key, value = real(1, 2, 2, 2), real(1, 2, 3, 2), real(1, 2, 3, 1)
    ok(attend, query, key, value)
    ok(attend, query, key, value, None, 0.0, True, scale=0.3)
    ok(attend, query, key, value, T([[True, False, True], [False, False, False]]))
    ok(attend, query, key, value, T([[0, -INF, 1], [-INF, -INF, -INF]]))
    ok(attend, real(1, 4, 1, 2), key, value, enable_gqa=True)
    refused(attend, query, key, value, None, 0.5)
    ok("cdist", real(2, 3), real(3, 3))
    ok("_cdist_forward", real(1, 2, 3), real(2, 1, 3), 1.0, None)
    ok("pdist _pdist_forward", real(4, 2))
    ok("cosine_similarity", real(2, 3), T([[0.0, 0, 0], [1, 2, 3]]))
    ok("cosine_similarity", real(2, 3), real(3), -1, 4.0)
    x = distinct(2, 4, 2)
    ok("layer_norm rms_norm", x, [2])
    ok("layer_norm native_layer_norm", x, [4, 2], real(4, 2), real(4, 2), 0.1)
    ok("layer_norm", real(2, 3, dtype=float16), [3], real(3, dtype=float16))
    ok("rms_norm", x, [2], real(2), 0.1)
    ok("rms_norm", real(3, dtype=float16) / 64, [3])
    ok("group_norm", x, 2)
    ok("group_norm", x, 4, real(4), real(4), 0.1)
    ok("native_group_norm", x, real(4), None, 2, 4, 2, 2, 0.1)
    statistics = [real(4), positive(4)]
    for affine in ([real(4), real(4)], [None, None]):
        ok("batch_norm instance_norm", x, *affine, *statistics, False, 0.1, 0.01, False)
        ok("batch_norm instance_norm", x, *affine, None, None, True, 0.1, 0.01, False)
    ok("batch_norm", x[:, :, 0].double(), None, None, *[item.double() for item in statistics], False, 0.1, 0.01, False)
    ok("native_batch_norm _native_batch_norm_legit", x, None, real(4), *statistics, False, 0.1, 0.01, keep=1)
    ok("_native_batch_norm_legit_no_training", x, real(4), None, *statistics, 0.1, 0.01, keep=1)
    ok("_native_batch_norm_legit.no_stats", x, None, None, True, 0.1, 0.01, keep=1)
    refused("batch_norm", x, None, None, *statistics, True, 0.1, 0.01, False)


def recurrent_rows():
    def weights(gates, width, has_biases=True):
        return [real(2 * gates, width), real(2 * gates, 2)] + [real(2 * gates) for _ in range(2 * has_biases)]

    for name, gates in [("lstm", 4), ("gru", 3), ("rnn_tanh", 1), ("rnn_relu", 1)]:
        def state(*shape):
            return [real(*shape), real(*shape)] if name == "lstm" else real(*shape)

        ok(f"{name}.input", real(3, 2, 1), state(1, 2, 2), weights(gates, 1, False), False, 1, 0.0, False, False, False)
        stacked = [weight for width in (1, 1, 4, 4) for weight in weights(gates, width)]
        ok(f"{name}.input", real(2, 3, 1), state(4, 2, 2), stacked, True, 2, 0.5, False, True, True)
        ok(f"{name}_cell", real(2, 3), state(2, 2), *weights(gates, 3))
    ok("gru_cell", real(1, 3), real(1, 2), *weights(3, 3, False))
    unwritten("rnn_tanh.input", real(2, 1, 1).double(), real(1, 1, 2).double(),
              [weight.double() for weight in weights(1, 1)], True, 1, 0.0, False, False, False)
    # These have projections.
    ok("lstm.input", real(2, 1, 1), [real(1, 1, 1), real(1, 1, 2)], [real(8, 1), real(8, 1), real(1, 2)], False, 1, 0.0,
       False, False, False)
    stacked = [real(*shape) for width in (3, 3, 2, 2) for shape in [(8, width), (8, 1), (8,), (8,), (1, 2)]]
    ok("lstm.input", real(2, 3, 3), [real(4, 2, 1), real(4, 2, 2)], stacked, True, 2, 0.0, False, True, True)


def window_rows():
    line, image, volume = distinct(1, 2, 7), distinct(1, 2, 4, 5), distinct(1, 1, 3, 3, 2)
    ok("conv1d", line, real(2, 1, 3), real(2), [2], [1], [2], 2)
    ok("conv1d", line[0], real(1, 2, 2))
    ok("conv2d", image, real(1, 2, 2, 3), None, [2, 1], [0, 1])
    ok("conv3d", volume, real(1, 1, 2, 2, 2))
    ok("conv1d.padding", line, real(1, 2, 4), None, [1], "same")
    ok("conv2d.padding", image, real(1, 2, 2, 2), None, [1, 1], "same", [1, 3])
    ok("conv3d.padding", volume, real(1, 1, 2, 2, 2), None, [1], "valid")
    ok("conv_transpose1d", line, real(2, 1, 3), real(2), [2], [1], [1], 2, [2])
    ok("conv_transpose2d.input", real(1, 2, 2), real(1, 2, 2, 2))
    ok("conv_transpose3d.input", real(1, 1, 1, 2, 2), real(1, 1, 2, 1, 2), None, [2])
    for is_transposed in (False, True):
        ok("convolution", real(1, 2, 3, 2), real(2, 2, 2, 2), real(2), [2, 1], [1, 0], [1, 1], is_transposed, [0, 0], 1)
    ok("max_pool1d max_pool1d_with_indices avg_pool1d", line, [2])
    ok("max_pool2d max_pool2d_with_indices avg_pool2d", image[0], [2, 3], [1, 2], [1, 1])
    ok("max_pool3d max_pool3d_with_indices avg_pool3d", volume, [2, 2, 2], [1, 1, 1])
    ok("max_pool2d_with_indices", image, [2, 2], [2, 2], [0, 1], [2, 1], True)
    for kernel, stride, padding in [(3, 2, 1), (2, 2, 1), (3, 3, 1), (2, 3, 0), (4, 3, 2)]:
        ok("max_pool1d", line, [kernel], [stride], [padding], [1], True)
        for counts_padding in (False, True):
            ok("avg_pool1d", line, [kernel], [stride], [padding], True, counts_padding)
    ok("avg_pool2d", image, [3], [2], [1], False, False)
    ok("avg_pool2d", image, [3, 2], [], [1, 1], False, False, 5)
    refused("avg_pool2d", image, [3, 3], [2, 2], [0, 0], True, True, 5)
    ok("adaptive_avg_pool1d adaptive_max_pool1d", line, [3], keep=1)
    for size in ([1, 1], [3, 2], [1, 7]):
        ok("adaptive_avg_pool2d _adaptive_avg_pool2d adaptive_max_pool2d", image, size, keep=1)
    ok("adaptive_avg_pool3d _adaptive_avg_pool3d adaptive_max_pool3d", volume, [2, 1, 2], keep=1)
    refused("adaptive_max_pool1d", line, [3])
    ok("im2col", image, [2, 2], [1, 2], [0, 1], [2, 3])
    ok("col2im", real(1, 8, 6), [3, 4], [2, 2], [1, 1], [0, 1], [1, 2])


def resampling_rows():
    line, image, volume = distinct(1, 1, 10), distinct(1, 1, 2, 3), distinct(1, 1, 2, 1, 2)
    nearest = "upsample_nearest1d.vec _upsample_nearest_exact1d.vec"
    for size, factors in [([4], None), ([Computed(14)], None), (None, [2.0]), (None, [0.7]), (None, [1.25])]:
        ok(nearest, line, size, factors)
        for aligns in (False, True):
            ok("upsample_linear1d.vec", line, size, aligns, factors)
    ok("upsample_nearest1d.vec", distinct(1, 1, 26), [64], None)
    ok("upsample_nearest2d.vec _upsample_nearest_exact2d.vec", image, [3, 2], None)
    ok("upsample_nearest3d.vec", volume, None, [1.0, 2.0, 2.0])
    for aligns in (False, True):
        ok("upsample_bilinear2d.vec upsample_bicubic2d.vec", image, [3, 5], aligns, None)
        ok("upsample_bilinear2d.vec", image, [1, 1], aligns, None)
        ok("upsample_trilinear3d.vec", volume, None, aligns, [2.0, 1.0, 1.5])
    grid = torch.rand(1, 2, 2, 2).mul(3).sub(1.5).round(decimals=2)
    for mode, padding in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0)]:
        ok("grid_sampler_2d", image, grid, mode, padding, False)
        ok("grid_sampler", image, grid, mode, padding, True)
    refused("grid_sampler_2d", image, grid, 2, 1, False)
    # With these factors a length stays or doubles.
    for factors in ([1.1, 2.2], [1.3, 1.4]):
        ok("upsample_nearest2d.vec _upsample_nearest_exact2d.vec", image, None, factors)
        ok("upsample_bilinear2d.vec", image, None, False, factors)
    ok("upsample_nearest2d.vec", distinct(1, 1, 2, 1), None, [1.1, 127.0])


def composite_rows():
    ok("logit", T([0.25, 0, 0.9]))
    ok("logit", T([0.25, 0, 1]), 0.125)
    ok("xlogy.Tensor", T([0, 0, 2]), T([0, NAN, 3]))
    ok("_safe_softmax", T([[-INF, -INF], [1, -INF]]), -1)
    ok("_weight_norm", real(2, 3), real(2, 1))
    ok("_weight_norm", real(2, 2, 2), real(1, 2, 1), 1)
    ok("_weight_norm", real(2, 3), real(), -1)
    ok("tensordot", real(2, 3, 2), real(2, 1, 3), [0, 1], [0, -1])
    ok("tensordot", real(2), real(2), [], [])
    ok("count_nonzero where", T([[0, 0.5], [2, 3]]))
    ok("count_nonzero.dim_IntList", T([[0, 0.5], [2, 3]]), [0])
    ok("isin.Tensor_Tensor", T([[1, 2], [3, 4]]), T([4, 1]))
    ok("isin.Tensor_Tensor", T([1, 2]), T(2.0), invert=True)
    for right in (False, True):
        ok("bucketize.Tensor", T([[1, 0.5], [9, NAN]]), T([0, 1, 1, 3]), right=right)
    ok("searchsorted.Tensor", T([[0, 1, 3], [2, 2, 5]]), T([[1, 4], [2, 0]]), side="right", out_int32=True)
    ok("repeat_interleave.self_Tensor", real(2, 3), T([2, 0, 1]), 1)
    ok("repeat_interleave.self_Tensor", real(2, 1), T(2))
    ok("take_along_dim", distinct(2, 3), T([[2, 0]]), 1)
    ok("take_along_dim", distinct(2, 3), T([[5, 0]]))
    ok("hstack vstack", [real(2), whole(2)])
    ok("hstack vstack", [real(2, 1), real(2, 1)])
    ok("concatenate", [real(2, 1), real(2, 2)], 1)
    ok("ravel squeeze_", real(2, 1, 2))


def convenience_rows():
    x = distinct(2, 3, 2)
    ok("add.out sub.out mul.out div.out atan2.out mm.out matmul.out", real(2, 2), positive(2, 2), out=real(2, 2))
    ok("add.out", whole(2), whole(2), alpha=2, out=real(0))
    ok("bmm.out", real(1, 2, 2), real(1, 2, 1), out=real(0))
    ok("cat.out", [real(1), real(2)], out=real(3))
    for half in (float16, bfloat16):
        ok("remainder.Scalar fmod.Scalar", T([100, -37.5], dtype=half), 0.7)
        ok("remainder.Tensor", T([100, -37.5], dtype=half), T(0.7))
        ok("sub.Tensor rsub.Scalar hardshrink", T([0.3, 1], dtype=half), 0.3)
    for name in ("argmax", "argmin", "max.dim"):
        record(name, (T([[1, INF, NAN, NAN], [0, 2, 2, -1]]), 1), {}, differs_in_onnx=True)
    ok("fmax fmin", T([NAN, 1, NAN, 2]), T([0, NAN, NAN, 3]))
    ok("hypot arctan2 copysign.Tensor", T([3e30, 0, -1, INF]), T([4e30, 0, -0.5, -2]))
    ok("copysign.Scalar", whole(3), -1)
    ok("isclose", T([1, 1, NAN, INF, 1]), T([1.000001, 1.1, NAN, INF, INF]))
    ok("isclose", T([1, 1, NAN]), T([1.05, 2, NAN]), 0.1, 0.0, True)
    for name in "not_equal less less_equal greater greater_equal".split():
        ok(f"{name}.Tensor", T([1, 2, 3]), T([2.0]))
        ok(f"{name}.Scalar", T([1, 2, 3]), 2)
    both("clip.Tensor clamp_min.Tensor clamp_max.Tensor", real(4), real(4))
    ok("exp2_ expm1_ log1p_ log2_ log10_ trunc_ gelu_", positive(3))
    ok("t_", real(2, 3))
    ok("pad", T([[[0.0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]]), [-1, 2, 1, -1], "circular")
    refused("avg_pool2d", T([[[1, 2], [0, 0]]]), [2, 2], [], [0], False, True, 2)
    ok("var_mean.dim", torch.zeros(0, 2), [0])
    ok("flip", torch.zeros(2, 0), [0, 1])
    for dtype in (int8, int64):
        ok("floor_divide", T([torch.iinfo(dtype).min, torch.iinfo(dtype).max], dtype=dtype), T([3, -3], dtype=dtype))
    ok("scatter_reduce.two", T([-128], dtype=int8), 0, T([0, 0]), T([0, 0], dtype=int8), "mean")
    ok("pixel_shuffle", torch.zeros(4, 2, 0), 2)
    ok("transpose_ swapdims moveaxis.int", x, 0, -1)
    ok("moveaxis.intlist", x, [0, 1], [2, 0])
    ok("squeeze_.dims", real(1, 2, 1), [0, 2])
    ok("tensor_split.sections", distinct(2, 7), 3, 1)
    ok("tensor_split.indices", distinct(5), [1, -1, 9])
    ok("channel_shuffle", distinct(1, 6, 2), 2)
    ok("diagonal_scatter", x, real(2, 2), -1, 1, 2)
    ok("diag_embed", real(2))
    for offset in (-1, 2):
        ok("diag_embed", real(2, 2), offset, 2, 0)
    ok("linalg_cross", real(3, 2), real(3, 1), dim=0)
    ok("pairwise_distance", real(2, 3), real(3))
    ok("pairwise_distance", real(2, 3), real(2, 3), 1.0, 0.5, True)
    ok("empty_permuted", [2, 1], [1, 0])
    ok("argwhere", T([[0, 0.5], [2, 0]]))
    both("index_fill.int_Tensor", x, 1, T([0, -1]), T(5.0))
    ok("bincount", T([3, 0, 3]))
    ok("bincount", T([1, 1]), real(2), 4)
    ok("max_unpool2d", real(1, 2, 1, 2), T([[[[5, 2]], [[0, 7]]]]), [2, 4])
    ok("nansum nanmean", T([[NAN, 1, 2], [NAN, NAN, NAN]]), [1])
    ok("nansum aminmax", whole(2, 2))
    ok("aminmax", x, dim=1, keepdim=True)
    ok("var_mean std_mean", x, False)
    ok("var_mean.dim std_mean.dim", x, [1])
    ok("median", x)
    ok("median", T([1, NAN, 0]))
    ok("median.dim", T([[2, 1, 2, 3], [0, 5, NAN, NAN]]), 1)
    ok("median.dim", whole(5, 2), 0, True)
    ok("kthvalue", x, Computed(2), 1)
    ok("kthvalue", x, 1)
    ok("cummax cummin", whole(9, 2, low=0, high=4), 0)
    ok("cummax cummin", T([1, NAN, 3, NAN, 0]), -1)
    ok("cummax", real(), 0)
    image = distinct(1, 1, 5, 7)
    for size, aligns, factors in [([2, 3], False, None), ([7, 4], True, None), (None, False, [1.1, 0.45])]:
        ok("_upsample_bilinear2d_aa.vec _upsample_bicubic2d_aa.vec", image, size, aligns, factors)
    ok("_upsample_bilinear2d_aa _upsample_bicubic2d_aa", image, [2, Computed(3)], False, 0.5, None)
    ok("_upsample_nearest_exact3d.vec", distinct(1, 1, 2, 1, 3), [3, 2, 2], None)
    for aligns in (False, True):
        ok("affine_grid_generator", real(2, 2, 3), [2, 1, Computed(3), 2], aligns)
        ok("affine_grid_generator", real(1, 3, 4), [1, 1, 2, 1, 3], aligns)


def stride_rows():
    x = distinct(2, 3, 2)
    ok("resize resize_", x, [Computed(2), 2])
    ok("resize_", x, [4, 3])
    for axis in (0, -1):
        ok("sym_stride.int", x, axis)
    ok("sym_storage_offset sym_is_contiguous", x)


def loss_rows():
    x, y, shares = real(2, 3), real(2, 3), T([[0, 0.25, 0.75], [1, 0, 0]])
    ok("mse_loss l1_loss smooth_l1_loss huber_loss", x, y)
    ok("smooth_l1_loss huber_loss", x, y, 0, 0.75)
    ok("binary_cross_entropy", shares, shares.flip(1))
    ok("binary_cross_entropy binary_cross_entropy_with_logits", shares, shares, positive(3), reduction=2)
    ok("binary_cross_entropy_with_logits", x * 40, shares, None, positive(3), 0)
    ok("kl_div", x, shares, 2)
    ok("kl_div", x, y, log_target=True)
    weight, scores, classes = positive(3), real(3, 3), T([2, -100, 0])
    ok("nll_loss nll_loss_nd cross_entropy_loss", scores, classes)
    ok("nll_loss_nd cross_entropy_loss", real(3), T(1), weight, 0)
    fails("cross_entropy_loss", real(), scores, T([2, -1, 0]))
    for reduction in (0, 1, 2):
        ok("nll_loss_forward", scores, classes, weight, reduction, -100)
        ok("nll_loss2d nll_loss2d_forward", real(1, 3, 2, 2), T([[[0, 1], [2, 1]]]), weight, reduction, 2)
        ok("cross_entropy_loss", real(2, 3, 2), T([[0, 1], [2, 1]]), weight, reduction, 0, 0.25)
        ok("cross_entropy_loss", x, shares, weight, reduction, -100, 0.25)


def complex_rows():
    z = pairs(2, 3)
    ok("view_as_real real imag conj _conj conj_physical _conj_physical angle abs exp neg clone t sum mean", z)
    ok("zeros_like empty_like alias detach resolve_conj contiguous lift_fresh_copy flatten.using_ints sym_numel", z)
    ok("real conj angle", real(3))
    ok("mT numpy_T", z)
    ok("view_as_complex", real(3, 2))
    ok("complex polar", positive(2, 1), real(3))
    for left, right in [(z, pairs(3) + 4), (z, positive(3)), (real(3), z + 4), (z, 2), (real(2), 0.5 - 2j)]:
        ok("add.Tensor sub.Tensor mul.Tensor div.Tensor", left, right)
    ok("rsub.Scalar add_.Scalar mul_.Scalar", z, 3)
    ok("matmul mm", z, pairs(3, 2))
    ok("bmm", pairs(1, 2, 2), pairs(1, 2, 1))
    ok("outer", pairs(2), real(3))
    ok("einsum", "ab,bc->ca", [z, pairs(3, 1)])
    ok("view reshape _unsafe_view", z, [-1, 2])
    ok("expand repeat", z, [1, 2, 3])
    ok("view_as expand_as type_as", z, real(2, 3))
    ok("permute flip", z, [-1, 0])
    ok("transpose.int movedim.int select.int", z, -1, 0)
    ok("unsqueeze cumsum unbind.int squeeze.dim sym_size.int", z, -1)
    ok("slice.Tensor narrow", z, -1, 1, 2)
    ok("split.Tensor chunk", z, 2, -1)
    ok("split_with_sizes", z, [1, 2], -1)
    ok("unflatten.int", z, -1, [1, 3])
    ok("roll", z, [1], [-1])
    ok("pad constant_pad_nd", z, [1, -1])
    refused("constant_pad_nd", z, [1, 0], 2.0)
    ok("cat concat stack", [z, real(2, 3)], -1)
    ok("where.self", truths(3), z, real(3))
    ok("index.Tensor", z, [None, T([2, 0])])
    ok("index_put", z, [T([1])], pairs(3))
    ok("index_select", z, -1, T([2, 0]))
    ok("gather", z, -1, T([[2], [0]]))
    ok("slice_scatter", z, pairs(2, 1), -1, 2)
    ok("select_scatter", z, pairs(2), -1, 1)
    ok("copy", z, real(3))
    ok("fill.Scalar", z, 1j)
    ok("zero_", z)
    ok("_to_copy", real(2), dtype=torch.complex128)
    ok("to.dtype", z, float32)
    ok("zeros empty.memory_format", [2], dtype=torch.complex64)
    ok("new_zeros", z, [2])
    ok("full", [2], 1 + 2j)
    ok("full_like", z, 3)
    ok("_assert_tensor_metadata", z, dtype=torch.complex64)
    refused("tanh", z)


def fourier_rows():
    x, z = real(2, 3, 4), pairs(2, 3, 3)
    for scaling in (0, 1, 2):
        ok("_fft_r2c", x, [0, 2], scaling, scaling != 1)
        ok("_fft_c2r", z, [1, 2], scaling, 4 + scaling % 2)
        ok("_fft_c2c", z, [1], scaling, scaling == 1)
    ok("_fft_r2c", real(5, dtype=float64), [0], 0, True)
    for value, kinds in [(x, ("fft", "rfft")), (z, ("ifft", "irfft"))]:
        for kind in kinds:
            ok(f"fft_{kind} fft_{kind}2 fft_{kind}n", value)
            ok(f"fft_{kind}", value, Computed(5), 1, "ortho")
            ok(f"fft_{kind}n", value, [-1, 2], None, "forward")
    ok("fft_fftshift fft_ifftshift", z[0])
    ok("fft_fftshift fft_ifftshift", x, [1])
    ok("hann_window hamming_window blackman_window", 5)
    for length in (1, 4):
        ok("hann_window.periodic hamming_window.periodic blackman_window.periodic", length, False)
    ok("hamming_window.periodic_alpha", 4, True, 0.6)
    ok("hamming_window.periodic_alpha_beta", 4, True, 0.6, 0.3)
    signal, window = real(2, 11), positive(3)
    ok("stft stft.center", signal[0], 4, return_complex=True)
    ok("stft", signal, 6, 3, 3, window, True, False, False)
    ok("stft.center", signal, 5, 4, 3, window, True, "constant", return_complex=True)
    ok("istft", pairs(3, 4), 4)
    ok("istft", pairs(2, 4, 3), 6, 2, 3, window, True, True, None, 5)
    ok("istft", pairs(5, 2), 5, 3, None, positive(5), False, False, False)


def gradient_rows():
    everything = [True, True, True]
    for x, weight, settings in [(real(2, 2, 8), real(4, 1, 2), ([3], [1], [2], False, [0], 2)),
                                (real(2, 4, 2, 3), real(4, 1, 2, 2), ([2, 1], [1, 0], [1, 2], True, [1, 0], 2)),
                                (real(1, 2, 3, 4), real(1, 2, 2, 2), ([1, 2], [0, 2], [1, 1], False, [0, 0], 1))]:
        gradient = real(*torch.convolution(x, weight, None, *settings).shape)
        ok("convolution_backward", gradient, x, weight, [gradient.shape[1]], *settings, everything)
    ok("convolution_backward", gradient, x, weight, None, *settings, [False, True, False])
    x, gradient = distinct(2, 4, 3), real(2, 4, 3)
    _, mean, scale = torch.native_layer_norm(x, [3], None, None, 0.1)
    ok("native_layer_norm_backward", gradient, x, [3], mean, scale, real(3), real(3), everything)
    ok("native_layer_norm_backward", gradient, x, [3], mean, scale, None, None, [True, False, False])
    _, mean, scale = torch.native_group_norm(x, None, None, 2, 4, 3, 2, 0.1)
    ok("native_group_norm_backward", gradient, x, mean, scale, real(4), 2, 4, 3, 2, everything)
    ok("native_group_norm_backward", gradient, x, mean, scale, None, 2, 4, 3, 2, [True, False, False])
    ok("embedding_dense_backward", real(2, 2, 2), T([[3, 0], [3, 1]]), 5, -1, False)
    ok("embedding_dense_backward", real(4, 2), T([3, 0, 3, 1]), 4, 1, True)
    image = distinct(1, 2, 4, 5)
    for settings in [([2, 2], [], [0, 0], False, True, None), ([3, 2], [2, 2], [1, 1], True, True, None),
                     ([3], [2], [1], True, False, None), ([3, 3], [2, 2], [0, 0], True, True, 5)]:
        ok("avg_pool2d_backward", real(*torch.ops.aten.avg_pool2d(image, *settings).shape), image, *settings)
    ok("_adaptive_avg_pool2d_backward", real(2, 3, 2), image[0])
    settings = [3, 2], [1, 2], [1, 0], [1, 1], True
    pooled, places = torch.ops.aten.max_pool2d_with_indices(image, *settings)
    ok("max_pool2d_with_indices_backward", real(*pooled.shape), image, *settings, places)


def random_rows():
    for name, *arguments in [("rand", [Computed(8), 8]), ("randn", [Computed(8), 8]), ("rand_like", torch.zeros(64)),
                             ("randn_like", torch.zeros(64)), ("randint", Computed(3), [64]),
                             ("randint.low", -2, Computed(2), [64]), ("randperm", Computed(64)),
                             ("uniform_", torch.zeros(64), 2.0, 5.0), ("normal_", torch.zeros(64), 30.0, 2.0),
                             ("exponential_", torch.zeros(256), 4.0), ("bernoulli", torch.full((64,), 0.9)),
                             ("multinomial", T([0, 1.0, 0, 3]).repeat(64, 1), 1),
                             ("multinomial", T([0, 1.0, 0, 3, 0.1]).repeat(8, 1), 3)]:
        record(name, arguments, {}, random=True)


def main():
    warnings.simplefilter("ignore")
    for group in (arithmetic_rows, function_rows, logic_rows, number_rows, activation_rows, shape_rows,
                  cut_and_join_rows, creation_rows, index_rows, reduction_rows, layer_rows, recurrent_rows, window_rows,
                  resampling_rows, composite_rows, convenience_rows, stride_rows, loss_rows, complex_rows,
                  fourier_rows, gradient_rows, random_rows):
        torch.manual_seed(1)  # A new row then leaves the other groups as they were.
        group()
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in ROWS)
    (Path(sys.argv[1]) / "pytorch.jsonl").write_text(text)


if __name__ == "__main__":
    main()
