"""Converts seeded random ONNX models made of what the peephole rules match, and of near misses, and has ONNX Runtime
judge the results.

The inputs hold -0.0, NaN and infinities, and their open sizes are also 0 and 1. Values must be the same bit for bit,
unless the model has a convolution or a product. `--seed S --count 1 --keep FOLDER` makes one of the models again.
"""
import argparse
import itertools
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from onnx_judge import Miss, call, compare, open_session, run_session

FLOAT = TensorProto.FLOAT
END = 2**63 - 1
SIZES = [{"N": 2, "M": 3}, {"N": 1, "M": 1}, {"N": 3, "M": 2}, {"N": 0, "M": 2}, {"N": 2, "M": 0}]
INPUTS = {"x": ("N", "M", 4), "y": ("N", 1, 4), "z": (2, 1, 3), "matrix": ("N", 4), "image": ("N", 2, 4, 4)}


@dataclass(frozen=True)
class Value:
    """A float32 tensor. A dimension is a number, a name from SIZES, or None if it is any other open size."""
    name: str
    dims: tuple


def broadcast(a, b):
    rank = max(len(a), len(b))
    return tuple(n if m == 1 else m for m, n in zip((1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b))


class Model:
    """Each step takes a value and gives another. Steps come in runs of one kind, so that their ops meet."""

    def __init__(self, rng, rounds):
        self.rng, self.rounds = rng, rounds
        self.opset = rng.choice([11, 12, 13, 15, 17, 18, 21, 23])
        self.names = (f"v{number}" for number in itertools.count())
        self.nodes, self.initializers = [], []
        self.values = [Value(name, dims) for name, dims in INPUTS.items()]

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def op(self, op, *inputs, **attributes):
        self.nodes.append(helper.make_node(op, [getattr(x, "name", x) for x in inputs], [next(self.names)],
                                           **attributes))
        return self.nodes[-1].output[0]

    def constant(self, data, dtype=np.int64):
        self.initializers.append(numpy_helper.from_array(np.asarray(data, dtype), next(self.names)))
        return self.initializers[-1].name

    def weights(self, *dims, low=-1.0):
        return self.constant(np.reshape([self.rng.uniform(low, 1) for _ in range(int(np.prod(dims)))], dims),
                             np.float32)

    def spelled(self, axes, rank):
        return [axis - rank * self.chance(0.3) for axis in axes]

    def with_axes(self, op, x, axes, first_opset=13, **attributes):
        if self.opset < first_opset:
            return self.op(op, x, axes=axes, **attributes)
        return self.op(op, x, self.constant(axes), **attributes)

    def size_of(self, x, axis):
        """As a vector of one element, read from x or from another tensor that has the same size."""
        size = x.dims[axis]
        if isinstance(size, int) and self.chance(0.7):
            return self.constant([size])
        if size is not None and self.chance(0.5):
            x = self.rng.choice([other for other in self.values + [x] if size in other.dims])
            axis = x.dims.index(size)
        if self.opset >= 15 and self.chance(0.3):
            return self.op("Shape", x, start=axis, end=axis + 1)
        return self.with_axes("Unsqueeze", self.op("Gather", self.op("Shape", x), self.constant(axis)), [0])

    def vector(self, parts):
        return self.op("Concat", *parts, axis=0) if parts else self.constant([])

    def cast(self, x):
        dtypes = [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.INT64, TensorProto.INT32,
                  TensorProto.INT8, TensorProto.UINT8, TensorProto.BOOL]
        chain = [self.rng.choice(dtypes[:self.one_of(3, 8)]) for _ in range(self.rng.randint(0, 3))]
        name = x.name
        if set(chain) - set(dtypes[:3]):  # No integer stands for a NaN or an infinity.
            name = self.op("Where", self.op("Less", self.op("Abs", x), self.constant(100, np.float32)),
                           self.op("Abs", x), self.constant(0.5, np.float32))
        for dtype in chain + [FLOAT]:
            name = self.op("Cast", name, to=dtype)
            if self.chance(0.15):
                name = self.op("Reshape", name, self.op("Shape", name))
        return Value(name, x.dims)

    def squeeze(self, x):
        ones = [axis for axis, size in enumerate(x.dims) if size == 1]
        if ones and self.chance(0.55):
            axes = self.rng.sample(ones, self.rng.randint(1, len(ones)))
            return Value(self.with_axes("Squeeze", x, self.spelled(axes, len(x.dims))),
                         tuple(size for axis, size in enumerate(x.dims) if axis not in axes))
        rank = len(x.dims) + self.one_of(1, 1, 2)
        return self.unsqueezed(x, self.rng.sample(range(rank), rank - len(x.dims))) if rank < 7 else x

    def unsqueezed(self, x, axes):
        rank, sizes = len(x.dims) + len(axes), iter(x.dims)
        return Value(self.with_axes("Unsqueeze", x, self.spelled(axes, rank)),
                     tuple(1 if axis in axes else next(sizes) for axis in range(rank)))

    def reshape(self, x):
        rank = len(x.dims)
        if self.chance(0.15):
            axis = self.rng.randint(0, rank)
            return Value(self.op("Flatten", x, axis=axis), (None, None) if (rank, axis) != (2, 1) else x.dims)
        order = list(range(rank))
        if self.chance(0.25):
            self.rng.shuffle(order)
        parts, dims = [self.size_of(x, axis) for axis in order], [x.dims[axis] for axis in order]
        if dims and dims[-1] == 4 and self.chance(0.5):
            parts[-1:], dims[-1:] = [self.constant([2, 2])], [2, 2]
        elif len(dims) > 1 and self.chance(0.3):
            parts[:2], dims[:2] = [self.op("Mul", *parts[:2])], [None]
        elif dims and order[0] == 0 and self.chance(0.2):
            parts[0] = self.constant([0])
        if dims and self.chance(0.3):
            parts[self.rng.randrange(max(len(parts) - 1, 1))] = self.constant([-1])
            dims = dims if len(parts) > 1 or len(dims) == 1 else [None]
        if len(dims) < 6 and self.chance(0.2):
            parts, dims = parts + [self.constant([1])], dims + [1]
        attributes = {"allowzero": 1} if self.opset >= 14 and self.chance(0.3) else {}
        return Value(self.op("Reshape", x, self.vector(parts), **attributes), tuple(dims))

    def transpose(self, x):
        order = list(range(len(x.dims)))
        if not order or self.chance(0.2):
            return Value(self.op("Transpose", x), x.dims[::-1])
        if self.chance(0.8):
            self.rng.shuffle(order)
        return Value(self.op("Transpose", x, perm=order), tuple(x.dims[axis] for axis in order))

    def expand(self, x):
        parts, dims = [], list(x.dims)
        for axis, size in enumerate(x.dims):
            if size == 1 and self.chance(0.3):
                source = self.one_of(self.values[0], self.values[2])
                parts.append(self.size_of(source, 0))
                dims[axis] = source.dims[0]
            else:
                parts.append(self.constant([1]) if self.chance(0.4) else self.size_of(x, axis))
        if len(dims) < 5 and self.chance(0.15):
            parts, dims = [self.constant([1])] + parts, [1] + dims
        return Value(self.op("Expand", x, self.vector(parts)), tuple(dims))

    def slice(self, x):
        if not x.dims:
            return x
        axis = self.rng.randrange(len(x.dims))
        start, end, step = self.one_of((0, END, 1), (0, END, 1), (0, None, 1), (0, None, 1), (1, END, 1), (0, -1, 1),
                                       (0, 3, 1), (0, END, 2), (-1, -END, -1), (-2, END, 1), (-2, END, -1))
        is_whole = (start, end, step) in ((0, END, 1), (0, None, 1), (-1, -END, -1))
        name = self.op("Slice", x, self.constant([start]), self.constant([end]) if end else self.size_of(x, axis),
                       self.constant(self.spelled([axis], len(x.dims))), self.constant([step]))
        return Value(name, x.dims if is_whole else x.dims[:axis] + (None,) + x.dims[axis + 1:])

    def concat(self, x):
        if not x.dims or sum(size is None for size in x.dims) > 2:
            return x
        axis = self.one_of(0, len(x.dims) - 1)
        empty = self.op("Slice", x, self.constant([0]), self.constant([0]), self.constant([axis]))
        others = self.one_of([], [empty], [self.op("Neg", x)])
        if others and self.chance(0.4):
            inner_axis = axis if len(x.dims) == 1 or self.chance(0.7) else None
            others = [self.op("Concat", others[0], x, axis=axis) if inner_axis is not None else others[0]]
        parts = self.rng.sample([x] + others, 1 + len(others))
        return Value(self.op("Concat", *parts, axis=self.spelled([axis], len(x.dims))[0]),
                     x.dims[:axis] + (None,) + x.dims[axis + 1:] if others else x.dims)

    def arithmetic(self, x):
        last = x.dims[-1] if x.dims and isinstance(x.dims[-1], int) else 1
        dims = self.one_of((), (), (1,), (last,), (3 if last == 1 and x.dims[-1:] == (1,) else 1,),
                           (1,) * min(len(x.dims) + 1, 6))
        data = np.full(dims, self.one_of(0.0, -0.0, 1.0, 1.0, -1.0))
        if data.size > 1 and self.chance(0.3):
            data.flat[-1] = 2
        operands = [x, self.constant(data, np.float32)]
        if self.chance(0.2):
            return Value(self.op("Where", self.constant(data == 1, bool), *self.rng.sample(operands, 2)),
                         broadcast(x.dims, dims))
        return Value(self.op(self.one_of("Add", "Sub", "Mul", "Div"), *operands[::self.one_of(1, 1, -1)]),
                     broadcast(x.dims, dims))

    def other(self, x):
        rank, kind = len(x.dims), self.rng.randrange(7)
        if kind == 0 and self.opset >= 12:
            ratio, training = self.one_of((0.5, False), (0.0, True))
            return Value(self.op("Dropout", x, self.constant(ratio, np.float32), self.constant(training, bool)), x.dims)
        if kind == 1 and rank:
            return Value(self.op("Tile", x, self.constant([1] * rank)), x.dims)
        if kind == 2 and rank:
            count = self.one_of(0, 0, 1)
            return Value(self.op("Pad", x, self.constant([0] * (2 * rank - 1) + [count])),
                         x.dims[:-1] + (None,) if count else x.dims)
        if kind in (3, 4) and (axes := [axis for axis, size in enumerate(x.dims) if isinstance(size, int)]):
            axis = self.rng.choice(axes)
            name = (self.op("Gather", x, self.constant(self.one_of(0, -1)), axis=axis) if kind == 3 else
                    self.with_axes("ReduceSum", self.op("Sign", self.op("Abs", x)), [axis], keepdims=0))
            return self.unsqueezed(Value(name, x.dims[:axis] + x.dims[axis + 1:]),
                                   [axis if self.chance(0.7) else self.rng.randrange(rank)])
        return Value(self.op(self.one_of("Neg", "Neg", "Abs", "Sum", "Max"), x), x.dims)

    def convolution(self):
        x = "image"
        if self.chance(0.4):
            pads = [0, 0, 1, 0, 0, 0, 1, 2] if self.chance(0.8) else [1, 0, 0, 1, 0, 0, 0, 1]
            value = [self.constant(self.one_of(0, 0, 1), np.float32)] * self.chance(0.5)
            x = self.op("Pad", x, self.constant(pads), *value, mode=self.one_of("constant", "constant", "edge"))
        group, is_transposed = self.one_of(1, 1, 2), self.chance(0.25)
        padding = self.one_of({}, {"pads": [1, 0, 0, 1]}, {"auto_pad": "VALID" if is_transposed else "SAME_UPPER"})
        kernel = 1 if x == "image" and not padding else 2
        y = self.op("ConvTranspose" if is_transposed else "Conv", x,
                    self.weights(*((2, 4 // group) if is_transposed else (4, 2 // group)), kernel, kernel),
                    *[self.weights(4)] * self.chance(0.5), group=group, **padding)
        for _ in range(self.rng.randint(1, 3)):
            if self.chance(0.15):
                self.values.append(Value(y, (None, 4, None, None)))
            if self.chance(0.5):
                y = self.op("BatchNormalization", y, self.weights(4), self.weights(4), self.weights(4),
                            self.weights(4, low=0.1), epsilon=self.one_of(1e-5, 0.5))
            else:
                dims = self.one_of((), (4, 1, 1), (1, 4, 1, 1), *[(4,), (4, 1)] * (kernel == 1))
                y = self.op(self.one_of("Add", "Mul", "Sub"), *self.rng.sample([y, self.weights(*dims)], 2))
        return Value(y, (None, 4, None, None))

    def product(self):
        x = self.one_of(*(x for x in self.values[:5] if x.dims[-1] == 4))
        columns = self.one_of(1, 3)
        dims = self.one_of((), (columns,), (1, columns), (1, 1, columns), (3,))
        operands = [self.op("MatMul", x, self.weights(4, columns)), self.weights(*dims)]
        return Value(self.op("Add", *self.rng.sample(operands, 2)), broadcast(x.dims[:-1] + (columns,), dims))

    def run_of_steps(self, x):
        kinds = [self.cast, self.squeeze, self.reshape, self.transpose, self.expand, self.slice, self.concat,
                 self.arithmetic, self.other]
        steps = self.rng.sample(kinds, self.one_of(1, 2))
        for _ in range(self.rng.randint(1, 4)):
            x = self.rng.choice(steps)(x)
            if self.chance(0.15):
                self.values.append(x)
        return x

    def repeated_in_branch(self, x):
        """The same steps outside and inside an If, and then other steps in its other branch."""
        state, sources = self.rng.getstate(), list(self.values)
        results, graphs, outer = [self.run_of_steps(x)], [], self.nodes
        for is_repeat in (True, False):
            if is_repeat:
                self.rng.setstate(state)
            self.nodes, self.values = [], list(sources)
            name = self.op("Reshape", self.op("Identity", self.run_of_steps(x)), self.constant([-1]))
            graphs.append(helper.make_graph(self.nodes, name, [], [helper.make_tensor_value_info(name, FLOAT, [None])]))
        self.nodes, self.values = outer, sources + results
        return Value(self.op("If", "p", then_branch=graphs[0], else_branch=graphs[1]), (None,))

    def build(self):
        for _ in range(self.rng.randint(2, 6)):
            x = self.rng.choice(self.values)
            if self.rounds:
                self.values.append(self.one_of(self.convolution, self.convolution, self.product)())
            else:
                step = self.repeated_in_branch if self.chance(0.15) else self.run_of_steps
                result = step(x)  # It may add values of its own.
                self.values.append(result)
        outputs = [Value(self.op("Identity", x), (None,) * len(x.dims)) for x in self.values[len(INPUTS):]]
        inputs = [helper.make_tensor_value_info(name, FLOAT, dims) for name, dims in INPUTS.items()]
        inputs.append(helper.make_tensor_value_info("p", TensorProto.BOOL, []))
        graph = helper.make_graph(self.nodes, "graph", inputs,
                                  [helper.make_tensor_value_info(x.name, FLOAT, x.dims) for x in outputs],
                                  self.initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)],
                                 ir_version=8 if self.opset < 19 else 10)


def random_feed(rng, sizes, is_finite):
    numbers = [0.0, -0.0, 0.5, -1.25, 2.75, 1 / 3, 99.9] + [np.nan, np.inf, -np.inf, 1e-40, 70000.0] * (not is_finite)
    feed = {"p": np.array(rng.random() < 0.5)}
    for name, dims in INPUTS.items():
        dims = [sizes.get(size, size) for size in dims]
        feed[name] = np.float32([rng.choice(numbers[:6] if is_finite else numbers) if rng.random() < 0.6 else
                                 rng.uniform(-2, 2) for _ in range(np.prod(dims))]).reshape(dims)
    return feed


def outputs_or_none(path, feeds, optimise):
    """A size of 0 rightly fails many a Reshape, and only the runs that succeed bind the converted model."""
    def attempt(work, *arguments):
        try:
            return work(*arguments)
        except Exception:  # Its errors have no common base.
            return None
    session = attempt(open_session, path, optimise)
    return [session and attempt(run_session, session, feed) for feed in feeds]


def difference(got, want, exactly, keeps_signs):
    try:
        compare("output", got, want, *([0, 0] if exactly else []))
    except Miss as miss:
        return str(miss)
    for index, (a, b) in enumerate(zip(got, want) if exactly and keeps_signs else []):
        if not (np.isnan(b) | (a.view(np.int32) == b.view(np.int32))).all():
            return f"output[{index}] has other bits: {a.ravel()[:12]}, expected {b.ravel()[:12]}"
    return None


def node_count(graph):
    return sum(1 + sum(node_count(item.g) for item in node.attribute) for node in graph.node)


def check(binary, seed, scratch):
    """Returns the runs that were compared, and the nodes before and after."""
    rng = random.Random(seed)
    rounds = rng.random() < 0.2
    model, original, written = Model(rng, rounds).build(), scratch / "original.onnx", scratch / "written.onnx"
    onnx.save(model, original)
    feeds = [random_feed(rng, sizes, rounds) for sizes in SIZES]
    expected = outputs_or_none(original, feeds, False)
    if not expected[0]:  # A few are drawn with shapes that cannot fit.
        return 0, 0, 0
    call(binary, "convert", original, "-o", written)
    onnx.checker.check_model(str(written), full_check=True)
    compared = 0
    keeps_signs = b"Where" not in model.SerializeToString()  # ONNX Runtime's Where turns -0.0 into 0.0.
    for optimise in (False, True):
        # The optimiser itself drops x + 0.0, and gets some chains of Casts wrong.
        exactly = not rounds and not optimise
        originals = outputs_or_none(original, feeds, True) if optimise else expected
        for sizes, got, own, want in zip(SIZES, outputs_or_none(written, feeds, optimise), originals, expected):
            if not want or not own or difference(own, want, exactly, keeps_signs):
                continue
            if problem := difference(got, want, exactly, keeps_signs) if got else "it fails":
                raise Miss(f"with {sizes} and the optimiser {'on' if optimise else 'off'}, {problem}")
            compared += 1
    return compared, node_count(model.graph), node_count(onnx.load(written).graph)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0, help="that of the first model; each next one has 1 more")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the last model and its result")
    args = parser.parse_args()
    passed, totals = 0, np.zeros(3, int)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seed, args.seed + args.count):
            try:
                totals += check(args.binary, seed, args.keep or Path(scratch))
                passed += 1
            except Exception as error:  # A model that could not be judged is a miss too.
                print(f"FAIL seed {seed}: {' '.join(str(error).split())[:400]}", flush=True)
    print(f"onnx peepholes {passed}/{args.count}, in {totals[0]} runs; {totals[1]} nodes became {totals[2]}")
    return 0 if passed == args.count and totals[0] > passed else 1


if __name__ == "__main__":
    sys.exit(main())
