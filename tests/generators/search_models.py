"""Tiny models around ONNX Runtime's BeamSearch, GreedySearch and WhisperBeamSearch, and random feeds for them.

The networks are no transformers, but their logits depend on every value that the op feeds them. So a wrong position,
mask or cache changes the tokens.
"""
from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT = TensorProto.FLOAT, TensorProto.INT32
VOCABULARY, HEADS, HEAD_SIZE, WIDTH, LONGEST, FEATURES = 12, 2, 2, 4, 16, 3
START = 2
WHISPER_TOKENS = {"translate_token_id": 3, "transcribe_token_id": 4, "start_of_lm_token_id": 5,
                  "no_timestamps_token_id": 7, "beginning_timestamp_token_id": 8}
BEAM_INPUTS = ("input_ids max_length min_length num_beams num_return_sequences length_penalty repetition_penalty "
               "vocab_mask prefix_vocab_mask attention_mask decoder_input_ids logits_processor").split()
INPUTS = {
    "BeamSearch": BEAM_INPUTS,
    "WhisperBeamSearch": BEAM_INPUTS + ["cross_qk_layer_head", "extra_decoding_ids", "temperature"],
    "GreedySearch": "input_ids max_length min_length repetition_penalty vocab_mask prefix_vocab_mask "
                    "attention_mask".split()}
# ONNX Runtime fails without min_length, although the schema calls it optional.
REQUIRED = {"input_ids", "max_length", "min_length", "num_beams", "num_return_sequences", "length_penalty"}


@dataclass
class Search:
    """`family` is gpt, t5 (whose encoder also takes the first step), t5_cross (whose does not) or whisper."""
    op: str = "BeamSearch"
    family: str = "gpt"
    seed: int = 0
    layers: int = 1
    end: int = 1
    pad: int = 0
    optional_inputs: tuple = ()
    outputs: tuple = ("sequences",)
    attributes: dict = field(default_factory=dict)
    has_init_decoder: bool = False
    # What the decoder of an encoder's model takes.
    takes_whole_sequence: bool = False
    takes_encoder_ids: bool = False
    takes_hidden_states: bool = False

    def inputs(self) -> list[str]:
        names = [name if name in REQUIRED or name in self.optional_inputs else "" for name in INPUTS[self.op]]
        while not names[-1]:
            names.pop()
        return names


class Subgraph:
    def __init__(self, name: str, search: Search, rng: np.random.RandomState, shared: list) -> None:
        self.name, self.search, self.rng, self.shared = name, search, rng, shared
        self.nodes, self.inputs, self.outputs, self.constants = [], [], [], []

    def op(self, kind: str, *inputs: str, output: str = "", **attributes: object) -> str:
        name = f"{self.name}/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output or name], name, **attributes))
        return output or name

    def constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"{self.name}/constant_{len(self.constants)}"))
        return self.constants[-1].name

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, *shape: int) -> str:
        return self.constant(self.rng.normal(0, 0.8, shape).astype(np.float32))

    def take(self, name: str, dtype: int, *shape: object) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def give(self, name: str, value: str, *shape: object) -> None:
        self.outputs.append(helper.make_tensor_value_info(self.op("Identity", value, output=name), FLOAT, shape))

    def embed(self, ids: str) -> str:
        """The table lies in the main graph, where ONNX Runtime's tools put what two subgraphs share."""
        if not self.shared:
            table = self.rng.normal(0, 1, (VOCABULARY, WIDTH)).astype(np.float32)
            self.shared.append(numpy_helper.from_array(table, "embedding"))
        return self.op("Gather", "embedding", ids)

    def heads(self, x: str) -> str:
        """From [rows, time, width] to [rows, heads, time, head size]."""
        split = self.op("Reshape", self.op("MatMul", x, self.weight(WIDTH, WIDTH)), self.ints(0, 0, HEADS, HEAD_SIZE))
        return self.op("Transpose", split, perm=[0, 2, 1, 3])

    def attend(self, x: str, keys: str, values: str, mask: str = "") -> str:
        mixed = self.op("Mul", self.op("Sin", keys), values)
        if mask:
            mixed = self.op("Mul", mixed, self.op("Unsqueeze", self.op("Cast", mask, to=FLOAT), self.ints(1, 3)))
        total = self.op("Reshape", self.op("ReduceSum", mixed, self.ints(2)), self.ints(0, 1, WIDTH))
        return self.op("Sin", self.op("Add", x, total))

    def give_logits(self, x: str) -> None:
        bias = np.zeros(VOCABULARY, np.float32)
        bias[self.search.end] = 0.9
        logits = self.op("Add", self.op("MatMul", x, self.weight(WIDTH, VOCABULARY)), self.constant(bias))
        self.give("logits", logits, "rows", "time", VOCABULARY)
        self.outputs.insert(0, self.outputs.pop())

    def graph(self) -> object:
        captures = any("embedding" in node.input for node in self.nodes)
        described = [helper.make_tensor_value_info("embedding", FLOAT, [VOCABULARY, WIDTH])] * captures
        return helper.make_graph(self.nodes, self.name, self.inputs, self.outputs, self.constants, value_info=described)


def gpt_decoder(g: Subgraph) -> object:
    x = g.embed(g.take("input_ids", INT, "rows", "time"))
    x = g.op("Add", x, g.op("Gather", g.weight(LONGEST, WIDTH), g.take("position_ids", INT, "rows", "time")))
    mask = g.take("attention_mask", INT, "rows", "total")
    for layer in range(g.search.layers):
        past = g.take(f"past_{layer}", FLOAT, 2, "rows", HEADS, "past", HEAD_SIZE)
        new = g.op("Concat", *[g.op("Unsqueeze", g.heads(x), g.ints(0)) for _ in range(2)], axis=0)
        present = g.op("Concat", past, new, axis=3)
        g.give(f"present_{layer}", present, 2, "rows", HEADS, "total", HEAD_SIZE)
        x = g.attend(x, *[g.op("Gather", present, g.constant(np.array(half))) for half in range(2)], mask)
    g.give_logits(x)
    return g.graph()


def cache_names(search: Search, prefix: str, kind: str) -> list[str]:
    return [f"{prefix}_{half}_{kind}_{layer}" for layer in range(search.layers) for half in ("key", "value")]


def encoder(g: Subgraph) -> object:
    search, mask = g.search, ""
    if search.family == "whisper":
        frames = g.op("Transpose", g.take("encoder_input_ids", FLOAT, "batch", FEATURES, "source"), perm=[0, 2, 1])
        hidden = g.op("MatMul", frames, g.weight(FEATURES, WIDTH))
    else:
        hidden = g.embed(g.take("encoder_input_ids", INT, "batch", "source"))
        mask = g.take("encoder_attention_mask", INT, "batch", "source")
    cross = [g.heads(hidden) for _ in range(2 * search.layers)]
    if search.family != "t5_cross":
        x = g.embed(g.take("decoder_input_ids", INT, "batch", "time"))
        g.give("encoder_hidden_states", hidden, "batch", "source", WIDTH)
        for name in cache_names(search, "present", "self"):
            g.give(name, g.heads(x), "batch", HEADS, "time", HEAD_SIZE)
        g.give_logits(g.attend(x, cross[0], cross[1], mask))
    for name, value in zip(cache_names(search, "present", "cross"), cross):
        g.give(name, value, "batch", HEADS, "source", HEAD_SIZE)
    return g.graph()


def decoder(g: Subgraph) -> object:
    search = g.search

    def add_summary(x: str, sequence: str) -> str:
        return g.op("Add", x, g.op("ReduceSum", g.op("Sin", sequence), g.ints(1)))

    x = g.embed(g.take("input_ids", INT, "rows", "time" if search.takes_whole_sequence else 1))
    if search.takes_whole_sequence:
        x = add_summary(g.op("Slice", x, g.ints(-1), g.ints(LONGEST), g.ints(1)), x)
    if search.takes_encoder_ids:
        x = add_summary(x, g.embed(g.take("encoder_input_ids", INT, "rows", "source")))
    mask = "" if search.family == "whisper" else g.take("encoder_attention_mask", INT, "rows", "source")
    if search.takes_hidden_states:
        hidden = g.take("encoder_hidden_states", FLOAT, "rows", "source", WIDTH)
        # ONNX Runtime gives Whisper's decoder unwritten memory of the right shape.
        if search.family == "whisper":
            hidden = g.op("Expand", g.weight(WIDTH), g.op("Shape", hidden))
        x = add_summary(x, hidden)
    own = [g.take(name, FLOAT, "rows", HEADS, "past", HEAD_SIZE) for name in cache_names(search, "past", "self")]
    cross = [g.take(name, FLOAT, "rows", HEADS, "source", HEAD_SIZE) for name in cache_names(search, "past", "cross")]
    own = [g.op("Concat", past, g.heads(x), axis=2) for past in own]
    for name, value in zip(cache_names(search, "present", "self"), own):
        g.give(name, value, "rows", HEADS, "total", HEAD_SIZE)
    for key in range(0, len(own), 2):
        x = g.attend(g.attend(x, own[key], own[key + 1]), cross[key], cross[key + 1], mask)
    g.give_logits(x)
    return g.graph()


def input_type(search: Search, name: str) -> tuple:
    if name == "input_ids" and search.family == "whisper":
        return FLOAT, ["prompts", FEATURES, "length"]
    shapes = {"input_ids": ["prompts", "length"], "attention_mask": ["prompts", "length"], "vocab_mask": [VOCABULARY],
              "prefix_vocab_mask": ["prompts", VOCABULARY], "decoder_input_ids": ["prompts", "forced"],
              "extra_decoding_ids": ["prompts", "extra"]}
    return FLOAT if name.endswith("penalty") or name == "temperature" else INT, shapes.get(name, [1])


def model_of(search: Search) -> object:
    rng, shared = np.random.RandomState(search.seed), []
    attributes = {"eos_token_id": search.end, "pad_token_id": search.pad}
    if search.family == "gpt":
        for name in ["decoder"] + ["init_decoder"] * search.has_init_decoder:
            attributes[name] = gpt_decoder(Subgraph(name, search, rng, shared))
    else:
        attributes.update(encoder=encoder(Subgraph("encoder", search, rng, shared)),
                          decoder=decoder(Subgraph("decoder", search, rng, shared)),
                          model_type=2 if search.family == "whisper" else 1, decoder_start_token_id=START)
    if search.op == "WhisperBeamSearch":
        attributes.update(WHISPER_TOKENS)
    # The main graph's values must not have the names that the op demands of its subgraphs' inputs.
    names = [name and outer_name(name) for name in search.inputs()]
    node = helper.make_node(search.op, names, search.outputs, "search", domain="com.microsoft",
                            **{**attributes, **search.attributes})
    inputs = [helper.make_tensor_value_info(outer_name(name), *input_type(search, name))
              for name in search.inputs() if name]
    returned = [] if search.op == "GreedySearch" else ["returned"]
    types = {"sequences": (INT, ["prompts", *returned, "longest"]),
             "sequences_scores": (FLOAT, ["prompts", "returned"]),
             "scores": (FLOAT, ["steps", "prompts", "beams", VOCABULARY])}
    outputs = [helper.make_tensor_value_info(name, *types[name]) for name in search.outputs if name]
    graph = helper.make_graph([node], "generate", inputs, outputs, shared)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def outer_name(name: str) -> str:
    return {"input_ids": "prompt", "attention_mask": "prompt_mask", "decoder_input_ids": "forced_ids"}.get(name, name)


def prefix_length(search: Search, feed: dict) -> int:
    """How many tokens a sequence has before the first step."""
    name = "prompt" if search.family == "gpt" else "forced_ids"
    return feed[name].shape[1] if name in feed else 1


def random_search(seed: int) -> Search:
    rng = np.random.RandomState(seed)

    def maybe() -> bool:
        return bool(rng.rand() < 0.5)

    op, family = [("BeamSearch", "gpt"), ("GreedySearch", "gpt"), ("BeamSearch", "t5"), ("BeamSearch", "t5_cross"),
                  ("BeamSearch", "whisper"), ("WhisperBeamSearch", "whisper")][seed % 6]
    optional = ["repetition_penalty", "vocab_mask", "prefix_vocab_mask"]
    optional += ["decoder_input_ids"] if family == "whisper" else ["attention_mask"]
    optional += ["logits_processor", "temperature"] if op == "WhisperBeamSearch" else []
    search = Search(op, family, seed, layers=rng.randint(1, 3), end=1, pad=int(rng.choice([0, 1, 6])),
                    optional_inputs=tuple(name for name in optional if maybe()),
                    attributes={"no_repeat_ngram_size": int(rng.choice([0, 0, 1, 2, 3]))},
                    has_init_decoder=family == "gpt" and maybe(), takes_whole_sequence=maybe(),
                    takes_encoder_ids=family.startswith("t5") and maybe(),
                    takes_hidden_states=family != "t5_cross" and maybe())
    if op != "GreedySearch":
        search.attributes["early_stopping"] = int(maybe())
        search.outputs = ("sequences", "sequences_scores", "scores")[:rng.randint(1, 4)]
    return search


def random_feed(search: Search, rng: np.random.RandomState) -> dict:
    batch, length, forced, beams = rng.randint(1, 4), rng.randint(1, 5), rng.randint(1, 4), rng.randint(1, 5)
    prompt = rng.randint(0, VOCABULARY, (batch, length))
    prompt[rng.rand(batch, length) < 0.25] = search.pad
    given = length if search.family == "gpt" else forced if "decoder_input_ids" in search.optional_inputs else 1
    longest = given + rng.randint(1 if search.family == "gpt" else 2, 9)
    values = {
        "input_ids": rng.normal(0, 1, (batch, FEATURES, length)).round(2) if search.family == "whisper" else prompt,
        "max_length": [longest], "min_length": [rng.randint(0, longest)], "num_beams": [beams],
        "num_return_sequences": [rng.randint(1, beams + 1)], "length_penalty": [rng.choice([-1, 0, 0.6, 1, 2])],
        "repetition_penalty": [rng.choice([0.7, 1, 1.5])], "temperature": [rng.choice([0.5, 1, 2])],
        "vocab_mask": rng.rand(VOCABULARY) < 0.85, "prefix_vocab_mask": rng.rand(batch, VOCABULARY) < 0.7,
        "attention_mask": rng.rand(batch, length) < 0.7, "logits_processor": [rng.randint(0, 2)],
        "decoder_input_ids": rng.randint(START, VOCABULARY, (batch, forced))}
    return {outer_name(name): np.array(values[name], helper.tensor_dtype_to_np_dtype(input_type(search, name)[0]))
            for name in search.inputs() if name}
