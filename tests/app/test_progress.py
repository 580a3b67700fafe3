"""The progress bar, as a terminal gets it."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import threading
import time

from sandbox import PATIENCE, PLAIN, Sandbox

WIPE = "\r\x1b[K"
BAR = r"\[[#-]{20}\] \d+:\d\d "


def screen_of(text):
    """The lines that stay once the terminal has had the text."""
    return [line.rpartition(WIPE)[2] for line in text.split("\r\n")]


class Progress(Sandbox):
    def on_terminal(self, words, until=None, columns=80, kind="xterm", **settings):
        """All that a command writes to a terminal. Ctrl-C comes once it has written what `until` matches."""
        ours, its = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        process = self.start(words, **{"stdout": its, "stderr": its, **settings}, env={**os.environ, "TERM": kind},
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        os.close(its)
        written = b""
        while select.select([ours], [], [], PATIENCE)[0]:
            try:
                written += os.read(ours, 1 << 16)
            except OSError:  # The other end has closed.
                break
            if until and re.search(until.encode(), written):
                process.send_signal(signal.SIGINT)
                until = None
        self.status = process.wait(PATIENCE)
        return written.decode()

    def setUp(self):
        super().setUp()
        self.write("in/a.pbtxt", PLAIN)
        self.write_endless("in/b")
        self.write("in/c.pb", "")

    def test_a_batch_counts_its_models_below_the_messages(self):
        words = "convert in -o out --verify --time-limit 2"
        written = self.on_terminal(words)
        self.assertRegex(written, r"\[#{6}-{14}\] 0:0\d 1/3 verifying  in/b.switchyard.json")
        self.call(words, 1)
        self.assertEqual(screen_of(written), self.messages.split("\n"))
        self.assertNotRegex(self.messages, "[\r\x1b]")

    def test_one_model_shows_its_phase_until_ctrl_c(self):
        for words, phase in [("convert in/b.switchyard.json --verify -o b.pb", "verifying"),
                             ("run in/b.switchyard.json", "running"), ("verify in/b.switchyard.json", "verifying")]:
            with self.subTest(words):
                written = self.on_terminal(words, until=BAR + phase)
                self.assertEqual(self.status, -signal.SIGINT)
                self.assertNotRegex("\n".join(screen_of(written)), BAR)

    def test_results_come_after_the_bar_is_gone(self):
        for words, first in [("info slow", "slow: GraphDef"), ("run slow --feed x=1", '{"out:0"'),
                             ("trace slow --feed x=1", "out:0 = "), ("verify slow", "before and after agree")]:
            with self.subTest(words):
                written = self.with_slow_model(words)
                self.assertRegex(written, BAR + "reading  slow")
                self.assertTrue(written.rpartition(WIPE)[2].startswith(first), written)

    def with_slow_model(self, words):
        """The model comes through a pipe, after a second."""
        self.path("slow").unlink(missing_ok=True)
        os.mkfifo(self.path("slow"))

        def send():
            with self.path("slow").open("w") as pipe:
                time.sleep(1)
                pipe.write(PLAIN)

        threading.Thread(target=send, daemon=True).start()
        return self.on_terminal(words)

    def test_the_bar_fits_the_terminal(self):
        self.write_endless("ein sehr länger Ördner/" * 4 + "模型")
        model = "ein sehr länger Ördner/" * 4 + "模型.switchyard.json"
        for columns, until in [(20, "#"), (60, "switchyard.json")]:
            for line in self.on_terminal(["run", model], until=until, columns=columns).split(WIPE):
                self.assertLess(len(line.encode()), columns)

    def test_a_dumb_terminal_gets_no_bar(self):
        self.assertNotIn("\x1b", self.on_terminal("convert in -o out --verify --time-limit 1", kind="dumb"))

    def test_quick_work_gets_no_bar(self):
        for words in ["convert in -o out", "info in/a.pbtxt"]:
            start = time.monotonic()
            written = self.on_terminal(words)
            # A busy machine may make it slow.
            if time.monotonic() - start < 0.5:
                self.assertNotIn("\x1b", written)
