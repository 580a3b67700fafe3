"""Converting a model, and all that can be done with the result."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, cast

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Exchange, Feeds
from ._calls import Stage, choice, interruptibly, listed, until_exit
from ._compare import Change, Verdict, change_from, verdict_from
from ._debugger import Breakpoint, Debugger
from ._errors import Diagnostic, diagnostic_from, warn
from ._graph import Region, TensorInfo, info_from
from ._model import Model, Path, Source, load
from ._trace import Event, Trace, event_from
from ._window import open_window

Format = Literal["pb", "pbtxt", "json", "onnx"]
FeedSet = Feeds | Path
FeedSets = FeedSet | Iterable[FeedSet] | None

_ALL_LEVELS = 2 ** 31 - 1
_LARGEST_SIZE = 2 ** 63 - 1


class Conversion:
    """The stages of one model under one set of options, as `convert` gives them. Threads may share it.

    A keyword means what the command line's flag of that name does. `stage` is `final_stage` unless it is given.
    `feeds` is a mapping from inputs to arrays, or the path of a feed file.
    """

    def __init__(self, native: _native.Conversion) -> None:
        self._native = native

    @property
    def final_stage(self) -> Stage:
        """"fitted" if the options name a target or an opset, assume something or expose state, and else "after"."""
        return cast(Stage, self._native.final_stage().name)

    @property
    def inputs(self) -> list[TensorInfo]:
        """Those of the final stage, so not the ones that were pinned or pruned."""
        return [info_from(info) for info in interruptibly(lambda stop: self._native.inputs_of(self._stage(), stop))]

    @property
    def outputs(self) -> list[TensorInfo]:
        """Those of the final stage."""
        return [info_from(info) for info in interruptibly(lambda stop: self._native.outputs_of(self._stage(), stop))]

    def problems(self) -> list[Diagnostic]:
        """What people trip on when they deploy the model."""
        return [diagnostic_from(problem) for problem in interruptibly(self._native.problems)]

    def op_counts(self, stage: Stage | None = None) -> dict[str, int]:
        """How many nodes of each op a stage has, at all depths."""
        return interruptibly(lambda stop: self._native.op_counts(self._stage(stage), stop))

    def report(self) -> dict[str, Any]:
        """What `switchyard info --json` prints, with the "rewrites" of `convert --report`. Its remedies spell flags."""
        return cast(dict[str, Any], json.loads(interruptibly(self._native.report_json)))

    def graph(self, stage: Stage | None = None) -> Region:
        """The top level of a stage."""
        return Region(interruptibly(lambda stop: _native.graph_of(self._native, self._stage(stage), stop)))

    def code(self, stage: Stage | None = None, *, region: str = "", modules: bool = False) -> str:
        """What `switchyard print` prints: the model as text that reads like Python."""
        options = _native.CodeOptions(self._stage(stage), region, modules)
        return interruptibly(lambda stop: self._native.code(options, stop))

    def svg(self, *stages: Stage, region: str = "", expand: int | Literal["all"] | None = None, boxes: bool = True,
            changes: bool = False, theme: Literal["light", "dark"] = "light") -> str:
        """The text of an SVG file, with the stages side by side."""
        options = _native.SvgOptions()
        options.stages = [self._stage(stage) for stage in stages] or [self._stage()]
        options.region = region
        options.expand = _ALL_LEVELS if expand == "all" else expand
        options.boxes = boxes
        options.changes = changes
        options.theme = choice(_native.Theme, theme, "theme")
        return interruptibly(lambda stop: self._native.svg(options, stop))

    def view(self, feeds: FeedSet | None = None, *, screenshot: Path | None = None, wait: bool = True) -> None:
        """Opens the window, with `feeds` for its debugger. Unless `wait` is false, it returns once that is closed."""
        tensors = self._feeds(feeds, Exchange(lends=True))
        open_window(lambda folder: interruptibly(lambda stop: self._native.save_workspace(folder, tensors, stop)),
                    screenshot, wait)

    def save(self, path: Path, *, format: Format | None = None, verify: bool = False, feeds: FeedSets = None,
             tolerance: float = 1e-4, partial: bool = False) -> None:
        """Writes the whole file or leaves the old one. With no `format`, the path's ending decides.

        Each set of `feeds` is a trial for `verify`, and gives a rank to any input that has none.
        """
        options = self._save_options(format, verify, feeds, tolerance, partial)
        warn(interruptibly(lambda stop: self._native.save(path, options, stop)))

    def to_bytes(self, format: Format = "onnx", *, verify: bool = False, feeds: FeedSets = None,
                 tolerance: float = 1e-4, partial: bool = False) -> bytes:
        """What `save` would write."""
        options = self._save_options(format, verify, feeds, tolerance, partial)
        saved = interruptibly(lambda stop: self._native.save_to_bytes(options, stop))
        warn(saved.warnings)
        return saved.data

    def split(self, folder: Path, *, loop: str = "", feeds: FeedSet | None = None) -> None:
        """Cuts the model at a loop, and writes start.onnx, step.onnx, finish.onnx and drive.py into the folder."""
        options = _native.SplitOptions(loop, self._feeds(feeds, Exchange(lends=True)))
        warn(interruptibly(lambda stop: self._native.split(folder, options, stop)))

    def run(self, feeds: FeedSet | None = None, *, stage: Stage | None = None, random_inputs: bool = False,
            seed: int = 0, max_steps: int = 0, max_elements: int = 10_000) -> dict[str, Any]:
        """The outputs by name, in the model's order, as read-only arrays. A list or a dataset is a list."""
        exchange = Exchange(lends=True)
        tensors = self._feeds(feeds, exchange)
        options, warnings = self._run_options(stage, random_inputs, seed, max_steps, max_elements)
        try:
            outputs = interruptibly(lambda stop: self._native.run(tensors, options, stop))
        finally:
            warn(warnings)
        return exchange.values(self._in_order(outputs, options.stage))

    def trace(self, feeds: FeedSet | None = None, *, watch: str | Iterable[str] = (), stop_on_nan: bool = False,
              stop_on_inf: bool = False, change: Mapping[str | tuple[str, *tuple[int, ...]], ArrayLike] | None = None,
              on_event: Callable[[Event], object] | None = None, stage: Stage | None = None,
              random_inputs: bool = False, seed: int = 0, max_steps: int = 0, max_elements: int = 10_000) -> Trace:
        """Runs, and lists the branches, iterations, elements, NaNs and watched values.

        change: Replaces tensors as they are made: {"n": 6} in every iteration, and {("n", 3): 6} in iteration 3.
            The stage is then "conds" unless it is given, since later ones merge and bypass nodes.
        on_event: Takes each event as it happens, perhaps on another thread. What it raises ends the run.
        """
        exchange = Exchange(lends=True)
        tensors = self._feeds(feeds, exchange)
        options = _native.TraceOptions()
        stage = stage or ("conds" if change else None)
        options.run, warnings = self._run_options(stage, random_inputs, seed, max_steps, max_elements)
        options.watches = listed(watch)
        options.stop_on_nan = stop_on_nan
        options.stop_on_inf = stop_on_inf
        places = {(key,) if isinstance(key, str) else key: value for key, value in (change or {}).items()}
        options.changes = [_native.TraceChange(place[0], exchange.tensor(place[0], value), place[1:])
                           for place, value in places.items()]
        events: list[Event] = []

        def report(event: _native.TraceEvent) -> None:
            (on_event or events.append)(event_from(event, exchange))

        try:
            outputs = interruptibly(lambda stop: self._native.trace(tensors, report, options, stop))
        finally:
            warn(warnings)
        return Trace(events, None if outputs is None else exchange.values(self._in_order(outputs, options.run.stage)))

    def debug(self, feeds: FeedSet | None = None, *, breakpoints: Iterable[Breakpoint] = (), stage: Stage | None = None,
              random_inputs: bool = False, seed: int = 0, max_steps: int = 0, max_elements: int = 10_000) -> Debugger:
        """A run that stands at its start."""
        tensors = self._feeds(feeds, Exchange())
        options, warnings = self._run_options(stage, random_inputs, seed, max_steps, max_elements)
        session = interruptibly(lambda stop: _native.Debugger(self._native, tensors, options, stop))
        warn(warnings)
        warnings.clear()
        debugger = Debugger(session, self._output_names(options.stage), warnings)
        debugger.breakpoints = breakpoints
        return debugger

    def __repr__(self) -> str:
        return interruptibly(self._native.summary)

    def _repr_svg_(self) -> str:
        return self.svg()

    def _stage(self, stage: Stage | None = None) -> _native.StageKind:
        return self._native.final_stage() if stage is None else choice(_native.StageKind, stage, "stage")

    def _output_names(self, stage: _native.StageKind) -> list[str]:
        return [info.name for info in until_exit(lambda stop: self._native.outputs_of(stage, stop))]

    def _in_order(self, outputs: dict[str, _native.Tensor], stage: _native.StageKind) -> dict[str, _native.Tensor]:
        return {name: outputs[name] for name in self._output_names(stage)}

    def _sequence_names(self) -> set[str]:
        return {info.name for info in self.inputs + self.outputs if info.dtype == "variant"}

    def _feeds(self, feeds: FeedSet | None, exchange: Exchange) -> dict[str, _native.Tensor]:
        if isinstance(feeds, (str, os.PathLike)):
            return interruptibly(lambda stop: self._native.read_feeds(feeds, stop))
        return {} if feeds is None else exchange.tensors(feeds, self._sequence_names)

    def _feed_sets(self, feeds: FeedSets, exchange: Exchange) -> list[dict[str, _native.Tensor]]:
        if feeds is None:
            return []
        sets = [feeds] if isinstance(feeds, (Mapping, str, os.PathLike)) else feeds
        return [self._feeds(one, exchange) for one in sets]

    def _save_options(self, format: Format | None, verify: bool, feeds: FeedSets, tolerance: float,
                      partial: bool) -> _native.SaveOptions:
        options = _native.SaveOptions()
        if format is not None:
            options.format = choice(_native.Format, format, "format")
        options.verify = verify
        options.feed_sets = self._feed_sets(feeds, Exchange(lends=True))
        options.tolerance = tolerance
        options.partial = partial
        return options

    def _run_options(self, stage: Stage | None, random_inputs: bool, seed: int, max_steps: int,
                     max_elements: int) -> tuple[_native.RunOptions, list[_native.Diagnostic]]:
        """With the list in which the run's warnings gather."""
        warnings: list[_native.Diagnostic] = []
        options = _native.RunOptions()
        options.stage = self._stage(stage)
        options.random_inputs = random_inputs
        options.seed = seed
        options.max_steps = max_steps
        options.max_elements = max_elements
        options.print = lambda line: print(line, file=sys.stderr)
        options.warn = warnings.append
        return options, warnings


def convert(model: Model | Source, *, outputs: str | Iterable[str] = (), inputs: str | Iterable[str] = (),
            pins: Feeds | None = None, shapes: Mapping[str, Sequence[int | str | None]] | None = None,
            dims: Mapping[str, int | tuple[int | None, int | None]] | None = None, fold: bool = True,
            keep_inputs: bool = False, target: Path = "", max_trips: int | Mapping[str, int] | None = None,
            take: Mapping[str, str | int] | None = None, state_as_io: bool = False, fuse: bool = True,
            opset: int = 0) -> Conversion:
    """Converts a model, or whatever `load` takes. Control flow that cannot be structured stays, with a warning.

    outputs: The tensors wanted. The rest is pruned.
    inputs: Tensors at which to cut the graph.
    pins: A constant for each of these inputs.
    shapes: For an input, each axis as a size, a name or None.
    dims: For a named dimension, its size, or its lowest and its highest.
    target: "onnxruntime", "tensorrt", "flat", or the path of a JSON file.
    max_trips: The most that a loop is assumed to run, by its name. A bare number is for each whose count is unknown.
    take: For a conditional, the branch that it is assumed to take: "then", "else" or a case's number.
    state_as_io: Make each variable that is written an input and an output.
    fuse: Whether a recurrent layer becomes one op of ONNX.
    """
    loaded = model if isinstance(model, Model) else load(model)
    options = _native.ConvertOptions()
    options.outputs = listed(outputs)
    options.inputs = listed(inputs)
    options.pins = Exchange().tensors(pins or {})
    _set_shapes(options, shapes or {})
    options.dims = {name: _range_of(size) for name, size in (dims or {}).items()}
    options.fold = fold
    options.keep_inputs = keep_inputs
    # A path may be a bare word, which would stand for a target of ours.
    options.target = target if isinstance(target, str) else os.path.abspath(target)
    if max_trips is not None:
        options.max_trips = max_trips if isinstance(max_trips, Mapping) else {"": max_trips}
    options.takes = {name: str(branch) for name, branch in (take or {}).items()}
    options.state_as_io = state_as_io
    options.fuse = fuse
    options.opset = opset
    converted = interruptibly(lambda stop: _native.convert(loaded._native, options, stop))
    warn(converted.warnings())
    return Conversion(converted)


def _set_shapes(options: _native.ConvertOptions, shapes: Mapping[str, Sequence[int | str | None]]) -> None:
    if any(isinstance(shape, str) for shape in shapes.values()):
        raise TypeError('A shape is a list, such as ["batch", None, 3].')
    axes = {name: [_axis_of(dim) for dim in shape] for name, shape in shapes.items()}
    options.shapes = {name: _native.Dimensions([-1 if dim is None or isinstance(dim, str) else dim for dim in shape])
                      for name, shape in axes.items()}
    options.dim_names = {name: [dim if isinstance(dim, str) else "" for dim in shape]
                         for name, shape in axes.items() if any(isinstance(dim, str) for dim in shape)}


def _axis_of(dim: int | str | None) -> int | str | None:
    """As `--shape` reads it. Axes of one name are taken to be equal, so "?" must not become a name."""
    if dim is None or dim in ("?", "None", ""):
        return None
    if not (dim.isascii() and dim.isidentifier() if isinstance(dim, str) else dim >= -1):
        raise ValueError(f"An axis of a shape cannot be {dim!r}. Give a size, None, or a name such as 'batch'.")
    return dim


def _range_of(size: int | tuple[int | None, int | None]) -> _native.DimRange:
    if isinstance(size, str):
        raise TypeError(f"A dimension is a size or a pair, such as (1, 4096), and not the text {size!r}.")
    lowest, highest = size if isinstance(size, Sequence) else (size, size)
    return _native.DimRange(lowest or 0, _LARGEST_SIZE if highest is None else highest)


def _converted(model: Conversion | Model | Source) -> Conversion:
    return model if isinstance(model, Conversion) else convert(model)


def verify(model: Conversion | Model | Source, other: Conversion | Model | Source | None = None, *,
           expect: Feeds | None = None, stage: Stage | None = None, feeds: FeedSets = None,
           tolerance: float | None = None, layers: bool = False, trials: int = 100, seed: int = 0, max_steps: int = 0,
           max_elements: int = 10_000) -> Verdict:
    """Checks that conversion keeps a model's meaning, by comparing `stage` with "before".

    With `other`, it compares the stage "before" of each, so neither may be a fitted conversion. With `expect`, it holds
    "before" and `stage` to values that were recorded elsewhere, in one run. Each set of `feeds` is a trial, and other
    inputs are made up.
    """
    if other is not None and (expect is not None or stage is not None):
        raise ValueError("expect and stage judge one model, so they cannot go with two.")
    if other is not None and any(isinstance(one, Conversion) and one.final_stage == "fitted" for one in (model, other)):
        raise ValueError("Two models are compared before any fitting, so a fitted conversion would go unchecked. "
                         "Give what its to_bytes() returns, or verify it alone.")
    first = _converted(model)
    exchange = Exchange(lends=True)
    options = _native.VerifyOptions()
    options.stage = first._stage(stage)
    options.feed_sets = first._feed_sets(feeds, exchange)
    options.tolerance = tolerance
    options.layers = layers
    options.trials = trials
    options.seed = seed
    options.max_steps = max_steps
    options.max_elements = max_elements
    if other is not None:
        second = _converted(other)
        verdict = interruptibly(lambda stop: _native.verify_both(first._native, second._native, options, stop))
    elif expect is not None:
        expected = exchange.tensors(expect, first._sequence_names)
        verdict = interruptibly(lambda stop: _native.verify_against(first._native, expected, options, stop))
    else:
        verdict = interruptibly(lambda stop: _native.verify(first._native, options, stop))
    return verdict_from(verdict, exchange)


def diff(model: Conversion | Model | Source, other: Conversion | Model | Source, *,
         stage: Stage = "before") -> list[Change]:
    """How `other` differs from `model`. A new name alone is no change, and nothing is run.

    To see what the options of two conversions did, such as their pins, give a later `stage`.
    """
    first, second = _converted(model), _converted(other)
    changes = interruptibly(lambda stop: _native.diff(first._native, second._native, first._stage(stage), stop))
    return [change_from(change) for change in changes]
