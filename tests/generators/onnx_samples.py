"""Writes the ONNX decoder in samples/, its workspace file and its float16 twin. Needs onnx and ONNX Runtime.

Usage: onnx_samples.py SAMPLES_FOLDER ANSWERS_FILE

ANSWERS_FILE gets what ONNX Runtime computes from the sample's feed, for the tests.

The weights are set by hand. A hidden vector is ten numbers for the digit and six for the position. Both heads look two
positions back, and each copies five of the ten, so the model goes on with any pattern of three digits. It copies a 4 so
strongly that the square in the last norm passes the largest float16.
"""
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers import float16

from sample_files import tensor_json, update_answers, write_json

ABOUT = "A transformer that goes on with any three digits, in a Loop whose key-value cache grows. Watch past_keys."
FEED = {"prompt": [[3, 1, 4]], "max_new": 6}
DIGITS, WIDTH, HEADS, POSITIONS = 10, 16, 2, 64
HEAD = WIDTH // HEADS
FREQUENCIES = 2 * np.pi / np.array([POSITIONS, 11, 3.7])
FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def waves(positions):
    angles = np.multiply.outer(positions, FREQUENCIES)
    return np.stack([np.cos(angles), np.sin(angles)], -1).reshape(len(positions), -1)


def make_weights():
    query, key, value, output = np.zeros((4, WIDTH, WIDTH))
    places = np.arange(POSITIONS)
    two_back = np.linalg.lstsq(waves(places), waves(places - 2), rcond=None)[0]
    for head in range(HEADS):
        columns = slice(head * HEAD, head * HEAD + 6)
        query[DIGITS:, columns] = 6 * two_back
        key[DIGITS:, columns] = np.eye(6)
    for digit in range(DIGITS):
        column = digit // 5 * HEAD + digit % 5
        value[digit, column] = 1
        output[column, digit] = 200 if digit == 4 else 4
    random = np.random.RandomState(0)
    weights = {
        "embed.weight": np.eye(DIGITS, WIDTH), "position.weight": np.pad(waves(places), [(0, 0), (DIGITS, 0)]),
        "query.weight": query, "key.weight": key, "value.weight": value, "output.weight": output,
        "up.weight": random.uniform(-0.2, 0.2, (WIDTH, 32)), "down.weight": random.uniform(-0.2, 0.2, (32, WIDTH)),
        "lm_head.weight": 2 * np.eye(WIDTH, DIGITS)}
    return [numpy_helper.from_array(weight.round(3).astype(np.float32) + 0, name) for name, weight in weights.items()]


class Nodes:
    """Collects a graph's nodes. Each has its output's name, and numbers among its inputs become constants."""

    def __init__(self):
        self.nodes = []

    def add(self, name, op, *inputs, **attributes):
        names = [item if isinstance(item, str) else self.constant(f"{name}/{i}", item) for i, item in enumerate(inputs)]
        self.nodes.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def constant(self, name, value):
        array = np.array(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        return self.add(name, "Constant", value=numpy_helper.from_array(array))


def rms_norm(add, scope, x):
    mean = add(f"{scope}/ReduceMean", "ReduceMean", add(f"{scope}/Pow", "Pow", x, 2.0), axes=[-1])
    return add(f"{scope}/Div", "Div", x, add(f"{scope}/Sqrt", "Sqrt", add(f"{scope}/Add", "Add", mean, 1e-6)))


def attention(add, x, positions, total):
    def heads(part):
        product = add(f"attention/{part}/MatMul", "MatMul", x, f"{part}.weight")
        split = add(f"attention/{part}/Reshape", "Reshape", product, [0, 0, HEADS, HEAD])
        return add(f"attention/{part}/Transpose", "Transpose", split, perm=[0, 2, 1, 3])

    query = heads("query")
    keys = add("attention/keys", "Concat", "past_keys", heads("key"), axis=2)
    values = add("attention/values", "Concat", "past_values", heads("value"), axis=2)
    scores = add("attention/scores", "MatMul", query, add("attention/Transpose", "Transpose", keys, perm=[0, 1, 3, 2]))
    is_later = add("attention/mask/Greater", "Greater", add("attention/mask/Range", "Range", 0, total, 1),
                   add("attention/mask/Unsqueeze", "Unsqueeze", positions, [1]))
    masked = add("attention/mask/Where", "Where", is_later, -np.inf, scores)
    mixed = add("attention/mixed", "MatMul", add("attention/Softmax", "Softmax", masked), values)
    joined = add("attention/output/Reshape", "Reshape",
                 add("attention/output/Transpose", "Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
    return add("attention/output/MatMul", "MatMul", joined, "output.weight"), keys, values


def make_body():
    graph = Nodes()
    add = graph.add

    def length(name, tensor, axis):
        return add(f"position/{name}", "Gather", add(f"position/{name}/Shape", "Shape", tensor), axis)

    total = length("total", "text", 1)
    positions = add("position/positions", "Range", length("past", "past_keys", 2), total, 1)
    x = add("embedded", "Add", add("embed/Gather", "Gather", "embed.weight", "fresh"),
            add("position/Gather", "Gather", "position.weight", positions))
    attended, keys, values = attention(add, rms_norm(add, "input_norm", x), positions, total)
    x = add("attended", "Add", x, attended)
    hidden = add("mlp/Tanh", "Tanh", add("mlp/up", "MatMul", x, "up.weight"))
    x = add("hidden", "Add", x, add("mlp/down", "MatMul", hidden, "down.weight"))
    last = add("last", "Gather", x, [-1], axis=1)
    logits = add("logits", "MatMul", rms_norm(add, "final_norm", last), "lm_head.weight")
    token = add("token", "ArgMax", logits, axis=-1, keepdims=0)
    text = add("longer_text", "Concat", "text", token, axis=1)

    def declared(*rows):
        return [helper.make_tensor_value_info(*row) for row in rows]

    past, present = (["batch", HEADS, size, HEAD] for size in ["past", "total"])
    return helper.make_graph(
        graph.nodes, "step",
        declared(("i", INT, []), ("going", BOOL, []), ("text", INT, ["batch", "total"]),
                 ("fresh", INT, ["batch", "new"]), ("past_keys", FLOAT, past), ("past_values", FLOAT, past)),
        declared((add("still_going", "Identity", "going"), BOOL, []), (text, INT, ["batch", None]),
                 (token, INT, ["batch", 1]), (keys, FLOAT, present), (values, FLOAT, present)))


def make_decoder():
    graph = Nodes()
    batch = graph.add("cache/Shape", "Shape", "prompt", end=1)
    shape = graph.add("cache/Concat", "Concat", batch, [HEADS, 0, HEAD], axis=0)
    empty = graph.add("cache/empty", "ConstantOfShape", shape, value=numpy_helper.from_array(np.zeros(1, np.float32)))
    graph.nodes.append(helper.make_node("Loop", ["max_new", "", "prompt", "prompt", empty, empty],
                                        ["tokens", "last_token", "keys", "values"], "generate", body=make_body()))
    info = helper.make_tensor_value_info
    return helper.make_model(
        helper.make_graph(graph.nodes, "decoder", [info("prompt", INT, ["batch", "seq"]), info("max_new", INT, [])],
                          [info("tokens", INT, ["batch", "length"])], make_weights()),
        ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main():
    folder = Path(sys.argv[1])
    model = make_decoder()
    for name, proto in [("decoder", model), ("decoder_fp16", float16.convert_float_to_float16(model))]:
        onnx.checker.check_model(proto, full_check=True)
        onnx.save(proto, folder / f"{name}.onnx")
    write_json(folder / "decoder.switchyard.json",
               {"version": 1, "model": "decoder.onnx", "about": ABOUT, "feed": FEED})
    session = onnxruntime.InferenceSession(folder / "decoder.onnx")
    (tokens,) = session.run(None, {name: np.array(value, np.int64) for name, value in FEED.items()})
    update_answers(Path(sys.argv[2]), {"decoder": {"tokens": tensor_json(tokens)}})


if __name__ == "__main__":
    main()
