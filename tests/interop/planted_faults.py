"""Plants a fault at a known node of a model, and holds `verify --layers` to naming it.

Usage: planted_faults.py PROGRAM [CASE_FOLDER...] [--faults N] [--seed S] [--keep FOLDER]

The models are narrowed by ONNX Runtime's float16 converter and its quantisers, or built by TensorFlow in other types.
Given cases of ONNX models, it takes those instead of its own. The real runtime says how far apart a pair is. Well over
the tolerance, `verify` must find a difference, and well under it none; between the two its verdict is not judged.
"""
import argparse
import collections
import copy
import json
import logging
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.transformers import float16, onnx_model

from onnx_judge import decode, open_session, run_session

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
Pair = collections.namedtuple("Pair", "about first second feed distance tolerance is_fair")
SPOILERS = {"negated": np.negative, "tripled": lambda w: 3 * w, "reversed": lambda w: w.ravel()[::-1].reshape(w.shape)}
WEIGHTED = {"MatMul", "Gemm", "Conv", "Gather"}


def distance(first, second):
    """The largest relative error of any output; infinite if integers or shapes differ."""
    def of(a, b):
        if a.shape != b.shape or a.dtype.kind != "f":
            return 0 if np.array_equal(a, b) else np.inf
        a, b = a.astype(float).ravel(), b.astype(float).ravel()
        if not np.isfinite(b).all():
            return np.inf
        return max(np.linalg.norm(a - b, order) / max(np.linalg.norm(a, order), np.linalg.norm(b, order), 1e-30)
                   for order in [2, np.inf]) if a.size else 0
    return max(map(of, first, second))


# ONNX

def parsed(text, shapes):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    generator = np.random.RandomState(0)
    for name, shape in shapes.items():
        fan_in = np.prod(shape[1:]) if len(shape) == 4 else shape[0]
        model.graph.initializer.append(numpy_helper.from_array(np.float32(generator.randn(*shape) / fan_in**0.5), name))
    for node in nodes_of(model.graph):
        node.name = "make_" + node.output[0]
    dims = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    return model, {"x": np.float32(generator.randn(*dims))}


def own_models():
    yield "convolutions", *parsed("""g (float[2, 3, 8, 8] x) => (float[2, 6] y) {
        c1 = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)  r1 = Relu(c1)
        c2 = Conv <pads = [1, 1, 1, 1]> (r1, w2)  s = Add(c2, r1)  r2 = Relu(s)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r2)
        c3 = Conv(p, w3)  r3 = Relu(c3)  f = Flatten(r3)  y = Gemm(f, w4, b4)
    }""", {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 8, 3, 3), "w3": (8, 8, 3, 3), "w4": (32, 6), "b4": (6,)})
    yield "attention", *parsed("""g (float[6, 16] x) => (float[6, 16] y) <float two = {2}, float quarter = {0.25}> {
        mean = ReduceMean <axes = [-1]> (x)  d = Sub(x, mean)  square = Pow(d, two)
        variance = ReduceMean <axes = [-1]> (square)  deviation = Sqrt(variance)  n = Div(d, deviation)
        q = MatMul(n, wq)  k = MatMul(n, wk)  v = MatMul(n, wv)  t = Transpose(k)  s = MatMul(q, t)
        scaled = Mul(s, quarter)  p = Softmax(scaled)  m = MatMul(p, v)  o = MatMul(m, wo)  h = Add(x, o)
        u = MatMul(h, wu)  gate = Sigmoid(u)  a = Mul(u, gate)  z = MatMul(a, wd)  y = Add(h, z)
    }""", {**{name: (16, 16) for name in ["wq", "wk", "wv", "wo"]}, "wu": (16, 32), "wd": (32, 16)})
    yield "recurrence", *parsed("""g (float[7, 2, 12] x) => (float[7, 2, 5] y) <int64 n = {7}, int64 zero = {0}> {
        e = MatMul(x, we)  first = Gather(e, zero)
        last, rows = Loop(n, "", first) <body = step (int64 i, bool c, float[2, 12] h)
                                                     => (bool d, float[2, 12] next, float[2, 12] row) {
            d = Identity(c)  now = Gather(e, i)  a = MatMul(now, wx)  b = MatMul(h, wh)  s = Add(a, b)
            next = Tanh(s)  row = MatMul(next, wr)
        }>
        y = MatMul(rows, wy)
    }""", {**{name: (12, 12) for name in ["we", "wx", "wh", "wr"]}, "wy": (12, 5)})
    yield "decoder", onnx.load(SAMPLES / "decoder.onnx"), {"prompt": np.array([[3, 1, 7]]), "max_new": np.array(5)}


def case_model(folder):
    feed = json.loads((folder / "case.json").read_text())["runs"][0]["feed"]
    return folder.name, onnx.load(folder / "model.onnx"), {name: decode(tensor) for name, tensor in feed.items()}


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def nodes_of(graph):
    return [node for inner in graphs_of(graph) for node in inner.node]


def weights_of(model):
    return {weight.name: weight for graph in graphs_of(model.graph) for weight in graph.initializer}


def spoiled(model, name, spoil):
    model = copy.deepcopy(model)
    weight = weights_of(model)[name]
    old = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array(np.asarray(spoil(old), old.dtype), name))
    return model


def narrowings(feed, path):
    """By name, the tolerance that `verify` should choose, and a function from a model to the narrower one."""
    class Calibration(quantization.CalibrationDataReader):
        def __init__(self):
            self.feeds = [feed]

        def get_next(self):
            return self.feeds.pop() if self.feeds else None

    def half(model, keeps_io):
        narrow = float16.convert_float_to_float16(model, keep_io_types=keeps_io)
        onnx_model.OnnxModel(narrow).topological_sort(is_deterministic=True)
        return narrow

    def dynamic(model):
        quantization.quantize_dynamic(model, path, op_types_to_quantize=["MatMul", "Gather"],
                                      extra_options={"EnableSubgraph": True})
        return onnx.load(path)

    def static(model, form):
        quantization.quantize_static(model, path, Calibration(), form, ["Conv", "MatMul", "Gemm", "Relu", "MaxPool"],
                                     activation_type=quantization.QuantType.QUInt8,
                                     weight_type=quantization.QuantType.QUInt8)
        return onnx.load(path)

    return {"float32": (1e-5, lambda model: model),
            "float16": (0.01, lambda model: half(model, True)),
            "float16 throughout": (0.01, lambda model: half(model, False)),
            "dynamic": (0.1, dynamic),
            "QDQ": (0.1, lambda model: static(model, quantization.QuantFormat.QDQ)),
            "QOperator": (0.1, lambda model: static(model, quantization.QuantFormat.QOperator))}


def run_onnx(model, feed, path):
    onnx.save(model, path)
    # ONNX Runtime loads some float16 models only with its optimiser on.
    session = open_session(path, optimise=any(w.data_type == w.FLOAT16 for w in weights_of(model).values()))
    halves = {item.name for item in session.get_inputs() if "float16" in item.type}
    return run_session(session, {name: np.float16(x) if name in halves else x for name, x in feed.items()})


def made_of(model, node):
    """Tells whether a node of the narrowed model is `node`, or one that a tool made to compute its output."""
    users = [user for user in nodes_of(model.graph) if node.output[0] in user.input]
    fused = [user.output[0] for user in users if user.op_type == "Relu" and len(users) == 1]
    stems = [node.name, node.output[0], *fused]
    originals = {other.name for other in nodes_of(model.graph)}
    return lambda name: name == node.name or name not in originals and any(name.startswith(f"{s}_") for s in stems)


def onnx_pairs(name, model, feed, scratch, choose):
    first, second = scratch / "a.onnx", scratch / "b.onnx"
    expected = run_onnx(model, feed, first)
    uses = collections.Counter(item for node in nodes_of(model.graph) for item in node.input)
    matrices = {key for key, weight in weights_of(model).items() if len(weight.dims) > 1 and uses[key] == 1
                and weight.data_type == onnx.TensorProto.FLOAT}
    sites = [(node, key) for node in nodes_of(model.graph) if node.op_type in WEIGHTED
             for key in node.input if key in matrices]
    for way, (tolerance, narrow) in narrowings(feed, scratch / "quantised.onnx").items():
        def pair(about, narrowed, node=None):
            apart = distance(expected, run_onnx(narrowed, feed, second))
            return Pair(f"{name}, {way}, {about}", first, second, feed, apart, tolerance, node and made_of(model, node))

        sound = narrow(copy.deepcopy(model))
        if tolerance == 0.1 and not any("Quant" in node.op_type for node in nodes_of(sound.graph)):
            continue  # The static quantiser leaves a loop's body alone.
        if way != "float32":
            yield pair("sound", sound)
        faults = [(node, key, kind) for node, key in sites for kind in SPOILERS]
        faults += [(node, scale, "ruined") for node, key in sites if node.op_type != "Gather"
                   for scale in [f"{key}_scale", f"{node.output[0]}_scale"] if scale in weights_of(sound)]
        for node, key, kind in choose(faults):
            factor = 20 if key.removesuffix("_scale") in matrices else 0.05
            faulty = (spoiled(sound, key, lambda scale: factor * scale) if kind == "ruined"
                      else narrow(spoiled(model, key, SPOILERS[kind])))
            yield pair(f"{key} {kind}", faulty, node)


# TensorFlow

def build_recurrence(tf, way, fault):
    """A loop over a TensorArray with a cond inside. `fault` is a layer's name and what to do to its weights."""
    dtype = {"float16": tf.float16, "bfloat16": tf.bfloat16}.get(way, tf.float32)
    generator = np.random.RandomState(1)
    weights = {name: generator.randn(12, 12) / 12**0.5 for name in TENSORFLOW_LAYERS}

    def dense(name, x):
        matrix = SPOILERS[fault[1]](weights[name]) if fault and fault[0] == name else weights[name]
        stored = tf.constant(matrix, tf.float32, name=f"{name}_weights")
        y = tf.matmul(x, tf.cast(stored, dtype, f"{name}_cast"), name=name)
        return tf.quantization.fake_quant_with_min_max_args(y, -4, 4, name=f"{name}_grid") if way == "FakeQuant" else y

    def step(i, h, rows):
        h = tf.tanh(dense("inward", tf.gather(embedded, i)) + dense("recurrent", h), "state")
        row = tf.cond(i < 3, lambda: dense("early", h), lambda: dense("late", h))
        return i + 1, h, rows.write(i, row)

    x = tf.cast(tf.placeholder(tf.float32, (7, 2, 12), "x"), dtype, "narrowed")
    embedded = dense("embedding", x)
    start = 0, tf.zeros((2, 12), dtype), tf.TensorArray(dtype, 7, element_shape=(2, 12))
    rows = tf.while_loop(lambda i, *_: i < 7, step, start)[2]
    return tf.identity(tf.cast(dense("head", rows.stack()), tf.float32, "widened"), "y")


TENSORFLOW_LAYERS = ["embedding", "inward", "recurrent", "early", "late", "head"]


def tensorflow_pairs(scratch, choose):
    import tensorflow.compat.v1 as tf  # It is slow to load.
    feed = {"x": np.float32(np.random.RandomState(2).randn(7, 2, 12))}

    def run(path, way, fault=None):
        with tf.Graph().as_default() as graph:
            y = build_recurrence(tf, way, fault)
            path.write_bytes(graph.as_graph_def().SerializeToString())
            with tf.Session() as session:
                return session.run([y], {"x:0": feed["x"]})

    first, second = scratch / "a.pb", scratch / "b.pb"
    for form, choose_form in [("frames", tf.disable_control_flow_v2), ("functions", tf.enable_control_flow_v2)]:
        choose_form()
        expected = run(first, "float32")
        for way, tolerance in {"float32": 1e-5, "float16": 0.01, "bfloat16": 0.05, "FakeQuant": 0.1}.items():
            for fault in [None] * (way != "float32") + choose([(a, b) for a in TENSORFLOW_LAYERS for b in SPOILERS]):
                apart = distance(expected, run(second, way, fault))
                is_fair = fault and (lambda name, layer=fault[0]: name.split("/")[-1].split("_")[0] == layer)
                yield Pair(f"TensorFlow {form}, {way}, {' '.join(fault or ['sound'])}", first, second, feed, apart,
                           tolerance, is_fair)


def judge(program, pair, scratch, is_reversed):
    """Gives "agreed", "named" or "unjudged", or else what went wrong."""
    np.savez(scratch / "feed.npz", **pair.feed)
    models = [pair.second, pair.first] if is_reversed else [pair.first, pair.second]
    outputs = ["--outputs", "y"] if pair.first.suffix == ".pb" else []
    done = subprocess.run([program, "verify", *models, *outputs, "--feed", scratch / "feed.npz", "--layers", "--json"],
                          capture_output=True, text=True, timeout=300)
    verdict = json.loads(done.stdout or "null")
    if not verdict or verdict["error"] or not verdict["layers"]:
        return f"nothing was compared: {done.stderr.strip()}"
    if verdict.get("chosen_tolerance", 1e-5) != pair.tolerance:
        return f"the tolerance was {verdict.get('chosen_tolerance')}"
    if pair.tolerance / 2 <= pair.distance <= 2 * pair.tolerance and (verdict["agree"] or not pair.is_fair):
        return "unjudged"
    if verdict["agree"]:
        return "agreed" if pair.distance < pair.tolerance else f"it agreed, though {pair.distance:.2g} apart"
    if pair.distance < pair.tolerance / 2:
        return f"it differed, though {pair.distance:.2g} apart: {verdict['difference']['text']}"
    if not pair.is_fair:
        return "unjudged"  # Narrowing alone has ruined the model.
    return "named" if pair.is_fair(verdict["suspect"]) else f"the suspect was {verdict['suspect']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("--faults", type=int, default=4, help="for each model and each way of narrowing it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="copy the pairs that were missed into this folder")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    chance = random.Random(arguments.seed)

    def choose(faults):
        return chance.sample(faults, min(arguments.faults, len(faults)))

    def pairs(scratch):
        for name, model, feed in map(case_model, arguments.cases) if arguments.cases else own_models():
            yield from onnx_pairs(name, model, feed, scratch, choose)
        if not arguments.cases:
            yield from tensorflow_pairs(scratch, choose)

    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as name:
        for number, pair in enumerate(pairs(Path(name))):
            outcome = judge(arguments.program, pair, Path(name), is_reversed=number % 4 == 3)
            if outcome not in ("agreed", "named", "unjudged"):
                print(f"{number}: {pair.about}: {outcome}", flush=True)
                outcome = "missed"
                if arguments.keep:
                    shutil.copytree(name, arguments.keep / str(number), dirs_exist_ok=True)
            counts[outcome] += 1
    print(f"Planted faults: {counts['named']} named, {counts['agreed']} pairs rightly agreed, "
          f"{counts['unjudged']} not judged, {counts['missed']} missed.")
    return 1 if counts["missed"] or not counts["named"] else 0


if __name__ == "__main__":
    sys.exit(main())
