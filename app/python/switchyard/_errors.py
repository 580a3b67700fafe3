"""Errors and warnings, each with its file, node, cause and remedy."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Diagnostic:
    """What is wrong, and where. What is unknown is "" or 0. The wording is for people, and may change."""

    message: str
    """All of the rest, in one piece."""
    file: str = ""
    line: int = 0
    column: int = 0
    node: str = ""
    cause: str = ""
    remedy: str = ""

    def __str__(self) -> str:
        return self.message


class _Diagnosed(Exception):
    def __init__(self, diagnostic: Diagnostic | str) -> None:
        if isinstance(diagnostic, str):
            diagnostic = Diagnostic(diagnostic, cause=diagnostic)
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.file = diagnostic.file
        self.node = diagnostic.node
        self.cause = diagnostic.cause
        self.remedy = diagnostic.remedy


class Error(_Diagnosed):
    """A model, a value, a run or a file is at fault. It has `file`, `node`, `cause`, `remedy` and `diagnostic`."""

    __module__ = "switchyard"


class ModelWarning(_Diagnosed, UserWarning):
    """What the command line prints as a warning. It has the same fields as an `Error`."""

    __module__ = "switchyard"


def diagnostic_from(found: _native.Diagnostic) -> Diagnostic:
    return Diagnostic(found.message, found.file, found.line, found.column, found.node, found.cause, found.remedy)


def error_from(found: _native.Diagnostic) -> Error:
    """The native module raises what this gives."""
    return Error(diagnostic_from(found))


def refusal(cause: str, remedy: str, node: str = "") -> Error:
    place = f"node '{node}': " if node else ""
    return Error(Diagnostic(f"{place}{cause} {remedy}", node=node, cause=cause, remedy=remedy))


def warn(found: Iterable[_native.Diagnostic]) -> None:
    """Each warning points at the line that called into this package."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    for one in found:
        warnings.warn(ModelWarning(diagnostic_from(one)), stacklevel=level)
