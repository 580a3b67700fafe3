"""What `verify` and `diff` find."""

from dataclasses import dataclass
from typing import Any, Literal, cast

from . import _native
from ._arrays import Exchange
from ._errors import Diagnostic, diagnostic_from

ChangeKind = Literal["added", "removed", "changed"]


@dataclass(frozen=True, eq=False)
class Difference:
    """Where two runs first part."""

    node: str
    within: tuple[int, ...]
    """The iteration of each enclosing loop, outermost first."""
    feeds: dict[str, Any]
    """The inputs that show it."""
    suspect: str
    """The node where the error first grows most."""


@dataclass(frozen=True)
class Layer:
    """The error of a tensor that both sides have, in one iteration."""

    tensor: str
    node: str
    within: tuple[int, ...]
    max_abs: float
    cosine: float
    snr_db: float
    mismatch: bool
    """The figures mean nothing: the shapes differ, or an element is finite on one side only."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """It is true if the two sides agree, and prints as the command's report."""

    agree: bool
    """True only if something was compared."""
    text: str
    problem: Diagnostic | None
    """Unless they agree: how they differ, or why nothing could be shown."""
    difference: Difference | None
    trials_run: int
    trials_skipped: int
    """The sets of made-up inputs that did not suit the model."""
    unreached: list[str]
    """The branches and loop bodies that no compared run reached, such as "cond:else"."""
    uncompared: list[str]
    """The outputs that never had a value to compare."""
    layers: list[Layer]
    """With `layers=True`, in the order of the run."""

    def __bool__(self) -> bool:
        return self.agree

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    node: str
    """The name of a node or an output, in the second model if that has it; "" for the model as a whole."""
    what: str
    """For people."""


def verdict_from(verdict: _native.Verdict, exchange: Exchange) -> Verdict:
    found = verdict.difference
    return Verdict(
        verdict.agree, verdict.text.rstrip("\n"), diagnostic_from(verdict.problem) if verdict.problem else None,
        Difference(found.node, tuple(found.within), exchange.values(found.feeds), found.suspect) if found else None,
        verdict.trials_run, verdict.trials_skipped, verdict.unreached, verdict.uncompared,
        [Layer(row.tensor, row.node, tuple(row.within), row.max_abs, row.cosine, row.snr_db, row.is_mismatch)
         for row in verdict.layers])


def change_from(change: _native.ModelChange) -> Change:
    return Change(cast(ChangeKind, change.kind.name), change.node, change.what)
