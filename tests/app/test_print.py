"""What `print` shows must mean what Python would, so these tests have Python run it."""

import ast
import itertools
import json
import re

import numpy as np
from sandbox import CASES, DATA, SAMPLES, Sandbox

COLLATZ = """\
def main(n: int32):
    steps = 0
    while n != 1:
        if n % 2 == 0:
            n = n // 2
        else:
            n = 3 * n + 1
        steps = steps + 1
    return steps
"""


def reduction(function):
    return lambda x, axes=None, keep_dims=False: function(x, tuple(np.ravel(axes)), keepdims=keep_dims)


CALLS = {
    "abs": np.abs, "cos": np.cos, "exp": np.exp, "log": np.log, "maximum": np.maximum, "minimum": np.minimum,
    "sin": np.sin, "sqrt": np.sqrt, "square": np.square, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0),
    "sum": reduction(np.sum), "mean": reduction(np.mean), "max": reduction(np.max), "shape": np.shape,
    "concat_v2": lambda *parts: np.concatenate(parts[:-1], parts[-1]), "stack": np.array, "count": itertools.count,
    "float32": np.float32, "int32": np.int32, "int64": np.int64, "range": range, "zip": zip, "reversed": reversed,
    "is_true": lambda x: np.size(x) > 0 if np.ndim(x) else bool(x), "array": np.array,
}


def array_of(tensor):
    return np.array([float(x) if "float" in tensor["dtype"] else x for x in tensor["data"]],
                    dtype=tensor["dtype"].replace("string", "object")).reshape(tensor["shape"])


class ListsAsArrays(ast.NodeTransformer):
    def visit_List(self, node):
        return ast.Call(ast.Name("array", ast.Load()), [node], []) if node.elts else node


class Print(Sandbox):
    def test_collatz_reads_as_its_author_wrote_it(self):
        self.assertEqual(self.call(["print", SAMPLES / "collatz.pbtxt"]), COLLATZ)

    def test_a_region_keeps_the_names_of_the_whole(self):
        words = ["print", SAMPLES / "collatz.pbtxt", "--region"]
        self.assertEqual(self.call([*words, "while/cond:else"]), "else:\n    n = 3 * n + 1\n")
        self.call([*words, "while/cond:otherwise"], 1)
        self.assertIn("while/cond:", self.messages)

    def test_every_stage_of_every_sample_prints(self):
        for sample, stage in itertools.product(SAMPLES.glob("*.json"), ["before", "loops", "conds", "after", "onnx"]):
            self.assertRegex(self.call(["print", sample, "--stage", stage]), r"(?s)^def main\(.*\n    return ")

    def test_modules_add_blocks_and_move_no_line(self):
        def code_of(text):
            return [line.partition("#")[0].strip() for line in text.splitlines() if "with module(" not in line]

        for name in ["dynamo_llama_step", "script_gpt2_greedy", "whisper_merged"]:
            words = ["print", CASES / "exported" / name / "model.onnx"]
            text = self.call([*words, "--modules"])
            self.assertRegex(text, r'with module\("(self_)?attn"\):')
            self.assertEqual(code_of(text), code_of(self.call(words)))
            ast.parse("def main():\n" + text.partition("):\n")[2])

    def test_an_expansion_needs_a_node_that_has_one(self):
        words = ["print", SAMPLES / "collatz.pbtxt", "--expansion"]
        self.call([*words, "while/cond/add"], 1)
        self.assertIn("not defined by other ops", self.messages)
        self.call([*words, "nothing"], 1)

    def test_a_condition_leaves_the_carried_values_alone(self):
        main, _ = self.function_of(DATA, {"model": "cond_in_condition.pb", "outputs": ["out"]})
        self.assertEqual(main(np.int32(1)), -6)

    def function_of(self, folder, case):
        """None if the listing calls something that NumPy is not asked to stand in for."""
        flags = ["--outputs", ",".join(case["outputs"])]
        flags += [f"--set={name}={json.dumps(value)}" for name, value in case.get("set", {}).items()]
        text = self.call(["print", folder / case["model"], *flags])
        code = re.sub(r"#.*", "", text)
        if set(re.findall(r"(?<![\w.])(\w+)\(", code)) - {"main", *CALLS} or "weights." in code:
            return None, None
        head, _, body = text.partition("):\n")
        scope = dict(CALLS)
        tree = ListsAsArrays().visit(ast.parse(re.sub(r": \w+(\[[^\]]*\])?", "", head) + "):\n" + body))
        exec(compile(ast.fix_missing_locations(tree), folder.name, "exec"), scope)
        inputs = json.loads(self.call(["info", folder / case["model"], *flags, "--json"]))["inputs"]
        return scope["main"], [entry["name"] for entry in inputs if entry["used"]]

    def assert_same(self, got, expected):
        """Python's empty list has forgotten the shape of its rows."""
        self.assertEqual(np.shape(got), expected.shape if np.size(got) else np.shape(got))
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(np.ravel(got), expected.ravel(), rtol=1e-4, atol=1e-5)
        else:
            self.assertEqual(np.ravel(got).tolist(), expected.ravel().tolist())

    def test_python_gives_the_recorded_values(self):
        checked = 0
        for path in sorted(path for group in ["cond", "loop", "functional", "tangled", "onnx", "fold"]
                           for path in (CASES / group).glob("*/case.json")):
            case = json.loads(path.read_text())
            runs = [run for run in case.get("runs", []) if isinstance(run.get("expect"), dict)]
            main, names = self.function_of(path.parent, case) if runs else (None, None)
            for run in runs if main else []:
                with self.subTest(path.parent.name), np.errstate(all="ignore"):
                    given = [run["feed"].get(name) for name in names]
                    results = main(*(tensor and array_of(tensor) for tensor in given))
                    results = results if isinstance(results, dict) else {case["outputs"][0]: results}
                    for name, expected in run["expect"].items():
                        self.assert_same(results[name], array_of(expected))
            checked += bool(main)
        self.assertGreaterEqual(checked, 50)
