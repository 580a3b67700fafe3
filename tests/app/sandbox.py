"""Runs the program that the variable SWITCHYARD names, in a new folder for each test."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.path.abspath(os.environ["SWITCHYARD"])
DATA = Path(__file__).resolve().parent / "data"
CASES = DATA.parents[1] / "cases"
SAMPLES = DATA.parents[2] / "samples"

COND = (DATA / "cond.pbtxt").read_text()
PLAIN = (DATA / "plain.pbtxt").read_text()
ENDLESS = (DATA / "endless.pbtxt").read_text()

PATIENCE = 120


def workspace(model, **keys):
    return json.dumps({"version": 1, "model": model, **keys})


def wait_for(find):
    """Gives what find() does, once that is something."""
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{find} found nothing")
        time.sleep(0.01)
    return found


class Sandbox(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def write(self, name, content):
        self.path(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def copy(self, source, name):
        if source.is_dir():
            shutil.copytree(source, self.path(name), ignore=shutil.ignore_patterns("case.json"))
        else:
            shutil.copy(source, self.path(name))

    def write_endless(self, stem):
        """A workspace file whose model never ends when it is run or verified."""
        self.write(stem + ".pbtxt", ENDLESS)
        self.write(stem + ".switchyard.json", workspace(Path(stem).name + ".pbtxt", feed={"x": 1}))

    def files(self, folder="."):
        """From each file's name to its bytes, hidden ones too."""
        top = self.folder / folder
        return {str(path.relative_to(top)): path.read_bytes() for path in sorted(top.rglob("*")) if path.is_file()}

    def names(self, folder="."):
        return list(self.files(folder))

    def start(self, words, **settings):
        """`words` is a list, or a text to split at its spaces."""
        settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **settings}
        words = words.split() if isinstance(words, str) else words
        process = self.enterContext(subprocess.Popen([PROGRAM, *words], cwd=self.folder, **settings))
        self.addCleanup(process.kill)
        return process

    def call(self, words, status=0, **settings):
        """Gives standard output, and leaves standard error in self.messages."""
        process = self.start(words, **settings)
        printed, self.messages = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, f"{words}: {self.messages}")
        return printed

    def refuses(self, words, message, status=1):
        before = self.files(), sorted(self.folder.rglob("*"))
        self.call(words, status)
        self.assertIn(message, self.messages)
        self.assertEqual((self.files(), sorted(self.folder.rglob("*"))), before)
