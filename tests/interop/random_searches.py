"""Has ONNX Runtime judge how Switchyard runs and converts seeded random BeamSearch and GreedySearch models.

`--seed S --count 1 --keep FOLDER` makes one of them again.
"""
import json
import sys
from pathlib import Path

import numpy as np
import onnx

from onnx_judge import call, check_seeds, compare, decode, open_session, run_session, run_switchyard, run_written

sys.path.append(str(Path(__file__).resolve().parents[1] / "generators"))
from search_models import model_of, prefix_length, random_feed, random_search  # noqa: E402

FEEDS_PER_MODEL = 3


def written_part(search, outputs, start, steps):
    """After an early end, ONNX Runtime leaves the rest of a greedy search's tokens, and of `scores`, unwritten."""
    if search.op == "GreedySearch":
        return [outputs[0][:, :start + steps]]
    return outputs[:2] + [scores[:steps] for scores in outputs[2:]]


def compare_beams(search, beams, sequences, start):
    """The final beams that `beams` shows must be the sequences that the runtime returned, less their prefix."""
    sequences = sequences.reshape(len(sequences), -1, sequences.shape[-1])
    tokens = np.where(beams == search.end, search.pad, beams).transpose(1, 2, 0)[:, :sequences.shape[1]]
    compare("the beams", tokens, sequences[:, :, start:start + len(beams)])


def check(binary, seed, scratch):
    search, rng = random_search(seed), np.random.RandomState(seed)
    original, written = scratch / "original.onnx", scratch / "written.onnx"
    onnx.save(model_of(search), original)
    session = open_session(original)
    call(binary, "convert", original, "-o", written)
    for index in range(FEEDS_PER_MODEL):
        feed, stage = random_feed(search, rng), "before" if index == 1 else "after"
        ours = run_switchyard(binary, original, feed, scratch, "--stage", stage)
        beams = decode(json.loads(call(binary, "beams", original, "--feed", scratch / "feed.npz", "--json"))["beams"])
        start = prefix_length(search, feed)
        want, got, rewritten = (
            written_part(search, outputs, start, len(beams))
            for outputs in (run_session(session, feed), [ours[name] for name in search.outputs],
                            run_written(written, feed)))
        compare(f"our output in '{stage}' for feed {index}", got, want, absolute=1e-4)
        compare_beams(search, beams, want[0], start)
        compare("the written model's output", rewritten, want)


if __name__ == "__main__":
    sys.exit(check_seeds(check, "searches", __doc__))
