"""Writes small TFLite models op by op, with the schema that TensorFlow ships."""
from dataclasses import dataclass, field, replace

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema


@dataclass
class T:
    """A tensor. `value` is a constant's data, a feed, or an example of an output's dtype."""
    value: np.ndarray
    scale: object = None
    zero: object = 0
    axis: int = 0
    is_fed: bool = False
    is_state: bool = False
    open_axes: tuple = ()
    type_name: str = ""
    stored: bytes = None
    sparsity: object = None


def tensor(x):
    """A Python float is float32, and an int is int32."""
    if x is None or isinstance(x, T):
        return x
    if isinstance(x, (np.ndarray, np.generic)):
        return T(np.asarray(x))
    x = np.asarray(x)
    return T(x.astype({"f": np.float32, "i": np.int32}.get(x.dtype.kind, x.dtype)))


def fed(x, *open_axes):
    return replace(tensor(x), is_fed=True, open_axes=open_axes or tensor(x).open_axes)


def typed(dtype, scale=None, zero=0):
    return T(np.zeros((), dtype), scale, zero)


RESOURCE = T(np.zeros(()), type_name="RESOURCE")


def packed_strings(texts):
    ends = np.cumsum([4 * (len(texts) + 2)] + [len(text) for text in texts])
    return np.array([len(texts), *ends], np.int32).tobytes() + b"".join(texts)


@dataclass
class Model:
    subgraphs: list = field(default_factory=list)
    buffers: list = field(default_factory=lambda: [b""])
    codes: list = field(default_factory=list)
    signatures: dict = field(default_factory=dict)

    def subgraph(self):
        self.subgraphs.append(Subgraph(self))
        return self.subgraphs[-1]

    def serialised(self, outside=False):
        """With `outside`, the weights follow the flatbuffer, as they do in a model of over 2 GB."""
        def build(start):
            model = schema.ModelT()
            model.version, model.subgraphs = 3, [subgraph.table for subgraph in self.subgraphs]
            model.operatorCodes, model.buffers = self.codes, [schema.BufferT() for _ in self.buffers]
            model.signatureDefs = [subgraph.signature(key) for key, subgraph in self.signatures.items()] or None
            for buffer, data in zip(model.buffers, self.buffers):
                if data and outside:
                    buffer.offset, buffer.size, start = start, len(data), start + len(data)
                elif data:
                    buffer.data = np.frombuffer(data, np.uint8)
            builder = flatbuffers.Builder()
            builder.Finish(model.Pack(builder), b"TFL3")
            return bytes(builder.Output())
        return build(len(build(2))) + b"".join(self.buffers) if outside else build(0)


class Subgraph:
    def __init__(self, model):
        self.model, self.feeds, self.table = model, [], schema.SubGraphT()
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []

    def add(self, x, is_output=False):
        if x is None:
            return -1
        table, index = schema.TensorT(), len(self.table.tensors)
        is_text = x.value.dtype.kind == "S"
        table.name, table.shape, table.isVariable = "t%d" % index, list(x.value.shape), x.is_state
        table.type = getattr(schema.TensorType, x.type_name or ("STRING" if is_text else x.value.dtype.name.upper()))
        table.sparsity = x.sparsity
        if x.open_axes:
            table.shapeSignature = [-1 if axis in x.open_axes else dim for axis, dim in enumerate(table.shape)]
        if x.scale is not None:
            how = table.quantization = schema.QuantizationParametersT()
            how.scale, how.quantizedDimension = np.ravel(x.scale).astype(np.float32), x.axis
            how.zeroPoint = np.broadcast_to(x.zero, how.scale.shape).astype(np.int64)
        if x.is_fed:
            self.table.inputs.append(index)
            self.feeds.append(x.value)
        elif not is_output and not x.is_state:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(x.stored or (packed_strings(x.value.tolist()) if is_text else x.value.tobytes()))
        self.table.tensors.append(table)
        return index

    def op(self, name, inputs, outputs, kind="", custom=None, **options):
        """An input is a tensor, or the number of one. `kind` and `options` name a table and its fields."""
        code, table = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name if custom is None else "CUSTOM")
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if name == "BROADCAST_TO" else 1  # Its first version was withdrawn.
        if custom is not None:
            code.customCode, table.customOptions = name, np.frombuffer(custom, np.uint8)
        table.opcodeIndex = len(self.model.codes)
        self.model.codes.append(code)
        table.inputs = [x if isinstance(x, int) else self.add(x) for x in inputs]
        table.outputs = [self.add(y, True) for y in outputs]
        if kind:
            given = getattr(schema, kind + "OptionsT")()
            for key, value in options.items():
                getattr(given, key)
                setattr(given, key, value)
            if hasattr(schema.BuiltinOptions, kind + "Options"):
                table.builtinOptionsType, table.builtinOptions = getattr(schema.BuiltinOptions, kind + "Options"), given
            else:
                table.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind + "Options")
                table.builtinOptions2 = given
        self.table.operators.append(table)
        return table.outputs

    def signature(self, key):
        def keyed(indices):
            entries = [schema.TensorMapT() for _ in indices]
            for entry, index in zip(entries, indices):
                entry.name, entry.tensorIndex = "key%d" % index, index
            return entries
        table = schema.SignatureDefT()
        table.signatureKey, table.subgraphIndex = key, self.model.subgraphs.index(self)
        table.inputs, table.outputs = keyed(self.table.inputs), keyed(self.table.outputs)
        return table

    def give(self, outputs):
        self.table.outputs += outputs
