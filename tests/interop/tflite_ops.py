"""Converts each model in tests/kernels/tflite.jsonl. ONNX Runtime must get from it what TFLite's interpreter did.

A model that keeps state is written with --state-as-io, and called as often as it was recorded.
"""
import argparse
import base64
import json
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import onnx

from onnx_judge import open_session

ROWS = Path(__file__).resolve().parents[1] / "kernels/tflite.jsonl"


def array_of(tensor):
    return np.array(tensor["data"], object if tensor["dtype"] == "string" else tensor["dtype"]).reshape(tensor["shape"])


def agree(got, want, tolerance):
    """Of integers, the tolerance counts steps."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if want.dtype.kind == "f":
        return np.allclose(got, want, rtol=tolerance or 1e-5, atol=tolerance or 1e-5)
    return np.allclose(got, want, rtol=0, atol=tolerance) if tolerance else np.array_equal(got, want)


def fault_of(binary, row, target, folder):
    source, written = folder / "model.tflite", folder / "model.onnx"
    source.write_bytes(zlib.decompress(base64.b64decode(row["model"])[4:]))
    flags = ["--target", target] + (["--state-as-io"] if len(row["calls"]) > 1 else [])
    done = subprocess.run([binary, "convert", source, "-o", written, "--keep-inputs", *flags], capture_output=True,
                          text=True)
    if done.returncode:
        return done.stderr.strip()
    onnx.checker.check_model(written, full_check=True)
    session = open_session(written)
    feed = {given.name: array_of(tensor) for given, tensor in zip(session.get_inputs(), row["inputs"], strict=True)}
    for expected in row["calls"]:
        outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, feed)))
        for got, want in zip(outputs.values(), map(array_of, expected)):
            if not agree(got, want, row.get("tolerance")):
                return f"got {got.dtype} {got.tolist()}, expected {want.dtype} {want.tolist()}"
        feed |= {name.removesuffix("_next"): value for name, value in outputs.items() if name.endswith("_next")}
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("ops", nargs="*", help="only the rows of these")
    args = parser.parse_args()
    tried = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for line, row in enumerate(map(json.loads, ROWS.read_text().splitlines()), 1):
            if "calls" not in row or not row.get("onnx", True) or (args.ops and row["name"] not in args.ops):
                continue
            try:
                fault = fault_of(args.binary, row, "onnxruntime", Path(folder))
                fault = fault or row.get("flat") and fault_of(args.binary, row, "flat", Path(folder))
            except Exception as error:  # Whatever the checker or the runtime raises on our output is a failure.
                fault = str(error)
            tried, failed = tried + 1, failed + bool(fault)
            if fault:
                print(f"FAIL {row['name']} {ROWS.name}:{line}: {fault[:400]}", flush=True)
    print(f"TFLite's ops: {tried - failed} of {tried} agree in ONNX Runtime")
    return 1 if failed or not tried else 0


if __name__ == "__main__":
    sys.exit(main())
