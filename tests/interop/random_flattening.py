"""Flattens seeded random programs under random bounds, and has TensorFlow and ONNX Runtime judge the results.

A program is written once, and built in both of TensorFlow's forms and in ONNX. Run in NumPy, it tells which bounds a
feed breaks. The flat model must give the original's values if none is, and `assumptions_hold` must be false exactly
if one is. Branches and trips divide, index and slice in ways that fail unless they are meant to run.
`--form F --seed S --count 1 --keep FOLDER` makes one of them again.
"""
import argparse
import itertools
import json
import operator
import os
import random
import re
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from onnx_judge import Miss, call, compare, open_session

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
NOT_FLAT = re.compile("(If|While|Case|Loop|Scan)$|Sequence|Optional|TensorList|TensorArray|Switch|Merge")
DEEPEST = 3


class State(NamedTuple):
    a: Any  # Integers from 0 to 96.
    b: Any
    path: Any  # It changes in each branch and trip, so that none is dead code.
    u: Any  # Three floats.
    tokens: Any  # Integers, which grow in number.


class NumPy:
    """What a program is made of. This one also notes each assumption that the run breaks."""

    def __init__(self, bounds=None, takes=None):
        self.bounds, self.takes, self.holds = bounds, takes, True

    def op(self, name, *x):
        return {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Div": operator.floordiv,
                "Mod": operator.mod, "Less": operator.lt, "Equal": operator.eq, "And": operator.and_,
                "Tanh": np.tanh, "Log": np.log}[name](*x)

    def float(self, x):
        return np.float32(x)

    def length(self, x):
        return len(x)

    def row(self, x, index):
        return x[index]

    def window(self, x, index):
        return x[index]

    def pushed(self, x, item):
        return np.append(x, item)

    def total(self, rows):
        return np.sum(rows, 0)

    def choose(self, name, index, branches):
        index = int(not index) if len(branches) == 2 else min(index, len(branches) - 1)
        self.holds &= self.takes.get(name, index) == index
        return branches[index]()

    def loop(self, name, count, goes_on, body, state, kind):
        rows = []
        while len(rows) < count and (goes_on is None or goes_on(state)):
            state, row = body(len(rows), state)
            rows += [row]
        self.holds &= len(rows) <= self.bounds.get(name, len(rows))
        return state, np.reshape(np.float32(rows), (-1, 3))


class TensorFlow:
    def __init__(self, tf, has_functions):
        self.tf, self.has_functions = tf, has_functions

    def op(self, name, *x):
        tf = self.tf
        return {"Add": tf.add, "Sub": tf.subtract, "Mul": tf.multiply, "Div": tf.floordiv, "Mod": tf.floormod,
                "Less": tf.less, "Equal": tf.equal, "And": tf.logical_and, "Tanh": tf.tanh, "Log": tf.log}[name](*x)

    def float(self, x):
        return self.tf.cast(x, "float32")

    def length(self, x):
        return self.tf.shape(x)[0]

    def row(self, x, index):
        return self.tf.gather(x, index) if x.dtype.is_integer else x[index]

    def window(self, x, index):
        return self.tf.reshape(x[index:index + 1], [3])

    def pushed(self, x, item):
        return self.tf.concat([x, [item]], 0)

    def total(self, rows):
        return self.tf.reduce_sum(rows, 0)

    def choose(self, name, index, branches):
        if len(branches) == 2:
            return self.tf.cond(index, *branches, name=name)
        if self.has_functions:
            return self.tf.switch_case(index, branches, name=name)
        return self.tf.case([(self.tf.equal(index, i), arm) for i, arm in enumerate(branches[:-1])], branches[-1])

    def loop(self, name, count, goes_on, body, state, kind):
        tf = self.tf
        grows = goes_on is not None or kind == 0
        array = tf.TensorArray(tf.float32, 0 if grows else count, dynamic_size=grows, element_shape=[3])

        def trip(i, state, array):
            state, row = body(i, state)
            return i + 1, state, array.write(i, row)

        shapes = State(*map(tf.TensorShape, ([], [], [], [3], [None])))
        _, state, array = tf.while_loop(
            lambda i, state, _: i < count if goes_on is None else tf.logical_and(i < count, goes_on(state)),
            trip, (0, state, array), (tf.TensorShape([]), shapes, tf.TensorShape(None)), name=name)
        return state, array.stack()


class Onnx:
    TYPES = State((TensorProto.INT64, []), (TensorProto.INT64, []), (TensorProto.INT64, []), (TensorProto.FLOAT, [3]),
                  (TensorProto.INT64, [None]))

    def __init__(self):
        self.nodes, self.names = [], (f"v{number}" for number in itertools.count())

    def value(self, x):
        if isinstance(x, str):
            return x
        array = np.asarray(x, np.float32 if type(x) is float else None)
        return self.op("Constant", value=numpy_helper.from_array(array))

    def op(self, op, *x, count=None, **attributes):
        inputs, outputs = list(map(self.value, x)), [next(self.names) for _ in range(count or 1)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs if count else outputs[0]

    def float(self, x):
        return self.op("Cast", x, to=TensorProto.FLOAT)

    def length(self, x):
        return self.op("Gather", self.op("Shape", x), 0)

    def row(self, x, index):
        return self.op("Gather", x, index)

    def window(self, x, index):
        start = self.op("Unsqueeze", index, [0])
        return self.op("Squeeze", self.op("Slice", x, start, self.op("Add", start, 1)), [0])

    def pushed(self, x, item):
        return self.op("Concat", x, self.op("Unsqueeze", item, [0]), axis=0)

    def total(self, rows):
        return self.op("ReduceSum", rows, [0], keepdims=0)

    def graph(self, build, inputs, outputs):
        def declared(name, type):
            if type == "sequence":
                return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, [3])
            return helper.make_tensor_value_info(name, *type)

        outer, self.nodes = self.nodes, []
        inputs = inputs if isinstance(inputs, dict) else {next(self.names): type for type in inputs}
        results = [self.op("Identity", x) for x in build(*inputs)]
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(nodes, "graph", list(map(declared, inputs, inputs.values())),
                                 list(map(declared, results, outputs)))

    def choose(self, name, index, branches):
        if len(branches) > 2:
            rest = branches[1:]
            other = (lambda: self.choose(name + "_", self.op("Sub", index, 1), rest)) if len(rest) > 2 else (
                lambda: self.choose(name + "_", self.op("Equal", index, 1), rest))
            return self.choose(name + "_case", self.op("Equal", index, 0), [branches[0], other])
        first, second = (self.graph(branch, [], self.TYPES) for branch in branches)
        return State(*self.op("If", index, count=5, name=name, then_branch=first, else_branch=second))

    def loop(self, name, count, goes_on, body, state, kind):
        """Its rows are a scan output, or a sequence that starts with a row that is cut off again."""
        def trip(i, going, *carried):
            state, row = body(i, State(*carried[:5]))
            return [goes_on(state) if goes_on else going, *state,
                    row if kind else self.op("SequenceInsert", carried[5], row)]

        truth = (TensorProto.BOOL, [])
        graph = self.graph(trip, [(TensorProto.INT64, []), truth, *self.TYPES] + ["sequence"] * (not kind),
                           [truth, *self.TYPES, (TensorProto.FLOAT, [3]) if kind else "sequence"])
        first = [] if kind else [self.op("SequenceConstruct", state.u)]
        *state, rows = self.op("Loop", count, goes_on(state) if goes_on else True, *state, *first, count=6, name=name,
                               body=graph)
        if not kind:
            rows = self.op("Slice", self.op("ConcatFromSequence", rows, axis=0, new_axis=1), [1], [2**62])
        return State(*state), rows


class Program:
    """Makes every random choice up front. A step takes a dialect, the state, the input x and the loops' counters."""

    def __init__(self, rng):
        self.rng, self.budget = rng, rng.randint(2, 5)
        self.loops, self.fixed_loops, self.conditionals = [], [], []
        self.numbers = itertools.count()
        self.steps = [self.block(0), self.rng.choice([self.loop, self.conditional])(1), self.loop(DEEPEST)]

    def __call__(self, d, a, b, u, tokens, x):
        state = State(a, b, d.op("Sub", a, b), u, tokens)
        state = self.steps[1](d, self.steps[0](d, state, x, ()), x, ())
        state, rows = self.steps[2](d, state, x, (), gives_rows=True)
        return [*state, rows]

    def block(self, depth):
        steps = []
        for _ in range(self.rng.randint(1, 3)):
            nests = depth < DEEPEST and self.budget > 0 and self.rng.random() < 0.5
            self.budget -= nests
            steps.append(self.rng.choice([self.loop, self.conditional])(depth + 1) if nests else self.arithmetic())
        mark = next(self.numbers)

        def run(d, s, x, counters):
            for step in steps:
                s = step(d, s, x, counters)
            return s._replace(path=d.op("Mod", d.op("Add", d.op("Mul", s.path, 3), 291 + mark), 9973))
        return run

    def arithmetic(self):
        k = self.rng.randint(2, 9)
        return self.rng.choice([
            lambda d, s, x, i: s._replace(a=d.op("Mod", d.op("Add", d.op("Mul", s.a, k), s.b), 97)),
            lambda d, s, x, i: s._replace(b=d.op("Mod", d.op("Add", s.b, i[-1] if i else s.path), 97)),
            lambda d, s, x, i: s._replace(u=d.op("Tanh", d.op("Add", s.u, d.op("Mul", d.float(s.a), 0.01)))),
            lambda d, s, x, i: s._replace(a=s.b, b=s.a),
            lambda d, s, x, i: s._replace(tokens=d.pushed(s.tokens, s.a)) if i else s,
            lambda d, s, x, i: s._replace(b=d.row(s.tokens, d.op("Mod", s.a, d.length(s.tokens))))])

    def conditional(self, depth):
        name, k, kind = f"C{next(self.numbers)}C", self.rng.randint(2, 4), self.rng.randrange(5)
        blocks = [self.block(depth) for _ in range(k + 1 if kind == 0 else 2)]
        self.conditionals += [name] * (kind != 0)

        def run(d, s, x, counters):
            def first():
                if kind == 1:
                    return s._replace(b=d.op("Div", s.a, n))
                if kind == 2:
                    return s._replace(u=d.op("Tanh", d.op("Add", s.u, d.row(x, n))))
                return s._replace(u=d.op("Tanh", d.op("Mul", s.u, d.op("Log", d.float(n))))) if kind == 3 else s

            n = d.op("Mod", d.op("Add", s.path, s.a), k + 2 * (kind in (0, 2)))
            index = n if kind == 0 else d.op("Less", n, d.length(x)) if kind == 2 else d.op("Less", 0, n)
            starts = [first] + [lambda: s] * (len(blocks) - 1)
            return d.choose(name, index, [lambda block=block, start=start: block(d, start(), x, counters)
                                          for block, start in zip(blocks, starts)])
        return run

    def loop(self, depth):
        name, most, block = f"L{next(self.numbers)}L", self.rng.randint(1, 3), self.block(depth)
        counted = self.rng.choice(["constant", "state", "state", "rows", "windows", "counter"])
        breaks, kind = self.rng.random() < 0.3, self.rng.randrange(2)
        self.loops.append(name)
        self.fixed_loops += [name] * (counted == "constant")

        def run(d, s, x, counters, gives_rows=False):
            def body(i, t):
                if counted in ("rows", "windows"):
                    t = t._replace(u=d.op("Tanh", d.op("Sub", t.u, (d.row if counted == "rows" else d.window)(x, i))))
                t = block(d, t, x, counters + (i,))
                return t, t.u

            count = (most if counted == "constant" else d.length(x) if counted in ("rows", "windows")
                     else counters[-1] if counted == "counter" and counters else d.op("Mod", s.a, most + 1))
            goes_on = (lambda t: d.op("Less", 0, d.op("Mod", t.path, 4))) if breaks else None
            s, rows = d.loop(name, count, goes_on, body, s, kind)
            return (s, rows) if gives_rows else s._replace(u=d.op("Tanh", d.op("Add", s.u, d.total(rows))))
        return run


def onnx_runner(path):
    session = open_session(path)
    taken, names = session.get_inputs(), [output.name for output in session.get_outputs()]

    def run(feed):
        dtypes = {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(float)": np.float32}
        values = {one.name: np.asarray(feed[one.name.removesuffix(":0")], dtypes[one.type]) for one in taken}
        return dict(zip(names, session.run(names, values)))
    return run, [node.op_type for node in onnx.load(path).graph.node]


def tensorflow_runner(path):
    import tensorflow.compat.v1 as tf

    definition = tf.GraphDef.FromString(path.read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    config = tf.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    session, present = tf.Session(graph=graph, config=config), {node.name for node in definition.node}
    fetches = {name: name + ":0" for name in [f"out{i}" for i in range(6)] + ["assumptions_hold"] if name in present}
    return (lambda feed: session.run(fetches, {name + ":0": value for name, value in feed.items() if name in present}),
            [node.op for node in definition.node])


def write_onnx(program, path):
    d = Onnx()
    inputs = dict(a=d.TYPES.a, b=d.TYPES.b, u=d.TYPES.u, tokens=(TensorProto.INT64, ["n"]),
                  x=(TensorProto.FLOAT, ["rows", 3]))
    graph = d.graph(lambda *values: program(d, *values), inputs, [*d.TYPES, (TensorProto.FLOAT, [None, 3])])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8), path)


def write_tensorflow(program, path, has_functions):
    import tensorflow.compat.v1 as tf

    (tf.enable_control_flow_v2 if has_functions else tf.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        inputs = [tf.placeholder(*spec) for spec in [("int32", [], "a"), ("int32", [], "b"), ("float32", [3], "u"),
                                                     ("int32", [None], "tokens"), ("float32", [None, 3], "x")]]
        for index, result in enumerate(program(TensorFlow(tf, has_functions), *inputs)):
            tf.identity(result, f"out{index}")
    path.write_bytes(graph.as_graph_def().SerializeToString())


def random_feed(rng):
    def floats(*dims):
        return np.float32([rng.randint(-8, 8) / 8 for _ in range(np.prod(dims))]).reshape(dims)
    return {"a": rng.randrange(97), "b": rng.randrange(97), "u": floats(3), "x": floats(rng.choice([0, 1, 2, 2, 3]), 3),
            "tokens": np.array([rng.randrange(97) for _ in range(rng.randint(1, 2))])}


def check(binary, form, seed, scratch, tally):
    rng = random.Random(seed)
    program = Program(rng)
    original = scratch / ("original.onnx" if form == "onnx" else "original.pb")
    write_onnx(program, original) if form == "onnx" else write_tensorflow(program, original, form == "v2")
    options = [] if form == "onnx" else ["--outputs", ",".join(f"out{i}" for i in range(6))]
    listed = [entry["node"] for entry in json.loads(call(binary, "info", original, "--json", *options))["control_flow"]]
    names = {name.rpartition("/")[2]: name for name in listed}
    bounds = {name: rng.choice([0, 1, 2, 2, 3, 3, 3, 3, 4]) for name in program.loops
              if name not in program.fixed_loops or rng.random() < 0.3}
    takes = {name: rng.randrange(2) for name in program.conditionals if rng.random() < 0.15}
    options += ["--target", "flat"]
    options += [word for name in bounds for word in ("--max-trips", f"{names[name]}={bounds[name]}")]
    options += [word for name in takes for word in ("--take", f"{names[name]}={['then', 'else'][takes[name]]}")]
    runners = {".onnx": onnx_runner, ".pb": tensorflow_runner}
    run_original, _ = runners[original.suffix](original)
    feeds = [random_feed(rng) for _ in range(12)]
    answers = [[np.asarray(value) for value in run_original(feed).values()] for feed in feeds]
    for written in {scratch / "flat.onnx", scratch / ("flat" + original.suffix)}:
        call(binary, "convert", original, "-o", written, *options)
        run_flat, ops = runners[written.suffix](written)
        if left := sorted(set(filter(NOT_FLAT.search, ops))):
            raise Miss(f"{written.name} holds {left}")
        for feed, want in zip(feeds, answers):
            judge = NumPy(bounds, takes)
            program(judge, *(feed[name] for name in ("a", "b", "u", "tokens", "x")))
            got = run_flat(feed)
            if bool(got.pop("assumptions_hold", True)) != judge.holds:
                raise Miss(f"assumptions_hold of {written.name} is not {judge.holds} for {feed} under {options}")
            if judge.holds:
                compare(f"the output of {written.name}", [np.asarray(value) for value in got.values()], want)
            tally[bool(judge.holds)] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--form", choices=["v1", "v2", "onnx"], action="append")
    parser.add_argument("--count", type=int, default=15, help="for each form")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program; each next one has 1 more")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the last model and its results")
    args = parser.parse_args()
    failed, tally, forms = 0, {True: 0, False: 0}, args.form or ["onnx", "v1", "v2"]
    with tempfile.TemporaryDirectory() as scratch:
        for form, seed in itertools.product(forms, range(args.seed, args.seed + args.count)):
            try:
                check(args.binary, form, seed, args.keep or Path(scratch), tally)
            except Exception as error:  # A program that could not be judged is a miss too.
                print(f"FAIL {form} seed {seed}: {' '.join(repr(error).split())[:600]}", flush=True)
                failed += 1
    total = len(forms) * args.count
    print(f"flattening {total - failed}/{total}: {tally[True]} runs kept the assumptions, {tally[False]} broke one")
    return 0 if total and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
