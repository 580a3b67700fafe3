"""Writes a model that is wide or deep in one way: graph_shapes.py KIND SIZE FILE.

A kind that begins with tf_ is a GraphDef, and one that begins with onnx_ an ONNX model.
"""
import struct
import sys

from large_graphs import BOOL, FLOAT, INT32, Writer, of_dims, of_type, wire
from large_transformer import INITIALIZER, INPUT, NAME, NODE, OUTPUT, attribute, tensor

RESOURCE = 20
ONNX_BOOL = 9
KINDS = {}


def kind(build):
    KINDS[build.__name__] = build
    return build


def count(number):
    return wire((3, number))


def enter(graph, frame, name, value, dtype, is_constant=True):
    return graph.typed(f"{frame}/{name}", "Enter", [value], dtype, frame_name=wire((2, frame)),
                       is_constant=wire((5, is_constant)))


def loop(graph, frame, limit, firsts, body, pivot=None):
    """Runs body(i, values) `limit` times, on floats that start as `firsts`."""
    firsts = [graph.scalar(frame + "/zero", 0, pivot), *firsts]
    dtypes = [INT32] + [FLOAT] * (len(firsts) - 1)

    def each(op, inputs):
        return [graph.typed(f"{frame}/{op}_{k}", op, given, dtypes[k]) for k, given in enumerate(inputs)]

    merges = each("Merge", ([enter(graph, frame, f"Enter_{k}", first, dtypes[k], False), f"{frame}/NextIteration_{k}"]
                            for k, first in enumerate(firsts)))
    less = graph.typed(frame + "/Less", "Less", [merges[0], enter(graph, frame, "limit", limit, INT32)], INT32)
    goes_on = graph.node(frame + "/LoopCond", "LoopCond", [less], {})
    gates = each("Switch", ([merge, goes_on] for merge in merges))
    i, *values = each("Identity", ([gate + ":1"] for gate in gates))
    step = graph.typed(frame + "/add", "Add", [i, graph.scalar(frame + "/one", 1, i)], INT32)
    each("NextIteration", ([value] for value in (step, *body(i, values))))
    return each("Exit", ([gate] for gate in gates))[1:]


def cond(graph, scope, predicate, x):
    gate = graph.typed(scope + "/Switch", "Switch", [x, predicate])
    sides = [graph.typed(scope + "/else", "Cos", [gate]), graph.typed(scope + "/then", "Sin", [gate + ":1"])]
    return graph.typed(scope + "/Merge", "Merge", sides)


def total(graph, values):
    return graph.typed("out", "AddN", values, N=count(len(values)))


def doubled(graph, name, x, pivot):
    return graph.typed(name, "ConcatV2", [x, x, graph.scalar(name + "/axis", 0, pivot)], N=count(2),
                       Tidx=of_type(INT32))


@kind
def tf_wide_loop(graph, size, x):
    """A loop with SIZE variables."""
    total(graph, loop(graph, "while", graph.scalar("n", 3), [x] * size,
                      lambda i, values: [graph.typed(f"while/sin{k}", "Sin", [v]) for k, v in enumerate(values)]))


@kind
def tf_shift_loop(graph, size, x):
    """A loop whose SIZE variables are a delay line. The first one grows, so its shape moves down the line."""
    total(graph, loop(graph, "while", graph.scalar("n", 3), [x] * size,
                      lambda i, values: [doubled(graph, "while/grow", values[0], i), *values[:-1]])[-1:])


@kind
def tf_nested_loops(graph, size, x):
    """Loops nested SIZE deep, whose variable grows in the innermost."""
    def level(depth, value, pivot):
        if depth == size:
            return [doubled(graph, "grow", value, pivot)]
        return loop(graph, f"while{depth}", graph.scalar(f"n{depth}", 1, pivot), [value],
                    lambda i, values: level(depth + 1, values[0], i), pivot)

    sys.setrecursionlimit(10 * size + 100)
    total(graph, level(0, x, None))


@kind
def tf_array_read(graph, size, x):
    """A loop that writes SIZE rows of 64 floats to an array that grows, and reads each back."""
    rows = {"dtype": of_type(FLOAT), "element_shape": wire((7, of_dims([64])))}
    zero, limit = graph.scalar("zero", 0), graph.scalar("n", size)
    array = graph.node("array", "TensorArrayV3", [zero],
                       {**rows, "dynamic_size": wire((5, True)), "clear_after_read": wire((5, False))})

    def body(i, values):
        handle = enter(graph, "while", "handle", array, RESOURCE)
        row = graph.typed("while/sin", "Sin", values[:1])
        flow = graph.typed("while/write", "TensorArrayWriteV3", [handle, i, row, values[1]])
        return [graph.node("while/read", "TensorArrayReadV3", [handle, i, flow], {"dtype": of_type(FLOAT)}), flow]

    first = graph.typed("first", "Tile", [x, graph.tensor("times", INT32, [1], struct.pack("<i", 16))])
    _, flow = loop(graph, "while", limit, [first, array + ":1"], body)
    indices = graph.node("range", "Range", [zero, limit, graph.scalar("one", 1)], {"Tidx": of_type(INT32)})
    graph.node("out", "TensorArrayGatherV3", [array, indices, flow], rows)


@kind
def tf_wide_cond(graph, size, x):
    """A cond with SIZE outputs."""
    predicate = graph.placeholder("p", BOOL, [])
    values = [graph.typed(f"m{k}", "Mul", [x, graph.scalar(f"c{k}", k + 1.0)]) for k in range(size)]
    total(graph, [cond(graph, f"cond/v{k}", predicate, value) for k, value in enumerate(values)])


@kind
def tf_case(graph, size, x):
    """A case with SIZE branches."""
    gate = graph.typed("case/Switch", "_SwitchN", [x, graph.placeholder("index", INT32, [])], num_outs=count(size))
    graph.typed("out", "Merge", [graph.typed(f"case/b{k}", "Sin", [f"{gate}:{k}"]) for k in range(size)])


@kind
def tf_inputs(graph, size, x):
    """SIZE conds, each on two inputs of its own."""
    total(graph, [x, *(cond(graph, f"column{k}", graph.placeholder(f"has{k}", BOOL, []),
                            graph.placeholder(f"x{k}", FLOAT, [4])) for k in range(size))])


@kind
def tf_outputs(graph, size, x):
    """A chain of SIZE layers, with an output at each."""
    for k in range(size):
        x = graph.typed(f"layer{k}/sin", "Sin", [x])
        graph.typed(f"out{k}", "Identity", [x])


@kind
def tf_deep_scopes(graph, size, x):
    """A chain of nodes, each in a name scope within that of the one before. Their names have SIZE bytes in all."""
    for depth in range(round(size ** 0.5)):
        x = graph.typed("s/" * depth + "sin", "Sin", [x])


def declared(field, name, dims=(4,), dtype=FLOAT):
    """An input or an output. A dimension is a number or a name."""
    shape = wire(*((1, wire((1 if isinstance(dim, int) else 2, dim))) for dim in dims))
    return field, wire((1, name), (2, wire((1, wire((1, dtype), (2, shape))))))


def node(op, inputs, outputs, *attributes):
    return NODE, wire(*((1, name) for name in inputs), *((2, name) for name in outputs), (3, outputs[0]), (4, op),
                      *((5, entry) for entry in attributes))


def branch(predicate, inputs, outputs):
    """An If that gives the sine or the cosine of each input."""
    def side(name, op):
        results = [f"{output}/{op}" for output in outputs]
        body = wire((NAME, name), *(node(op, [x], [y]) for x, y in zip(inputs, results)),
                    *(declared(OUTPUT, y) for y in results))
        return wire((1, name), (6, body), (20, 5))

    return node("If", [predicate], outputs, side("then_branch", "Sin"), side("else_branch", "Cos"))


@kind
def onnx_inputs(size):
    """SIZE inputs, each with a named dimension of its own."""
    yield from (declared(INPUT, f"x{k}", [f"n{k}"]) for k in range(size))
    yield node("Concat", [f"x{k}" for k in range(size)], ["out"], attribute("axis", 0))
    yield declared(OUTPUT, "out", ["all"])


@kind
def onnx_wide_if(size):
    """An If with SIZE inputs and outputs, as a merged decoder with its caches has."""
    inputs, outputs = ([f"{stem}{k}" for k in range(size)] for stem in ("past", "present"))
    yield declared(INPUT, "p", [], ONNX_BOOL)
    yield from (declared(INPUT, name) for name in inputs)
    yield branch("p", inputs, outputs)
    yield from (declared(OUTPUT, name) for name in outputs)


@kind
def onnx_ifs(size):
    """SIZE Ifs in a row, each testing the result of the one before."""
    yield declared(INPUT, "x0")
    yield INITIALIZER, tensor("zero", FLOAT, [], [0])
    for k in range(size):
        yield node("ReduceSum", [f"x{k}"], [f"sum{k}"], attribute("keepdims", 0))
        yield node("Greater", [f"sum{k}", "zero"], [f"test{k}"])
        yield branch(f"test{k}", [f"x{k}"], [f"x{k + 1}"])
    yield declared(OUTPUT, f"x{size}")


def main():
    if len(sys.argv) != 4 or sys.argv[1] not in KINDS:
        sys.exit(__doc__ + "".join(f"\n  {name:16}{build.__doc__}" for name, build in KINDS.items()))
    name, size = sys.argv[1], int(sys.argv[2])
    with open(sys.argv[3], "wb") as file:
        if name.startswith("onnx_"):
            file.write(wire((1, 8), (7, wire((NAME, name), *KINDS[name](size))), (8, wire((2, 17)))))
        else:
            graph = Writer(file)
            KINDS[name](graph, size, graph.placeholder("x", FLOAT, [4]))
            file.write(wire((4, wire((1, 38)))))


if __name__ == "__main__":
    main()
