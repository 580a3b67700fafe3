"""Has ONNX Runtime run the models that tst_pytorch_ops writes, and compares with what PyTorch recorded.

Usage: pytorch_ops.py TST_PYTORCH_OPS

The optimiser is left at its default, which is how people run models.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "kernels/pytorch.jsonl").read_text().splitlines()]
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def array_of(tensor):
    data = [float(element) for element in tensor["data"]] if "float" in tensor["dtype"] else tensor["data"]
    return np.array(data, dtype=tensor["dtype"]).reshape(tensor["shape"])


def check(path, row):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    if any(tensor["dtype"] == "bfloat16" for tensor in row["feed"] + row["expect"]):
        return  # NumPy has no such dtype.
    feed = {entry.name: array_of(row["feed"][int(entry.name[1:])]) for entry in session.get_inputs()}
    for actual, tensor in zip(session.run(None, feed), row["expect"]):
        if "random" in row:
            assert (actual.dtype.name, list(actual.shape)) == (tensor["dtype"], tensor["shape"])
            assert 0.5 < actual.std() / array_of(tensor).std() < 2
        elif slack := TOLERANCES.get(tensor["dtype"]):
            np.testing.assert_allclose(actual, array_of(tensor), rtol=slack, atol=slack, strict=True)
        else:
            np.testing.assert_array_equal(actual, array_of(tensor), strict=True)


def main():
    onnxruntime.set_default_logger_severity(4)
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        suite = subprocess.run([sys.argv[1], "-silent"], env={**os.environ, "SWITCHYARD_KEEP_MODELS": folder})
        for path in sorted(Path(folder).iterdir()):
            try:
                check(path, ROWS[int(path.stem.split()[1]) - 1])
                passed.append(True)
            except Exception as error:  # The runtime may raise anything.
                print(f"FAIL {path.stem}: {' '.join(str(error).split()):.400}", flush=True)
                passed.append(False)
    print(f"PyTorch's ops {sum(passed)}/{len(passed)}")
    return 0 if passed and all(passed) and suite.returncode == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
