"""Runs the command line on conformance cases, and compares what it gives with what the frameworks recorded.

A case is a folder with a model and a case.json; tests/cases/README.md describes the format.
"""
import argparse
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.dom import minidom

import numpy as np

DATAFLOW_OPS = ("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond", "_SwitchN")
NOT_FLAT = re.compile("^(Stateless)?(If|While|Case)$|^(Loop|Scan)$|^Sequence|(To|From)Sequence$|^Optional|^TensorList"
                      "|^TensorArray")
CHECKS = {}


class Skipped(Exception):
    """The check does not apply to the case."""


def check(name):
    def register(function):
        CHECKS[name] = function
        return function
    return register


def require(holds, message):
    if not holds:
        raise AssertionError(message)


def array_from_json(tensor):
    dtype = {"string": object, "bfloat16": "float32"}.get(tensor["dtype"], tensor["dtype"])
    parse = float if "float" in tensor["dtype"] else (lambda element: element)
    return np.array([parse(element) for element in tensor["data"]], dtype=dtype).reshape(tensor["shape"])


def plain(array):
    """Text as str, and bfloat16 as float32, however a runtime gave them."""
    array = np.asarray(array)
    if array.dtype.kind not in "OSU":
        return array.astype("float32") if array.dtype.name == "bfloat16" else array
    texts = [text.decode() if isinstance(text, bytes) else str(text) for text in array.ravel()]
    return np.array(texts, dtype=object).reshape(array.shape)


def tensor_name(name):
    return name if name.split(":")[-1].isdigit() and ":" in name else name + ":0"


class Case:
    def __init__(self, program, folder, scratch):
        self.program, self.folder, self.scratch = program, folder, scratch
        self.spec = json.loads((folder / "case.json").read_text())
        self.model = folder / self.spec["model"]
        self.runs = self.spec.get("runs", [])
        # Each command loads the model afresh, so it can repeat only the first call of one that keeps state.
        self.own_runs = [] if self.spec.get("lacks_kernel") else self.runs[:1 if self.spec.get("stateful") else None]
        self.is_onnx = self.model.suffix in (".onnx", ".tflite", ".pt2")  # It is written as ONNX alone.
        self.output_flags = ["--outputs", ",".join(self.spec["outputs"])] if self.spec.get("outputs") else []
        self.flags = list(self.output_flags)
        for name, value in self.spec.get("set", {}).items():
            self.flags += ["--set", name + "=" + json.dumps(value)]

    def switchyard(self, *words, fails=False):
        process = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True, errors="replace")
        require(process.returncode == int(fails), f"{words[0]} gave status {process.returncode}: {process.stderr}")
        return process

    def converted(self, ending):
        if self.runs and all("error" in run for run in self.runs):
            raise Skipped
        path = self.scratch / ("converted." + ending)
        self.switchyard("convert", self.model, *self.flags, "-o", path, *self.spec.get("convert_options", []))
        return path

    def arrays(self, entry):
        if isinstance(entry, str):
            return dict(np.load(self.folder / entry))
        return {name: array_from_json(tensor) for name, tensor in entry.items()}

    def feed_path(self, run):
        if isinstance(run["feed"], str):
            return self.folder / run["feed"]
        (self.scratch / "feed.json").write_text(json.dumps(run["feed"]))
        return self.scratch / "feed.json"

    def require_close(self, name, actual, expected):
        actual, expected = plain(actual), plain(expected)
        require(actual.dtype == expected.dtype and actual.shape == expected.shape,
                f"{name} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
        if expected.dtype.kind == "f":
            slack = max(self.spec.get("tolerance", 1e-5), np.finfo(expected.dtype).eps)
            np.testing.assert_allclose(actual, expected, rtol=slack, atol=slack, err_msg=name)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name)

    def require_outputs(self, run, outputs):
        for name, expected in self.arrays(run["expect"]).items():
            self.require_close(name, outputs[name], expected)

    def require_written_outputs(self, run, outputs):
        """Outside of what it assumes, a written model need only say so."""
        holds = bool(outputs.get("assumptions_hold", outputs.get("assumptions_hold:0", True)))
        require(holds == run.get("assumptions_hold", True), f"assumptions_hold is {holds}")
        if holds:
            self.require_outputs(run, outputs)

    def assumes(self):
        return any("assumptions_hold" in run for run in self.runs)

    def next_state(self, outputs):
        """What the next call is fed, if the written model has its state as inputs and outputs."""
        names = outputs if "--state-as-io" in self.spec.get("convert_options", []) else []
        return {name.removesuffix("_next"): outputs[name] for name in names if name.endswith("_next")}

    def parts(self, *flags):
        if not self.spec.get("split"):
            raise Skipped
        messages = self.switchyard("split", self.model, *self.flags, "-o", self.scratch / "parts", *flags).stderr
        return self.scratch / "parts", messages

    def run_stage(self, stage):
        if not self.own_runs:
            raise Skipped
        for run in self.own_runs:
            process = self.switchyard("run", self.model, *self.flags, "--stage", stage, "--feed", self.feed_path(run),
                                      fails="error" in run)
            if "error" in run:
                require(run["error"] in process.stderr, f"{run['error']} is not named in: {process.stderr}")
            else:
                self.require_outputs(run, self.arrays(json.loads(process.stdout)))

    def run_written(self, path):
        """Reads a converted file back, and runs it as it is."""
        flags = self.output_flags + ["--outputs", "assumptions_hold"] * self.assumes()
        info = json.loads(self.switchyard("info", path, *flags, "--json").stdout)
        if "flat" in self.spec.get("convert_options", []):
            require(not any(map(NOT_FLAT.search, info["before"]["ops"])), f"not flat: {info['before']['ops']}")
        inputs = {tensor_name(entry["name"]): entry["name"] for entry in info["inputs"]}
        for run in self.own_runs:
            if "expect" not in run:
                continue
            feed = run["feed"]
            if not isinstance(feed, str):
                feed = {inputs[tensor_name(name)]: value for name, value in feed.items() if tensor_name(name) in inputs}
            process = self.switchyard("run", path, *flags, "--stage", "before",
                                      "--feed", self.feed_path({"feed": feed}))
            self.require_written_outputs(run, self.arrays(json.loads(process.stdout)))
        return info


@check("convert")
def check_convert(case):
    """The written file has no dataflow control flow, no more If, While and Case than allowed, and the same values."""
    ops = case.run_written(case.converted("onnx" if case.is_onnx else "pb"))["before"]["ops"]
    for op in DATAFLOW_OPS:
        require(op not in ops and "Ref" + op not in ops, f"a {op} is left")
    for op, most in case.spec.get("after", {}).items():
        count = ops.get(op, 0) + ops.get("Stateless" + op, 0) + (ops.get("Loop", 0) if op == "While" else 0)
        require(count <= most, f"{count} {op} nodes are left, and at most {most} may be")


@check("svg")
def check_svg(case):
    path = case.scratch / "picture.svg"
    case.switchyard("svg", case.model, *case.flags, "--stage", "both", "-o", path)
    texts = [node.firstChild.data for node in minidom.parse(str(path)).getElementsByTagName("text") if node.firstChild]
    require("Before" in texts and "After" in texts and len(texts) > 4, f"the picture's text is {texts}")


@check("before")
def check_before(case):
    case.run_stage("before")


@check("after")
def check_after(case):
    case.run_stage("after")


@check("trace")
def check_trace(case):
    runs = [run for run in case.runs if "loops" in run or "datasets" in run]
    if not runs:
        raise Skipped
    for run in runs:
        process = case.switchyard("trace", case.model, *case.flags, "--json", "--no-fold",
                                  "--feed", case.feed_path(run))
        events = [json.loads(line) for line in process.stdout.splitlines()]
        if run.get("loops"):
            trips = [event["iterations"] for event in events if event["event"] == "loop_end" and event["within"] == []]
            require(sorted(trips) == sorted(run["loops"].values()), f"the loops ran {trips} times")
        for node, expected in run.get("datasets", {}).items():
            elements = {event["index"]: event["values"] for event in events
                        if event["event"] == "element" and event["node"] == node and event["kept"]}
            for element, expected_element in zip(elements.values(), expected, strict=True):
                for part, expected_part in zip(element, expected_element, strict=True):
                    case.require_close(node, array_from_json(part), array_from_json(expected_part))


@check("tensorflow")
def check_tensorflow(case):
    import tensorflow.compat.v1 as tf

    if case.is_onnx or case.spec.get("gpu_only"):
        raise Skipped
    definition = tf.GraphDef.FromString(case.converted("pb").read_bytes())
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(definition, name="")
    present = {node.name + ":0" for node in definition.node}
    fetches = {name: tensor_name(name) for name in case.spec["outputs"] + ["assumptions_hold"] * case.assumes()}
    fetches |= {name[:-2]: name for name in present if name.endswith("_next:0") and name[:-7] + ":0" in present}
    session, state = None, {}
    # The loop that stands for GatherTree need not refuse a bad parent.
    for run in (run for run in case.runs if "GatherTree" not in run.get("error", "")):
        feed = {tensor_name(name): value for name, value in (case.arrays(run["feed"]) | state).items()}
        if session is None or not case.spec.get("stateful"):
            session = tf.Session(graph=graph)
        try:
            outputs = session.run(fetches, {name: value for name, value in feed.items() if name in present})
        except tf.errors.OpError as error:
            require("error" in run, error.message)
        else:
            require("expect" in run, f"TensorFlow no longer fails at {run.get('error')}")
            case.require_written_outputs(run, outputs)
            state = case.next_state(outputs)


def onnx_runs(case):
    runs = [run for run in case.runs if "expect" in run]
    if not runs or not case.spec.get("onnx", True):
        raise Skipped
    return runs


@check("onnx-stage")
def check_onnx_stage(case):
    """What ONNX can express is written and, read back, gives the same values. Anything else is refused."""
    if not case.spec.get("onnx", True):
        path = case.scratch / "refused.onnx"
        message = case.switchyard("convert", case.model, *case.flags, "-o", path, fails=True).stderr
        require("cannot be lowered" in message and not path.exists(), message)
        case.switchyard("convert", case.model, *case.flags, "-o", path, "--partial")
        return
    onnx_runs(case)
    ops = case.run_written(case.converted("onnx"))["before"]["ops"]
    for op, (least, most) in case.spec.get("onnx_ops", {}).items():
        require(least <= ops.get(op, 0) <= most, f"there are {ops.get(op, 0)} {op} nodes, not {least} to {most}")


@check("onnx")
def check_onnx(case):
    import onnx
    import onnxruntime

    runs = onnx_runs(case)
    path = str(case.converted("onnx"))
    model = onnx.load(path)
    # The checker demands a rank of every output, even of one whose rank changes from run to run.
    answers = [case.arrays(run["expect"]) for run in runs]
    varying = [output for output in model.graph.output
               if len({answer[output.name].ndim for answer in answers if output.name in answer}) > 1]
    for output in varying:
        model.graph.output.remove(output)
    onnx.checker.check_model(model, full_check=True)
    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    # Without VNNI, its fused product of uint8 and int8 saturates, on the original file too.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    inputs = {tensor_name(entry.name): entry.name
              for entry in session.get_inputs() + session.get_overridable_initializers()}
    state = {}
    for run in runs:
        feed = {inputs[tensor_name(name)]: value for name, value in (case.arrays(run["feed"]) | state).items()
                if tensor_name(name) in inputs}
        outputs = dict(zip((entry.name for entry in session.get_outputs()), session.run(None, feed)))
        case.require_written_outputs(run, outputs)
        state = case.next_state(outputs)


@check("split")
def check_split(case):
    """On each run's inputs, `split` finds that the parts give what the model does. None of them holds a loop."""
    if not case.runs:
        raise Skipped
    for run in case.runs:
        folder, messages = case.parts("--feed", case.feed_path(run))
        require("The parts were not checked" not in messages, messages)
    for name in ("start", "step", "finish"):
        ops = json.loads(case.switchyard("info", folder / f"{name}.onnx", "--json").stdout)["before"]["ops"]
        require(not {"Loop", "Scan"} & ops.keys(), f"{name} holds a loop")


@check("driver")
def check_driver(case):
    """The Python that `split` writes gives the expected values in ONNX Runtime."""
    import onnx

    folder, _ = case.parts()
    for path in folder.glob("*.onnx"):
        onnx.checker.check_model(str(path), full_check=True)
    driver = runpy.run_path(folder / "drive.py")
    inputs = {tensor_name(entry.name): entry.name for name in ("start", "step", "finish")
              for entry in driver[name].get_inputs()}
    for run in onnx_runs(case):
        feed = {inputs.get(tensor_name(name), name): value for name, value in case.arrays(run["feed"]).items()}
        case.require_outputs(run, driver["run"](feed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--checks", default="convert,svg,before,after,trace,onnx-stage,split",
                        help="any of " + ",".join(CHECKS))
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    outcomes = {name: [] for name in arguments.checks.split(",")}
    for spec in sorted(spec for folder in arguments.folders for spec in folder.rglob("case.json")):
        for name, passed in outcomes.items():
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    CHECKS[name](Case(arguments.program, spec.parent, Path(scratch)))
                passed.append(True)
            except Skipped:
                pass
            except Exception as error:  # A runtime may raise anything at a file that we wrote.
                print(f"FAIL {name} {spec.parent}: {error!r:.600}", flush=True)
                passed.append(False)
    print(", ".join(f"{name} {sum(passed)}/{len(passed)}" for name, passed in outcomes.items()))
    everything = sum(outcomes.values(), [])
    return 0 if everything and all(everything) else 1


if __name__ == "__main__":
    sys.exit(main())
