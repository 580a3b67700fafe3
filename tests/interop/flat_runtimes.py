"""Gives models to two runtimes that lack control flow, as they were and flattened, and counts what each makes of them.

OpenCV's dnn reads ONNX. It runs in Debian's Python, which has python3-opencv. TensorFlow Lite's converter is given a
GraphDef, and may use only its own ops. What they compute from a flat model must be what the case recorded.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
CASES = Path(__file__).parent.parent / "cases"
# OpenCV 4.6 lacks Where, integers and arithmetic on vectors, so most of our cases are beyond it even when flat.
FOR_OPENCV = ["flat/count_from_dim", "flat/count_from_shape", "flat/fixed_scan", "flat/list_in_loop",
              "flat/nested_triangle", "flat/split_to_sequence", "recurrent/keras3_states"]
FOR_TFLITE = ["flat/case_on_data", "flat/count_from_data", "flat/count_from_set", "flat/count_from_shape",
              "flat/early_exit_list", "flat/frame_tensor_arrays", "flat/frame_with_cond", "flat/untaken_division",
              "flat/untaken_nan", "flat/while_tensor_lists", "functional/keras_gru", "functional/keras_lstm",
              "loop/map_fn", "loop/scan", "recurrent/near_mask_holes", "rnn/bidirectional", "rnn/gru",
              "rnn/multi_layer"]


def tensors_of(folder, entry):
    if isinstance(entry, str):
        return dict(np.load(folder / entry))
    return {name: np.array([float(item) for item in tensor["data"]] if "float" in tensor["dtype"] else tensor["data"],
                           tensor["dtype"]).reshape(tensor["shape"]) for name, tensor in entry.items()}


class Case:
    """One of tests/cases, with the runs whose inputs have the shapes of the largest."""

    def __init__(self, name):
        self.folder = CASES / name
        self.spec = json.loads((self.folder / "case.json").read_text())
        given = self.spec.get("convert_options", [])
        self.bounds = given[given.index("--max-trips"):] if "--max-trips" in given else []
        runs = [(tensors_of(self.folder, run["feed"]), tensors_of(self.folder, run["expect"]),
                 run.get("assumptions_hold", True)) for run in self.spec["runs"] if "expect" in run]
        largest = max((feed for feed, _, holds in runs if holds), key=lambda feed: sum(x.size for x in feed.values()))
        self.shapes = {name: value.shape for name, value in largest.items()}
        self.runs = [run for run in runs if {name: value.shape for name, value in run[0].items()} == self.shapes]

    def write(self, binary, path, is_flat):
        """Both models get the same fixed shapes. OpenCV reads axes only as attributes, as opset 11 has them."""
        words = [binary, "convert", self.folder / self.spec["model"], "-o", path, "--no-fuse"]
        words += ["--outputs", ",".join(self.spec["outputs"])]
        words += ["--opset", "11"] if path.suffix == ".onnx" and is_flat else []
        for name, value in self.spec.get("set", {}).items():
            words += ["--set", f"{name}={json.dumps(value)}"]
        for name, shape in self.shapes.items():
            words += ["--shape", f"{name}={','.join(map(str, shape))}"] if shape else []
        words += ["--target", "flat", *self.bounds] if is_flat else []
        subprocess.run(words, check=True, capture_output=True)
        return path

    def agrees(self, run_model, keeps_ranks=True):
        for feed, expected, holds in self.runs:
            got = run_model(feed)
            if bool(got.get("assumptions_hold", holds)) != holds:
                return False
            for name, want in expected.items() if holds else []:
                value = got[name] if keeps_ranks or got[name].size != want.size else got[name].reshape(want.shape)
                if value.shape != want.shape or not np.allclose(value, want, 1e-4, 1e-4, equal_nan=True):
                    return False
        return True


class Blob(np.ndarray):
    """OpenCV reads the last of three axes as colours, unless the array says this."""
    wrap_channels = False


def try_opencv(case, path):
    import cv2

    cv2.setLogLevel(0)
    cv2._registerMatType(Blob)

    def run(feed):
        for name, value in feed.items():
            net.setInput(value.view(Blob), name + ":0" * case.spec["outputs"][0].endswith(":0"))
        return dict(zip(case.spec["outputs"], net.forward(case.spec["outputs"])))

    try:
        net = cv2.dnn.readNetFromONNX(str(path))
        # Its tensors have at least two axes.
        return "agrees" if case.agrees(run, keeps_ranks=False) else "differs"
    except cv2.error:
        return "refused"


def try_tflite(case, path):
    import tensorflow as tf

    nodes = {node.name for node in tf.compat.v1.GraphDef.FromString(path.read_bytes()).node}
    inputs = [name for name in case.shapes if name in nodes]
    outputs = case.spec["outputs"] + ["assumptions_hold"] * ("assumptions_hold" in nodes)
    try:
        converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
            str(path), inputs, [name.removesuffix(":0") for name in outputs])
        interpreter = tf.lite.Interpreter(model_content=converter.convert())
    except Exception:  # Its errors have no common base.
        return "refused"
    if any(op["op_name"] in ("WHILE", "IF") for op in interpreter._get_ops_details()):
        return "left with WHILE or IF"
    interpreter.allocate_tensors()

    def run(feed):
        for name, details in zip(inputs, interpreter.get_input_details()):
            interpreter.set_tensor(details["index"], feed[name])
        interpreter.invoke()
        # It cannot hand out an empty tensor.
        return {name: interpreter.get_tensor(details["index"]) if all(details["shape"]) else np.zeros(details["shape"])
                for name, details in zip(outputs, interpreter.get_output_details())}

    return "agrees" if case.agrees(run) else "differs"


def judge(title, binary, cases, ending, try_model):
    before, after = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name in cases:
            case = Case(name)
            was, now = (try_model(case, case.write(binary, Path(scratch) / f"model.{ending}", is_flat))
                        for is_flat in (False, True))
            before[was] += 1
            after[now] += 1
            if now != "agrees" or was == "agrees":
                print(f"FAIL {title} {name}: {was} with its control flow, {now} when flat", flush=True)
    print(f"{title}: {after['agrees']}/{len(cases)} flat models agree; with their control flow,",
          ", ".join(f"{count} {outcome}" for outcome, count in sorted(before.items())), flush=True)
    return after["agrees"] == len(cases) and not before["agrees"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("runtime", choices=["opencv", "tflite"])
    args = parser.parse_args()
    if args.runtime == "opencv":
        return 0 if judge("OpenCV", args.binary, FOR_OPENCV, "onnx", try_opencv) else 1
    return 0 if judge("TensorFlow Lite", args.binary, FOR_TFLITE, "pb", try_tflite) else 1


if __name__ == "__main__":
    sys.exit(main())
