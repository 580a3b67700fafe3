"""Splits the seeded random models of random_onnx_control_flow.py at each outermost loop, and has ONNX Runtime judge
the parts, driven by the Python that comes with them. `--seed S --count 1 --keep FOLDER` makes one of them again.
"""
import argparse
import json
import multiprocessing
import random
import runpy
import sys
import tempfile
from concurrent.futures.process import ProcessPoolExecutor
from pathlib import Path

import onnx

from onnx_judge import call, compare
from random_onnx_control_flow import can_be_optimised, options_and_feeds, random_model, run_apart


def outermost_loops(binary, path, options):
    around = []
    for entry in json.loads(call(binary, "info", path, "--json", *options))["control_flow"]:
        around[entry["depth"]:] = [entry["op"]]
        if entry["op"] != "If" and set(around[:-1]) <= {"If"}:
            yield entry["node"]


def check_if_ranks_are_known(model):
    """The checker demands those, and we do not know the rank of what comes out of a sequence that began empty."""
    types = [item.type for item in (*model.graph.input, *model.graph.output)]
    if all(type.tensor_type.HasField("shape") for type in types if type.HasField("tensor_type")):
        onnx.checker.check_model(model, full_check=True)


def drive(folder, feeds):
    run = runpy.run_path(folder / "drive.py")["run"]
    # A user's own driver may not copy sequences, so from opset 14 the step does.
    if any(entry.version >= 14 for entry in onnx.load(folder / "step.onnx").opset_import):
        run.__globals__["deepcopy"] = list
    return [list(run(feed).values()) for feed in feeds]


def check(binary, seed, scratch):
    """Gives each loop's name with its miss, or None."""
    rng = random.Random(seed)
    original, folder = scratch / "original.onnx", scratch / "parts"
    onnx.save(random_model(rng), original)
    options, feeds = options_and_feeds(rng)
    expected = run_apart(original, feeds, False)
    if not can_be_optimised(seed, original, feeds, expected):
        return
    for loop in outermost_loops(binary, original, options):
        try:
            call(binary, "split", original, "-o", folder, "--loop", loop, *options)
            for part in folder.glob("*.onnx"):
                check_if_ranks_are_known(onnx.load(part))
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                compare("the parts' output", pool.submit(drive, folder, feeds).result(), expected)
            yield loop, None
        except Exception as error:  # A runtime may raise anything at a file that we wrote.
            yield loop, error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0, help="that of the first model; each next one has 1 more")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the last model and its parts")
    args = parser.parse_args()
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seed, args.seed + args.count):
            for loop, miss in check(args.binary, seed, args.keep or Path(scratch)):
                passed.append(not miss)
                if miss:
                    print(f"FAIL seed {seed} at {loop}: {' '.join(str(miss).split())[:400]}", flush=True)
    print(f"splits {sum(passed)}/{len(passed)}")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
