"""Calls models that write variables several times over in TensorFlow. What `--state-as-io` writes of each, as a
GraphDef and as ONNX, must give the same values when its state is fed back.
"""
import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from onnx_judge import call, compare, open_session

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf  # noqa: E402

v1 = tf.compat.v1
INPUTS = [tf.TensorSpec([2], tf.float32, "x"), tf.TensorSpec([], tf.int32, "n")]
CALLS = [{"x": np.float32(x), "n": np.array(n, np.int32)}
         for x, n in [([1, -2], 2), ([0.5, 0.25], 0), ([-3, 1], 1), ([2, 2], 3), ([0, -1], 2)]]
ROWS = np.float32([[1, 2], [-3, 4], [0.5, -0.25]])
MODELS = []


def in_function(build):
    """`build` makes the variables, and gives them with the function that is saved."""
    def save(folder):
        module = tf.Module()
        module.state, serve = build()
        function = tf.function(lambda x, n: {"y": serve(x, n)}, input_signature=INPUTS, autograph=False)
        tf.saved_model.save(module, str(folder), signatures=function.get_concrete_function())
        return [function(**feed)["y"].numpy() for feed in CALLS]
    MODELS.append((build.__name__, save))


def in_frames(build):
    """With ref variables, Switch and Merge."""
    def save(folder):
        v1.disable_control_flow_v2()
        with tf.Graph().as_default(), v1.Session() as session:
            inputs = {spec.name: v1.placeholder(spec.dtype, spec.shape) for spec in INPUTS}
            y = build(**inputs)
            v1.enable_control_flow_v2()
            session.run(v1.global_variables_initializer())
            v1.saved_model.simple_save(session, str(folder), inputs, {"y": y})
            return [session.run(y, {inputs[name]: value for name, value in feed.items()}) for feed in CALLS]
    MODELS.append((build.__name__, save))


def after(effect, make):
    with tf.control_dependencies([effect]):
        return make()


@in_function
def reads_between_writes():
    total = tf.Variable([1.0, 2.0])

    def serve(x, n):
        old = total + 0
        total.assign_add(x)
        middle = total * 2
        total.assign_sub(old / 4)
        return tf.stack([old, middle, total])
    return total, serve


@in_function
def cond_in_loop():
    total, count = tf.Variable([1.0, 2.0]), tf.Variable(0)

    def serve(x, n):
        def body(i, seen):
            tf.cond(count % 2 == 0, lambda: total.assign_add(x)[0], lambda: 0.0)
            count.assign_add(1)
            return i + 1, seen + total
        return tf.while_loop(lambda i, _: i < n, body, [0, x])[1] + total
    return [total, count], serve


@in_function
def condition_reads():
    level = tf.Variable(-1)

    def serve(x, n):
        (y,) = tf.while_loop(lambda _: level < n, lambda y: [y * tf.cast(level.assign_add(1) + 2, tf.float32)], [x])
        level.assign_sub(2)
        return y
    return level, serve


@in_function
def condition_writes():
    tests = tf.Variable(0)

    def serve(x, n):
        def goes_on(i, _):
            tests.assign_add(1)
            return i < n
        y = tf.while_loop(goes_on, lambda i, y: (i + 1, y + tf.cast(tests, tf.float32)), [0, x])[1]
        return y * tf.cast(tests, tf.float32)
    return tests, serve


@in_function
def nested_loops():
    total = tf.Variable([0.5, 0.25])

    def serve(x, n):
        def inner(j):
            total.assign(tf.tanh(total + x))
            return [j + 1]
        tf.while_loop(lambda i: i < n, lambda i: [tf.while_loop(lambda j: j <= i, inner, [0])[0]], [0])
        return total + 0
    return total, serve


@in_function
def case_writes_one_of_two():
    a, b = tf.Variable([1.0, 1.0]), tf.Variable([2.0, 3.0])
    return [a, b], lambda x, n: tf.switch_case(n, [lambda: a.assign(x) + b, lambda: b.assign_sub(a) * x, lambda: a * b])


@in_function
def scatters():
    rows, counts = tf.Variable(ROWS), tf.Variable([0, 0, 0, 0])

    def serve(x, n):
        at = n % 3
        rows.scatter_add(tf.IndexedSlices(tf.stack([x, x * 2]), tf.stack([at, 1])))
        rows.scatter_max(tf.IndexedSlices(x[None], [0]))
        rows.scatter_min(tf.IndexedSlices(tf.constant(6.0), [[1], [2]]))
        rows.scatter_sub(tf.IndexedSlices(x / 2, at))
        rows.scatter_mul(tf.IndexedSlices(tf.stack([x, x + 1]), tf.stack([at, 1])))
        rows.scatter_div(tf.IndexedSlices(tf.constant(-2.0), [2, 2, 0]))
        rows.scatter_nd_add([[at, 1]], [0.5])
        rows[2:, ::-1].assign(rows[:1] + x)
        counts.scatter_update(tf.IndexedSlices(counts.sparse_read(n) + 1, n))
        return rows.gather_nd([[0], [1], [2]]) + tf.cast(counts[:3, None], tf.float32)
    return [rows, counts], serve


@in_function
def growing_history():
    history = tf.Variable(np.zeros([0, 2], np.float32), shape=[None, 2])
    return history, lambda x, n: tf.cumsum(history.assign(tf.concat([history, tf.tile(x[None], [n, 1])], 0)))


@in_function
def only_written_and_named_as_an_input():
    last, started = tf.Variable([0.0, 0.0], name="x"), tf.Variable(False, name="started")

    def serve(x, n):
        y = tf.cond(started, lambda: x, lambda: -x)
        last.assign(x)
        started.assign(n > 0)
        return y
    return [last, started], serve


@in_frames
def update_after_the_result(x, n):
    state = v1.Variable([1.0, -1.0], use_resource=False)
    y = tf.tanh(state + x)
    return after(state.assign(y), lambda: y * 2)


@in_frames
def ref_in_loop(x, n):
    total = v1.Variable(ROWS, use_resource=False)
    ended = v1.while_loop(lambda i: i < n, lambda i: after(v1.scatter_add(total, [i], [x]), lambda: i + 1), [0],
                          parallel_iterations=1)
    return after(ended, total.read_value) + 0


def run_graph_def(path):
    with tf.Graph().as_default(), v1.Session() as session:
        definition = v1.GraphDef.FromString(path.read_bytes())
        tf.import_graph_def(definition, name="")
        names = {node.name for node in definition.node}
        fetches = {name: name + ":0" for name in names if name == "y" or name.endswith("_next")}
        return successive_calls(lambda feed: session.run(fetches, {name + ":0": feed[name] for name in feed}))


def run_onnx(path):
    onnx.checker.check_model(str(path), full_check=True)
    session = open_session(path)
    names = [output.name for output in session.get_outputs()]
    return successive_calls(lambda feed: dict(zip(names, session.run(None, feed))))


def successive_calls(run):
    state, results = {}, []
    for feed in CALLS:
        outputs = run(feed | state)
        results.append(outputs.pop("y"))
        state = {name.removesuffix("_next"): value for name, value in outputs.items()}
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the models")
    args = parser.parse_args()
    v1.logging.set_verbosity(v1.logging.ERROR)
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, save in MODELS:
            folder = (args.keep or Path(scratch)) / name
            expected = save(folder)
            for path, run in (folder.with_suffix(".pb"), run_graph_def), (folder.with_suffix(".onnx"), run_onnx):
                try:
                    call(args.binary, "convert", folder, "-o", path, "--state-as-io", "--keep-inputs", "--verify")
                    compare("the call", run(path), expected)
                    passed.append(True)
                except Exception as error:  # A runtime may raise anything at a file that we wrote.
                    print(f"FAIL {path.name}: {' '.join(str(error).split())[:600]}", flush=True)
                    passed.append(False)
    print(f"exposed state {sum(passed)}/{len(passed)}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
