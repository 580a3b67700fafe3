"""Calling the native module: checking arguments, and letting Ctrl-C through."""

import enum
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Literal, TypeVar

from . import _native
from ._errors import Error

Stage = Literal["before", "loops", "conds", "after", "fitted", "onnx"]

Result = TypeVar("Result")
Choice = TypeVar("Choice", bound=enum.Enum)


def interruptibly(work: Callable[[_native.StopToken], Result]) -> Result:
    """Calls `work` so that a signal's handler, such as that of Ctrl-C, can run meanwhile and end it.

    Python runs handlers only on its main thread, and only between bytecodes. So the work gets a thread of its own.
    """
    if threading.current_thread() is not threading.main_thread():
        return work(_native.StopToken())
    source = _native.StopSource()
    outcome: Future[Result] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work(source.token()))
            except BaseException as error:
                outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="switchyard").start()
        # A signal may go to another thread, and then does not end the wait.
        while not wait([outcome], timeout=0.1).done:
            pass
    except BaseException:
        source.stop()
        # The work may be reading the caller's arrays, or about to replace a file.
        if not outcome.cancel():
            wait([outcome])
        raise
    if isinstance(error := outcome.exception(), Error):
        raise error.with_traceback(None)  # The other thread's frames would tell the caller nothing.
    return outcome.result()


def choice(kind: type[Choice], name: str, keyword: str) -> Choice:
    if name not in kind.__members__:
        raise ValueError(f"{keyword} cannot be {name!r}. Choose from {', '.join(map(repr, kind.__members__))}.")
    return kind[name]


def listed(names: str | Iterable[str]) -> list[str]:
    """One name stands for a list of itself, and not of its letters."""
    return [names] if isinstance(names, str) else list(names)
