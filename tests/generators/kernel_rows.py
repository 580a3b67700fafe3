"""Records what TensorFlow's kernels compute, one JSON object to a line, for tests/kernels.

Usage: kernel_rows.py FOLDER

Under TensorFlow 2.19 it writes tensorflow.jsonl. Under 1.14 it writes dropped.jsonl, for the ops that have since
been dropped. A row has "op", "attributes" and "inputs", and then "outputs" or "fails". "open" says that TensorFlow's
own inference leaves a dimension unknown, though it is given every input's shape and every integer input's value.
"""
import json
import os
import sys
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # Only then does the processor run images with their channels first.

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

import kernel_calls  # noqa: E402


def element(value, digits):
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, complex):
        return "%.*g%+.*gj" % (digits, value.real, digits, value.imag)
    if isinstance(value, float):
        return float("%.*g" % (digits, value)) if np.isfinite(value) else str(value)
    return value


def tensor(array, digits):
    """Takes an eager tensor or an array."""
    dtype = tf.as_dtype(array.dtype)
    array = np.asarray(array, dtype=object if dtype == tf.string else None)
    values = array.astype(np.float64) if dtype.is_floating else array
    digits = 15 if dtype in (tf.float64, tf.complex128) else digits
    return {"dtype": dtype.name, "shape": array.shape, "data": [element(x, digits) for x in values.ravel().tolist()]}


def attribute(value):
    if isinstance(value, tf.DType):
        return {"dtype": value.name}
    return {"shape": [-1 if x is None else x for x in value.as_list()]} if isinstance(value, tf.TensorShape) else value


def row_of(op, inputs, attributes):
    return {"op": op, "attributes": {name: attribute(value) for name, value in attributes.items()},
            "inputs": [tensor(x, 9) for x in inputs]}


def complete(definition, arguments, given):
    """The flat inputs, the given attributes with those of type and count, and the number of outputs."""
    attributes = {x.name: tf.as_dtype(x.default_value.type) for x in definition.attr if x.default_value.type}
    attributes.update(given)
    inputs = []
    for declared, argument in zip(definition.input_arg, arguments):
        items = [tf.constant(x) for x in (argument if declared.number_attr or declared.type_list_attr else [argument])]
        if declared.type_list_attr:
            attributes[declared.type_list_attr] = [x.dtype.as_datatype_enum for x in items]
        if declared.number_attr:
            attributes[declared.number_attr] = len(items)
        if declared.type_attr:
            attributes[declared.type_attr] = items[0].dtype
        inputs += items
    count = sum(attributes[x.number_attr] if x.number_attr else 1 for x in definition.output_arg)
    return inputs, attributes, count


def is_open(op, inputs, attributes):
    """Whether inference leaves something unknown. Only builds a graph."""
    from tensorflow.python.framework import op_def_library, op_def_registry
    values = [x.numpy() for x in inputs]
    with tf.Graph().as_default() as graph:
        fed = [tf.constant(value) if x.dtype.is_integer else tf.compat.v1.placeholder(x.dtype, x.shape)
               for x, value in zip(inputs, values)]
        kinds = {x.name: x for x in op_def_registry.get(op).attr}
        protos = {name: op_def_library.value_to_attr_value(value, kinds[name].type, name)
                  for name, value in attributes.items()}
        try:
            node = graph._create_op_internal(op, fed, attrs=protos)
        except (ValueError, NotImplementedError):
            return True
        return not all(x.shape.is_fully_defined() for x in node.outputs)


def record(op, arguments, given, must_fail):
    from tensorflow.python.eager import context, execute
    from tensorflow.python.framework import op_def_registry
    inputs, attributes, count = complete(op_def_registry.get(op), arguments, given)
    row = row_of(op, inputs, given)
    if op == "AccumulateNV2":  # It has no kernel: TensorFlow rewrites it into a sum.
        return dict(row, outputs=[tensor(tf.add_n(inputs), 7)])
    flat = [x for name, value in attributes.items()
            for x in (name, value.as_datatype_enum if isinstance(value, tf.DType) else value)]
    try:
        outputs = execute.execute(op.encode(), count, inputs, tuple(flat), context.context())
    except tf.errors.OpError as error:
        assert must_fail and not isinstance(error, tf.errors.NotFoundError), error.message
        return dict(row, fails=True)
    assert not must_fail, "it did not fail"
    kept = kernel_calls.MEANINGFUL_OUTPUTS.get(op, count)
    row["outputs"] = [tensor(x, 7) for x in outputs[:kept]]
    return dict(row, open=True) if is_open(op, inputs, attributes) else row


def record_dropped(op, arguments, given, must_fail):
    from tensorflow.contrib.seq2seq.python.ops import beam_search_ops
    from tensorflow.python.ops import gen_nn_ops
    function = {"GatherTree": beam_search_ops.gather_tree, "TopK": gen_nn_ops.top_k,
                "BatchNormWithGlobalNormalization": gen_nn_ops._batch_norm_with_global_normalization}[op]
    inputs = [np.asarray(x, np.int32 if op == "GatherTree" else np.float32) for x in arguments]
    names = [op, "Addons>" + op] if op == "GatherTree" else [op]
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef(versions={"producer": 6}))  # Makes the graph old enough for these ops.
        try:
            result = {"outputs": [tensor(x, 7) for x in session.run(tf.nest.flatten(function(*inputs, **given)))]}
        except (tf.errors.InvalidArgumentError, ValueError):
            result = {"fails": True}
    assert must_fail == ("fails" in result)
    return [dict(row_of(name, inputs, given), **result) for name in names]


def main():
    rows, faults = [], []
    old = tf.__version__.startswith("1.")
    for call in kernel_calls.calls(old):
        try:
            rows += record_dropped(*call) if old else [record(*call)]
        except AssertionError as error:
            faults.append("%s %s: %s" % (call[0], call[2], str(error).split("\n")[0]))
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    (Path(sys.argv[1]) / ("dropped.jsonl" if old else "tensorflow.jsonl")).write_text(text)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
