"""What a traced run reports."""

from dataclasses import dataclass
from typing import Any, Literal, cast

from . import _native
from ._arrays import Exchange

EventKind = Literal["branch", "iteration", "loop_end", "element", "stream_end", "nan", "inf", "watch"]


@dataclass(frozen=True, eq=False)
class Event:
    """What `switchyard trace` prints a line for."""

    kind: EventKind
    node: str
    """For a watch, its expression."""
    within: tuple[int, ...]
    """The iteration of each enclosing loop, outermost first."""
    index: int
    """Of the branch, the iteration or the element; at an end, how many there were."""
    outcome: str
    """The branch that was taken, such as "then"; why a stream ended; or the node that read a constant's NaN."""
    values: list[Any]
    """The loop's variables, the element's components, or the watched value."""
    names: list[str]
    """One for each of a loop's variables."""
    kept: bool
    """False for an element that a predicate refused."""


@dataclass(frozen=True, eq=False)
class Trace:
    events: list[Event]
    """Empty if they went to `on_event`."""
    outputs: dict[str, Any] | None
    """None if the run stopped at a NaN or an infinity."""


def event_from(event: _native.TraceEvent, exchange: Exchange) -> Event:
    return Event(cast(EventKind, event.kind.name), event.node, tuple(event.within), event.index, event.outcome,
                 [exchange.value(tensor) for tensor in event.values], event.names, event.kept)
