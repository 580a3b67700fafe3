"""Uses each library that the installed wheel carries, with nothing but NumPy and the samples.

Usage: python smoke.py SAMPLES

In a chroot, mount /proc first. The loader needs it to find the command's libraries.
"""

import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import switchyard

samples = Path(sys.argv[1])

days = switchyard.convert(samples / "nested_conds.pb")
assert switchyard.convert(days.to_bytes("onnx", verify=True)).run({"year": 2024})["days:0"] == 366
assert days.svg("before", "after").count("<svg") == 1
for name in "decoder", "lstm", "page_rank", "square_roots":
    assert switchyard.verify(samples / f"{name}.switchyard.json"), name

roots = switchyard.convert(samples / "square_roots.pt2").run({"squares": np.arange(1.0, 33.0) ** 2})
np.testing.assert_allclose(roots["output_0"], np.arange(1, 33), rtol=1e-3)

debugger = switchyard.convert(samples / "collatz.pbtxt").debug({"n": 6})
debugger.breakpoints = [switchyard.Breakpoint("condition", condition="n == 16")]
assert debugger.step("breakpoint").within == (4,)

try:
    days.run()
    raise AssertionError("A run with no feed was not refused.")
except switchyard.Error as error:
    assert error.node == "year" and 'feeds={"year": VALUE}' in error.remedy, error

command = Path(sysconfig.get_path("scripts"), "switchyard")
printed = subprocess.check_output([command, "run", samples / "nested_conds.pb", "--feed", "year=2023"], text=True)
assert '"data": [365]' in printed, printed

print(f"switchyard {switchyard.__version__} works on Python {sys.version.split()[0]} with NumPy {np.__version__}")
