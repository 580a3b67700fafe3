"""Holds Switchyard to the node tests of the installed onnx package, which reach its newest opset.

Each model is run, and must give the recorded values unless it is refused as one that we do not claim. It is then
converted twice, as it is and with its inputs as initializers so that it folds. ONNX Runtime must make the same of
each result as of the original.

Usage: onnx_node_tests.py SWITCHYARD_BINARY [PREFIX...]
"""
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from onnx_judge import Miss, Refusal, call, compare, open_session, run_session, run_switchyard, run_written

TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
NOT_CLAIMED = re.compile(r"cannot run the op|element type \d+ is not supported|Dropout in training|Scan of opset 8")
# Their recorded values hold 0 / 0, or wrap around where the specification saturates. ONNX Runtime is the judge.
BADLY_RECORDED = re.compile("test_l2normalization_axis_0|test_qlinearmatmul_.D_int8")
RANDOM = re.compile("test_bernoulli|test_training_dropout(?!_zero_ratio)")


def read_value(path, declared):
    message, decode = {"tensor_type": (onnx.TensorProto, numpy_helper.to_array),
                       "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
                       "optional_type": (onnx.OptionalProto, numpy_helper.to_optional)}[declared.WhichOneof("value")]
    return decode(message.FromString(path.read_bytes()))


def read_values(folder, kind, infos):
    return {info.name: read_value(folder / f"test_data_set_0/{kind}_{index}.pb", info.type)
            for index, info in enumerate(infos)}


def are_plain(values):
    """Whether NumPy's own files can hold them."""
    return all(isinstance(value, np.ndarray) and value.dtype.isbuiltin == 1 for value in values.values())


def passes_checker(path):
    try:
        onnx.checker.check_model(str(path), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def runtime_outputs(path, feed):
    """None if ONNX Runtime lacks one of the ops or types."""
    try:
        return run_session(open_session(path), feed)
    except Exception:  # Its errors have no common base.
        return None


def check_run(binary, folder, feed, recorded, scratch):
    if BADLY_RECORDED.match(folder.name):
        if (judged := runtime_outputs(folder / "model.onnx", feed)) is None:
            return False
        recorded = dict(zip(recorded, judged))
    got = run_switchyard(binary, folder / "model.onnx", feed, scratch, "--stage", "before")
    for name, want in recorded.items():
        compare(name, got[name], want, 1e-3)
    return True


def check_round_trip(binary, name, path, feed, scratch):
    written = scratch / "written.onnx"
    call(binary, "convert", path, "-o", written)
    if passes_checker(path) and not passes_checker(written):
        raise Miss("the original passes ONNX's checker, and what was written does not")
    if (want := runtime_outputs(path, feed)) is None:
        return False
    # Its DFT is off by 1e-4 where the exact value, which folding gives, is 0.
    compare("the output", run_written(written, feed), want, 1e-3, 1e-3 if "dft" in name else 1e-5)
    return True


def with_constant_inputs(folder, model, scratch):
    for index, info in enumerate(model.graph.input):
        model.graph.initializer.append(onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb"))
        model.graph.initializer[-1].name = info.name
    del model.graph.input[:]
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, scratch / "constant.onnx")
    return scratch / "constant.onnx"


def checks_of(binary, folder, scratch):
    """Each returns False if it had nothing to compare with."""
    model = onnx.load(folder / "model.onnx")
    feed = read_values(folder, "input", model.graph.input)
    recorded = read_values(folder, "output", model.graph.output)
    if are_plain(feed) and are_plain(recorded):
        yield "run", lambda: check_run(binary, folder, feed, recorded, scratch)
    yield "round trip", lambda: check_round_trip(binary, folder.name, folder / "model.onnx", feed, scratch)
    if all(info.type.HasField("tensor_type") for info in model.graph.input):
        constant = with_constant_inputs(folder, model, scratch)
        yield "folded", lambda: check_round_trip(binary, folder.name, constant, {}, scratch)


def main():
    binary, prefixes = sys.argv[1], tuple(sys.argv[2:]) or ("",)
    passed, tried, unjudged = Counter(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sorted(TESTS.iterdir()):
            if not folder.name.startswith(prefixes) or RANDOM.match(folder.name):
                continue
            for kind, check in checks_of(binary, folder, Path(scratch)):
                try:
                    if not check():
                        unjudged[kind] += 1
                        continue
                    passed[kind] += 1
                except Miss as miss:
                    if isinstance(miss, Refusal) and NOT_CLAIMED.search(str(miss)):
                        unjudged[kind] += 1
                        continue
                    print(f"FAIL {kind} {folder.name}: {' '.join(str(miss).split())[:400]}", flush=True)
                tried[kind] += 1
    print("onnx node tests: " + ", ".join(
        f"{kind} {passed[kind]}/{tried[kind]} ({unjudged[kind]} that we or ONNX Runtime cannot run)" for kind in tried))
    return 0 if tried and passed == tried else 1


if __name__ == "__main__":
    sys.exit(main())
