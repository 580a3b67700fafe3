"""Holds Switchyard to the node tests of the installed onnx package, which reach its newest opset.

Each model is run on its recorded inputs. None may give a wrong value, and at most one in a hundred may be refused.
Each is then converted twice, as it is and with its inputs as initializers so that it folds. ONNX Runtime must make the
same of each result as of the original. Where it lacks an op or a dtype, ONNX's reference evaluator stands in for it.

Usage: onnx_node_tests.py SWITCHYARD_BINARY [PATTERN] [--only-run]

PATTERN is a regular expression that selects tests by a part of their names.
"""
import argparse
import json
import re
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from onnx_judge import Miss, Refusal, call, compare, decode, open_session, run_session, run_written

TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
LEAST_SHARE = 0.99
LEFT_OUT = {
    "for training": re.compile("test_(adagrad|adam|momentum|nesterov_momentum|training_dropout(?!_zero_ratio))"),
    "for image decoding": re.compile("test_image_decoder"),
    # Their recorded values hold 0 / 0, or wrap around where the specification saturates.
    "with faulty data": re.compile("test_l2normalization_axis_0|test_qlinearmatmul_.D_int8"),
}
RANDOM = re.compile("test_bernoulli")


def read_value(path, declared):
    message, decode = {"tensor_type": (onnx.TensorProto, numpy_helper.to_array),
                       "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
                       "optional_type": (onnx.OptionalProto, numpy_helper.to_optional)}[declared.WhichOneof("value")]
    return decode(message.FromString(path.read_bytes()))


def read_values(folder, kind, infos):
    return {info.name: read_value(folder / f"test_data_set_0/{kind}_{index}.pb", info.type)
            for index, info in enumerate(infos)}


def as_declared(value, declared):
    """What `run` prints, as onnx decodes a value of that type. It prints an optional as a list of one or none."""
    kind = declared.WhichOneof("value")
    if kind == "tensor_type" or "items" not in value:
        return decode(value)
    items = [as_declared(item, getattr(declared, kind).elem_type) for item in value["items"]]
    return items if kind == "sequence_type" or len(items) > 1 else items[0] if items else None


def passes_checker(path):
    try:
        onnx.checker.check_model(str(path), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def run_reference(path, feed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [np.asarray(value) if np.isscalar(value) else value
                for value in ReferenceEvaluator(str(path)).run(None, feed)]


def judge_of(path, feed):
    """A function that runs such a model, and its outputs for this one. None if neither runtime can."""
    for judge, run in ((run_written, lambda: run_session(open_session(path), feed)),
                       (run_reference, lambda: run_reference(path, feed))):
        try:
            return judge, run()
        except Exception:  # Their errors have no common base.
            continue
    return None


def check_run(binary, folder, model):
    feed = ["--feed", folder / "test_data_set_0"] if model.graph.input else []
    printed = json.loads(call(binary, "run", folder / "model.onnx", "--stage", "before", *feed))
    recorded = read_values(folder, "output", model.graph.output)
    for info in model.graph.output:
        got, want = as_declared(printed[info.name], info.type), recorded[info.name]
        if RANDOM.match(folder.name):
            got, want = (np.isin(value, [0, 1]).astype(value.dtype) for value in (got, want))
        compare(info.name, got, want, 1e-3)


def check_round_trip(binary, name, path, feed, scratch):
    """False if there was nothing to compare with."""
    written = scratch / "written.onnx"
    call(binary, "convert", path, "-o", written)
    if passes_checker(path) and not passes_checker(written):
        raise Miss("the original passes ONNX's checker, and what was written does not")
    if RANDOM.match(name) or not (judged := judge_of(path, feed)):
        return False
    judge, want = judged
    # ONNX Runtime's DFT is off by 1e-4 where the exact value, which folding gives, is 0.
    compare("the output", judge(written, feed), want, 1e-3, 1e-3 if "dft" in name else 1e-5)
    return True


def with_constant_inputs(folder, model, scratch):
    for index, info in enumerate(model.graph.input):
        model.graph.initializer.append(onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb"))
        model.graph.initializer[-1].name = info.name
    del model.graph.input[:]
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, scratch / "constant.onnx")
    return scratch / "constant.onnx"


def conversions_of(folder, model, scratch):
    """The models to convert, with their feeds."""
    yield "round trip", folder / "model.onnx", read_values(folder, "input", model.graph.input)
    if all(info.type.HasField("tensor_type") for info in model.graph.input):
        yield "folded", with_constant_inputs(folder, model, scratch), {}


def report(verdict, kind, folder, miss):
    print(f"{verdict.upper()} {kind} {folder.name}: {' '.join(str(miss).split())[:400]}", flush=True)
    return verdict


def verdicts_on(binary, folder, only_run, scratch):
    if reason := next((reason for reason, names in LEFT_OUT.items() if names.match(folder.name)), None):
        yield "run", "left out " + reason
        return
    model = onnx.load(folder / "model.onnx")
    ran = "pass"
    try:
        check_run(binary, folder, model)
    except Miss as miss:
        ran = report("refused" if isinstance(miss, Refusal) else "wrong", "run", folder, miss)
    yield "run", ran
    for kind, path, feed in () if only_run else conversions_of(folder, model, scratch):
        try:
            yield kind, "pass" if check_round_trip(binary, folder.name, path, feed, scratch) else "with no judge"
        except Miss as miss:
            yield kind, report("refused" if isinstance(miss, Refusal) and ran == "refused" else "wrong",
                               kind, folder, miss)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("binary")
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--only-run", action="store_true")
    options = parser.parse_args()
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sorted(TESTS.iterdir()):
            if re.search(options.pattern, folder.name):
                for kind, verdict in verdicts_on(options.binary, folder, options.only_run, Path(scratch)):
                    counts[kind][verdict] += 1
    for kind, verdicts in counts.items():
        print(f"onnx {onnx.__version__} node tests, {kind}, of {verdicts.total()}: "
              + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    passed, refused = counts["run"]["pass"], counts["run"]["refused"]
    any_wrong = any(verdicts["wrong"] for verdicts in counts.values())
    return 0 if passed and passed >= LEAST_SHARE * (passed + refused) and not any_wrong else 1


if __name__ == "__main__":
    sys.exit(main())
