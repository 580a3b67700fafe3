"""Has ONNX Runtime judge symbolic sizes: symbolic_sizes.py SWITCHYARD [COUNT [FIRST_SEED]]

Each seeded model is a chain of ops that change shapes, with guards that compare the dimensions on the way. On random
sizes, each dimension that the converted file claims must be what a run gives, and each guard must go the same way.
"""
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx_judge import Miss, call, open_session, run_session

INPUTS = {"x": ["batch", "seq", 4], "y": ["batch", "past", 4], "z": ["rows", "seq", 2]}
END = 2**63 - 1


class Chain:
    """Every tensor in it has rank 3."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes, self.constants, self.tensors, self.outputs = [], [], list(INPUTS), []
        self.joins, self.targets = [], []

    def op(self, name, *inputs, count=1, **attributes):
        outputs = [f"{name}{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(name, [self.value(item) for item in inputs], outputs, **attributes))
        return self.random.choice(outputs)

    def value(self, item):
        if isinstance(item, str):
            return item
        self.constants.append(numpy_helper.from_array(np.array(item), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def dim(self, tensor, axis):
        if self.random.random() < 0.5:
            return self.op("Shape", tensor, start=axis, end=axis + 1)
        return self.op("Gather", self.op("Shape", tensor), [axis])

    def size(self):
        """A vector of one size, perhaps computed."""
        pick = self.random.choice
        size = self.dim(pick(self.tensors), pick([0, 1, 1, 2]))
        if self.random.random() < 0.5:
            return size
        name = pick(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
        return self.op(name, size, [pick([1, 2, 3])] if name in ("Div", "Mod") or pick([0, 1]) else self.size())

    def vector(self, *pieces):
        return self.op("Concat", *[piece if isinstance(piece, str) else [piece] for piece in pieces], axis=0)

    def join(self, a, b, axis):
        self.joins.append((a, b, axis))
        return self.op("Concat", a, b, axis=axis)

    def target(self, *pieces):
        self.targets.append(self.vector(*pieces))
        self.outputs.append(helper.make_tensor_value_info(self.targets[-1], TensorProto.INT64, [3]))
        return self.targets[-1]

    def values_of(self, feed, results):
        return feed | {info.name: value for info, value in zip(self.outputs, results)}

    def step(self, x):
        pick, op = self.random.choice, self.op
        axis = pick([0, 1, 1, 2])
        a, b, c = (lambda index=index: self.dim(x, index) for index in range(3))
        return pick([
            lambda: op("Transpose", x, perm=self.random.sample(range(3), 3)),
            lambda: self.join(x, pick([x, pick(self.tensors)]), axis),
            lambda: op("Add", x, op("ReduceSum", pick(self.tensors), [pick([0, 2]), pick([1, 2])][:pick([1, 2])])),
            lambda: op("Mul", x, op("Slice", x, [0], self.size(), [axis])),
            lambda: op("MatMul", x, op("Transpose", pick([x, pick(self.tensors)]), perm=[0, 2, 1])),
            lambda: op("Slice", x, pick([[0], [1], [-2], self.size()]), pick([[END], [-1], [3], self.size()]), [axis],
                       [pick([1, 1, 2, 3])]),
            lambda: op("Slice", x, [-1], [-END], [axis], [pick([-1, -2])]),
            lambda: op("Reshape", x, self.target(*pick([
                lambda: (a(), -1, c()), lambda: (0, -1, 1), lambda: (-1, b(), 1), lambda: (b(), a(), c()),
                lambda: (op("Mul", a(), b()), 1, -1), lambda: (-1, 1, 2), lambda: (self.size(), -1, 1)])())),
            lambda: op("Unsqueeze", op("Flatten", x, axis=pick([0, 1, 2, -1])), [axis]),
            lambda: op("Expand", op("ReduceSum", x, [axis]), self.vector(*(
                self.size() if index == axis else 1 for index in range(3)))),
            lambda: op("Tile", x, self.vector(1, pick([2, self.size()]), 1)),
            lambda: op("Pad", x, self.vector(0, pick([1, -1, self.size()]), 0, 0, pick([0, 2]), 0)),
            lambda: op("Split", x, axis=axis, count=(count := pick([2, 3])), num_outputs=count),
            lambda: op(pick(["MaxPool", "AveragePool"]),
                       op("Pad", op("Transpose", x, perm=[0, 2, 1]), [0, 0, 3, 0, 0, 0]),
                       kernel_shape=[pick([1, 2, 3])], strides=[pick([1, 2, 3])], ceil_mode=pick([0, 1])),
            lambda: op("Gather", x, op("Range", *(op("Squeeze", end) for end in ([0], self.dim(x, axis))),
                                       pick([1, 2])), axis=axis),
            lambda: op("ConstantOfShape", self.vector(self.size(), a(), 2)),
        ])()

    def guard(self):
        test = self.op(self.random.choice(["Equal", "Equal", "Less", "GreaterOrEqual"]), self.size(),
                       self.size() if self.random.random() < 0.7 else [self.random.choice([0, 1, 4])])
        branches = {}
        for side, number in (("then_branch", 1), ("else_branch", 2)):
            name = f"{side}{len(self.nodes)}"
            branches[side] = helper.make_graph([helper.make_node("Constant", [], [name], value_int=number)], name, [],
                                               [helper.make_tensor_value_info(name, TensorProto.INT64, [])])
        self.outputs.append(helper.make_tensor_value_info(self.op("If", test, **branches), TensorProto.INT64, []))

    def model(self):
        for _ in range(self.random.randint(2, 5)):
            self.tensors.append(self.step(self.random.choice(self.tensors[-2:])))
            self.outputs.append(helper.make_tensor_value_info(self.tensors[-1], TensorProto.FLOAT, [None] * 3))
            self.guard()
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in INPUTS.items()]
        graph = helper.make_graph(self.nodes, "chain", inputs, self.outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def check_claims(claims, session, feed, sizes):
    checked = 0
    for info, value in zip(claims, run_session(session, feed)):
        for dim, real in zip(info.type.tensor_type.shape.dim, value.shape):
            if dim.dim_param and set(re.findall(r"[a-z_]\w*", dim.dim_param)) <= {*sizes, "min", "max"}:
                checked += 1
                if eval(dim.dim_param, {}, sizes) != real:
                    raise Miss(f"{info.name} has {real} for {dim.dim_param}, with {sizes}")
    return checked


def runs_that_suit(chain, reference):
    for _ in range(12):
        sizes = {name: chain.random.choice([0, 1, 1, 2, 2, 3, 4, 6, 9]) for name in ("batch", "seq", "past", "rows")}
        feed = {name: np.ones([sizes.get(dim, dim) for dim in dims], np.float32) for name, dims in INPUTS.items()}
        try:
            results = run_session(reference, feed)
        except Exception:  # These sizes do not suit the chain.
            continue
        # The runtime lets an empty part of a Concat have any shape, which the specification does not.
        values = chain.values_of(feed, results)
        if all((np.delete(values[a].shape, axis) == np.delete(values[b].shape, axis)).all()
               for a, b, axis in chain.joins):
            yield sizes, feed, results


def check(binary, seed, scratch):
    """Returns how many runs were compared, how many claims held, and how many guards folded."""
    chain = Chain(seed)
    model = chain.model()
    original, written, opened = (scratch / f"{name}.onnx" for name in ("original", "written", "opened"))
    onnx.save(model, original)
    try:
        reference = open_session(original, optimise=False)
    except Exception:  # Its static shapes contradict each other.
        return 0, 0, 0
    runs = list(runs_that_suit(chain, reference))
    if not any(all(sizes.values()) for sizes, _, _ in runs):
        return 0, 0, 0
    call(binary, "convert", original, "-o", written)
    result = onnx.load(written)
    folded = sum((node.op_type == "If") * sign for sign, some in ((1, model), (-1, result)) for node in some.graph.node)
    result.graph.output.extend(result.graph.value_info)
    claims = [onnx.ValueInfoProto.FromString(info.SerializeToString()) for info in result.graph.output]
    for info in result.graph.output:
        info.type.tensor_type.ClearField("shape")
    del result.graph.value_info[:]
    onnx.save(result, opened)
    try:
        converted, every_value = open_session(written, optimise=False), open_session(opened, optimise=False)
    except Exception as error:  # Its errors have no common base.
        raise Miss(f"what was written does not load: {error}") from error
    checked = 0
    for sizes, feed, expected in runs:
        try:
            results = run_session(converted, feed)
        except Exception as error:  # Its errors have no common base.
            raise Miss(f"what was written fails with {sizes}: {error}") from error
        for info, a, b in zip(model.graph.output, expected, results):
            if a.shape != b.shape or (a.ndim == 0 and a != b):
                raise Miss(f"{info.name} differs with {sizes}")
        # What is shown may be off once a Reshape is given a size of 0, and another size is 0 too.
        values = chain.values_of(feed, expected)
        allowed = 1 if list(sizes.values()).count(0) < 2 else 0
        if all(np.sum(values[name] == 0) <= allowed for name in chain.targets):
            checked += check_claims(claims, every_value, feed, sizes)
    return len(runs), checked, folded


def main():
    binary, count, first = sys.argv[1], *map(int, sys.argv[2:] + ["300", "0"][len(sys.argv) - 2:])
    totals, misses = np.zeros(3, int), 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + count):
            try:
                totals += check(binary, seed, Path(scratch))
            except Miss as miss:
                misses += 1
                print(f"seed {seed}: {miss}")
    print("symbolic sizes {}/{}: {} runs, {} claims, {} guards folded".format(count - misses, count, *totals))
    return 1 if misses or not totals.all() else 0


if __name__ == "__main__":
    sys.exit(main())
