"""`python -m switchyard` is the command line, for where its script is not on PATH."""

import os
import signal
import sys
from pathlib import Path

# Python ignores these, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(Path(__file__).parent / "bin/switchyard", ["switchyard", *sys.argv[1:]])
