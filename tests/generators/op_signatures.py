"""Writes resources/tensorflow_ops.json from TensorFlow's op registry: signatures only, no prose.

Usage: op_signatures.py FILE

Run it under TensorFlow 2.19, then under 1.14. Ops already in FILE are kept, so the second run adds
only those that TensorFlow has since dropped, such as tf.contrib's.
"""
import json
import math
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2

LIST_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b", "type": "type", "shape": "shape"}


def registered_ops():
    if tf.__version__.startswith("1."):
        from tensorflow.contrib import rnn, seq2seq  # noqa: F401  Importing registers their ops.
        from tensorflow.python import pywrap_tensorflow as api
    else:
        from tensorflow.python.client import pywrap_tf_session as api
    return op_def_pb2.OpList.FromString(api.TF_GetBuffer(api.TF_GetAllOpList())).op


def plain(kind, value):
    if kind == "string":
        return value.decode("latin-1")
    if kind == "shape":
        return None if value.unknown_rank else [dim.size for dim in value.dim]
    if kind == "float" and not math.isfinite(value):
        return str(value)
    return value


def attribute(attr):
    entry = {"name": attr.name, "type": attr.type}
    if not attr.HasField("default_value"):
        return entry
    kind = attr.type[5:-1] if attr.type.startswith("list(") else attr.type
    if kind == attr.type and kind in LIST_FIELDS:
        entry["default"] = plain(kind, getattr(attr.default_value, LIST_FIELDS[kind]))
    elif kind in LIST_FIELDS:
        entry["default"] = [plain(kind, item) for item in getattr(attr.default_value.list, LIST_FIELDS[kind])]
    else:
        entry["optional"] = True
    return entry


def argument(arg):
    fields = {"name": arg.name, "dtype": arg.type, "type": arg.type_attr, "count": arg.number_attr,
              "types": arg.type_list_attr, "ref": arg.is_ref}
    return {key: value for key, value in fields.items() if value}


def signature(op):
    fields = {"inputs": [argument(arg) for arg in op.input_arg], "outputs": [argument(arg) for arg in op.output_arg],
              "attributes": [attribute(attr) for attr in op.attr], "stateful": op.is_stateful}
    return {key: value for key, value in fields.items() if value}


def main():
    path = Path(sys.argv[1])
    ops = json.loads(path.read_text()) if path.exists() else {}
    for op in registered_ops():
        ops.setdefault(op.name, signature(op))
    if "GatherTree" in ops:
        ops["Addons>GatherTree"] = ops["GatherTree"]
    # One op to a line, because the library parses only the lines that a model needs.
    lines = ['"%s":%s' % (name, json.dumps(ops[name], separators=(",", ":"))) for name in sorted(ops)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
