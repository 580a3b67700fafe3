"""Records what ONNX Runtime computes, in the form of kernel_rows.py, for what ONNX 1.12's own node tests leave out.

Usage: onnx_rows.py FOLDER
"""
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from kernel_calls import INF, NAN, distinct, flags, ints, long, positive, real, words
from kernel_rows import tensor

ROWS = []
NONE = long([])


def as_array(value):
    """A Python float is float32, an int is int64, and bytes are text."""
    array = np.asarray(value)
    if array.dtype == object:
        return array.astype(str).astype(object)
    return array.astype(np.float32) if array.dtype == np.float64 and not isinstance(value, np.ndarray) else array


def run(op, opset, inputs, attributes, count):
    feeds = {"input%d" % i: x for i, x in enumerate(inputs) if x is not None}
    outputs = ["output%d" % i for i in range(count)]
    node = helper.make_node(op, ["" if x is None else "input%d" % i for i, x in enumerate(inputs)], outputs,
                            **attributes)
    declared = [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
                for name, x in feeds.items()]
    graph = helper.make_graph([node], op, declared, [helper.make_empty_tensor_value_info(x) for x in outputs])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def row_of(op, opset, inputs, attributes):
    return {"op": op, "opset": opset, "attributes": attributes,
            "inputs": [None if x is None else tensor(x, 9) for x in inputs]}


def ok(ops, opset, *arguments, outputs=1, open=False, **attributes):
    inputs = [None if x is None else as_array(x) for x in arguments]
    for op in ops.split():
        results = [tensor(x, 7) for x in run(op, opset, inputs, attributes, outputs)]
        ROWS.append(dict(row_of(op, opset, inputs, attributes), outputs=results, **({"open": True} if open else {})))


def bad(op, opset, *arguments, **attributes):
    inputs = [as_array(x) for x in arguments]
    try:
        run(op, opset, inputs, attributes, 1)
    except (failures.Fail, failures.InvalidArgument, failures.RuntimeException):
        ROWS.append(dict(row_of(op, opset, inputs, attributes), fails=True))
    else:
        sys.exit(op + " did not fail")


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


def main():
    onnxruntime.set_default_logger_severity(4)
    for group in (elementwise_rows, reduction_rows, shape_rows, window_rows, recurrent_rows, signal_rows,
                  corner_rows):
        group()
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in ROWS)
    (Path(sys.argv[1]) / "onnx.jsonl").write_text(text)


if __name__ == "__main__":
    main()
