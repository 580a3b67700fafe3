"""Has onnxslim simplify models, and prints as JSON the seconds that it took, and the nodes that it and we left in each.

Usage: peer_slim.py SCRATCH MODEL OURS [MODEL OURS]...
"""
import contextlib
import json
import sys
import time
from pathlib import Path

import onnx
import onnxslim


def count_nodes(nodes) -> int:
    """At every depth. A Constant is not counted, since an initializer is not either."""
    return sum((node.op_type != "Constant") + sum(count_nodes(graph.node) for item in node.attribute
                                                  for graph in (item.g, *item.graphs)) for node in nodes)


def nodes_in(path: str) -> int:
    model = onnx.load(path, load_external_data=False)
    return count_nodes(model.graph.node) + sum(count_nodes(function.node) for function in model.functions)


def main() -> None:
    slimmed, results = str(Path(sys.argv[1]) / "slimmed.onnx"), []
    for model, ours in zip(sys.argv[2::2], sys.argv[3::2]):
        with contextlib.redirect_stdout(sys.stderr):
            start = time.perf_counter()
            onnxslim.slim(model, slimmed)
            seconds = time.perf_counter() - start
        results.append({"seconds": seconds, "theirs": nodes_in(slimmed), "ours": nodes_in(ours)})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
