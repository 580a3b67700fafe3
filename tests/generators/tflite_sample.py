"""Writes the TFLite sample in samples/, and its workspace file. Needs TensorFlow 2.

Usage: tflite_sample.py SAMPLES_FOLDER ANSWERS_FILE

ANSWERS_FILE gets what TFLite's interpreter computes from the sample's feed, for the tests.
"""
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from sample_files import tensor_json, update_answers, write_json

ABOUT = "A TFLite model whose WHILE ranks four linked pages until their scores settle. Press Next iteration."
FEED = {"start": [[1, 0, 0, 0]], "tolerance": 0.05}
LINKS = np.float32([[0, 1, 1, 0], [0, 0, 1, 0], [1, 0, 0, 1], [1, 1, 1, 0]])
DAMPING = 0.85
VARIABLES = ["steps", "scores", "change"]


@tf.function(input_signature=[tf.TensorSpec([1, 4], tf.float32, "start"), tf.TensorSpec([], tf.float32, "tolerance")],
             autograph=False)
def rank(start, tolerance):
    def follow_links(steps, scores, _):
        shares = DAMPING * LINKS / LINKS.sum(1, keepdims=True)
        spread = tf.nn.bias_add(tf.matmul(scores, shares), np.full(4, (1 - DAMPING) / 4, np.float32), name="spread")
        return tf.add(steps, 1, name="count"), spread, tf.reduce_max(tf.abs(spread - scores), name="change")

    steps, scores, _ = tf.while_loop(lambda steps, scores, change: change > tolerance, follow_links, (0, start, 1.0),
                                     name="settle")
    return {"scores": scores, "steps": steps}


def main():
    folder, answers = map(Path, sys.argv[1:])
    content = tf.lite.TFLiteConverter.from_concrete_functions([rank.get_concrete_function()], tf.Module()).convert()
    (folder / "page_rank.tflite").write_bytes(content)
    write_json(folder / "page_rank.switchyard.json",
               {"version": 1, "model": "page_rank.tflite", "about": ABOUT, "feed": FEED,
                "names": {"settle/placeholder_%d" % index: name for index, name in enumerate(VARIABLES)}})
    outputs = tf.lite.Interpreter(model_content=content).get_signature_runner()(
        **{name: np.array(value, np.float32) for name, value in FEED.items()})
    update_answers(answers, {"page_rank": {name: tensor_json(value) for name, value in outputs.items()}})


if __name__ == "__main__":
    main()
