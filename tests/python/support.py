"""What the package's tests share."""

import tempfile
import unittest
import warnings
from pathlib import Path

import switchyard
from onnx import TensorProto, helper

TOP = Path(__file__).resolve().parents[2]
SAMPLES = TOP / "samples"


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", switchyard.ModelWarning)

    def refusal(self, call, *arguments, **keywords):
        with self.assertRaises(switchyard.Error) as raised:
            call(*arguments, **keywords)
        return raised.exception


def sample(name, **options):
    return switchyard.convert(SAMPLES / name, **options)


def one_op(op, dtype=TensorProto.FLOAT, shape=None, weights=(), result=None, **attributes):
    """An ONNX model from x, and any weights, to y."""
    node = helper.make_node(op, ["x", *(weight.name for weight in weights)], ["y"], name="op", **attributes)
    graph = helper.make_graph([node], "graph", [helper.make_tensor_value_info("x", dtype, shape)],
                              [helper.make_tensor_value_info("y", result or dtype, None)], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
