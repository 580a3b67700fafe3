"""Converts random recurrent layers to ONNX, and compares ONNX Runtime's answers with TensorFlow's.

Each layer that ONNX has must come out as that op, and each near miss as a Loop. The feeds include a length of 0, an
empty time axis and an empty batch. With tf_keras installed, Keras 2 takes turns with Keras 3.

Usage: recurrent_layers.py SWITCHYARD [COUNT [SEED]]
"""
import importlib
import importlib.util
import os
import random
import sys
import tempfile
from collections import Counter, namedtuple
from pathlib import Path
from unittest import mock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import tensorflow as tf  # noqa: E402
from onnx_judge import Miss, call, compare, open_session, run_session  # noqa: E402

FEATURES, UNITS = 3, 4
KERASES = [importlib.import_module(name) for name in ("keras", "tf_keras") if importlib.util.find_spec(name)]
ONNX_OPS = {"LSTM": "LSTM", "GRU": "GRU", "SimpleRNN": "RNN"}

# `compute` takes x, lengths and a state, and need not use all. `ops` counts the recurrent ops and Loops expected.
Model = namedtuple("Model", "about compute ops dtype on_gpu", defaults=["float32", False])


def noise(draw, *shape):
    return np.random.default_rng(draw.getrandbits(32)).uniform(-0.8, 0.8, shape).astype("float32")


def with_random_weights(draw, compute, layers, dtype="float32"):
    compute(tf.zeros([1, 1, FEATURES], dtype), None, tf.zeros([1, UNITS], dtype))
    for layer in layers:
        layer.set_weights([noise(draw, *weight.shape) for weight in layer.get_weights()])
    return compute


def keras_settings(draw, kind):
    settings = {"activation": draw.choice(["tanh", "tanh", "relu", "linear", "elu", "softsign", "sigmoid"]),
                "use_bias": draw.random() < 0.8}
    if draw.random() < 0.3:
        settings[draw.choice(["dropout", "recurrent_dropout"])] = 0.25
    if kind != "SimpleRNN":
        settings["recurrent_activation"] = draw.choice(["sigmoid", "sigmoid", "hard_sigmoid"])
    if kind == "GRU":
        settings["reset_after"] = draw.random() < 0.5
    return settings


def keras_layers(draw):
    keras, layers, ops, words = draw.choice(KERASES), [], Counter(), []
    depth, has_first = draw.choice([1, 1, 2]), draw.random() < 0.4
    for level in range(depth):
        kind, is_last, directions = draw.choice(list(ONNX_OPS)), level == depth - 1, draw.choice([1, 1, 2])
        settings = keras_settings(draw, kind) | {"return_sequences": not is_last or draw.random() < 0.5,
                                                 "return_state": is_last and draw.random() < 0.5}
        settings["go_backwards"] = directions == 1 and draw.random() < 0.4
        layer = getattr(keras.layers, kind)(UNITS, **settings)
        layers.append(keras.layers.Bidirectional(layer) if directions == 2 else layer)
        ops[ONNX_OPS[kind]] += directions
        words.append(f"{directions} x {kind} {settings}")
    state_count = directions * (2 if kind == "LSTM" else 1)

    def compute(x, lengths, state):
        for inner in layers[:-1]:
            x = inner(x)
        return layers[-1](x, initial_state=[state * (i + 1) for i in range(state_count)] if has_first else None)

    return Model(f"{keras.__name__} {words}, first state {has_first}", with_random_weights(draw, compute, layers), ops)


def keras_stacked_cells(draw):
    keras, kinds = draw.choice(KERASES), draw.choices(list(ONNX_OPS), k=2)
    layer = keras.layers.RNN([getattr(keras.layers, kind + "Cell")(UNITS) for kind in kinds], return_sequences=True)
    return Model(f"{keras.__name__} cells {kinds}", with_random_weights(draw, lambda x, *_: layer(x), [layer]),
                 Counter(ONNX_OPS[kind] for kind in kinds))


def keras_on_embedding(draw):
    """With a fixed number of steps, the ids are padded in place of their rows."""
    keras, kind, table = draw.choice(KERASES), draw.choice(list(ONNX_OPS)), noise(draw, 3, FEATURES)
    layer = getattr(keras.layers, kind)(UNITS, return_sequences=True, return_state=True)

    def compute(x, lengths, state):
        return layer(tf.gather(table, tf.cast(tf.reduce_sum(x, 1) > 0, "int32") + [0, 1, 0]))

    return Model(f"{keras.__name__} {kind} on an embedding", with_random_weights(draw, compute, [layer]),
                 {ONNX_OPS[kind]: 1})


def keras_on_gpu(draw):
    keras, kind, directions = KERASES[0], draw.choice(["LSTM", "GRU"]), draw.choice([1, 2])
    layer = getattr(keras.layers, kind)(UNITS, return_sequences=draw.random() < 0.5, return_state=True)
    layer = keras.layers.Bidirectional(layer) if directions == 2 else layer
    first_count = draw.choice([0, directions * (2 if kind == "LSTM" else 1)])

    def compute(x, lengths, state):
        return layer(x, initial_state=[state * (i + 1) for i in range(first_count)] or None)

    return Model(f"cuDNN {directions} x {kind}, {first_count} first states",
                 with_random_weights(draw, compute, [layer]), {kind: directions}, on_gpu=True)


def keras_near_miss(draw):
    keras, kind = draw.choice(KERASES), draw.choice(list(ONNX_OPS))
    settings = draw.choice([{"activation": "swish"}, {"activation": "softplus"}, {"dtype": "float64"}])
    layer, dtype = getattr(keras.layers, kind)(UNITS, **settings), settings.get("dtype", "float32")
    return Model(f"{keras.__name__} {kind} {settings}",
                 with_random_weights(draw, lambda x, *_: layer(x), [layer], dtype), {"Loop": 1}, dtype)


class Cell:
    """As much of a cell as dynamic_rnn asks for. Its state is a tuple whose last part is the output."""

    def __init__(self, step, state_count):
        self.step, self.state_size, self.output_size = step, (UNITS,) * state_count, UNITS

    def __call__(self, x, state):
        state = tuple(self.step(x, *state))
        return state[-1], state

    def zero_state(self, batch, dtype):
        return tuple(tf.zeros([batch, units], dtype) for units in self.state_size)


def block_weights(draw):
    return {"w": noise(draw, FEATURES + UNITS, 4 * UNITS), "b": noise(draw, 4 * UNITS), "wci": noise(draw, UNITS),
            "wcf": noise(draw, UNITS), "wco": noise(draw, UNITS), "use_peephole": draw.random() < 0.5, "cell_clip": -1}


def hand_written_cell(draw, kind):
    block = block_weights(draw)
    w, b = block["w"], block["b"]

    def sums(x, h):
        return tf.split(tf.concat([x, h], 1) @ w + b, 4, 1)

    def block_lstm(x, c, h):
        outputs = tf.raw_ops.LSTMBlockCell(x=x, cs_prev=c, h_prev=h, **block)
        return outputs.cs, outputs.h

    def block_gru(x, h):
        return [tf.raw_ops.GRUBlockCell(x=x, h_prev=h, w_ru=w[:, :2 * UNITS], w_c=w[:, -UNITS:], b_ru=b[:2 * UNITS],
                                        b_c=b[-UNITS:]).h]

    def coupled_lstm(x, c, h):
        forget, fresh, output, _ = sums(x, h)
        c = tf.sigmoid(forget) * (c - tf.tanh(fresh)) + tf.tanh(fresh)
        return c, tf.tanh(c) * tf.sigmoid(output + 1)

    def mirrored_gru(x, h):
        update, reset, _, _ = map(tf.sigmoid, sums(x, h))
        return [h + update * (tf.tanh(sums(x, h * reset)[2]) - h)]

    def stale_output(x, c, h):
        forget, fresh, output, keep = sums(x, h)
        return tf.sigmoid(forget) * c + tf.sigmoid(keep) * tf.tanh(fresh), tf.tanh(c) * tf.sigmoid(output)

    step = {"LSTM": draw.choice([block_lstm, coupled_lstm]), "GRU": draw.choice([block_gru, mirrored_gru]),
            "RNN": lambda x, h: [tf.tanh(sums(x, h)[0])], "Loop": stale_output}[kind]
    return Cell(step, 2 if kind in ("LSTM", "Loop") else 1)


def dynamic_rnn(draw):
    kind, directions = draw.choice(["LSTM", "LSTM", "GRU", "GRU", "RNN", "Loop"]), draw.choice([1, 2])
    cells = [hand_written_cell(draw, kind) for _ in range(directions)]
    has_lengths, has_first, is_time_major = (draw.random() < chance for chance in (0.7, 0.5, 0.3))

    def compute(x, lengths, state):
        first = [(state,) * len(cell.state_size) if has_first else None for cell in cells]
        run = tf.compat.v1.nn.dynamic_rnn if directions == 1 else tf.compat.v1.nn.bidirectional_dynamic_rnn
        return run(*cells, tf.transpose(x, [1, 0, 2]) if is_time_major else x, lengths if has_lengths else None, *first,
                   dtype=tf.float32, time_major=is_time_major)

    return Model(f"dynamic_rnn {[cell.step.__name__ for cell in cells]}, lengths {has_lengths}, "
                 f"first state {has_first}, time major {is_time_major}", compute, {kind: directions})


def block_lstm(draw):
    weights, has_lengths = block_weights(draw), draw.random() < 0.5
    op = draw.choice([tf.raw_ops.BlockLSTM, tf.raw_ops.BlockLSTMV2])

    def compute(x, lengths, state):
        x = tf.transpose(x, [1, 0, 2])
        # TensorFlow's kernel does not survive an empty input.
        with tf.control_dependencies([tf.debugging.assert_positive(tf.size(x))]):
            steps = tf.reduce_max(lengths) if has_lengths else tf.shape(x)[0]
            outputs = op(seq_len_max=tf.cast(steps, tf.int64), x=x, cs_prev=state, h_prev=-state, **weights)
        if not has_lengths:
            return outputs.h, outputs.cs[-1]
        # This is what LSTMBlockFusedCell makes of lengths.
        mask = tf.transpose(tf.sequence_mask(lengths, tf.shape(x)[0], tf.float32), [1, 0])
        places = tf.stack([lengths, tf.range(tf.shape(x)[1])], axis=1)
        return (outputs.h * tf.tile(tf.expand_dims(mask, [-1]), [1, 1, UNITS]),
                tf.gather_nd(tf.concat([tf.expand_dims(state, [0]), outputs.cs], 0), places))

    return Model(f"{op.__name__}, lengths {has_lengths}", compute, {"LSTM": 1})


def feeds_for(draw, model, batch, steps):
    # With no steps, Keras's cuDNN form gives the first state as the last output, and its CPU form gives zeros.
    fewest_steps = 1 if model.on_gpu else 0
    sizes = dict.fromkeys((own_batch if batch is None else batch, own_steps if steps is None else steps)
                          for own_batch, own_steps in ((3, 5), (1, 1), (2, fewest_steps), (0, 2)))
    for rows, length in sizes:
        yield {"x": noise(draw, rows, length, FEATURES).astype(model.dtype),
               "lengths": np.array([min(2, length), 0, length][:rows], "int32"),
               "state": noise(draw, rows, UNITS).astype(model.dtype)}


def trace(model, specs):
    function = tf.function(lambda *inputs: tf.nest.flatten(model.compute(*inputs)), autograph=False)
    return function, function.get_concrete_function(*specs)


def trace_as_on_gpu(model, specs):
    with mock.patch("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True), \
            mock.patch("tensorflow.sysconfig.get_build_info", lambda: {"is_cuda_build": True, "is_rocm_build": False}):
        function, traced = trace(model, specs)
    if not any(op.type == "CudnnRNNV3" for op in traced.graph.get_operations()):
        raise Miss("Keras did not choose cuDNN")
    return function, traced


def saved(function, traced, scratch):
    """The words that name the model's file and outputs."""
    if not traced.variables:
        (scratch / "model.pb").write_bytes(traced.graph.as_graph_def().SerializeToString())
        return [scratch / "model.pb", "--outputs", ",".join(output.name for output in traced.outputs)]
    module = tf.Module()
    module.function, module.weights = function, list(traced.variables)
    tf.saved_model.save(module, scratch / "saved_model", traced)
    return [scratch / "saved_model"]


def check(binary, draw, model, scratch):
    """Gives the number of runs that were compared."""
    batch, steps = draw.choice([None, None, 3]), draw.choice([None, None, 4])
    specs = [tf.TensorSpec([batch, steps, FEATURES], model.dtype, "x"), tf.TensorSpec([batch], "int32", "lengths"),
             tf.TensorSpec([batch, UNITS], model.dtype, "state")]
    function, traced = trace(model, specs)
    exported = trace_as_on_gpu(model, specs) if model.on_gpu else (function, traced)
    written = scratch / "model.onnx"
    call(binary, "convert", *saved(*exported, scratch), "-o", written)
    onnx.checker.check_model(written, full_check=True)
    ops = Counter(node.op_type for node in onnx.load(written).graph.node
                  if node.op_type in ("Loop", *ONNX_OPS.values()))
    if ops != Counter(model.ops):
        raise Miss(f"it has {dict(ops)}, not {dict(model.ops)}")
    session, count = open_session(written), 0
    for feed in feeds_for(draw, model, batch, steps):
        try:
            expected = [value.numpy() for value in traced(*map(tf.constant, feed.values()))]
        except tf.errors.InvalidArgumentError:
            continue  # TensorFlow cannot stack an empty list of an open shape.
        actual = run_session(session, feed | {name + ":0": value for name, value in feed.items()})
        compare(f"at {feed['x'].shape}, the output", actual, expected, absolute=1e-4)
        count += 1
    if count == 0:
        raise Miss("TensorFlow failed on every feed")
    return count


def main(binary, count=30, seed=0):
    tf.get_logger().setLevel("ERROR")
    makers = [keras_layers, dynamic_rnn, keras_layers, block_lstm, keras_layers, dynamic_rnn, keras_stacked_cells,
              keras_on_embedding, keras_layers, keras_near_miss, keras_on_gpu]
    misses = runs = 0
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(int(seed), int(seed) + int(count)):
            draw = random.Random(number)
            model = makers[number % len(makers)](draw)
            try:
                runs += check(binary, draw, model, Path(scratch))
            except Miss as miss:
                print(f"FAIL seed {number}, {model.about}: {miss}", flush=True)
                misses += 1
    print(f"recurrent layers: {int(count) - misses} of {count} models agree with TensorFlow, in {runs} runs")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
