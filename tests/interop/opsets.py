"""Writes ONNX's node tests and our cases in other opsets, and has ONNX's full checker and ONNX Runtime judge them.

A refusal that names an op is no fault, but a model must not be written wrongly, and most must be written. A node test
is also tried with all inputs but its first as constants, since older opsets want some of those as attributes. The
target "basic" lacks every op that has an expansion.

Usage: opsets.py SWITCHYARD_BINARY [PATTERN] [--all] [--opsets 11,13,basic] [--refusals]

Without --all it tries a fixed sample. PATTERN is a regular expression that selects models by a part of their names.
"""
import argparse
import json
import re
import sys
import tempfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import onnx

from onnx_judge import Miss, Refusal, call, compare, open_session, run_session
from onnx_node_tests import LEFT_OUT, RANDOM, TESTS, passes_checker, read_values, run_reference

sys.path.append(str(Path(__file__).resolve().parents[1] / "conformance"))
from check_cases import Case, Skipped, check_onnx  # noqa: E402

CASES = Path(__file__).resolve().parents[1] / "cases"
ONE_IN = 10
LEAST_SHARE = 0.7
# The reader refuses the Scan of opset 8, and only the writer's check can tell a plain sequence from an optional one.
REFUSED_ELSEWHERE = re.compile("test_scan_sum|test_optional_get_element_sequence")
EXPANDED = """AffineGrid Attention BatchNormalization CastLike Celu CenterCropPad Col2Im Einsum Elu Gelu Gemm
    GreaterOrEqual GroupNormalization HardSigmoid HardSwish InstanceNormalization LayerNormalization LeakyRelu
    LessOrEqual LpNormalization Mean Mish PRelu RMSNormalization Reciprocal RotaryEmbedding Selu Shrink
    Softplus Softsign Sum Swish ThresholdedRelu Trilu""".split()


def flags_for(opset, scratch):
    if opset != "basic":
        return ["--opset", opset]
    (scratch / "basic.json").write_text(json.dumps({"without": EXPANDED}))
    return ["--target", scratch / "basic.json"]


def require_as_asked(path, opset):
    model = onnx.load(path, load_external_data=False)
    if opset == "basic":
        if left := {node.op_type for node in model.graph.node if not node.domain} & set(EXPANDED):
            raise Miss(f"{left} is left")
        return
    written = next(entry.version for entry in model.opset_import if not entry.domain)
    if written != int(opset):
        raise Miss(f"it has opset {written}")


def with_constant_arguments(folder, model, scratch):
    for index in reversed(range(1, len(model.graph.input))):
        model.graph.initializer.append(onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb"))
        model.graph.initializer[-1].name = model.graph.input.pop().name
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, scratch / "constant.onnx")
    return scratch / "constant.onnx"


def runs_right(path, feed, recorded):
    try:
        compare("", run_session(open_session(path), feed), recorded, 1e-3)
    except Exception:  # Its errors have no common base.
        return False
    return True


def is_foretold(binary, model, flags, error):
    """Whether ONNX Runtime only lacks a kernel, and converting warns of that."""
    if "NOT_IMPLEMENTED" not in str(error):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        call(binary, "convert", model, *flags, "-o", Path(scratch) / "again.onnx", "--report", report)
        return "has no kernel" in report.read_text()


def judge_node_test(binary, folder, opset, scratch):
    model = onnx.load(folder / "model.onnx")
    feed = read_values(folder, "input", model.graph.input)
    recorded = list(read_values(folder, "output", model.graph.output).values())
    path, written = folder / "model.onnx", scratch / "written.onnx"
    try:
        call(binary, "convert", path, "-o", written, *flags_for(opset, scratch))
    except Refusal as refusal:
        if "not constant" not in str(refusal):
            raise
        path = with_constant_arguments(folder, model, scratch)
        call(binary, "convert", path, "-o", written, *flags_for(opset, scratch))
    require_as_asked(written, opset)
    if not passes_checker(written) and passes_checker(path):
        raise Miss("the original passes ONNX's checker, and what was written does not")
    try:
        got = run_session(open_session(written), feed)
        compare("the output", got, recorded, 1e-3, 1e-3 if "dft" in folder.name else 1e-5)
        return "pass"
    except Exception as error:  # Its errors have no common base.
        if runs_right(path, feed, recorded) and not is_foretold(binary, path, flags_for(opset, scratch), error):
            raise Miss(str(error)) from error
    # ONNX Runtime lacks a kernel, or is wrong about the original too.
    try:
        got = run_reference(written, {info.name: feed[info.name] for info in onnx.load(written).graph.input})
    except Exception:
        return "with no judge"
    got = [value.astype(object) if getattr(value, "dtype", np.dtype(int)).kind == "U" else value for value in got]
    compare("the reference's output", got, recorded, 1e-3, 1e-3 if "dft" in folder.name else 1e-5)
    return "pass by the reference"


def judge_case(binary, folder, opset, scratch):
    case = Case(binary, folder, scratch)
    own = case.spec.get("convert_options", [])
    if opset == "basic" and "--target" in own:
        return None
    case.spec["convert_options"] = own + flags_for(opset, scratch)
    try:
        check_onnx(case)
    except Skipped:
        return None
    except Exception as error:  # A runtime may raise anything at a file that we wrote.
        if is_foretold(binary, case.model, case.flags + case.spec["convert_options"], error):
            return "with a warning"
        raise (Refusal if "cannot be made to fit" in str(error) else Miss)(str(error)) from error
    require_as_asked(scratch / "converted.onnx", opset)
    return "pass"


def models():
    for folder in sorted(TESTS.iterdir()):
        if not any(names.match(folder.name) for names in (*LEFT_OUT.values(), RANDOM, REFUSED_ELSEWHERE)):
            yield "node tests", judge_node_test, folder
    for spec in sorted(CASES.rglob("case.json")):
        yield "cases", judge_case, spec.parent


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("binary")
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--opsets", default="11,13,17,21,25,basic")
    parser.add_argument("--refusals", action="store_true", help="print each refusal")
    options = parser.parse_args()
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for kind, judge, folder in models():
            for opset in options.opsets.split(","):
                is_sampled = options.all or zlib.crc32(f"{opset} {folder.name}".encode()) % ONE_IN == 0
                if not is_sampled or not re.search(options.pattern, f"{folder.parent.name}/{folder.name}"):
                    continue
                try:
                    verdict = judge(options.binary, folder, opset, Path(scratch))
                except Miss as miss:
                    verdict = "refused" if isinstance(miss, Refusal) and "to fit" in str(miss) else "wrong"
                    if verdict == "wrong" or options.refusals:
                        print(f"{verdict.upper()} {opset} {folder.name}: {' '.join(str(miss).split())[:500]}")
                if verdict:
                    counts[kind, opset][verdict] += 1
    for (kind, opset), verdicts in sorted(counts.items()):
        print(f"{kind} at {opset}, of {verdicts.total()}: "
              + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    total = sum(counts.values(), Counter())
    return 0 if not total["wrong"] and total["pass"] >= LEAST_SHARE * max(total.total(), 1) else 1


if __name__ == "__main__":
    sys.exit(main())
