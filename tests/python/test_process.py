"""What the package must do as one part of a process, and the programs that it starts."""

import os
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path
from unittest import mock

import switchyard

from support import SAMPLES, TOP, Case, sample


class Threads(Case):
    def interrupt(self, endless, *arguments):
        """The signal comes from a thread of Python's, which can run only if the call has released the GIL."""
        timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            endless(*arguments)

    def test_ctrl_c_ends_an_endless_run(self):
        conversion = sample("collatz.pbtxt")
        self.interrupt(conversion.run, {"n": 0})
        self.interrupt(conversion.trace, {"n": 0})
        self.interrupt(lambda: conversion.save(self.folder / "never.pb", verify=True, feeds={"n": 0}))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_debugger_goes_on_after_ctrl_c(self):
        debugger = sample("collatz.pbtxt").debug({"n": 0})
        self.interrupt(debugger.step, "breakpoint")
        self.assertEqual(debugger.position.step - 1, debugger.back().step)

    def test_python_may_exit_while_daemon_threads_run(self):
        script = f"""if True:
            import atexit, threading, switchyard
            conversion = switchyard.convert({str(SAMPLES / "collatz.pbtxt")!r})
            has_begun = threading.Event()
            def run_for_ever():
                while True:
                    conversion.run({{"n": 27}})
            threading.Thread(target=run_for_ever, daemon=True).start()
            threading.Thread(target=conversion.trace, args=[{{"n": 0}}], daemon=True,
                             kwargs={{"on_event": lambda event: has_begun.set()}}).start()
            atexit.register(lambda: print(*conversion.run({{"n": 6}}).values()))
            has_begun.wait()"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "8\n", ""))

    def test_threads_share_a_conversion(self):
        conversion = sample("nested_conds.pb")
        days = {}

        def run(year):
            days[year] = conversion.run({"year": year}, stage="onnx")["days:0"]

        threads = [threading.Thread(target=run, args=[year]) for year in (1900, 2000, 2023, 2024)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(days, {1900: 365, 2000: 366, 2023: 365, 2024: 366})


class Neighbours(Case):
    def test_it_may_be_imported_before_or_after_the_frameworks(self):
        script = Path(__file__).with_name("neighbours.py")
        runs = [subprocess.Popen([sys.executable, "-B", script, order], stderr=subprocess.PIPE, text=True)
                for order in ("first", "last")]
        for run, messages in [(run, run.communicate()[1]) for run in runs]:
            self.assertEqual(run.returncode, 0, f"{run.args}\n{messages}")


class Programs(Case):
    def test_the_command_starts_by_its_name_by_a_link_and_as_a_module(self):
        script = Path(sysconfig.get_path("scripts"), "switchyard")
        (self.folder / "link").symlink_to(script)
        for command in [script], [self.folder / "link"], [sys.executable, "-m", "switchyard"]:
            self.assertIn(switchyard.__version__, subprocess.check_output([*command, "--version"], text=True))

    def test_the_window_gets_the_model_with_its_options_and_feed(self):
        window = self.folder / "switchyard-gui"
        command = Path(switchyard.__file__).parent / "bin/switchyard"
        window.write_text(f'#!/bin/sh\n"{command}" run "$2" >"$4"\n')
        window.chmod(0o755)
        conversion = switchyard.convert((SAMPLES / "cond.pb").read_bytes(), inputs="Greater", pins={"Greater": True})
        with mock.patch.dict(os.environ, PATH=str(self.folder)):
            conversion.view({"x": 49}, screenshot=self.folder / "shown")
            self.assertIn("[7.0]", (self.folder / "shown").read_text())
            self.assertIn("status 1", self.refusal(conversion.view, screenshot=self.folder / "shown").cause)
            window.unlink()
            self.assertIn("not on PATH", self.refusal(conversion.view).cause)

    def test_the_wheel_has_the_licence_of_each_library(self):
        packages = Path(switchyard.__file__).parents[1]
        licences = next(packages.glob("switchyard-*.dist-info")) / "licenses"
        self.assertEqual((licences / "LICENSE").read_text(), (TOP / "LICENSE").read_text())
        self.assertIn("Google", next(licences.glob("libprotobuf[0-9]*")).read_text())
