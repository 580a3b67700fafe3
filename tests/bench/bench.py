"""Measures Switchyard against its targets, as ratios within one run. docs/performance.md gives the method."""
import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).parent
MIB = 1 << 20
SECTIONS = {}

Cost = namedtuple("Cost", "seconds memory output")


class Failed(Exception):
    """A program that was being measured gave an error."""


def section(function):
    SECTIONS[function.__name__] = function
    return function


def measure(command):
    """The wall time and peak memory of a whole process, and what it printed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise Failed(f"{' '.join(process.args)} gave status {process.returncode}: {errors.read()[-600:]}")
        return Cost(seconds, usage.ru_maxrss * 1024, output.read())


def medians(*commands, rounds=7):
    """The commands take turns, so that a change in the machine's load touches all alike."""
    costs = zip(*([measure(command) for command in commands] for _ in range(rounds)))
    return [Cost(statistics.median(cost.seconds for cost in runs), statistics.median(cost.memory for cost in runs), "")
            for runs in costs]


def printed_seconds(*commands, rounds=1):
    figures = zip(*([float(measure(command).output) for command in commands] for _ in range(rounds)))
    return [statistics.median(runs) for runs in figures]


def as_time(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def as_memory(size):
    return f"{size / MIB:.0f} MiB"


def is_installed(module):
    return importlib.util.find_spec(module) is not None


class Bench:
    def __init__(self, build, scratch, models):
        self.build, self.scratch, self.models = build, scratch, models
        self.switchyard = build / "bin" / "switchyard"
        self.verdicts = []

    def graph(self, name):
        path = self.scratch / (name.replace(" ", "_") + ".pb")
        if not path.exists():
            # In a process of its own, since a child's peak memory starts from its parent's.
            measure([sys.executable, HERE / "large_graphs.py", *name.split(), path])
        return path

    def shape(self, kind, size):
        path = self.scratch / f"{kind}_{size}.{'onnx' if kind.startswith('onnx_') else 'pb'}"
        if not path.exists():
            measure([sys.executable, HERE / "graph_shapes.py", kind, size, path])
        return path

    def transformer(self, layers):
        path = self.scratch / f"transformer_{layers}.onnx"
        if not path.exists():
            measure([sys.executable, HERE / "large_transformer.py", layers, path])
        return path

    def convert(self, model, ending):
        return [self.switchyard, "convert", model, "-o", self.scratch / ("converted." + ending)]

    def row(self, work, value, base, spell=as_time, most=None, least=None):
        """With `most`, value / base may be no more; with `least`, base / value may be no less."""
        ratio = base / value if least else value / base
        target = f"≥ {least}" if least else f"≤ {most}" if most else ""
        holds = ratio >= least if least else not most or ratio <= most
        self.verdicts += [holds] if target else []
        print(f"| {work} | {spell(value)} | {spell(base)} | {ratio:.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f} "
              f"| {target}{'' if holds else ', missed'} |", flush=True)

    @staticmethod
    def skip(work, why):
        print(f"| {work} | | | | not measured: {why} |", flush=True)

    def workspace(self, model, outputs, feed, pins=None):
        """Writes a workspace file and its feed file. `feed` is a path, or tensors as JSON has them."""
        if not isinstance(feed, Path):
            (self.scratch / "feed.json").write_text(json.dumps(feed))
            feed = self.scratch / "feed.json"
        path = self.scratch / "run.switchyard.json"
        path.write_text(json.dumps({"version": 1, "model": str(model), "outputs": outputs, "set": pins or {},
                                    "feed": str(feed)}))
        return path, feed

    def own_run(self, mode, workspace):
        return [self.build / "tests" / "bench_run", mode, workspace]

    def peer_seconds(self, workspace, ending, feed, outputs, model=None):
        """The peer runs `model`, or else what we convert the workspace to."""
        if not model:
            measure(self.convert(workspace, ending))
            model = self.scratch / ("converted." + ending)
        return printed_seconds([sys.executable, HERE / "peer_run.py", model, feed, *outputs])[0]


@section
def tf2onnx(bench):
    for name in ("loops 50", "conds 770"):
        work = f"convert `{name}` to ONNX, against tf2onnx"
        if not is_installed("tf2onnx"):
            bench.skip(work, "tf2onnx is not on PYTHONPATH")
            continue
        theirs = measure([sys.executable, "-m", "tf2onnx.convert", "--graphdef", bench.graph(name), "--opset", 17,
                          "--inputs", "x:0,n:0", "--outputs", "out:0", "--output", bench.scratch / "theirs.onnx"])
        ours, = medians(bench.convert(bench.graph(name), "onnx"))
        bench.row(work, ours.seconds, theirs.seconds, least=100)


@section
def onnxslim(bench):
    folders = [given for given in bench.models if given.is_dir()] or [HERE.parent / "cases" / "exported"]
    models = sorted(model for folder in folders for model in folder.rglob("model.onnx"))
    work = f"simplify {len(models)} ONNX models, against onnxslim"
    if not models or not is_installed("onnxslim"):
        return bench.skip(work, "onnxslim is not installed" if models else "the folders hold none")
    written = [bench.scratch / f"simplified{index}.onnx" for index in range(len(models))]
    ours = medians(*([bench.switchyard, "convert", model, "-o", path] for model, path in zip(models, written)))
    results = json.loads(measure([sys.executable, HERE / "peer_slim.py", bench.scratch,
                                  *(path for pair in zip(models, written) for path in pair)]).output)
    nodes, their_nodes, seconds = (sum(result[key] for result in results) for key in ("ours", "theirs", "seconds"))
    bench.row(work + ": nodes left", nodes, their_nodes, "{:,}".format, most=1)
    our_seconds = sum(cost.seconds for cost in ours)
    command = [sys.executable, "-m", "onnxslim"]
    their_seconds = sum(measure([*command, model, bench.scratch / "slimmed.onnx"]).seconds for model in models)
    bench.row(work + ": time", our_seconds, their_seconds, least=10)
    bench.row("the same against onnxslim's work alone, once Python has loaded it", our_seconds, seconds, least=10)


@section
def scaling(bench):
    for kind, size in (("conds", 770), ("training", 900), ("loops", 500), ("flat", 10_000), ("nested", 500)):
        small, large = medians(*(bench.convert(bench.graph(f"{kind} {count}"), "pb") for count in (size, 10 * size)))
        work = f"convert `{kind} {10 * size}`, against `{size}`"
        bench.row(work + ": time", large.seconds, small.seconds, most=13)
        bench.row(work + ": memory", large.memory, small.memory, as_memory, most=13)


@section
def shapes(bench):
    onnx, svg = ["-o", bench.scratch / "converted.onnx"], ["-o", bench.scratch / "picture.svg"]
    commands = {"convert": ["convert", *onnx], "convert --target flat": ["convert", "--target", "flat", *onnx],
                "svg --expand all": ["svg", "--expand", "all", *svg], "run": ["run", "--random-inputs"],
                "verify": ["verify", "--trials", 2]}
    for kind, size, *names in (("tf_wide_loop", 600, "convert"),
                               ("tf_shift_loop", 400, "info", "print"),
                               ("tf_nested_loops", 100, "info"),
                               ("tf_wide_cond", 300, "convert --target flat", "svg --expand all"),
                               ("tf_case", 2000, "print"),
                               ("tf_inputs", 400, "convert", "run"),
                               ("tf_outputs", 1500, "convert", "run", "verify", "svg --expand all"),
                               ("tf_deep_scopes", 100_000, "costs"),
                               ("onnx_inputs", 1500, "convert", "verify"),
                               ("onnx_wide_if", 700, "verify"),
                               ("onnx_ifs", 400, "info")):
        for name in names:
            small, large = medians(*([bench.switchyard, *commands.get(name, [name]), bench.shape(kind, count)]
                                     for count in (size, 10 * size)), rounds=3)
            work = f"`{name}` on `{kind} {10 * size}`, against `{size}`"
            bench.row(work + ": time", large.seconds, small.seconds, most=13)
            bench.row(work + ": memory", large.memory, small.memory, as_memory, most=13)

    ifs = bench.shape("onnx_ifs", 4000)
    info, converted = medians([bench.switchyard, "info", ifs], bench.convert(ifs, "onnx"), rounds=3)
    bench.row("`info` on `onnx_ifs 4000`, against `convert`", info.seconds, converted.seconds, most=1.5)

    work = "our `tf_array_read 20000` in ONNX Runtime, against `2000`"
    if not is_installed("onnxruntime"):
        return bench.skip(work, "ONNX Runtime is not installed")
    seconds = []
    for size in (20_000, 2000):
        workspace, feed = bench.workspace(bench.shape("tf_array_read", size), ["out:0"],
                                          {"x": {"dtype": "float32", "shape": [4], "data": [1, 2, 3, 4]}})
        seconds.append(bench.peer_seconds(workspace, "onnx", feed, ["out:0"]))
    bench.row(work, *seconds, most=13)


@section
def weights(bench):
    model = bench.graph("weights 512")
    for ending in ("pb", "onnx"):
        cost = measure(bench.convert(model, ending))
        bench.row(f"convert `weights 512` to .{ending}: memory less 30 MiB, against the file", cost.memory - 30 * MIB,
                  model.stat().st_size, as_memory, most=1.3)


@section
def picture(bench):
    targets = {"conds 770": 4, "flat 10000": 4, "conds 7700": 15, "flat 100000": 15}
    base, *costs = medians(*([bench.switchyard, "view", bench.graph(name), "--screenshot", bench.scratch / "window.png"]
                             for name in ("loops 1", *targets)), rounds=5)
    for (name, most), cost in zip(targets.items(), costs):
        bench.row(f"first picture of `{name}`, against `loops 1`", cost.seconds, base.seconds, most=most)
    base, cost = medians(*([bench.switchyard, "view", model, "--screenshot", bench.scratch / "window.png"]
                           for model in (bench.graph("loops 1"), bench.transformer(500))), rounds=5)
    bench.row("first picture of a transformer of 500 layers, against `loops 1`", cost.seconds, base.seconds, most=2)


@section
def panning(bench):
    names = ("conds 770", "flat 10000")
    base, *frames = printed_seconds(*([bench.build / "tests" / "bench_panning", bench.graph(name)]
                                      for name in ("loops 1", *names)), rounds=9)
    for name, seconds in zip(names, frames):
        bench.row(f"a frame while panning `{name}`, against `loops 1`", seconds, base, most=2)


@section
def loop(bench):
    model, outputs = bench.graph("loops 1"), ["out:0"]
    workspace, feed = bench.workspace(model, outputs, {"x": {"dtype": "float32", "shape": [4], "data": [1, 2, 3, 4]},
                                                       "n": {"dtype": "int32", "shape": [], "data": [1_000_000]}})
    plain, recorded = printed_seconds(bench.own_run("run", workspace), bench.own_run("record", workspace), rounds=3)
    for peer, module, ending, given in (("TensorFlow", "tensorflow", "pb", model),
                                        ("ONNX Runtime", "onnxruntime", "onnx", None)):
        work = f"a million iterations of `loops 1`, against {peer}"
        if is_installed(module):
            bench.row(work, plain, bench.peer_seconds(workspace, ending, feed, outputs, given), least=5)
        else:
            bench.skip(work, peer + " is not installed")
    bench.row("the same under the debugger, against the plain run", recorded, plain, most=2)


@section
def full_size(bench):
    if not is_installed("onnx") or not is_installed("onnxruntime"):
        return bench.skip("run models of full size", "ONNX or ONNX Runtime is not installed")
    model, feed = bench.scratch / "full_size.onnx", bench.scratch / "full_size.npz"
    for kind in ("prompt", "token", "resnet"):
        measure([sys.executable, HERE / "full_size_models.py", kind, model, feed])
        workspace, _ = bench.workspace(model, ["y"], feed)
        commands = bench.own_run("run", workspace), [sys.executable, HERE / "peer_run.py", model, feed, "y"]
        costs = list(zip(*([measure(command) for command in commands] for _ in range(3))))
        work = f"run `{kind}`, against ONNX Runtime"
        bench.row(work + ": time", *(statistics.median(float(cost.output) for cost in runs) for runs in costs),
                  most=1.5)
        bench.row(work + ": memory", *(max(cost.memory for cost in runs) for runs in costs), as_memory, most=1)


def run_case(bench, folder):
    spec = json.loads((folder / "case.json").read_text())
    run = next((run for run in spec.get("runs", []) if "expect" in run), None)
    if not run:
        return
    model = folder / spec["model"]
    is_onnx, becomes_onnx = model.suffix == ".onnx", model.suffix in (".tflite", ".pt2")
    peer, module = ("ONNX Runtime", "onnxruntime") if is_onnx or becomes_onnx else ("TensorFlow", "tensorflow")
    work = f"run `{folder.name}`, against {peer}"
    if not is_installed(module):
        return bench.skip(work, peer + " is not installed")
    if becomes_onnx and (spec.get("stateful") or not spec.get("onnx", True)):
        return bench.skip(work, "it has no plain form in ONNX")
    workspace, feed = bench.workspace(model, spec["outputs"],
                                      folder / run["feed"] if isinstance(run["feed"], str) else run["feed"],
                                      spec.get("set"))
    ours, = printed_seconds(bench.own_run("run", workspace))
    ending = "onnx" if becomes_onnx else "pb"
    bench.row(work, ours, bench.peer_seconds(workspace, ending, feed, spec["outputs"], model if is_onnx else None),
              most=3)


@section
def models(bench):
    for given in bench.models:
        cases = sorted(given.rglob("case.json")) if given.is_dir() else []
        for case in cases:
            run_case(bench, case.parent)
        if not cases:
            for work, command in (("read", lambda model: [bench.switchyard, "info", model]),
                                  ("first picture of", lambda model: [bench.switchyard, "view", model, "--screenshot",
                                                                      bench.scratch / "window.png"])):
                cost, base = medians(command(given), command(bench.graph("loops 1")), rounds=3)
                bench.row(f"{work} `{given.name}`, against `loops 1`", cost.seconds, base.seconds)


def against_tf2onnx(bench, folder):
    spec = json.loads((folder / "case.json").read_text())
    model = folder / spec["model"]
    if model.suffix in (".onnx", ".tflite", ".pt2") or not spec.get("onnx", True) or not spec.get("runs"):
        return
    work = f"our `{folder.name}` in ONNX Runtime, against tf2onnx's"
    if not is_installed("tf2onnx"):
        return bench.skip(work, "tf2onnx is not on PYTHONPATH")
    result = json.loads(measure([sys.executable, HERE / "written_onnx.py", bench.switchyard, bench.scratch,
                                 folder]).output)
    if "why" in result:
        return bench.skip(work, result["why"])
    bench.row(work, result["ours"], result["theirs"], most=1)


@section
def written(bench):
    if not is_installed("tensorflow") or not is_installed("onnxruntime"):
        return bench.skip("what we write, in ONNX Runtime", "TensorFlow or ONNX Runtime is not installed")
    layers = json.loads(measure([sys.executable, HERE / "written_onnx.py", bench.switchyard, bench.scratch]).output)
    for name, result in layers.items():
        bench.row(f"our {name} in ONNX Runtime, against the single op", result["ours"], result["theirs"], most=1.2)
        bench.row("the same with `--no-fuse`", result["loop"], result["theirs"])
    for given in bench.models:
        for case in sorted(given.rglob("case.json")) if given.is_dir() else []:
            against_tf2onnx(bench, case.parent)


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL",
                        help="a model, or a folder of cases with recorded runs, as in tests/cases")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="measure this part alone; repeatable")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", help="the build folder")
    arguments = parser.parse_args()
    print("| work | Switchyard | against | ratio | target |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        # The window needs no display, and must not touch the user's settings.
        os.environ.update(QT_QPA_PLATFORM="offscreen", XDG_CONFIG_HOME=scratch, PYTHONDONTWRITEBYTECODE="1")
        bench = Bench(arguments.build.resolve(), Path(scratch), [model.resolve() for model in arguments.models])
        for name in arguments.only or SECTIONS:
            try:
                SECTIONS[name](bench)
            except Failed as failure:
                print(failure, file=sys.stderr)
                bench.verdicts.append(False)
    print(f"\n{sum(bench.verdicts)} of {len(bench.verdicts)} targets hold.")
    return 0 if all(bench.verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
