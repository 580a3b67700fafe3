"""Writes a large GraphDef of one kind: large_graphs.py KIND SIZE FILE.

Each takes x (four floats) and n (an int32), and gives out:0.
"""
import random
import struct
import sys

FLOAT, INT32, BOOL = 1, 3, 10


def wire(*fields):
    """A protobuf message of (number, value) pairs, where a value is a whole number, text or bytes."""
    def varint(number):
        groups = [number >> shift & 127 for shift in range(0, max(number.bit_length(), 1), 7)]
        return bytes([group | 128 for group in groups[:-1]] + groups[-1:])

    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [varint(number * 8), varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [varint(number * 8 + 2), varint(len(data)), data]
    return b"".join(parts)


def of_type(dtype):
    return wire((6, dtype))


def of_dims(dims):
    return wire(*((2, wire((1, dim))) for dim in dims))


class Writer:
    def __init__(self, file):
        self.file = file

    def node(self, name, op, inputs, attributes):
        entries = [(5, wire((1, key), (2, value))) for key, value in attributes.items()]
        self.file.write(wire((1, wire((1, name), (2, op), *((3, source) for source in inputs), *entries))))
        return name

    def typed(self, name, op, inputs, dtype=FLOAT, **attributes):
        if op == "Merge":
            attributes["N"] = wire((3, len(inputs)))
        return self.node(name, op, inputs, {"T": of_type(dtype), **attributes})

    def placeholder(self, name, dtype, dims):
        return self.node(name, "Placeholder", [], {"dtype": of_type(dtype), "shape": wire((7, of_dims(dims)))})

    def tensor(self, name, dtype, dims, content, pivot=None):
        value = wire((8, wire((1, dtype), (2, of_dims(dims)), (4, content))))
        return self.node(name, "Const", ["^" + pivot] if pivot else [], {"dtype": of_type(dtype), "value": value})

    def scalar(self, name, value, pivot=None):
        dtype, layout = (FLOAT, "<f") if isinstance(value, float) else (INT32, "<i")
        return self.tensor(name, dtype, [], struct.pack(layout, value), pivot)

    def exceeds(self, scope, value, limit, pivot=None):
        return self.typed(scope + "/Greater", "Greater", [value, self.scalar(scope + "/limit", limit, pivot)], INT32)

    def cond(self, scope, predicate, x):
        """x * 0.5 if predicate else x + 1, as tf.cond built it in TensorFlow 1."""
        gate = self.typed(scope + "/Switch", "Switch", [predicate, predicate], BOOL)
        pivots = [self.typed(scope + name, "Identity", [gate + side], BOOL)
                  for name, side in (("/switch_t", ":1"), ("/switch_f", ""))]
        predicate = self.typed(scope + "/pred_id", "Identity", [predicate], BOOL)
        values = [self.typed(scope + name, "Switch", [x, predicate]) + side
                  for name, side in (("/mul/Switch", ":1"), ("/add/Switch", ""))]
        results = [self.typed(f"{scope}/{op.lower()}", op, [value, self.scalar(f"{scope}/{op.lower()}/y", y, pivot)])
                   for op, y, value, pivot in zip(("Mul", "Add"), (0.5, 1.0), values, pivots)]
        return self.typed(scope + "/Merge", "Merge", results[::-1])

    def loop(self, scope, n, x):
        """x = cos(x), n times, as tf.while_loop built it in TensorFlow 1."""
        def enter(name, source, dtype, is_constant=False):
            return self.typed(scope + name, "Enter", [source], dtype, frame_name=wire((2, scope + "/while_context")),
                              is_constant=wire((5, is_constant)), parallel_iterations=wire((3, 10)))

        variables = (("", INT32), ("_1", FLOAT))
        firsts = (self.scalar(scope + "/zero", 0), x)
        merges = [self.typed(f"{scope}/Merge{suffix}", "Merge",
                             [enter("/Enter" + suffix, first, dtype), f"{scope}/NextIteration{suffix}"], dtype)
                  for (suffix, dtype), first in zip(variables, firsts)]

        def each(op, inputs):
            return [self.typed(f"{scope}/{op}{suffix}", op, given, dtype)
                    for (suffix, dtype), given in zip(variables, inputs)]

        less = self.typed(scope + "/Less", "Less", [merges[0], enter("/Less/Enter", n, INT32, True)], INT32)
        goes_on = self.node(scope + "/LoopCond", "LoopCond", [less], {})
        gates = each("Switch", [[merge, goes_on] for merge in merges])
        i, x = each("Identity", [[gate + ":1"] for gate in gates])
        i = self.typed(scope + "/add", "Add", [i, self.scalar(scope + "/add/y", 1, i)], INT32)
        self.typed(scope + "/NextIteration", "NextIteration", [i], INT32)
        self.typed(scope + "/NextIteration_1", "NextIteration", [self.typed(scope + "/Cos", "Cos", [x])])
        return each("Exit", [[gate] for gate in gates])[1]


def units(count):
    return (f"stage{index // 400}/block{index % 400 // 20}/unit{index % 20}" for index in range(count))


def conds(graph, size, x, n):
    """Conds in a row, each on a predicate of its own: 13 nodes each."""
    for index, unit in enumerate(units(size)):
        x = graph.cond(unit + "/cond", graph.exceeds(unit, n, index % 7), x)
    return x


def training(graph, size, x, n):
    """Conds in a row, all on one more input, is_training: 11 nodes each."""
    flag = graph.placeholder("is_training", BOOL, [])
    for unit in units(size):
        x = graph.cond(unit + "/cond", flag, x)
    return x


def nested(graph, size, x, n):
    """Conds inside each other: 8 nodes each."""
    for depth in range(size):
        predicate = graph.exceeds(f"c{depth}", n, depth, n if depth else None)
        gate = graph.typed(f"c{depth}/Switch", "Switch", [x, predicate])
        n = graph.typed(f"c{depth}/Switch_1", "Switch", [n, predicate], INT32)
        n = graph.typed(f"c{depth}/n", "Identity", [n + ":1"], INT32)
        graph.typed(f"c{depth}/Neg", "Neg", [gate])
        x = graph.typed(f"c{depth}/Cos", "Cos", [gate + ":1"])
    for depth in range(size - 1, -1, -1):
        x = graph.typed(f"c{depth}/Merge", "Merge", [f"c{depth}/Neg", x])
    return x


def loops(graph, size, x, n):
    """Loops in a row: 20 nodes each."""
    for unit in units(size):
        x = graph.typed(unit + "/Sin", "Sin", [graph.loop(unit + "/while", n, x)])
    return x


def flat(graph, size, x, n):
    """Nodes with skip connections, and with no scopes or control flow."""
    chance, recent = random.Random(0), [x]
    for index in range(size):
        earlier = chance.choice(recent)
        x = graph.typed(f"n{index}", "Cos", [x]) if index % 3 else graph.typed(f"n{index}", "Add", [x, earlier])
        recent = recent[-11:] + [x]
    return x


def weights(graph, size, x, n):
    """Constants of 1 MiB each, and one cond."""
    chance, rows = random.Random(0), 1 << 16
    for index in range(size):
        content = struct.pack("<4f", *(chance.random() for _ in range(4))) * rows
        inputs = [graph.tensor(f"w{index}/table", FLOAT, [rows, 4], content), n, graph.scalar(f"w{index}/axis", 0)]
        row = graph.node(f"w{index}/row", "GatherV2", inputs,
                         {"Tparams": of_type(FLOAT), "Tindices": of_type(INT32), "Taxis": of_type(INT32)})
        x = graph.typed(f"w{index}/add", "Add", [x, row])
    return graph.cond("cond", graph.exceeds("last", n, 0), x)


def main():
    kinds = {build.__name__: build for build in (conds, training, nested, loops, flat, weights)}
    if len(sys.argv) != 4 or sys.argv[1] not in kinds:
        sys.exit(__doc__ + "".join(f"\n  {name:9}{build.__doc__}" for name, build in kinds.items()))
    with open(sys.argv[3], "wb") as file:
        graph = Writer(file)
        x, n = graph.placeholder("x", FLOAT, [4]), graph.placeholder("n", INT32, [])
        graph.typed("out", "Identity", [kinds[sys.argv[1]](graph, int(sys.argv[2]), x, n)])
        file.write(wire((4, wire((1, 38)))))


if __name__ == "__main__":
    main()
