"""Converts seeded random ONNX models of nested If, Loop and Scan, and has ONNX Runtime judge the results.

The models have sequences, captures, names that sibling scopes reuse, constant conditions, loops of no trips and
arithmetic on shapes. `--seed S --count 1 --keep FOLDER` makes one of them again.
"""
import itertools
import multiprocessing
import random
import sys
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from onnx_judge import Miss, call, check_seeds, compare, open_session, run_session, run_switchyard

FLOAT, INT, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
DEEPEST = 3
open_sizes = (f"size{number}" for number in itertools.count())


@dataclass(frozen=True)
class Value:
    """A dimension is a number, "N" for the rows of the input x, or another word that equal sizes share.

    Integers and booleans are scalars. A sequence holds floats of the shape `dims`.
    """
    name: str
    dtype: int
    dims: tuple = ()
    is_sequence: bool = False


def is_stable(dims):
    """Whether a loop can stack such rows, and all runtimes agree on the shape of none."""
    return all(isinstance(size, int) or size == "N" for size in dims)


def reopened(x):
    return replace(x, dims=(next(open_sizes),) + x.dims[1:])


def sum_of_sizes(a, b):
    return a + b if isinstance(a, int) and isinstance(b, int) else next(open_sizes)


class Scope:
    """One graph. Its names depend only on its depth, so siblings give them to different values."""

    def __init__(self, rng, opset, outer=None, is_branch=False):
        self.rng, self.opset = rng, opset
        self.depth = outer.depth + 1 if outer else 0
        self.is_in_branch = is_branch or bool(outer and outer.is_in_branch)
        self.values = list(outer.values) if outer else []
        self.names = (f"{'abcde'[self.depth]}{number}" for number in itertools.count())
        self.inputs, self.nodes, self.initializers, self.made = [], [], [], []

    def inner(self, is_branch=False):
        return Scope(self.rng, self.opset, self, is_branch)

    def chance(self, probability):
        return self.rng.random() < probability

    def add_input(self, like):
        self.inputs.append(replace(like, name=like.name if self.depth == 0 else next(self.names)))
        self.values.append(self.inputs[-1])
        return self.inputs[-1]

    def add_node(self, op, inputs, likes, **attributes):
        outputs = [replace(like, name=next(self.names)) for like in likes]
        self.nodes.append(helper.make_node(op, [x.name if x else "" for x in inputs], [x.name for x in outputs],
                                           **attributes))
        self.made += outputs
        self.values += [x for x in outputs if x.dtype == FLOAT or not x.dims]
        return outputs

    def op(self, op, inputs, dtype, dims=(), is_sequence=False, **attributes):
        return self.add_node(op, inputs, [Value("", dtype, tuple(dims), is_sequence)], **attributes)[0]

    def constant(self, array):
        array = np.asarray(array)
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        if self.chance(0.5):
            return self.op("Constant", [], dtype, array.shape, value=numpy_helper.from_array(array))
        self.initializers.append(numpy_helper.from_array(array, next(self.names)))
        return Value(self.initializers[-1].name, dtype, array.shape)

    def pick(self, fits):
        """Recent values are likelier, so that chains form."""
        found = [x for x in self.values if fits(x)]
        return found[-1 - min(int(self.rng.expovariate(0.3)), len(found) - 1)] if found else None

    def tensor(self, fits=lambda dims: True):
        return self.pick(lambda x: x.dtype == FLOAT and not x.is_sequence and fits(x.dims))

    def integer(self):
        return self.constant(np.int64(self.rng.randint(0, 3))) if self.chance(0.3) else self.scalar(INT)

    def scalar(self, dtype):
        return self.pick(lambda x: x.dtype == dtype and not x.dims and not x.is_sequence)

    def condition(self):
        return self.constant(self.chance(0.5)) if self.chance(0.25) else self.scalar(BOOL)

    def shape_of(self, x):
        return self.op("Shape", [x], INT, [len(x.dims)])

    def size_along(self, x, axis):
        return self.op("Gather", [self.shape_of(x), self.constant(np.int64(axis))], INT)

    def vector_of(self, scalar):
        return self.op("Unsqueeze", [scalar, self.constant(np.int64([0]))], INT, [1])

    def few(self):
        """An integer from 0 to 3."""
        if self.chance(0.4):
            return self.constant(np.int64(self.rng.choice([0, 0, 1, 2, 3])))
        return self.op("Min", [self.op("Abs", [self.scalar(INT)], INT), self.constant(np.int64(3))], INT)

    def total(self):
        return self.op("ReduceSum", [self.tensor()], FLOAT, keepdims=0)

    def grown(self, x):
        other = self.tensor(lambda dims: len(dims) == len(x.dims) and dims[1:] == x.dims[1:]) or x
        return self.op("Concat", [x, other], FLOAT, (sum_of_sizes(x.dims[0], other.dims[0]),) + x.dims[1:], axis=0)

    def appended(self, sequence):
        item = self.tensor(lambda dims: dims == sequence.dims)
        position = self.constant(np.int64(0)) if self.chance(0.3) else None
        return self.op("SequenceInsert", [sequence, item] + [position] * bool(position), FLOAT, sequence.dims, True)

    def stacked(self, sequence):
        return self.op("ConcatFromSequence", [sequence], FLOAT, (next(open_sizes),) + sequence.dims, axis=0, new_axis=1)

    def sequence(self):
        if (found := self.pick(lambda x: x.is_sequence)) and self.chance(0.7):
            return found
        item = self.tensor(is_stable)
        if self.chance(0.5):
            return self.op("SequenceEmpty", [], FLOAT, item.dims, True)
        return self.op("SequenceConstruct", [item] * self.rng.randint(1, 2), FLOAT, item.dims, True)

    def add_arithmetic(self):
        x = self.tensor()
        if self.chance(0.4):
            return self.op(self.rng.choice(["Neg", "Tanh", "Identity", "Abs"]), [x], FLOAT, x.dims)
        other = self.rng.choice([lambda: self.tensor(lambda dims: dims in (x.dims, ())),
                                 lambda: self.constant(np.float32(self.rng.choice([0.5, -1.25]))),
                                 lambda: self.op("Cast", [self.few()], FLOAT, to=FLOAT)])()
        return self.op(self.rng.choice(["Add", "Sub", "Max"]), [x, other], FLOAT, x.dims)

    def add_integer(self):
        x = self.tensor(len)
        self.rng.choice([lambda: self.size_along(x, self.rng.randrange(-len(x.dims), len(x.dims))),
                         lambda: self.op("Size", [x], INT),
                         lambda: self.op("Mul", [self.few(), self.few()], INT),
                         lambda: self.op(self.rng.choice(["Add", "Sub"]), [self.integer(), self.integer()], INT)])()

    def add_condition(self):
        self.rng.choice([
            lambda: self.op(self.rng.choice(["Less", "Equal"]), [self.integer(), self.integer()], BOOL),
            lambda: self.op("Greater", [self.total(), self.constant(np.float32(0.3137))], BOOL),
            lambda: self.op(self.rng.choice(["Not", "Identity"]), [self.condition()], BOOL),
            lambda: self.op(self.rng.choice(["And", "Or"]), [self.condition(), self.condition()], BOOL)])()

    def add_reshaping(self):
        x = self.tensor(len)
        zero, one = (lambda: self.constant(np.int64(0))), (lambda: self.constant(np.int64(1)))
        self.rng.choice([
            lambda: self.grown(x),
            lambda: self.op("Transpose", [x], FLOAT, x.dims[::-1]),
            lambda: self.op("ConstantOfShape", [self.shape_of(x)], FLOAT, x.dims,
                            value=numpy_helper.from_array(np.float32([0.75]))),
            lambda: self.op("Expand", [self.total(), self.op("Concat", [
                self.vector_of(self.size_along(x, 0)), self.constant(np.int64([2]))], INT, [2], axis=0)],
                FLOAT, (x.dims[0], 2)),
            lambda: self.op("Reshape", [x, self.vector_of(self.op("Size", [x], INT))], FLOAT, [next(open_sizes)]),
            lambda: self.op("Slice", [x, self.vector_of(zero()), self.vector_of(self.few())], FLOAT,
                            (next(open_sizes),) + x.dims[1:]),
            lambda: self.op("Cast", [self.op("Range", [zero(), self.few(), one()], INT, [next(open_sizes)])], FLOAT,
                            [next(open_sizes)], to=FLOAT),
            lambda: self.op("Neg", [self.constant(np.arange(self.rng.randint(1, 3), dtype=np.float32))], FLOAT,
                            [next(open_sizes)])])()

    def add_sequence_op(self):
        sequence = self.sequence()
        if self.chance(0.3):
            return self.op("SequenceLength", [sequence], INT)
        sequence = self.appended(sequence)
        return self.rng.choice([
            lambda: self.op("SequenceAt", [sequence, self.constant(np.int64(self.rng.choice([0, -1])))], FLOAT,
                            sequence.dims),
            lambda: self.stacked(sequence),
            lambda: self.op("SequenceErase", [sequence], FLOAT, sequence.dims, True)])()

    def fill(self, count):
        simple = [self.add_arithmetic] * 2 + [self.add_integer, self.add_condition, self.add_reshaping,
                                              self.add_sequence_op]
        nested = [self.add_if, self.add_if, self.add_loop, self.add_loop, self.add_scan]
        for _ in range(count):
            self.rng.choice(nested if self.chance(0.35 * (1 - self.depth / DEEPEST)) else simple)()

    def any_value(self):
        return self.rng.choice([self.tensor, self.tensor, self.tensor, self.integer, self.condition, self.sequence])()

    def alike(self, like, same_sizes=True):
        def fits(x):
            same_shape = x.dims == like.dims if same_sizes or like.is_sequence else len(x.dims) == len(like.dims)
            return (x.dtype, x.is_sequence) == (like.dtype, like.is_sequence) and same_shape
        return self.pick(fits) or like

    def add_if(self):
        likes = [self.any_value() for _ in range(self.rng.randint(1, 3))]
        condition = self.condition()
        graphs, results = [], []
        for branch in (self.inner(True), self.inner(True)):
            branch.fill(self.rng.randint(0, 4))
            results.append([like if self.chance(0.2) else branch.alike(like, self.chance(0.5)) for like in likes])
            graphs.append(branch.graph(results[-1]))
        outputs = [replace(a, dims=tuple(m if m == n else next(open_sizes) for m, n in zip(a.dims, b.dims)))
                   for a, b in zip(*results)]
        self.add_node("If", [condition], outputs, then_branch=graphs[0], else_branch=graphs[1])

    def next_value(self, parameter, grows):
        if grows:
            bounds = [self.constant(np.int64([bound])) for bound in (0, 1)]
            row = self.op("Slice", [parameter] + bounds, FLOAT, reopened(parameter).dims)
            return self.op("Concat", [parameter, row], FLOAT, reopened(parameter).dims, axis=0)
        if self.chance(0.2):
            return parameter
        return self.appended(parameter) if parameter.is_sequence and self.chance(0.7) else self.alike(parameter)

    def add_loop(self):
        firsts = [self.any_value() for _ in range(self.rng.randint(0, 3))]
        limit = self.few()
        has_count = self.chance(0.75)
        condition = self.condition() if not has_count or self.chance(0.6) else None
        growing = [x.dtype == FLOAT and bool(x.dims) and not x.is_sequence and self.chance(0.3) for x in firsts]
        body = self.inner()
        counter, going = body.add_input(Value("", INT)), body.add_input(Value("", BOOL))
        parameters = [body.add_input(reopened(x) if grows else x) for x, grows in zip(firsts, growing)]
        body.fill(self.rng.randint(1, 5))
        if not has_count:
            going = body.op("Less", [counter, limit], BOOL)
        elif condition and self.chance(0.5):
            going = body.condition()
        results = [body.next_value(x, grows) for x, grows in zip(parameters, growing)]
        rows = [body.tensor(is_stable) if self.chance(0.8) else body.scalar(INT)
                for _ in range(self.rng.randint(0 if firsts else 1, 2))]
        outputs = [reopened(x) if grows else x for x, grows in zip(firsts, growing)]
        outputs += [replace(x, dims=(next(open_sizes), *(next(open_sizes) if n == "N" else n for n in x.dims)))
                    for x in rows]
        count = limit if has_count else None
        # ONNX Runtime 1.24 crashes when it folds an If around a Loop that leaves out an input.
        if self.is_in_branch:
            count, condition = count or self.constant(np.int64(2**63 - 1)), condition or self.constant(True)
        self.add_node("Loop", [count, condition] + firsts, outputs,
                      body=body.graph([going] + results + rows, len(rows)))

    def add_scan(self):
        scanned = self.tensor(lambda dims: dims and is_stable(dims))
        axis = self.rng.randrange(len(scanned.dims))
        states = [self.tensor(is_stable) for _ in range(self.rng.randint(0, 2))]
        body = self.inner()
        parameters = [body.add_input(x) for x in states]
        body.add_input(replace(scanned, dims=scanned.dims[:axis] + scanned.dims[axis + 1:]))
        body.fill(self.rng.randint(1, 4))
        results = [body.next_value(x, False) for x in parameters]
        row = body.tensor(is_stable)
        place = self.rng.randint(0, len(row.dims))
        stacked = replace(row, dims=row.dims[:place] + (scanned.dims[axis],) + row.dims[place:])
        self.add_node("Scan", states + [scanned], states + [stacked], body=body.graph(results + [row], 1),
                      num_scan_inputs=1, scan_input_axes=[axis], scan_output_axes=[place],
                      scan_input_directions=[self.rng.randint(0, 1)], scan_output_directions=[self.rng.randint(0, 1)])

    def declare(self, value, exactly):
        dims = [size if is_stable([size]) and (exactly or self.chance(0.7)) else None for size in value.dims]
        if value.is_sequence:
            return helper.make_tensor_sequence_value_info(value.name, value.dtype, dims if self.chance(0.5) else None)
        return helper.make_tensor_value_info(value.name, value.dtype, dims)

    def copy(self, x):
        if x.is_sequence and self.opset < 14:
            item = self.tensor(lambda dims: dims == x.dims)
            longer = self.op("SequenceInsert", [x, item], FLOAT, x.dims, True)
            return self.op("SequenceErase", [longer], FLOAT, x.dims, True)
        return self.add_node("Identity", [x], [x])[0]

    def graph(self, results, row_count=0):
        """Each output of a subgraph must come from a node of its own."""
        outputs = []
        for x in results:
            outputs.append(x if x in self.made and x not in outputs and self.chance(0.7) else self.copy(x))
        described = [x for x in self.made if x not in outputs and self.chance(0.2)]
        return helper.make_graph(
            self.nodes, "graph", [self.declare(x, self.depth == 0) for x in self.inputs],
            [self.declare(x, index >= len(outputs) - row_count) for index, x in enumerate(outputs)],
            self.initializers, value_info=[self.declare(x, False) for x in described])


def random_model(rng):
    opset = rng.choice([13, 16, 17, 18, 21, 23])
    root = Scope(rng, opset)
    for value in (Value("x", FLOAT, ("N", 2)), Value("v", FLOAT, (3,)), Value("n", INT), Value("p", BOOL)):
        root.add_input(value)
    root.fill(rng.randint(2, 5))
    results = []
    for _ in range(rng.randint(1, 3)):
        first = len(root.made)
        rng.choice([root.add_if, root.add_loop, root.add_loop, root.add_scan])()
        root.fill(rng.randint(0, 3))
        fresh = root.made[first:]
        results += [x for x in fresh if x.name in root.nodes[-1].output or root.chance(0.5)]
    # The command line prints no sequence, so each ends as a tensor.
    results = [root.stacked(root.appended(x)) if x.is_sequence else x for x in results]
    return helper.make_model(root.graph(results), opset_imports=[helper.make_opsetid("", opset)],
                             ir_version=8 if opset < 19 else 10)


def random_feed(rng, rows, n, p):
    def floats(*dims):
        return np.float32([rng.randint(-16, 16) / 8 for _ in range(np.prod(dims))]).reshape(dims)
    return {"x": floats(rows, 2), "v": floats(3), "n": np.array(n), "p": np.array(p)}


def options_and_feeds(rng):
    rows, p = rng.randint(1, 3), rng.random() < 0.5
    options = rng.choice([[], [], [], ["--no-fold"], ["--set", f"p={str(p).lower()}"]])
    return options, [random_feed(rng, rows, 0, p), random_feed(rng, 4 - rows, 2, p if "--set" in options else not p),
                     random_feed(rng, 1, rng.randint(1, 3), p)]


def runtime_outputs(path, feeds, optimise):
    try:
        session = open_session(path, optimise)
        return [run_session(session, feed) for feed in feeds]
    except Exception as error:  # Its errors have no common base.
        raise Miss(f"ONNX Runtime fails on {path.name}: {error}") from None


def run_apart(path, feeds, optimise):
    """In a process of its own, since ONNX Runtime's optimiser crashes on some valid models."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(runtime_outputs, path, feeds, optimise).result()
        except BrokenProcessPool:
            raise Miss(f"ONNX Runtime crashes on {path.name}") from None


def can_be_optimised(seed, path, feeds, expected):
    try:
        compare("the optimised original's output", run_apart(path, feeds, True), expected)
    except Miss as miss:
        print(f"note seed {seed} is judged without the optimiser: {' '.join(str(miss).split())[:200]}", flush=True)
        return False
    return True


def check(binary, seed, scratch):
    rng = random.Random(seed)
    model, original, written = random_model(rng), scratch / "original.onnx", scratch / "written.onnx"
    onnx.save(model, original)
    onnx.checker.check_model(model, full_check=True)
    options, feeds = options_and_feeds(rng)
    expected = run_apart(original, feeds, False)
    optimise = can_be_optimised(seed, original, feeds, expected)
    call(binary, "convert", original, "-o", written, *options)
    try:
        onnx.checker.check_model(str(written), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise Miss(f"ONNX's checker refuses what was written: {error}") from error
    compare("the written model's output", run_apart(written, feeds, optimise), expected)
    for index, (feed, want) in enumerate(zip(feeds, expected)):
        stage = "before" if index == 1 else "after"
        got = run_switchyard(binary, original, feed, scratch, "--stage", stage, *options)
        compare(f"our output in '{stage}'", [got[info.name] for info in model.graph.output], want)


if __name__ == "__main__":
    sys.exit(check_seeds(check, "onnx control flow", __doc__))
