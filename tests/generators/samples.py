"""Writes the TensorFlow models in samples/, each with its workspace file. Needs TensorFlow 1.14.

Usage: samples.py SAMPLES_FOLDER ANSWERS_FILE

ANSWERS_FILE gets what TensorFlow computes from each sample's feed, for the tests.
"""
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.contrib import framework, seq2seq

from sample_files import tensor_json, update_answers, write_json

SAMPLES = []


def sample(about, feed, **workspace):
    """Registers a function that builds a graph and returns its outputs by name."""
    def register(build):
        SAMPLES.append((build, dict(about=about, feed=feed, **workspace)))
    return register


def floats(name, *shape):
    return tf.placeholder(tf.float32, shape, name)


def integers(name, *shape):
    return tf.placeholder(tf.int32, shape, name)


def noise(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).round(2).tolist()


@sample("The smallest cond: its Switches and Merge become one If. Feed a negative x to take the other branch.",
        {"x": 9.0})
def cond():
    x = floats("x")
    return {"y": tf.cond(x > 0, lambda: tf.sqrt(x), lambda: x * -0.5)}


@sample("The leap-year rule as conds within conds. Try the years 1900, 2000 and 2023, and watch the branches fade.",
        {"year": 2024})
def nested_conds():
    year = integers("year")

    def in_century():
        return tf.cond(tf.equal(year % 100, 0), lambda: tf.cast(tf.equal(year % 400, 0), tf.int32),
                       lambda: tf.constant(1), name="century")

    return {"days": 365 + tf.cond(tf.equal(year % 4, 0), in_century, lambda: tf.constant(0), name="leap")}


@sample("The predicate depends only on a static shape, so the cond folds away. Select a faded node to see why it went.",
        {"image": [[[0, 128, 255], [64, 64, 64]], [[255, 0, 0], [10, 20, 30]]]})
def constant_predicate():
    image = floats("image", None, None, 3)
    is_grey = tf.equal(tf.shape(image)[2], 1)
    colour = tf.cond(is_grey, lambda: tf.tile(image, [1, 1, 3]), lambda: tf.reverse(image, [2]), name="to_bgr")
    return {"scaled": colour / 255.0}


@sample("Batch norm and dropout, both switched by is_training. Pin it to false, and both conds disappear.",
        {"x": noise(1, 2, 4), "is_training": False})
def batch_norm():
    x = floats("x", None, 4)
    training = tf.placeholder(tf.bool, (), "is_training")
    hidden = tf.matmul(x, tf.constant(noise(2, 4, 3), name="weights"))

    def normalize(mean, variance):
        return (hidden - mean) * tf.rsqrt(variance + 0.001)

    def with_batch_statistics():
        mean = tf.reduce_mean(hidden, 0)
        return normalize(mean, tf.reduce_mean(tf.squared_difference(hidden, mean), 0))

    def with_moving_statistics():
        return normalize(tf.constant([0.1, -0.2, 0.0], name="moving_mean"),
                         tf.constant([0.9, 1.1, 1.0], name="moving_variance"))

    active = tf.nn.relu(tf.cond(training, with_batch_statistics, with_moving_statistics, name="batch_norm"))

    def drop():
        return active * tf.floor(tf.random_uniform(tf.shape(active), seed=1) + 0.8) / 0.8

    return {"y": tf.cond(training, drop, lambda: active, name="dropout")}


@sample("A learning-rate schedule as a smart case. The pinned arm is gone; unpin frozen to bring it back.",
        {"step": 40, "frozen": False}, set={"frozen": False})
def smart_case():
    step = floats("step")
    frozen = tf.placeholder(tf.bool, (), "frozen")
    arms = [(frozen, lambda: tf.constant(0.0)), (step < 100, lambda: step * 0.001)]
    return {"rate": framework.smart_case(arms, default=lambda: tf.rsqrt(step), name="schedule")}


@sample("A falling ball, whose loop carries a nested structure. Run it, and plot ball.height under Iterations.",
        {"height": 20.0, "dt": 0.25}, structure={"fall": {"ball": {"height": 0, "speed": 0}, "time": 0}})
def structured_loop():
    height, dt = floats("height"), floats("dt")

    def step(state):
        speed = state["ball"]["speed"] + dt * 9.81
        return [{"ball": {"height": state["ball"]["height"] - speed * dt, "speed": speed}, "time": state["time"] + dt}]

    start = {"ball": {"height": height, "speed": 0.0}, "time": 0.0}
    end = tf.while_loop(lambda state: state["ball"]["height"] > 0, step, [start], name="fall",
                        return_same_structure=True)[0]
    return {"seconds": end["time"], "impact_speed": end["ball"]["speed"]}


@sample("An LSTM as dynamic_rnn builds it. Open the cell inside the loop, and watch state.h change from step to step.",
        {"sequence": noise(3, 1, 6, 3)},
        structure={"rnn/while": {"counter": 0, "index": 0, "outputs": 0, "state": {"c": 0, "h": 0}}})
def lstm():
    cell = tf.nn.rnn_cell.LSTMCell(4, initializer=tf.constant_initializer(noise(4, 7, 16)))
    return {"outputs": tf.nn.dynamic_rnn(cell, floats("sequence", 1, None, 3), dtype=tf.float32)[0]}


@sample("Gradient descent on x log x with too large a rate. Break on NaN to find the iteration and the node.",
        {"x": 0.4, "rate": 1.1}, structure={"descend": {"step": 0, "x": 0}})
def nan_loop():
    x, rate = floats("x"), floats("rate")

    def step(i, x):
        return i + 1, x - rate * (tf.log(x) + 1.0)

    return {"minimum": tf.while_loop(lambda i, _: i < 10, step, [0, x], name="descend")[1]}


@sample("Square numbers for as long as they stay below a limit. Run it, and see where the stream stops and why.",
        {"limit": 50})
def take_while():
    limit = tf.placeholder(tf.int64, (), "limit")
    squares = tf.data.Dataset.range(100).map(lambda n: n * n)
    small = squares.apply(tf.data.experimental.take_while(lambda square: square < limit))
    return {"total": small.reduce(np.int64(0), lambda total, square: total + square)}


def time_major(rows):
    return [[row] for row in rows]


@sample("Five beams over seven steps. Open Beams, and walk back through the parents one cell at a time.",
        {"step_ids": time_major([[25, 12, 114, 89, 97], [9, 91, 64, 11, 162], [34] * 5, [2, 4, 2, 2, 4],
                                 [2, 3, 6, 2, 2], [2, 2, 2, 3, 2], [2] * 5]),
         "parent_ids": time_major([[0] * 5, [0] * 5, [0, 1, 2, 3, 4], [0, 0, 1, 2, 1], [0, 1, 1, 2, 3],
                                   [0, 1, 3, 1, 2], [0, 1, 2, 3, 4]]),
         "lengths": [[4, 6, 4, 7, 6]]})
def gather_tree():
    lengths = integers("lengths", 1, 5)
    return {"beams": seq2seq.gather_tree(integers("step_ids", None, 1, 5), integers("parent_ids", None, 1, 5),
                                         tf.reduce_max(lengths, 1), end_token=2)}


# How likely each word is after another. The likeliest first word does not start the likeliest sentence.
NEXT_WORDS = {
    "<start>": {"a": 0.45, "the": 0.4, "every": 0.15},
    "<end>": {"<end>": 1},
    "a": {"signal": 0.4, "train": 0.32, "slow": 0.28},
    "the": {"night": 0.8, "signal": 0.1, "train": 0.1},
    "every": {"train": 0.6, "signal": 0.4},
    "night": {"train": 0.9, "signal": 0.1},
    "slow": {"train": 0.9, "signal": 0.1},
    "train": {"leaves": 0.7, "waits": 0.3},
    "signal": {"turns": 0.9, "waits": 0.1},
    "leaves": {"on": 0.8, "late": 0.2},
    "waits": {"here": 0.5, "<end>": 0.5},
    "turns": {"green": 0.6, "red": 0.4},
    "on": {"time": 1},
    **{last: {"<end>": 1} for last in ["time", "late", "here", "green", "red"]},
}
WORDS = list(NEXT_WORDS)


@sample("A beam-search decoder that finds a better sentence than the greedy one. Run it and open Beams.",
        {"start": [0], "most_words": 8}, vocabulary="beam_decoder.txt",
        beams={"scores": "decoder/while/BeamSearchDecoderStep/TopKV2"})
def beam_decoder():
    size, width = len(WORDS), 3
    logits = np.log([[NEXT_WORDS[word].get(following, 1e-6) for following in WORDS] for word in WORDS])
    # The cell passes the word on, with a trace of those before it.
    cell = tf.nn.rnn_cell.BasicRNNCell(size, activation=tf.nn.relu)
    weights = np.concatenate([np.eye(size), np.eye(size) * 0.001])
    with tf.variable_scope("", initializer=tf.constant_initializer(weights)):
        decoder = seq2seq.BeamSearchDecoder(
            cell, lambda ids: tf.one_hot(ids, size), integers("start", 1), WORDS.index("<end>"),
            tf.zeros([width, size]), width,
            tf.layers.Dense(size, use_bias=False, kernel_initializer=tf.constant_initializer(logits), name="logits"))
        decoded = seq2seq.dynamic_decode(decoder, output_time_major=True, maximum_iterations=integers("most_words"))[0]
    return {"words": decoded.predicted_ids, "scores": decoded.beam_search_decoder_output.scores}


def write_sample(folder, build, workspace):
    """Returns TensorFlow's outputs."""
    name = build.__name__
    with tf.Graph().as_default(), tf.Session() as session:
        outputs = {key + ":0": tf.identity(value, key) for key, value in build().items()}
        session.run(tf.global_variables_initializer())
        answers = session.run(outputs, {key + ":0": value for key, value in workspace["feed"].items()})
        graph = tf.graph_util.convert_variables_to_constants(session, session.graph_def, [key[:-2] for key in outputs])
        graph.versions.CopyFrom(session.graph_def.versions)
    (folder / (name + ".pb")).write_bytes(graph.SerializeToString(deterministic=True))
    write_json(folder / (name + ".switchyard.json"),
               {"version": 1, "model": name + ".pb", "outputs": list(outputs), **workspace})
    return {key: tensor_json(np.asarray(value)) for key, value in answers.items()}


def main():
    folder = Path(sys.argv[1])
    update_answers(Path(sys.argv[2]), {build.__name__: write_sample(folder, build, keys) for build, keys in SAMPLES})
    (folder / "beam_decoder.txt").write_text("\n".join(WORDS) + "\n")


if __name__ == "__main__":
    main()
