"""Runs the Python that docs/python.md shows."""

import contextlib
import doctest
import re
import runpy

from support import SAMPLES, TOP, Case

PAGE = TOP / "docs/python.md"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE.read_text(), re.M | re.S)


class Manual(Case):
    def test_ten_lines_take_a_loop_from_pytorch_to_onnx_runtime(self):
        program, = blocks("python")
        self.assertLessEqual(len([line for line in program.splitlines() if line]), 10)
        # PyTorch reads the source of what it exports.
        (self.folder / "roots.py").write_text(program)
        names = runpy.run_path(str(self.folder / "roots.py"), run_name="__main__")
        self.assertIn("while", names["flat"].code("before"))
        self.assertFalse({"Loop", "Scan", "If"} & set(names["flat"].op_counts("onnx")))

    def test_the_sessions_print_what_the_page_shows(self):
        (self.folder / "samples").symlink_to(SAMPLES)
        test = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, PAGE.name, str(PAGE), 0)
        with contextlib.chdir(self.folder):
            failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False).run(test)
        self.assertEqual(failed, 0)
        self.assertGreater(tried, 0)
