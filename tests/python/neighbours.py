"""Uses Switchyard in one process with the frameworks, in the way that is likeliest to mix up their libraries.

Usage: neighbours.py first|last
"""

import ctypes
import importlib
import os
import sys
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


def import_switchyard():
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_GLOBAL)
    module = importlib.import_module("switchyard")
    sys.setdlopenflags(flags)
    return module


def import_frameworks():
    # Each of these is another version of a library that the wheel carries, or brings one along.
    for name in "protobuf", "re2", "absl_strings", "absl_raw_hash_set", "snappy", "fmt":
        ctypes.CDLL(min(Path(sys.base_prefix, "lib").glob(f"lib{name}.so*")), os.RTLD_GLOBAL)
    return [importlib.import_module(name) for name in ("torch", "onnx", "onnxruntime", "tensorflow")]


if sys.argv[1] == "first":
    import_switchyard()
torch, onnx, onnxruntime, tensorflow = import_frameworks()
switchyard = import_switchyard()

function = tensorflow.function(lambda x: tensorflow.cond(x > 0, lambda: x * 2, lambda: -x))
conversion = switchyard.convert(function.get_concrete_function(tensorflow.TensorSpec([])).graph.as_graph_def())
assert list(conversion.run({"x": torch.tensor(3.0)}).values()) == [function(tensorflow.constant(3.0)).numpy()]
model = onnx.load_from_string(conversion.to_bytes(verify=True))
onnx.checker.check_model(model, full_check=True)
session = onnxruntime.InferenceSession(model.SerializeToString())
assert session.run(None, {"x:0": torch.tensor(-4.0).numpy()}) == [4]
assert switchyard.convert(SAMPLES / "collatz.switchyard.json").svg()
assert switchyard.verify(SAMPLES / "square_roots.switchyard.json")
