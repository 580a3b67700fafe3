"""See, convert and debug control flow in machine-learning graphs.

    conversion = switchyard.convert("model.pb", pins={"is_training": False})
    conversion.save("model.onnx", verify=True)
    outputs = conversion.run({"x": x})

The manual's page is docs/python.md.
"""

from . import _native
from ._compare import Change, Difference, Layer, Verdict
from ._conversion import Conversion, convert, diff, verify
from ._debugger import Breakpoint, Debugger, Position
from ._errors import Diagnostic, Error, ModelWarning
from ._graph import Node, Region, TensorInfo, Value
from ._model import Model, load, set_limits
from ._trace import Event, Trace

__version__ = _native.version()

__all__ = [
    "Breakpoint", "Change", "Conversion", "Debugger", "Diagnostic", "Difference", "Error", "Event", "Layer", "Model",
    "ModelWarning", "Node", "Position", "Region", "TensorInfo", "Trace", "Value", "Verdict", "__version__", "convert",
    "diff", "load", "set_limits", "verify",
]
