"""Puts one op after another into a branch, flattens it, and feeds it odd shapes and values while it is not taken.

Each is declared with fixed shapes, with an open batch, with all sizes open, and in TensorFlow with open ranks. The flat
model must then run in ONNX Runtime and TensorFlow, and give the original's values whether the branch is taken or not.
"""
import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from onnx_judge import open_session

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
IMAGE, TABLE, ROW = (2, 3, 4, 4), (2, 3), (3,)
ODD_FEEDS = 12

# A key gives `u`. A tuple is the shape of some floats, and a list holds integers. They are the inputs x, y and z.
ONNX_OPS = {
    "Add(x, y)": [TABLE, TABLE], "Add(x, w3)": [TABLE], "Sum(x, y, x)": [TABLE, ROW], "PRelu(x, y)": [TABLE, ROW],
    "Div(x, y)": [[4, 5], [1, 2]], "Clip(x, y, z)": [TABLE, (), ()], "MatMul(x, y)": [TABLE, (3, 2)],
    "MatMul(x, w13)": [(2, 1)], "Gemm(x, y, z)": [TABLE, (3, 3), TABLE], "Gemm(x, w33, w3)": [TABLE],
    'Einsum<equation = "ij,kj->ik">(x, y)': [TABLE, TABLE], "Concat<axis = 0>(x, y)": [TABLE, TABLE],
    "Concat<axis = 0>(x, w13)": [TABLE], "Softmax(x)": [TABLE], "LogSoftmax<axis = 0>(x)": [TABLE],
    "Hardmax(x)": [TABLE], "ReduceMax<keepdims = 0>(x, v0)": [TABLE], "ReduceMean(x, v1)": [TABLE],
    "ReduceLogSumExp<keepdims = 0>(x, v0)": [TABLE], "ReduceSum(x, y)": [TABLE, [1]], "ArgMax(x)": [TABLE],
    "CumSum(x, i1)": [TABLE], "CumSum(x, y)": [TABLE, 1], "Trilu(x)": [TABLE], "Trilu(x, y)": [TABLE, 1],
    "Det(x)": [(3, 3)], "EyeLike(x)": [TABLE], "Unique(x)": [TABLE], "NonZero(x)": [TABLE], "Flatten(x)": [IMAGE],
    "Transpose(x)": [TABLE], "Squeeze(x, v0)": [(1, 3)], "Unsqueeze(x, y)": [TABLE, [1]], "Reshape(x, pairs)": [TABLE],
    "Reshape(x, rows)": [IMAGE], "Reshape(x, y)": [TABLE, [3, 2]], "s = Shape(y) u = Reshape(x, s)": [TABLE, (3, 2)],
    "s = Shape(y) u = Expand(x, s)": [ROW, TABLE], "Expand(x, y)": [ROW, [2, 3]], "Tile(x, y)": [TABLE, [2, 1]],
    "u, r = Split<num_outputs = 2>(x)": [TABLE], "u, r = Split(x, y)": [ROW, [1, 2]], "u, r = TopK(x, v2)": [TABLE],
    "u, r = TopK(x, y)": [TABLE, [2]], "Slice(x, y, z)": [TABLE, [0], [1]], "Slice(x, v0, v2, y)": [TABLE, [1]],
    "s = Slice(x, v1, v2) u = Squeeze(s, v0)": [TABLE], "Gather(x, y)": [TABLE, [1, 0]], "Gather(x, i1)": [TABLE],
    "GatherElements(x, y)": [TABLE, [[1, 0, 1]]], "GatherND(x, y)": [TABLE, [[1, 2]]],
    "GatherND<batch_dims = 1>(x, y)": [TABLE, [[1], [2]]], "ScatterND(x, y, z)": [TABLE, [[1]], (1, 3)],
    "ScatterElements(x, y, z)": [TABLE, [[1, 0, 1]], (1, 3)], "m = Greater(y, f0) u = Compress<axis = 0>(x, m)":
    [TABLE, (2,)], "m = Greater(x, f0) k = Compress(x, m) u = Add(k, w3)": [ROW], "Pad(x, y)": [ROW, [1, 2]],
    'Pad<mode = "reflect">(x, twos)': [ROW], "OneHot(x, y, w2)": [[0, 1], 3], "Range(f0, x, y)": [(), ()],
    "ConstantOfShape(x)": [[2, 3]], "Conv(x, kernel)": [IMAGE], "Conv(x, y)": [IMAGE, (2, 3, 2, 2)],
    "ConvTranspose(x, kernel)": [(2, 1, 4, 4)], "MaxPool<kernel_shape = [3, 3]>(x)": [IMAGE],
    "AveragePool<kernel_shape = [2, 2]>(x)": [IMAGE], "GlobalAveragePool(x)": [IMAGE], "GlobalMaxPool(x)": [IMAGE],
    "BatchNormalization(x, w3, w3, w3, w3)": [IMAGE], "InstanceNormalization(x, w3, w3)": [IMAGE],
    "LayerNormalization(x, w3)": [TABLE], "LpNormalization(x)": [TABLE], "LRN<size = 3>(x)": [IMAGE],
    "MeanVarianceNormalization(x)": [IMAGE], "SpaceToDepth<blocksize = 2>(x)": [IMAGE],
    "DepthToSpace<blocksize = 2>(x)": [(2, 4, 2, 2)], "Resize(x, , scales)": [IMAGE], "Resize(x, , y)": [ROW, (1,)],
    "s = Shape(y) u = Resize(x, , , s)": [TABLE, (2, 6)], "GridSample(x, y)": [IMAGE, (2, 2, 2, 2)],
    "RoiAlign(x, y, z)": [IMAGE, (1, 4), [1]], "NonMaxSuppression(x, y, v2, z)": [(1, 2, 4), (1, 1, 2), (1,)],
    "GRU<hidden_size = 1>(x, w133, w131)": [(2, 2, 3)], "GRU<hidden_size = 1>(x, w133, w131, , , y)":
    [(2, 2, 3), (1, 2, 1)], "ReverseSequence(x, y)": [TABLE, [1, 2, 1]], "DFT(x)": [(2, 4, 1)],
    "QuantizeLinear(x, y)": [TABLE, ROW], "u, r, s = DynamicQuantizeLinear(x)": [TABLE],
    "SoftmaxCrossEntropyLoss(x, y)": [TABLE, [1, 2]], "Dropout(x, y)": [TABLE, ()]}
ONNX_CONSTANTS = {
    "i1": 1, "v0": [0], "v1": [1], "v2": [2], "twos": [2, 2], "pairs": [-1, 2], "rows": [0, -1], "f0": np.float32(0),
    "scales": np.float32([1, 1, 2, 2]), "w2": (2,), "w3": ROW, "w13": (1, 3), "w33": (3, 3), "w133": (1, 3, 3),
    "w131": (1, 3, 1), "kernel": (1, 3, 3, 3)}

# The same, with channels last.
PICTURE = (2, 4, 4, 3)
TENSORFLOW_OPS = {
    "x + y": [TABLE, TABLE], "x // y": [[4, 5], [1, 2]], "tf.add_n([x, y])": [TABLE, TABLE],
    "tf.math.squared_difference(x, y)": [TABLE, ROW], "tf.nn.bias_add(x, y)": [TABLE, ROW], "x @ y": [TABLE, (3, 2)],
    "tf.einsum('ij,kj->ik', x, y)": [TABLE, TABLE], "tf.where(x > 0, y, z)": [(2,), TABLE, TABLE],
    "tf.raw_ops.ClipByValue(t=x, clip_value_min=y, clip_value_max=y + 1)": [TABLE, TABLE],
    "tf.concat([x, y], 0)": [TABLE, TABLE], "tf.stack([x, y])": [TABLE, TABLE], "tf.unstack(x, 2)[1]": [TABLE],
    "tf.split(x, 2)[0]": [TABLE], "tf.split(x, y, num=2)[0]": [ROW, [1, 2]], "tf.nn.softmax(x)": [TABLE],
    "tf.reduce_max(x, y)": [TABLE, [1]], "tf.argmax(x)": [TABLE], "tf.cumsum(x, y)": [TABLE, 1],
    "tf.nn.top_k(x, 2)[0]": [TABLE], "tf.nn.top_k(x, y)[0]": [TABLE, 2], "tf.reshape(x, [-1, 2])": [TABLE],
    "tf.reshape(x, [tf.shape(x)[0], -1])": [PICTURE], "tf.reshape(x, y)": [TABLE, [3, 2]],
    "tf.broadcast_to(x, tf.shape(y))": [ROW, TABLE], "tf.tile(x, y)": [TABLE, [2, 1]], "tf.fill(x, 1.)": [[2, 3]],
    "tf.transpose(x, y)": [TABLE, [1, 0]], "tf.squeeze(x, 0)": [(1, 3)], "tf.ensure_shape(x, [2, 3])": [TABLE],
    "x[1, 2]": [TABLE], "x[y]": [TABLE, 1], "x[1:2] + tf.ones([1, 3])": [TABLE], "tf.slice(x, y, [1, 2])":
    [TABLE, [1, 1]], "tf.gather(x, y)": [TABLE, [1, 0]], "tf.gather(x, y, batch_dims=1)": [TABLE, [[1], [2]]],
    "tf.gather_nd(x, y)": [TABLE, [[1, 2]]], "tf.tensor_scatter_nd_update(x, y, z)": [TABLE, [[1]], (1, 3)],
    "tf.scatter_nd(x, y, [3])": [[[1], [2]], (2,)], "tf.boolean_mask(tf.reshape(x, [-1]), tf.reshape(y, [-1]) > 0)":
    [ROW, ROW], "tf.pad(x, y)": [ROW, [[1, 2]]], "tf.pad(x, [[2, 2]], 'REFLECT')": [ROW], "tf.one_hot(x, y)":
    [[0, 1], 3], "tf.range(0., x, y)": [(), ()], "tf.math.segment_sum(x, y)": [TABLE, [0, 1]],
    "tf.math.unsorted_segment_sum(x, y, 3)": [TABLE, [0, 2]], "tf.math.bincount(x)": [[0, 2]],
    "tf.reverse_sequence(x, y, 1)": [TABLE, [1, 2]], "tf.roll(x, 1, 0)": [TABLE], "tf.linalg.band_part(x, y, 0)":
    [TABLE, 1], "tf.linalg.det(x)": [(3, 3)], "tf.linalg.inv(x)": [(1, 1)], "tf.unique(x)[0]": [ROW],
    "tf.image.resize_area(x, y)": [PICTURE, [2, 6]], "tf.raw_ops.AdjustHue(images=x, delta=y)": [PICTURE, ()],
    "tf.image.rgb_to_hsv(x)": [PICTURE], "tf.raw_ops.AdjustContrastv2(images=x, contrast_factor=y)": [PICTURE, ()],
    "tf.quantization.quantize_and_dequantize_v2(x, 0., 0.)": [TABLE], "tf.ragged.range(x).flat_values": [[2, 3]],
    "tf.raw_ops.AdjustSaturation(images=x, scale=y)": [PICTURE, ()],
    "tf.debugging.check_numerics(x, '')": [TABLE], "tf.nn.conv2d(x, tf.ones([3, 3, 3, 1]), 1, 'VALID')": [PICTURE],
    "tf.nn.max_pool2d(x, 3, 1, 'VALID')": [PICTURE], "tf.nn.avg_pool2d(x, 2, 2, 'SAME')": [PICTURE],
    "tf.nn.fused_batch_norm(x, *[tf.ones(3)] * 4, is_training=False)[0]": [PICTURE], "tf.nn.lrn(x)": [PICTURE],
    "tf.image.resize_bilinear(x, y)": [PICTURE, [2, 6]], "tf.image.resize_nearest_neighbor(x, [2, 6])": [PICTURE],
    "tf.image.crop_and_resize(x, y, z, [2, 2])": [PICTURE, (1, 4), [1]], "tf.nn.space_to_depth(x, 2)": [PICTURE],
    "tf.image.non_max_suppression(x, y, 2, z)": [(2, 4), (2,), ()],
    "tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=y)[0]": [TABLE, [1, 2]],
    "tf.quantization.fake_quant_with_min_max_vars(x, -y, y)": [TABLE, ()],
    "tf.map_fn(lambda row: tf.nn.top_k(row, 2)[0], x)": [TABLE],
    "tf.scan(lambda state, row: tf.nn.top_k(row, 2)[0] + state, x, y, reverse=True)": [(2, 2, 3), (2, 2)],
    "tf.scan(lambda state, row: tf.tanh(state + row), x, y)": [(2, 2, 3), TABLE]}


# No stand-in is found for these unless their shapes are fixed.
NEED_FIXED_SHAPES = ["tf.reshape(x, y)", "tf.transpose(x, y)"]


def value_of(spec, rng, integers=np.int64):
    return np.float32(rng.uniform(0.5, 1, spec)) if isinstance(spec, tuple) else np.asarray(
        spec, integers if np.asarray(spec).dtype.kind == "i" else None)


def declarations(values, forms):
    """For each form, the shapes of the inputs. A name stands for an open size, and None for an open rank."""
    shapes = {
        "fixed": lambda name, x: list(x.shape),
        "batch": lambda name, x: [f"batch{size}" if axis == 0 else size for axis, size in enumerate(x.shape)],
        "open": lambda name, x: [f"{name}{axis}" for axis in range(x.ndim)],
        "rankless": lambda name, x: None}
    return {form: {name: shapes[form](name, x) for name, x in values.items()} for form in forms}


def odd_feed(values, shapes, least_rank, rng):
    sizes, feed = {}, {"taken": np.array(False)}
    for name, x in values.items():
        shape = rng.integers(0, 3, rng.integers(least_rank, 4)) if shapes[name] is None else [
            sizes.setdefault(size, rng.choice([0, 0, 1, 2, 5])) if isinstance(size, str) else size
            for size in shapes[name]]
        odd = [-7, -1, 0, 0, 1, 9] + [np.nan, np.inf] * (x.dtype.kind == "f")
        feed[name] = np.asarray(rng.choice(odd, shape), x.dtype)
    return feed


def write_onnx(op, values, shapes, path):
    def declared(name):
        dims = ",".join(map(str, shapes[name]))
        return f"{'float' if values[name].dtype.kind == 'f' else 'int64'}{f'[{dims}]' if dims else ''} {name}"

    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18]>
        g (bool taken, {", ".join(map(declared, values))}) => (float out) {{ out = If(taken) <
            then_branch = t () => (float a) {{
                {op if "u = " in op or op.startswith("u, ") else "u = " + op}
                f = Cast<to = 1>(u) a = ReduceSum<keepdims = 0>(f) }},
            else_branch = e () => (float b) {{ b = Identity(f0) }}> }}""")
    rng = np.random.default_rng(0)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value_of(spec, rng), name)
                                   for name, spec in ONNX_CONSTANTS.items())
    onnx.save(model, path)


def write_tensorflow(op, values, shapes, path):
    import tensorflow.compat.v1 as tf

    # Each op meets both forms of control flow.
    is_fixed = all(shape == list(values[name].shape) for name, shape in shapes.items())
    (tf.enable_control_flow_v2 if is_fixed == len(op) % 2 else tf.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        inputs = {name: tf.placeholder(values[name].dtype, shape and [
            None if isinstance(size, str) else size for size in shape], name) for name, shape in shapes.items()}
        tf.identity(tf.cond(tf.placeholder(tf.bool, [], "taken"),
                            lambda: tf.reduce_sum(tf.cast(eval(op, {"tf": tf, **inputs}), tf.float32)),
                            lambda: tf.constant(0.)), "out")
    path.write_bytes(graph.as_graph_def().SerializeToString())


def runner(path):
    if path.suffix == ".onnx":
        session = open_session(path)
        return lambda feed: session.run(None, {one.name: feed[one.name.removesuffix(":0")]
                                               for one in session.get_inputs()})[0]
    import tensorflow.compat.v1 as tf

    definition = tf.GraphDef.FromString(path.read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    config = tf.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session, present = tf.Session(graph=graph, config=config), {node.name for node in definition.node}
    return lambda feed: session.run("out:0", {name + ":0": x for name, x in feed.items() if name in present})


def check(binary, op, values, shapes, original, ending):
    """Returns "agrees" or "refused". Throws if the flat model fails or differs."""
    flat = original.with_name("flat" + ending)
    words = [binary, "convert", original, "-o", flat, "--outputs", "out"]
    result = subprocess.run([*words, "--target", "flat", "--max-trips", "3"], capture_output=True, text=True)
    if result.returncode != 0:
        assert result.returncode == 1, result.stderr
        is_open = any(shape != list(values[name].shape) for name, shape in shapes.items())
        assert (None in shapes.values() or (is_open and op in NEED_FIXED_SHAPES)
                or (ending != original.suffix and subprocess.run(words, capture_output=True).returncode)), result.stderr
        return "refused"
    run_flat, rng, taken = runner(flat), np.random.default_rng(1), values | {"taken": np.array(True)}
    np.testing.assert_allclose(run_flat(taken), runner(original)(taken), rtol=1e-3, atol=1e-4)
    for _ in range(ODD_FEEDS):
        # What is taken apart into a list must have an axis.
        feed = odd_feed(values, shapes, int("lambda" in op), rng)
        try:
            assert run_flat(feed) == 0
        except Exception as error:  # The runtimes' errors have no common base.
            raise AssertionError(f"{[x.shape for x in feed.values()][1:]}: {str(error)[-300:]}") from None
    return "agrees"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--dialect", choices=["onnx", "tensorflow"], action="append")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the ops that hold one of these")
    args = parser.parse_args()
    tally, forms = Counter(), ["fixed", "batch", "open"]
    dialects = {"onnx": (ONNX_OPS, write_onnx, np.int64, [".onnx"], forms),
                "tensorflow": (TENSORFLOW_OPS, write_tensorflow, np.int32, [".pb", ".onnx"], forms + ["rankless"])}
    with tempfile.TemporaryDirectory() as scratch:
        for ops, write, integers, endings, forms in map(dialects.get, args.dialect or dialects):
            original = Path(scratch) / ("original" + endings[0])
            for op in (op for op in ops if any(text in op for text in args.only)):
                rng = np.random.default_rng(0)
                values = {name: value_of(spec, rng, integers) for name, spec in zip("xyz", ops[op])}
                values = {name: np.asarray(x) for name, x in values.items()}
                for form, shapes in declarations(values, forms).items():
                    write(op, values, shapes, original)
                    # Lowering gives ranks to inputs that have none.
                    for ending in endings[:1] if form == "rankless" else endings:
                        try:
                            tally[check(args.binary, op, values, shapes, original, ending)] += 1
                        except Exception as error:
                            print(f"FAIL {op}, {form}, {ending}: {' '.join(str(error).split())[:420]}", flush=True)
                            tally["fail"] += 1
    print(f"idle branches: {tally['agrees']} agree, {tally['refused']} are refused, {tally['fail']} fail")
    return 0 if tally["agrees"] and not tally["fail"] else 1


if __name__ == "__main__":
    sys.exit(main())
