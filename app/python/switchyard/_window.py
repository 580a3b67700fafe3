"""Opening the window, which is a program of its own."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable

from ._errors import refusal
from ._model import Path


def open_window(save_workspace: Callable[[str], Path], screenshot: Path | None, wait: bool) -> None:
    program = shutil.which("switchyard-gui")
    if not program:
        raise refusal("The window's program, switchyard-gui, is not on PATH, and the Python package does not hold it.",
                      "Install it, or add its folder to PATH. Conversion.svg() draws a picture without it.")
    folder = tempfile.TemporaryDirectory(prefix="switchyard-")
    command = [program, "view", os.fspath(save_workspace(folder.name))]
    if screenshot is not None:
        command += ["--screenshot", os.path.abspath(screenshot)]

    def show(messages: int | None) -> subprocess.CompletedProcess[str]:
        with folder:
            return subprocess.run(command, stdin=subprocess.DEVNULL, stderr=messages, text=True, errors="replace")

    if not wait:
        # Python waits for this thread as it exits, so the folder stays for as long as the window does.
        threading.Thread(target=show, args=[None], name="switchyard window").start()
    elif (ended := show(subprocess.PIPE)).returncode != 0:
        raise refusal(f"The window ended with status {ended.returncode}: {ended.stderr.strip()}",
                      "Conversion.svg() draws a picture without it.")
