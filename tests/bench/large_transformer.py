"""Writes an ONNX transformer with shape arithmetic as PyTorch exports it: large_transformer.py LAYERS FILE.

A layer has about 40 nodes, weights included.
"""
import struct
import sys

from large_graphs import wire

FLOAT, INT64 = 1, 7
WIDTH = 8
# The fields of a GraphProto.
NODE, NAME, INITIALIZER, INPUT, OUTPUT = 1, 2, 5, 11, 12


def tensor(name, dtype, dims, values):
    content = struct.pack(f"<{len(values)}{'f' if dtype == FLOAT else 'q'}", *values)
    return wire(*((1, dim) for dim in dims), (2, dtype), (8, name), (9, content))


def attribute(name, value):
    """Of a whole number, a list of them, or a tensor's bytes."""
    if isinstance(value, list):
        return wire((1, name), *((8, item) for item in value), (20, 7))
    return wire((1, name), (3, value), (20, 2)) if isinstance(value, int) else wire((1, name), (5, value), (20, 4))


def sequence_of_vectors(name):
    shape = wire((1, wire((2, "batch"))), (1, wire((2, "time"))), (1, wire((1, WIDTH))))
    return wire((1, name), (2, wire((1, wire((1, FLOAT), (2, shape))))))


def add_layer(graph, index, x):
    def op(kind, name, *inputs, **attributes):
        name = f"/model/layers.{index}/{name}"
        graph.append((NODE, wire(*((1, value) for value in inputs), (2, name), (3, name), (4, kind),
                                 *((5, attribute(*item)) for item in attributes.items()))))
        return name

    def ints(name, values, dims):
        return op("Constant", name, value=tensor("", INT64, dims, values))

    def weight(name, dims=(WIDTH, WIDTH)):
        name = f"layers.{index}.{name}"
        values = [(k * 7 + index) % 13 / 50 for k in range(WIDTH ** len(dims))]
        graph.append((INITIALIZER, tensor(name, FLOAT, dims, values)))
        return name

    def heads(name, perm):
        projected = op("MatMul", f"attn/{name}/MatMul", normed, weight(name))
        return op("Transpose", f"attn/{name}/T", op("Reshape", f"attn/{name}/Reshape", projected, split), perm=perm)

    normed = op("LayerNormalization", "norm/LN", x, weight("scale", (WIDTH,)))
    shape, axes = op("Shape", "attn/Shape", normed), ints("attn/axes", [0], [1])
    sizes = [op("Gather", f"attn/Gather_{k}", shape, ints(f"attn/i{k}", [k], [])) for k in range(2)]
    sizes = [op("Unsqueeze", f"attn/Unsqueeze_{k}", size, axes) for k, size in enumerate(sizes)]
    split = op("Concat", "attn/Concat", *sizes, ints("attn/heads", [2, WIDTH // 2], [2]), axis=0)
    joined = op("Concat", "attn/Concat_1", *sizes, ints("attn/width", [WIDTH], [1]), axis=0)
    q, k, v = heads("q", [0, 2, 1, 3]), heads("k", [0, 2, 3, 1]), heads("v", [0, 2, 1, 3])
    depth = op("Gather", "attn/depth", op("Shape", "attn/Shape_1", q), ints("attn/last", [-1], []))
    scale = op("Sqrt", "attn/Sqrt", op("Cast", "attn/Cast", depth, to=FLOAT))
    scores = op("Softmax", "attn/Softmax", op("Div", "attn/Div", op("MatMul", "attn/qk", q, k), scale))
    mixed = op("Transpose", "attn/T", op("MatMul", "attn/av", scores, v), perm=[0, 2, 1, 3])
    x = op("Add", "Add", x, op("MatMul", "attn/o", op("Reshape", "attn/Reshape", mixed, joined), weight("o")))
    hidden = op("Relu", "mlp/Relu", op("MatMul", "mlp/up", x, weight("up")))
    return op("Tanh", "Tanh", op("Add", "Add_1", x, op("MatMul", "mlp/down", hidden, weight("down"))))


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    graph, x = [(NAME, "transformer"), (INPUT, sequence_of_vectors("x"))], "x"
    for index in range(int(sys.argv[1])):
        x = add_layer(graph, index, x)
    graph.append((OUTPUT, sequence_of_vectors(x)))
    with open(sys.argv[2], "wb") as file:
        file.write(wire((1, 8), (7, wire(*graph)), (8, wire((2, 17)))))


if __name__ == "__main__":
    main()
