"""Prints the seconds that TensorFlow (.pb) or ONNX Runtime (.onnx) takes for one run, measured as bench_run does.

Usage: peer_run.py MODEL FEED OUTPUT...
"""
import json
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from check_cases import array_from_json, tensor_name  # noqa: E402


def tensorflow_runner(path, feed, outputs):
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow.compat.v1 as tf

    definition = tf.GraphDef.FromString(path.read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    present = {node.name + ":0" for node in definition.node}
    feed = {name: value for name, value in feed.items() if name in present}
    session, fetches = tf.Session(graph=graph), [tensor_name(name) for name in outputs]
    return lambda: session.run(fetches, feed)


def onnx_runner(path, feed, outputs):
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(str(path))
    inputs = {tensor_name(entry.name): entry.name for entry in session.get_inputs()}
    feed = {inputs[name]: value for name, value in feed.items() if name in inputs}
    return lambda: session.run(outputs, feed)


def read_feed(path):
    if path.suffix == ".npz":
        return dict(np.load(path))
    return {name: array_from_json(tensor) for name, tensor in json.loads(path.read_text()).items()}


def main():
    model = Path(sys.argv[1])
    feed = {tensor_name(name): value for name, value in read_feed(Path(sys.argv[2])).items()}
    run = (onnx_runner if model.suffix == ".onnx" else tensorflow_runner)(model, feed, sys.argv[3:])
    run()
    seconds, end = [], time.perf_counter() + 1
    while len(seconds) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds))


if __name__ == "__main__":
    main()
