"""Has ONNX Runtime run the models that tst_lowering_rules makes, and compares with what TensorFlow recorded.

The optimiser is left at its default, which is how people run models.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

ROWS = {path.name: path.read_text().splitlines() for path in (Path(__file__).parents[1] / "kernels").glob("*.jsonl")}
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def array_of(tensor):
    if "complex" in tensor["dtype"]:  # The models take and give pairs of floats.
        numbers = np.array([complex(element) for element in tensor["data"]], dtype=tensor["dtype"])
        return numbers.view(numbers.real.dtype).reshape(tensor["shape"] + [2])
    dtype = object if tensor["dtype"] == "string" else tensor["dtype"]
    data = [float(element) for element in tensor["data"]] if "float" in tensor["dtype"] else tensor["data"]
    return np.array(data, dtype=dtype).reshape(tensor["shape"])


def check(path, row, is_rough):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    feed = {entry.name: array_of(row["inputs"][int(entry.name.removeprefix("input"))])
            for entry in session.get_inputs()}
    for actual, tensor in zip(session.run(None, feed), row["outputs"], strict=True):
        expected = array_of(tensor)
        if expected.dtype.name in TOLERANCES:
            slack = max(TOLERANCES[expected.dtype.name], 1e-5 if is_rough else 0)
            np.testing.assert_allclose(actual, expected, rtol=slack, atol=slack, strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, strict=True)


def main():
    onnxruntime.set_default_logger_severity(4)
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        suite = subprocess.run([sys.argv[1], "-silent"], env={**os.environ, "SWITCHYARD_KEEP_MODELS": folder})
        for path in sorted(Path(folder).iterdir()):
            op, place, knowledge, precision = path.stem.split()
            name, number = place.split(":")
            row = json.loads(ROWS[name][int(number) - 1])
            if any(tensor["dtype"] == "bfloat16" for tensor in row["inputs"] + row["outputs"]):
                continue  # NumPy has no such dtype.
            if op == "Reshape" and knowledge in ("fed", "unknown") and {0, -1} <= set(row["inputs"][1]["data"]):
                continue  # The manual says that this run fails.
            try:
                check(path, row, precision == "rough")
                passed.append(True)
            except Exception as error:  # The runtime may raise anything.
                print(f"FAIL {path.stem}: {' '.join(str(error).split()):.400}", flush=True)
                passed.append(False)
    print(f"rules {sum(passed)}/{len(passed)}")
    return 0 if passed and all(passed) and suite.returncode == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
