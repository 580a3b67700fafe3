"""Writes the search cases, with ONNX Runtime's answers.

Usage: search_cases.py FOLDER
"""
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from search_models import Search, model_of, prefix_length, random_feed

RUNS = 6
SCORED = ("sequences", "sequences_scores")
MASKS = ("vocab_mask", "prefix_vocab_mask")
CASES = {
    "gpt_beams": (
        "BeamSearch on padded prompts, with a length penalty and no early stopping.",
        Search(seed=3, layers=2, outputs=SCORED)),
    "gpt_init_decoder": (
        "BeamSearch whose first step has a graph of its own, with masks, penalties and early stopping.",
        Search(seed=2, has_init_decoder=True, pad=1, outputs=SCORED,
               optional_inputs=("repetition_penalty", "attention_mask", *MASKS),
               attributes={"early_stopping": 1, "no_repeat_ngram_size": 2})),
    "gpt_scores": (
        "BeamSearch that also gives every candidate's score in every step.",
        Search(seed=1, outputs=(*SCORED, "scores"), attributes={"early_stopping": 1})),
    "gpt_greedy": (
        "GreedySearch, which pads a sequence that has ended while others go on.",
        Search("GreedySearch", seed=1, pad=6, optional_inputs=("repetition_penalty", *MASKS))),
    "t5": (
        "BeamSearch whose encoder also takes the first step, and whose decoder reads its hidden states.",
        Search(family="t5", seed=4, layers=2, takes_hidden_states=True, outputs=SCORED)),
    "t5_cross": (
        "BeamSearch whose encoder gives only the cross attention's caches, and whose decoder reads whole sequences.",
        Search(family="t5_cross", seed=5, takes_whole_sequence=True, takes_encoder_ids=True, outputs=SCORED,
               optional_inputs=("attention_mask",))),
    "whisper": (
        "WhisperBeamSearch with forced tokens, a temperature, and the rules for timestamps.",
        Search("WhisperBeamSearch", "whisper", seed=6, outputs=SCORED,
               optional_inputs=("decoder_input_ids", "logits_processor", "temperature"))),
}


def encode(arrays: dict) -> dict:
    return {name: {"dtype": array.dtype.name, "shape": list(array.shape),
                   "data": [json.loads(str(x)) for x in array.flat]}
            for name, array in arrays.items()}


def may_hold_unwritten_steps(search: Search, feed: dict, results: dict) -> bool:
    """ONNX Runtime leaves the steps after an early end unwritten in a greedy search's tokens, and in `scores`."""
    chosen = results["sequences"][..., prefix_length(search, feed):]
    is_all_padding = (chosen.reshape(-1, chosen.shape[-1]) == search.pad).all(axis=0)
    return (search.op == "GreedySearch" or "scores" in results) and is_all_padding.any()


def record_run(search: Search, session: onnxruntime.InferenceSession, rng: np.random.RandomState) -> dict:
    while True:
        feed = random_feed(search, rng)
        results = dict(zip(search.outputs, session.run(None, feed)))
        if not may_hold_unwritten_steps(search, feed, results):
            loops = {"loops": {"search": len(results["scores"])}} if "scores" in results else {}
            return {"feed": encode(feed), "expect": encode(results), **loops}


def write_case(folder: Path, about: str, search: Search) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model_of(search), folder / "model.onnx")
    session, rng = onnxruntime.InferenceSession(folder / "model.onnx"), np.random.RandomState(search.seed)
    count = 2 if "scores" in search.outputs else RUNS
    runs = [record_run(search, session, rng) for _ in range(count)]
    head = {"about": about, "made_with": "onnxruntime " + onnxruntime.__version__, "model": "model.onnx",
            "outputs": search.outputs, "tolerance": 1e-4}
    lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
    rows = ",\n".join("    " + json.dumps(run, allow_nan=False) for run in runs)
    (folder / "case.json").write_text(f'{{\n{lines}  "runs": [\n{rows}\n  ]\n}}\n')


if __name__ == "__main__":
    for name, (about, search) in CASES.items():
        write_case(Path(sys.argv[1]) / "search" / name, about, search)
