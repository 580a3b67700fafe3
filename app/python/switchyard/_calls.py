"""Calling the native module: checking arguments, and letting Ctrl-C and the end of the process through."""

import atexit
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

_LONGEST_WAIT_AT_EXIT = 10.0

_exiting = threading.Event()
_calls_under_way: dict[_native.StopSource, threading.Event] = {}


@atexit.register
def _end_calls() -> None:
    """A daemon thread that took the GIL back after this would abort the process."""
    _exiting.set()
    for source, ended in _calls_under_way.copy().items():
        source.stop()
        # A callback of the caller's may never return.
        ended.wait(_LONGEST_WAIT_AT_EXIT)


def until_exit(work: Callable[[_native.StopToken], Result]) -> Result:
    """Calls `work` on this thread. If Python exits meanwhile, it is stopped, and the thread ends in silence."""
    source = _native.StopSource()
    if threading.current_thread() is threading.main_thread():
        return work(source.token())
    _calls_under_way[source] = threading.Event()
    try:
        if not _exiting.is_set():
            return work(source.token())
    except Error:
        if not _exiting.is_set():
            raise
    finally:
        _calls_under_way.pop(source).set()
    raise SystemExit


def interruptibly(work: Callable[[_native.StopToken], Result]) -> Result:
    """Calls `work` so that a signal's handler, such as that of Ctrl-C, can run meanwhile and end it.

    Python runs handlers only on its main thread, and only between bytecodes. So the work gets a thread of its own.
    """
    # The main thread counts as ended while the functions of atexit run, and no other can be started then.
    if threading.current_thread() is not threading.main_thread() or not threading.main_thread().is_alive():
        return until_exit(work)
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
