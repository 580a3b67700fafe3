"""Prints, as JSON, the seconds that ONNX Runtime takes to run what Switchyard writes and a rival's version of it.

Usage: written_onnx.py SWITCHYARD SCRATCH [CASE]

With a case's folder, the rival is tf2onnx. Without one, it is a hand-made op for each of some Keras layers.
"""
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from check_cases import Case, tensor_name  # noqa: E402

STEPS, FEATURES, UNITS = 100, 64, 128


def runner(path, feed, outputs=None):
    """It has one thread, since the idle threads of one session would spin during the turns of another."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    given = {tensor_name(name): value for name, value in feed.items()}
    taken = {entry.name: given[tensor_name(entry.name)] for entry in session.get_inputs()}
    return lambda: session.run(outputs, taken)


def seconds_in_turns(runners):
    seconds, end = {name: [] for name in runners}, time.perf_counter() + 2
    while len(seconds["ours"]) < 21 or time.perf_counter() < end:
        for name, run in runners.items():
            run()  # The others have taken the processor's cache.
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(all_runs) for name, all_runs in seconds.items()}


def single_op(kind, weights):
    """A Keras layer that returns every step. ONNX Runtime needs time first, hence the Transposes."""
    order = {"LSTM": [0, 3, 1, 2], "GRU": [0, 1, 2]}[kind]
    kernel, recurrence, bias = (np.concatenate([np.split(array, len(order), -1)[gate] for gate in order], -1)
                                for array in weights)
    constants = {"W": kernel.T[None], "R": recurrence.T[None], "axis": np.array([1]),
                 "B": (bias if kind == "GRU" else np.stack([bias, 0 * bias])).reshape(1, -1)}
    settings = {"linear_before_reset": 1} if kind == "GRU" else {}
    nodes = [helper.make_node("Transpose", ["x"], ["steps"], perm=[1, 0, 2]),
             helper.make_node(kind, ["steps", "W", "R", "B"], ["directions"], hidden_size=UNITS, **settings),
             helper.make_node("Squeeze", ["directions", "axis"], ["rows"]),
             helper.make_node("Transpose", ["rows"], ["y"], perm=[1, 0, 2])]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None, width])
            for name, width in (("x", FEATURES), ("y", UNITS)))
    graph = helper.make_graph(nodes, kind, [x], [y],
                              [numpy_helper.from_array(array, name) for name, array in constants.items()])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def against_single_ops(binary, scratch):
    import keras
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    keras.utils.set_random_seed(0)
    results = {}
    for kind in ("LSTM", "GRU"):
        layer = getattr(keras.layers, kind)(UNITS, return_sequences=True, bias_initializer="random_uniform")
        layer.build((None, None, FEATURES))
        traced = tf.function(layer).get_concrete_function(tf.TensorSpec([None, None, FEATURES], name="x"))
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        (scratch / "layer.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        for name, flags in (("ours", []), ("loop", ["--no-fuse"])):
            subprocess.run([binary, "convert", scratch / "layer.pb", "--outputs", frozen.outputs[0].name,
                            "-o", scratch / f"{name}.onnx", *flags], check=True, stdout=subprocess.DEVNULL)
        onnx.save(single_op(kind, layer.get_weights()), scratch / "theirs.onnx")
        for batch in (1, 16):
            feed = {"x": np.random.default_rng(0).normal(size=(batch, STEPS, FEATURES)).astype("float32")}
            runners = {name: runner(scratch / f"{name}.onnx", feed) for name in ("ours", "loop", "theirs")}
            np.testing.assert_allclose(runners["ours"](), runners["theirs"](), atol=1e-4)
            results[f"{kind} on a batch of {batch}"] = seconds_in_turns(runners)
    return results


def against_tf2onnx(binary, scratch, folder):
    case = Case(binary, folder, scratch)
    run = next(run for run in case.runs if "expect" in run)
    pins = {name: np.array(value, "float32" if isinstance(value, float) else None)
            for name, value in case.spec.get("set", {}).items()}
    feed, outputs = case.arrays(run["feed"]) | pins, case.spec["outputs"]
    ours = runner(case.converted("onnx"), feed, outputs)
    case.require_outputs(run, dict(zip(outputs, ours())))

    kind = {".pb": "--graphdef", ".meta": "--checkpoint", ".json": "--tfjs"}.get(case.model.suffix, "--saved-model")
    names = ["--inputs", ",".join(map(tensor_name, feed)), "--outputs", ",".join(outputs)]
    command = [sys.executable, "-m", "tf2onnx.convert", kind, case.model, "--opset", "17",
               "--output", scratch / "theirs.onnx", *([] if kind == "--saved-model" else names)]
    if subprocess.run(command, capture_output=True).returncode != 0:
        return {"why": "tf2onnx fails"}
    try:
        theirs = runner(scratch / "theirs.onnx", feed, outputs)
        case.require_outputs(run, dict(zip(outputs, theirs())))
    except Exception as error:  # ONNX Runtime's errors have no common base.
        return {"why": "tf2onnx's version " + ("is wrong" if isinstance(error, AssertionError) else "does not run")}
    return seconds_in_turns({"ours": ours, "theirs": theirs})


def main():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    onnxruntime.set_default_logger_severity(4)
    arguments = [Path(word) for word in sys.argv[1:]]
    print(json.dumps((against_tf2onnx if len(arguments) > 2 else against_single_ops)(*arguments)))


if __name__ == "__main__":
    main()
