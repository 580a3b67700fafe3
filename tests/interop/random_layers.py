"""Converts seeded random chains of TensorFlow's layers, and has ONNX Runtime run them with its optimiser on.

TensorFlow gives the answers. A chain that is refused, or that the checker or the runtime rejects, is a miss.
Chain number k of a run is that of the seed S + k, so `--seed` and `--count 1` repeat a miss.
"""
import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# On Intel's processors, oneDNN aborts on a tensor of the wrong rank, where TensorFlow's own kernels raise an error.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import onnxruntime  # noqa: E402
import tensorflow as tf  # noqa: E402

from random_layers_steps import FLOAT_STEPS, INTEGER_STEPS  # noqa: E402

TOLERANCE = 2e-4
NUDGE = 1e-5
MOST_ELEMENTS = 4000
MOST_ROWS = 6
UNSUITABLE = (tf.errors.OpError, ValueError, TypeError, IndexError)


class Run(NamedTuple):
    """A value on its way through a chain, with the inputs that decide conds and loops."""
    x: tf.Tensor
    p: tf.Tensor
    n: tf.Tensor


class Chain(NamedTuple):
    """Functions from a Run to the next value, and their names."""
    links: list
    names: list
    exact: bool

    def apply(self, run):
        for link in self.links:
            run = run._replace(x=link(run))
        return run.x

    def __str__(self):
        return " ".join(self.names)


def are_close(actual, expected, tolerance):
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    return bool(np.all(np.abs(actual - expected) <= tolerance * (1 + np.abs(expected).max(initial=0))))


def is_steady(link, run, result):
    """Whether rounding in the input leaves the result as it is. Else the two runtimes could rightly differ."""
    nudge = NUDGE * (1 + np.abs(run.x).max()) * np.random.RandomState(0).choice([-1, 1], run.x.shape)
    return all(are_close(link(run._replace(x=run.x + sign * nudge)).numpy(), result, 10 * NUDGE) for sign in (-1, 1))


def results_if_sound(link, runs, exact):
    """The runs after the link, or None if they would make a poor test."""
    results = [link(run).numpy() for run in runs]
    for run, result in zip(runs, results):
        if not 0 < result.size <= MOST_ELEMENTS or not 0 < result.ndim <= 5 or result.ndim != results[0].ndim:
            return None
        if result.dtype.kind == "f" and not np.abs(result).max() < 1e3:
            return None
        if run.x.dtype.is_floating and not exact and not is_steady(link, run, result):
            return None
    return [run._replace(x=tf.constant(result)) for run, result in zip(runs, results)]


def require_alike(first, second, same_shape):
    shapes_differ = first.shape != second.shape if same_shape else len(first.shape) != len(second.shape)
    if first.dtype != second.dtype or shapes_differ:
        raise ValueError("The values differ in type.")


def draw_cond(rng, runs, exact, depth):
    sides = [draw_chain(rng, runs, rng.randint(0, 2), exact, depth + 1) for _ in range(2)]
    require_alike(sides[0].apply(runs[0]), sides[1].apply(runs[0]), same_shape=False)
    return (lambda run: tf.cond(run.p, lambda: sides[0].apply(run), lambda: sides[1].apply(run)),
            f"cond({sides[0]} | {sides[1]})", sides[0].exact and sides[1].exact)


def draw_loop(rng, runs, exact, depth):
    body = draw_chain(rng, runs, rng.randint(1, 2), False, depth + 1)
    for run in runs:
        require_alike(body.apply(run), run.x, same_shape=True)
        for _ in range(int(run.n)):
            for link in body.links:
                after = results_if_sound(link, [run], False)
                if not after:
                    raise ValueError("A later trip would make a poor test.")
                run = after[0]

    def link(run):
        def trip(i, x):
            return i + 1, tf.ensure_shape(body.apply(run._replace(x=x)), run.x.shape)
        return tf.while_loop(lambda i, _: i < run.n, trip, [0, run.x])[1]
    return link, f"loop({body})", False


def draw_map(rng, runs, exact, depth):
    rows = [run._replace(x=row[None]) for run in runs for row in run.x]
    if len(rows) > MOST_ROWS:
        raise ValueError("It would take too long to try the body on every row.")
    body = draw_chain(rng, rows, rng.randint(1, 2), exact, depth + 1)
    dtype = body.apply(rows[0]).dtype

    def link(run):
        return tf.map_fn(lambda row: body.apply(run._replace(x=row[None]))[0], run.x, fn_output_signature=dtype)
    return link, f"map({body})", body.exact


def draw_link(rng, runs, exact, depth):
    """A link, its name, and whether it is exact."""
    if depth < 2 and rng.random() < 0.2:
        return rng.choice([draw_cond, draw_loop, draw_loop, draw_map])(rng, runs, exact, depth)
    draw = rng.choice(FLOAT_STEPS if runs[0].x.dtype.is_floating else INTEGER_STEPS)
    function = draw(rng, runs[0].x)
    return lambda run: function(run.x), draw.__name__, draw.exact


def draw_chain(rng, runs, length, exact, depth=0):
    """`exact` says whether the floats in `runs` are free of rounding."""
    links, names = [], []
    for _ in range(10 * length):
        if len(links) == length:
            break
        try:
            link, name, is_exact = draw_link(rng, runs, exact, depth)
            after = results_if_sound(link, runs, exact and is_exact)
        except UNSUITABLE:
            continue
        if after:
            runs, exact = after, (exact and is_exact) or after[0].x.dtype.is_integer
            links.append(link)
            names.append(name)
    return Chain(links, names, exact)


def draw_runs(rng):
    """The declared shape of the input, and two runs."""
    sizes = [rng.randint(1, 3), rng.randint(3, 8), rng.randint(3, 8), rng.choice([1, 2, 3, 4, 8])]
    sizes = rng.choice([sizes] * 4 + [sizes[1:], sizes[2:]])
    open_axes = rng.choice([0, 1, len(sizes) - 1])
    dtype = rng.choice([np.float32] * 6 + [np.float64, np.int32, np.int64])
    values = np.random.RandomState(rng.getrandbits(32))
    runs = []
    for p, n in [(True, 2), (False, rng.randint(0, 1))]:
        shape = [size + (axis < open_axes and not p) for axis, size in enumerate(sizes)]
        x = values.uniform(-3, rng.choice([0, 3, 3]), shape) * (1 if np.issubdtype(dtype, np.floating) else 9)
        runs.append(Run(tf.constant(x.astype(dtype)), tf.constant(p), tf.constant(n)))
    return [None] * open_axes + sizes[open_axes:], runs


def build(rng, chain, shape, runs):
    """The GraphDef, in either form of control flow, and what TensorFlow computes from it."""
    v1 = tf.compat.v1
    rng.choice([v1.enable_control_flow_v2, v1.disable_control_flow_v2])()
    with tf.Graph().as_default() as graph:
        inputs = Run(v1.placeholder(runs[0].x.dtype, shape, "x"), v1.placeholder(tf.bool, [], "p"),
                     v1.placeholder(tf.int32, [], "n"))
        output = tf.identity(chain.apply(inputs), "out")
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    feeds = [{tensor.name: np.asarray(value) for tensor, value in zip(inputs, run)} for run in runs]
    with v1.Session(graph=graph, config=config) as session:
        return graph.as_graph_def(), [(feed, session.run(output, feed)) for feed in feeds]


def draw_model(seed):
    """Its description, its GraphDef, and feeds with their answers."""
    rng = random.Random(seed)
    while True:
        shape, runs = draw_runs(rng)
        chain = draw_chain(rng, runs, rng.randint(2, 7), exact=True)
        try:
            return f"{runs[0].x.dtype.name}{shape} {chain}", *build(rng, chain, shape, runs)
        except UNSUITABLE:  # Some ops run eagerly, but need more of a static shape in a graph.
            continue


def fault_of(binary, graph, answers, folder):
    source, written = folder / "model.pb", folder / "model.onnx"
    source.write_bytes(graph.SerializeToString())
    command = [binary, "convert", source, "--outputs", "out", "-o", written]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        return f"status {done.returncode}: {done.stderr}"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        onnx.checker.check_model(str(written), full_check=True)
        session = onnxruntime.InferenceSession(str(written), options)
        for feed, expected in answers:
            actual, = session.run(None, {entry.name: feed[entry.name] for entry in session.get_inputs()})
            if not are_close(actual, expected, TOLERANCE):
                place = np.argmax(actual != expected) if actual.shape == expected.shape else 0
                return (f"expected {expected.dtype}{list(expected.shape)} {expected.ravel()[place:place + 4]}, "
                        f"but got {actual.dtype}{list(actual.shape)} {actual.ravel()[place:place + 4]}")
    except Exception as error:  # The checker and the runtime may raise anything.
        return str(error)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder in which the files of the last chain stay")
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    tf.get_logger().setLevel("ERROR")
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seed, args.seed + args.count):
            description, graph, answers = draw_model(seed)
            fault = fault_of(args.binary, graph, answers, args.keep or Path(scratch))
            if fault is None:
                passed += 1
            else:
                print(f"FAIL seed {seed}, {description}: {' '.join(fault.split()):.400}", flush=True)
    print(f"layer chains {passed}/{args.count}")
    return 0 if 0 < passed == args.count else 1


if __name__ == "__main__":
    sys.exit(main())
