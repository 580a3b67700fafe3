"""`costs` and the facts of `info`, against figures that are worked out here from each network's layers."""

import json
from math import prod

import numpy as np
from sandbox import CASES, SAMPLES, Sandbox

EXPORTED = CASES / "exported"
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'


def shape(dims):
    return " ".join(f"dim {{ size: {dim} }}" for dim in dims)


def placeholder(name, *dims):
    return (f'node {{ name: "{name}" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} '
            f'attr {{ key: "shape" value {{ shape {{ {shape(dims)} }} }} }} }}\n')


def constant(name, dims, values, dtype="FLOAT"):
    listed = " ".join(f"{'float' if dtype == 'FLOAT' else 'int'}_val: {value}" for value in values)
    return (f'node {{ name: "{name}" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_{dtype} '
            f'tensor_shape {{ {shape(dims)} }} {listed} }} }} }} }}\n')


def node(name, op, inputs, **attributes):
    def spelled(value):
        if isinstance(value, list):
            return f"list {{ i: {value} }}"
        return "b: true" if value is True else f's: "{value}"'

    given = " ".join(f'attr {{ key: "{key}" value {{ {spelled(value)} }} }}' for key, value in attributes.items())
    return f'node {{ name: "{name}" op: "{op}" input: {json.dumps(inputs.split())} {FLOAT} {given} }}\n'


def lenet(batch):
    """LeNet-5, which has 61,706 parameters. No two weights are equal, so that none are merged."""
    text, last = placeholder("x", batch, 32, 32, 1), "x"
    layers = [(5, 5, 1, 6), (5, 5, 6, 16), (400, 120), (120, 84), (84, 10)]
    for number, dims in enumerate(layers):
        if number == 2:
            text += constant("flat", [2], [-1, 400], "INT32") + node("rows", "Reshape", f"{last} flat")
            last = "rows"
        text += constant(f"w{number}", dims, [0.01 * (number + 1)]) + constant(f"b{number}", dims[-1:], [number + 1])
        window = {"strides": [1, 1, 1, 1], "padding": "VALID"} if len(dims) == 4 else {}
        text += node(f"layer{number}", "Conv2D" if window else "MatMul", f"{last} w{number}", **window)
        text += node(f"biased{number}", "BiasAdd", f"layer{number} b{number}")
        text += node(last := f"tanh{number}", "Tanh", f"biased{number}")
        if window:
            text += node(last := f"pool{number}", "AvgPool", f"tanh{number}", ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1],
                         padding="VALID")
    return text


LENET_UNITS = [28 * 28 * 6, 10 * 10 * 16, 120, 84, 10]
LENET_DEPTHS = [25, 150, 400, 120, 84]
# Each unit has its products, a bias and a tanh. The pools read each unit of the first two layers once.
LENET = sum(units * (2 * depth + 2) for units, depth in zip(LENET_UNITS, LENET_DEPTHS)) + sum(LENET_UNITS[:2])


def value_at(arithmetic, **sizes):
    return sum(term["coefficient"] * prod(sizes[name] for name in term["factors"]) for term in arithmetic["terms"])


class Costs(Sandbox):
    def costs(self, model, flags=""):
        return json.loads(self.call(["costs", model, "--json", "--expand", "all", *flags.split()]))

    def of_ops(self, costs, ops, **sizes):
        found = [box["arithmetic"] for box in costs["boxes"] if box["what"] in ops.split()]
        self.assertFalse(any(arithmetic["partial"] for arithmetic in found))
        return sum(value_at(arithmetic, **sizes) for arithmetic in found)

    def test_lenet(self):
        self.write("lenet.pbtxt", lenet(2))
        self.assertEqual(json.loads(self.call("info lenet.pbtxt --json"))["parameters"],
                         {"count": 61706, "tensors": 10, "bytes": 4 * 61706})
        self.assertIn("61,706 parameters in 10 tensors", self.call("info lenet.pbtxt"))
        for flags in "", "--random-inputs", "--stage before":
            total = self.costs("lenet.pbtxt", flags)["total"]
            self.assertEqual((total["parameters"], total["arithmetic"]["value"]), (61706, 2 * LENET), flags)
        self.assertEqual(self.costs("lenet.pbtxt", "--stage onnx")["total"]["arithmetic"]["value"], 2 * LENET)

    def test_an_open_batch_is_a_symbol(self):
        self.write("lenet.pbtxt", lenet(-1))
        self.assertEqual(self.costs("lenet.pbtxt", "--shape x=n,32,32,1")["total"]["arithmetic"],
                         {"value": None, "terms": [{"coefficient": LENET, "factors": ["n"]}], "partial": False,
                          "upper_bound": False})

    def test_memory_and_order(self):
        self.write("lenet.pbtxt", lenet(1))
        boxes = self.costs("lenet.pbtxt", "--random-inputs --sort arithmetic")["boxes"]
        self.assertEqual([box["name"] for box in boxes[:3]], ["layer1", "layer0", "layer2"])
        made = {box["name"]: box["bytes"] for box in boxes}
        self.assertEqual((made["layer0"], made["rows"]), (4 * 28 * 28 * 6, 0))
        self.refuses("costs lenet.pbtxt --sort time", "Only a run tells the time", 2)

    def test_a_shared_weight_counts_once(self):
        self.write("tied.pbtxt", placeholder("x", 1, 8) + constant("w", [8, 3], [1]) + node("in", "MatMul", "x w")
                   + node("out", "MatMul", "in w", transpose_b=True))
        costs = self.costs("tied.pbtxt")
        self.assertEqual([box["parameters"] for box in costs["boxes"]], [24, 24])
        self.assertEqual((costs["total"]["parameters"], costs["total"]["arithmetic"]["value"]), (24, 2 * 2 * 24))

    def test_einsum(self):
        for equation, left, right, expected in [("bij,bjk->bik", (2, 3, 4), (2, 4, 5), 2 * 2 * 3 * 4 * 5),
                                                ("...ij,kj->...ik", (6, 3, 4), (5, 4), 2 * 6 * 3 * 4 * 5),
                                                ("i,j->ij", (3,), (7,), 21)]:
            self.write("e.pbtxt", placeholder("a", *left) + placeholder("b", *right)
                       + node("e", "Einsum", "a b", equation=equation))
            self.assertEqual(self.costs("e.pbtxt")["total"]["arithmetic"]["value"], expected, equation)

    def test_what_cannot_be_known_is_not_guessed(self):
        for name, text in {"a size that hangs on values": node("u", "Unique", "x") + node("y", "Tanh", "u"),
                           "an unknown op": node("y", "Mystery", "x")}.items():
            self.write("m.pbtxt", placeholder("x", 5) + text)
            self.assertEqual(self.costs("m.pbtxt", "--outputs y")["total"]["arithmetic"],
                             {"value": None, "terms": [], "partial": True, "upper_bound": False}, name)

    def test_bert(self):
        batch, seq, width, hidden = 3, 7, 16, 32
        expected = 2 * 2 * batch * seq * (4 * width * width + 2 * width * hidden + 2 * seq * width)
        model = EXPORTED / "trace_bert/model.onnx"
        self.assertEqual(self.of_ops(self.costs(model), "MatMul", batch=batch, seq=seq), expected)
        measured = self.costs(model, "--dim batch=3 --dim seq=7 --random-inputs")
        self.assertEqual(self.of_ops(measured, "MatMul"), expected)

    def test_fused_attention_is_counted_through_its_expansion(self):
        layers, batch, heads, seq, total, depth = 2, 3, 4, 7, 12, 8
        products = layers * 2 * 2 * batch * heads * seq * total * depth
        model = EXPORTED / "dynamo_llama_step_opset23/model.onnx"
        counted = self.of_ops(self.costs(model, "--dim batch=3 --dim seq=7 --dim past=5 --dim total=12"), "Attention")
        # The scale, the mask and the softmax add a few operations for each score.
        self.assertTrue(products < counted < 1.25 * products, (products, counted))

    def test_an_expansion_keeps_the_symbols(self):
        model, ops = EXPORTED / "ortopt_bert/model.onnx", "SkipLayerNormalization BiasGelu"
        measured = self.of_ops(self.costs(model, "--dim batch=3 --dim seq=7 --random-inputs"), ops)
        self.assertGreater(measured, 0)
        self.assertEqual(self.of_ops(self.costs(model), ops, batch=3, seq=7), measured)

    def test_a_reshape_tells_the_number_of_heads(self):
        model = EXPORTED / "dynamo_llama_step/model.onnx"
        pinned = self.costs(model, "--dim batch=3 --dim seq=7 --dim past=5 --dim total=12")
        self.assertEqual(self.of_ops(self.costs(model), "Neg MatMul Softmax", batch=3, seq=7, past=5),
                         self.of_ops(pinned, "Neg MatMul Softmax"))

    def test_a_copied_weight_is_explained(self):
        self.write("tied.pbtxt", placeholder("x", 1, 8) + constant("w", [8, 3], [1, 2]) + node("in", "MatMul", "x w")
                   + constant("order", [2], [1, 0], "INT32") + node("turned", "Transpose", "w order")
                   + node("out", "MatMul", "in turned"))
        self.assertIn("has 48 parameters. --stage before counts the file's 24.", self.call("costs tied.pbtxt"))

    def test_gru(self):
        costs = self.costs(EXPORTED / "trace_gru/model.onnx")
        self.assertEqual(costs["total"]["parameters"], 3 * 6 * (4 + 6 + 2))
        self.assertEqual(value_at(costs["total"]["arithmetic"], batch=5, seq=9), 2 * 5 * 9 * 3 * 6 * (4 + 6))

    def test_grouped_convolutions(self):
        layers = [(10, 16, 3), (8, 16, 9), (6, 32, 16 * 9), (4, 32, 32 * 9), (1, 10, 32)]
        # A layer's box also holds the dequantising of its weights and biases.
        self.assertEqual(self.of_ops(self.costs(EXPORTED / "qdq_cnn/model.onnx", "--stage before"), "Conv Gemm"),
                         sum(channels * (side * side * (2 * depth + 1) + depth + 1)
                             for side, channels, depth in layers))

    def test_iterations(self):
        for stage in "before", "after":
            costs = self.costs(SAMPLES / "lstm.switchyard.json", f"--run --stage {stage}")
            first, *rest = costs["iterations"]
            self.assertEqual(costs["iteration_count"], 1 + len(rest))
            one = self.costs(SAMPLES / "lstm.switchyard.json", f"--stage {stage} --iteration {first['name']}")
            for key in "parameters", "arithmetic", "bytes":
                self.assertEqual(one["total"][key], first[key], key)
            # The cell has 3 features and 4 units, and the batch is 1.
            self.assertEqual(self.of_ops(one, "MatMul"), 2 * (3 + 4) * 4 * 4)
            self.assertEqual(self.of_ops(costs, "MatMul"), costs["iteration_count"] * self.of_ops(one, "MatMul"))
        self.refuses(["costs", SAMPLES / "lstm.switchyard.json", "--iteration", "x"], f"'{first['name']}'")


class Facts(Sandbox):
    def test_a_weights_statistics(self):
        values = np.random.default_rng(0).normal(size=200).astype(np.float32)
        self.write("m.pbtxt", placeholder("x", 1, 202) + constant("w", [202, 1], [*map(float, values), 0, "nan"])
                   + node("y", "MatMul", "x w"))
        described = json.loads(self.call("info m.pbtxt --node y --json"))
        self.assertEqual([one["argument"] for one in described["inputs"] + described["outputs"]], ["a", "b", "product"])
        [weight], finite = described["weights"], np.append(values, 0).astype(np.float64)
        for key, expected in {"min": finite.min(), "max": finite.max(), "mean": finite.mean(),
                              "deviation": finite.std(), "zeros": 1, "nans": 1}.items():
            self.assertAlmostEqual(weight[key], expected, msg=key)
        self.assertEqual(weight["histogram"], np.histogram(finite, 48)[0].tolist())
        self.refuses("info m.pbtxt --node z", "There is no node 'z'")

    def test_pytorchs_modules_and_lines(self):
        model = EXPORTED / "dynamo_llama_step/model.onnx"
        self.assertRegex(self.call(["info", model]), r"producer +pytorch 2\.10.*\n +opset +\d+")
        described = json.loads(self.call(["info", model, "--node", "linear", "--json"]))
        self.assertTrue(described["modules"][-1]["path"].endswith("layers.0.self_attn.q_proj"), described["modules"])
        line = described["traceback"][-1]
        self.assertEqual((line["line"], line["function"], line["code"][:16]), (232, "forward", "out = self.model"))

    def test_tensorflows_versions_and_lines(self):
        graph = placeholder("x", 1) + 'node { name: "y" op: "Neg" input: "x" experimental_debug_info { ' + """
            original_node_names: ["p", "q"] } }
            versions { producer: 1882 }
            debug_info {
              files: ["model.py", "site-packages/tensorflow/python/ops.py"]
              name_to_trace_id { key: "y@" value: 5 }
              traces_by_id { key: 5 value { frame_id: [1, 2, 3, 4] } }
              frames_by_id { key: 1 value { line: 30 func: "main" } }
              frames_by_id { key: 2 value { line: 12 func: "call" } }
              frames_by_id { key: 3 value { file_index: 1 line: 99 } }
              frames_by_id { key: 4 value { file_index: 7 } }
            }"""
        self.write("m.pbtxt", graph)
        self.assertEqual(json.loads(self.call("info m.pbtxt --json"))["metadata"],
                         [{"key": "GraphDef version", "value": "1882"}])
        self.assertIn("Source model.py:12 in call model.py:30 in main Metadata original nodes p, q",
                      " ".join(self.call("info m.pbtxt --node y").split()))

    def test_a_saved_models_tags(self):
        model = min(CASES.glob("format/**/saved_model.pb")).parent
        metadata = {one["key"]: one["value"] for one in json.loads(self.call(["info", model, "--json"]))["metadata"]}
        self.assertEqual((metadata["producer"][:13], metadata["tags"]), ("TensorFlow 2.", "serve"))
