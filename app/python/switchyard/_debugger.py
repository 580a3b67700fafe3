"""Moving through one run, in both directions."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Exchange
from ._calls import Result, choice, interruptibly
from ._errors import Diagnostic, diagnostic_from, warn
from ._graph import Node

Move = Literal["into", "over", "out", "iteration", "breakpoint"]
Reason = Literal["start", "step", "breakpoint", "failure", "finished"]


@dataclass(frozen=True)
class Breakpoint:
    """Where to pause. A name may be given by its ending.

    "node" is when `node` has run, or its branch or loop begins. "iteration" is when one begins, of the loop `node` or
    of any. "condition" is when a name in `condition` gets a new value, and it holds. "nan" and "inf" are where one
    comes into the run.
    """

    on: Literal["node", "iteration", "condition", "nan", "inf"]
    node: str = ""
    iteration: int | None = None
    """Only in this iteration of the innermost loop."""
    condition: str = ""
    """An expression, as a watch is. For the other kinds, it must also hold."""


@dataclass(frozen=True)
class Position:
    """Where a run stands, and why."""

    reason: Reason
    step: int
    """How many steps have been taken."""
    node: Node | None
    """It has just run, or has just begun a branch or an iteration, or has failed. None at the start and the end."""
    within: tuple[int, ...]
    """The iteration of each loop that is running, outermost first."""
    stack: tuple[str, ...]
    """For people, the loops, branches and calls around the node."""
    breakpoint: Breakpoint | None
    problem: Diagnostic | None
    """What failed, or why a breakpoint's condition could not be evaluated."""


class Debugger:
    """What `Conversion.debug` gives. A node that fails pauses it, and raises nothing."""

    def __init__(self, native: _native.Debugger, output_names: list[str], warnings: list[_native.Diagnostic]) -> None:
        self._native = native
        self._output_names = output_names
        self._warnings = warnings
        self._breakpoints: tuple[Breakpoint, ...] = ()
        self._turn = threading.Lock()

    @property
    def position(self) -> Position:
        with self._turn:
            at = self._native.position()
            return Position(cast(Reason, at.reason.name), at.step, Node(at.node) if at.node else None,
                            tuple(at.within), tuple(at.stack),
                            None if at.breakpoint is None else self._breakpoints[at.breakpoint],
                            diagnostic_from(at.problem) if at.problem else None)

    @property
    def breakpoints(self) -> tuple[Breakpoint, ...]:
        """Assign to it to replace them all."""
        return self._breakpoints

    @breakpoints.setter
    def breakpoints(self, breakpoints: Iterable[Breakpoint]) -> None:
        wanted = tuple(breakpoints)
        with self._turn:
            self._native.set_breakpoints([
                _native.Breakpoint(choice(_native.BreakpointKind, one.on, "on"), one.node, one.iteration, one.condition)
                for one in wanted])
            self._breakpoints = wanted

    @property
    def variables(self) -> dict[str, Any]:
        """Those of the innermost loop that is running or has just ended."""
        with self._turn:
            return Exchange().values(self._native.variables())

    @property
    def outputs(self) -> dict[str, Any] | None:
        """As `Conversion.run` gives them. None until the run has finished."""
        with self._turn:
            outputs = self._native.outputs()
        warn(self._warnings)
        self._warnings.clear()
        return None if outputs is None else Exchange().values({name: outputs[name] for name in self._output_names})

    def step(self, move: Move = "into") -> Position:
        """Goes forwards, but no further than the next breakpoint.

        "into" is one step. "over" passes a whole loop, branch or call, and "out" leaves the innermost. "iteration" goes
        to the next one, and "breakpoint" as far as it can.
        """
        kind = choice(_native.Move, move, "move")
        self._in_turn(lambda stop: self._native.step(kind, stop))
        return self.position

    def back(self, move: Move = "into") -> Position:
        """As `step`, but backwards."""
        kind = choice(_native.Move, move, "move")
        self._in_turn(lambda stop: self._native.back(kind, stop))
        return self.position

    def go_to(self, step: int) -> Position:
        """Goes to an earlier or a later `Position.step`, past any breakpoint."""
        self._in_turn(lambda stop: self._native.go_to(step, stop))
        return self.position

    def value(self, expression: str) -> Any:
        """A tensor, a loop variable, or an expression such as "max(abs(h))". None if it has no value now."""
        tensor = self._in_turn(lambda stop: self._native.value(expression, stop))
        return None if tensor is None else Exchange().value(tensor)

    def change(self, name: str, value: ArrayLike) -> Position:
        """Goes back to the step that made the present value of a tensor or a loop variable, and replaces it there."""
        tensor = Exchange().tensor(name, value)
        self._in_turn(lambda stop: self._native.change(name, tensor, stop))
        return self.position

    def _in_turn(self, work: Callable[[_native.StopToken], Result]) -> Result:
        # The worker holds the lock, since a second Ctrl-C leaves it running.
        def locked(stop: _native.StopToken) -> Result:
            with self._turn:
                return work(stop)
        return interruptibly(locked)
