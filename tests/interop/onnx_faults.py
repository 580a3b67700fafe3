"""Has ONNX's checker and ONNX Runtime judge what Switchyard takes for an invalid model.

Usage: onnx_faults.py SWITCHYARD [COUNT]

Each of ONNX's node tests must open. Then COUNT seeded copies of them, and of random control flow, get one change each.
Switchyard must refuse a copy that both judges refuse for a plain reason, and must open one that both accept.
"""
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, helper

from random_onnx_control_flow import random_model

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
DTYPES = [TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL]
# Names, order, arity, attributes and dtypes. Shapes and the values of attributes are not checked on reading.
PLAIN = re.compile("topologically|single static|not an output of any|size \\d+ not in range|marked single|"
                   "Unrecognized attribute|Mismatched attribute|Required attribute|multiple times|No Op registered|"
                   "unsupported type|inconsistent type|elem type differs|type mismatch|Graph has \\d+ inputs|"
                   "returned type information for|subgraphs produce|different number of outputs")


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def change(model, rng):
    """Makes one change, and returns its name. Raises IndexError if the model has nothing to make it to."""
    graph = rng.choice(list(graphs_in(model.graph)))
    node = rng.choice(graph.node)
    names = [name for each in graphs_in(model.graph) for other in each.node for name in [*other.input, *other.output]]

    def put(items, value):
        items[rng.choice(range(len(items)))] = value

    def drop(items):
        del items[rng.choice(range(len(items)))]

    def retype(infos):
        rng.choice([info for info in infos if info.type.HasField("tensor_type")]).type.tensor_type.elem_type = \
            rng.choice(DTYPES)

    def move_last():
        graph.node.append(node)
        graph.node.remove(node)

    def rekind():
        attribute = rng.choice(node.attribute)
        attribute.CopyFrom(helper.make_attribute(attribute.name, rng.choice([1, 1.0, "a", [1]])))

    changes = {
        "a dangling input": lambda: put(node.input, "nowhere"),
        "another input": lambda: put(node.input, rng.choice(names)),
        "an empty input": lambda: put(node.input, ""),
        "one more input": lambda: node.input.append(rng.choice(names)),
        "one input fewer": lambda: drop(node.input),
        "another output": lambda: put(node.output, rng.choice(names)),
        "one more output": lambda: node.output.append("spare"),
        "a node moved last": move_last,
        "a node removed": lambda: graph.node.remove(node),
        "one more attribute": lambda: node.attribute.append(helper.make_attribute("axis", 0)),
        "one attribute fewer": lambda: drop(node.attribute),
        "another kind of attribute": rekind,
        "another dtype of an input": lambda: retype(graph.input),
        "another dtype of an output": lambda: retype(graph.output),
        "a graph's input removed": lambda: drop(graph.input),
        "a graph's output removed": lambda: drop(graph.output),
        "another opset": lambda: setattr(model.opset_import[0], "version", rng.randint(9, 25)),
    }
    name = rng.choice(list(changes))
    changes[name]()
    return name


def complaint(judge):
    try:
        judge()
    except Exception as error:  # Their errors have no common base.
        return str(error)
    return ""


def refusal(binary, path):
    done = subprocess.run([binary, "info", path], capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode in (0, 1), f"info exited {done.returncode}: {done.stderr}"
    return done.stderr + done.stdout if done.returncode else ""


def verdict(binary, model, path):
    """What became of the model, and the reason if that is a miss."""
    onnx.save(model, path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    checker = complaint(lambda: onnx.checker.check_model(model, full_check=True))
    runtime = complaint(lambda: onnxruntime.InferenceSession(str(path), options))
    ours = refusal(binary, path)
    if not checker and not runtime:
        return ("valid and refused", ours) if ours else ("valid and opened", "")
    # The runtime sorts a main graph itself, as we do, and may then refuse its shapes.
    if checker and runtime and PLAIN.search(checker) and not ("topologically" in checker and "ShapeInf" in runtime):
        return ("invalid and refused", "") if ours else ("invalid and opened", checker)
    return f"disputed or not plain, and {'refused' if ours else 'opened'}", ""


def main():
    binary, count = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 2000
    onnxruntime.set_default_logger_severity(4)
    # The Scan of opset 8 is refused by name.
    tests = [path for path in sorted(NODE_TESTS.glob("*/model.onnx")) if path.parent.name != "test_scan_sum"]
    misses = [f"{path.parent.name}: {reason}" for path in tests if (reason := refusal(binary, path))]
    print(f"{len(tests) - len(misses)} of {len(tests)} node tests open")
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(count):
            rng = random.Random(seed)
            source = rng.choice(tests) if seed % 2 else None
            model = onnx.load(source) if source else random_model(rng)
            try:
                made = change(model, rng)
            except IndexError:
                continue
            if not all(graph.output for graph in graphs_in(model.graph)):  # Both judges skip such a graph.
                continue
            outcome, reason = verdict(binary, model, Path(scratch, "model.onnx"))
            counts[outcome] += 1
            if reason:
                misses.append(f"seed {seed}, {source.parent.name if source else 'random'}, {made}: {outcome}: {reason}")
    print(", ".join(f"{number} {outcome}" for outcome, number in sorted(counts.items())))
    for miss in misses:
        print(miss.strip())
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
