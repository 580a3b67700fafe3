"""Programs that are hard to lower to ONNX. Run it with TensorFlow 1.14 and with 2.19: lowering_cases.py tests/cases"""
import tensorflow as tf

from case_writer import TF_MAJOR, Group, Input, all_nodes, f32, flag, frozen, i32, i64, noise, traced

group = Group("lowering", needs=2, save=traced())
case = group.case
ops = tf.raw_ops
ROWS = noise(1, 1, 2), noise(2, 4, 3)


def old_case(about, *runs, **options):
    return case(about, *runs, needs=1, save=frozen(), **options)


class Later(Input):
    """An input that reaches its case as a function, to be called with its default."""

    def placeholder(self, name):
        return lambda default: tf.compat.v1.placeholder_with_default(default, self.shape, name)


def repeat(n, step, value, **options):
    return tf.while_loop(lambda i, v: i < n, lambda i, v: (i + 1, step(i, v)), [0, value], **options)[1]


def weights(seed, *shape):
    return tf.constant(noise(seed, *shape), tf.float32)


# Loops


@case("Counters that start anywhere, with inclusive, reversed and int64 limits.",
      (0, 0, 0), (2, 7, 5), (5, -3, -1), (-4, 1, 3))
def counters(start=i32(), limit=i32(), wide=i64()):
    def run(test, first):
        return tf.while_loop(lambda i, s: test(i), lambda i, s: (i + 1, s * 2 + tf.cast(i, tf.int32)), [first, 1])

    return [run(lambda i: i <= limit, start), run(lambda i: limit * 2 > i, start),
            run(lambda i: i < wide, tf.constant(0, tf.int64)), run(lambda i: (i < limit) & (i * i < 10), start)]


@case("A loop that stacks its own int64 counter, and one whose limit changes as it runs.", 0, 1, 6)
def stacked_counter(n=i64()):
    rows = tf.TensorArray(tf.int64, 0, dynamic_size=True, element_shape=[])
    zero = tf.constant(0, tf.int64)
    _, rows = tf.while_loop(lambda i, a: i < n, lambda i, a: (i + 1, a.write(tf.cast(i, tf.int32), i)), [zero, rows])
    return rows.stack(), tf.while_loop(lambda i, m: i < m, lambda i, m: (i + 1, m - 1), [zero, n])


@case("A condition that draws a random number, and one that holds a loop.", 0, 1, 20)
def busy_conditions(n=i32()):
    drawn = tf.while_loop(lambda i: tf.cast(i, tf.float32) + tf.random.uniform([]) < tf.cast(n, tf.float32),
                          lambda i: [i + 1], [0])
    nested = tf.while_loop(lambda i: repeat(i, lambda j, s: s + j, 0) < n, lambda i: [i + 1], [0])
    return drawn, nested


@case("A Case of seven branches, with indices past both ends.", -5, -1, 0, 1, 2, 3, 4, 5, 6, 7, 99)
def wide_case(index=i32()):
    return tf.switch_case(index, [lambda k=k: tf.fill([k], index * k) for k in range(7)])


@case("Limits so far from their counters that the distance fits no int32, or no int64.",
      (5, -2**63, 0), (-5, 2**63 - 1, -5), (0, 2**32 + 1, 2**31 - 3))
def far_limits(first=i64(), limit=i64(), start=i32()):
    return (tf.while_loop(lambda i, j: (i < limit) & (j < 3), lambda i, j: (i + 1, j + 1), [first, 0])[1],
            tf.while_loop(lambda i, j: (i < 2**31 - 1) & (j < 3), lambda i, j: (i + 1, j + 1), [start, 0])[1])


# Lists


@case("A loop stops before its list is full, or never starts, and the rows are of open width.",
      (ROWS[0], 1), (ROWS[1], 2), (ROWS[1], 0), (ROWS[1], 4))
def list_left_short(x=f32(None, None), n=i32()):
    shape = tf.shape(x)[1:]
    rows = ops.TensorListReserve(element_shape=shape, num_elements=4, element_dtype=tf.float32)
    rows = repeat(n, lambda i, a: ops.TensorListSetItem(input_handle=a, index=i, item=x[i] * 2), rows)
    return ops.TensorListStack(input_handle=rows, element_shape=[-1], element_dtype=tf.float32)


@case("Rows of open width are written backwards with gaps, which read as zeros like the others.", *ROWS)
def list_with_gaps(x=f32(None, None)):
    n = tf.shape(x)[0]
    rows = repeat(n, lambda i, a: a.write(2 * (n - i) - 1, x[i]), tf.TensorArray(tf.float32, 2 * n))
    return rows.stack(), rows.read(0), rows.gather([1, 0]), rows.size()


@case("Elements of different lengths, some empty, are read back, resized and joined.", 1, 2, 5)
def ragged_list(n=i32()):
    items = ops.EmptyTensorList(element_shape=[-1], max_num_elements=-1, element_dtype=tf.int32)
    items = repeat(n, lambda i, a: ops.TensorListPushBack(input_handle=a, tensor=tf.range(i)), items)
    both = ops.TensorListConcatLists(input_a=items, input_b=items, element_dtype=tf.int32)
    shorter = ops.TensorListResize(input_handle=both, size=n + 1)
    read = dict(element_shape=[-1], element_dtype=tf.int32)
    return (ops.TensorListGetItem(input_handle=items, index=0, **read),
            ops.TensorListPopBack(input_handle=items, **read)[1],
            *ops.TensorListConcatV2(input_handle=shorter, leading_dims=tf.zeros([0], tf.int64), **read))


@case("Lists meet in an If, and are split and scattered outside any loop.",
      (ROWS[1], True), (ROWS[1], False))
def lists_outside_loops(x=f32(None, None), p=flag()):
    parts = tf.TensorArray(tf.float32, 3, infer_shape=False).split(x, [1, 0, 3])
    rows = tf.TensorArray(tf.float32, 6).scatter([5, 0, 2, 3], x)
    chosen = tf.cond(p, lambda: rows.write(1, -x[0]), lambda: tf.TensorArray(tf.float32, 4).unstack(x))
    return parts.read(1), parts.read(2), parts.concat(), chosen.stack()


@case("map_fn inside map_fn, over strings and booleans too.", *ROWS)
def nested_maps(x=f32(None, None)):
    def cell(value):
        return value * 2, value > 0, tf.where(value > 0, "up", "down")

    kinds = (tf.float32, tf.bool, tf.string)
    return tf.map_fn(lambda row: tf.map_fn(cell, row, fn_output_signature=kinds), x, fn_output_signature=kinds)


@case("Each kind of reader names the shape of slots that a loop may never write, in order or backwards.",
      (ROWS[1], 0), (ROWS[1], 1))
def unwritten_slots(x=f32(None, None), n=i32()):
    def written(size, place):
        rows = ops.TensorListReserve(element_shape=-1, num_elements=size, element_dtype=tf.float32)
        rows = repeat(n, lambda i, a: ops.TensorListSetItem(input_handle=a, index=place(i), item=x), rows)
        return dict(input_handle=rows, element_shape=tf.shape(x), element_dtype=tf.float32)

    return [(ops.TensorListGetItem(index=0, **read), ops.TensorListGather(indices=[0], **read),
             ops.TensorListPopBack(**read)[1], ops.TensorListConcatV2(leading_dims=tf.zeros([0], tf.int64), **read)[0])
            for read in (written(2, lambda i: i), written(2, lambda i: 1 - i), written(1, lambda i: i))]


@old_case("TensorArrays of open width: one left short, one written backwards, one read while it is written.", *ROWS)
def open_arrays(x=f32(None, None)):
    n = tf.shape(x)[0]
    short = repeat(n, lambda i, a: a.write(i, x[i]), tf.TensorArray(tf.float32, n + 2))
    backwards = repeat(n, lambda i, a: a.write(n - 1 - i, x[i]), tf.TensorArray(tf.float32, n))
    sums = tf.TensorArray(tf.float32, n + 1, clear_after_read=False).write(0, x[0])
    sums = repeat(n, lambda i, a: a.write(i + 1, a.read(i) + x[i]), sums)
    return short.stack(), backwards.stack(), sums.stack()


@case("Loops that read back the newest elements of the list that they fill, as decoders do.",
      (noise(1, 2, 3), 0), (noise(2, 2, 3), 1), (noise(3, 1, 3), 4))
def decoder_lists(x=f32(None, 3), n=i32()):
    def rows(size):
        return tf.TensorArray(tf.float32, size, dynamic_size=True, element_shape=[None, 3])

    def read_back(i, value, written):
        written = written.write(i, tf.sin(value))
        return i + 1, written.read(i) + x, written

    def after_first(i, written):
        return written.write(i, tf.cos(tf.cond(i > 0, lambda: written.read(i - 1), lambda: x)))

    _, last, same = tf.while_loop(lambda i, *_: i <= n, read_back, [0, x, rows(0)])
    opened = repeat(n, lambda i, a: a.write(i + 1, tf.sin(a.read(i))), rows(3).write(0, x))
    _, from_one = tf.while_loop(lambda i, a: (i < n) & (tf.reduce_sum(x) < 99),
                                lambda i, a: (i + 1, a.write(i, a.read(i - 1) * x)), [1, rows(0).write(0, -x)])
    return last, same.stack(), opened.stack(), from_one.stack(), repeat(n + 1, after_first, rows(0)).stack()


@case("Loops that read or write their lists elsewhere than at the newest elements.", 0, 1, 5)
def older_elements(n=i32()):
    def ones():
        return tf.TensorArray(tf.int32, 8, element_shape=[]).write(0, n)

    steps = (lambda i, a: a.write(i + 1, a.read(i // 2) + i),
             lambda i, a: a.write(i + 1, a.read(i + 1) + a.read(i)),
             lambda i, a: a.write(i + 2, a.read(i + 1) + 1),
             lambda i, a: a.write(i, a.read(i) + 1))
    return [repeat(n, step, ones()).stack() for step in steps]


@old_case("Inputs with no rank decide a cond and a loop, and one has a default.", (True, 3), (False, 0))
def rankless_switches(p=Input("bool", None), n=Input("int32", None)):
    step = tf.placeholder_with_default(2, None, name="step")
    return repeat(n, lambda i, v: tf.cond(p, lambda: v + step, lambda: v - step), step)


# What ONNX Runtime's optimiser would get wrong


def unseeded(graph, keep):
    for node in all_nodes(graph):
        if "seed" in node.attr:
            node.attr["seed"].i = node.attr["seed2"].i = 0
    return graph


@case("Zeros that are padded on count in pools that pad as well, even if they are wider than the window.",
      noise(1, 1, 4, 5, 1) - 1)
def padded_pools(x=f32(1, 4, 5, 1)):
    def padded(amount):
        return tf.pad(x, [[0, 0], [amount, 1], [1, amount], [0, 0]])

    return (tf.nn.max_pool2d(padded(1), 3, 2, "SAME"), tf.nn.avg_pool2d(padded(2), 2, 2, "VALID"),
            tf.nn.avg_pool2d(padded(3), 3, 1, "SAME"), tf.nn.max_pool2d(padded(4), [2, 3], [3, 1], "SAME"),
            tf.nn.max_pool2d(padded(0), 2, 1, [[0, 0], [1, 0], [0, 1], [0, 0]]))


@case("Patterns that look like those which ONNX Runtime fuses or drops, but are not.",
      (noise(1, 3, 3), [0, -0.5, 7], [2, -1, 9]))
def near_fusions(x=f32(3, 3), wide=Input("float64", [3]), k=i32(3)):
    gain = weights(1, 3)
    return (tf.nn.relu6(tf.nn.relu(k)), tf.nn.relu6(tf.nn.relu(wide)), wide * tf.sigmoid(wide),
            x / tf.sqrt(tf.reduce_mean(x ** 4, -1, True) + 0.1) * gain,
            x / tf.sqrt(tf.reduce_mean(x ** 2, -1) + 0.2) * gain,
            tf.math.log(tf.abs(wide) + 1e-300), (wide * 3 * (1 + 1e-9) - wide * 3) * 1e9, tf.ones([1, 1]) / x[0] * x[1],
            tf.abs(x[:, :1] + tf.zeros([0])), tf.abs(tf.broadcast_to(x[:1], [0, 3])),
            tf.cast(tf.cast(x, tf.int32), tf.bool), tf.cast(tf.cast(wide - 1e-12, tf.float32), tf.int32),
            tf.gather(x, tf.range(k[0], -1, -1)), tf.matmul(tf.cast(tf.transpose(x), tf.float64), wide[:, None]))


@case("Functions keep their digits far out in their tails, where a logarithm or a division shows them.",
      ([-2, -9, -15, -20],), tolerance=1e-4)
def small_tails(x=f32(4)):
    return (tf.math.log(tf.sigmoid(x)), tf.math.log(tf.clip_by_value(tf.sigmoid(x), 1e-8, 1)), 1 / tf.sigmoid(x),
            tf.math.log(tf.math.erfc(tf.cast(-x, tf.float64))), tf.math.log(tf.math.erfc(0.5 - x)),
            tf.math.log(1 - tf.sigmoid(-x / 4)))


@case("A small sigmoid keeps its digits on any way to an op that magnifies or ranks it.", ([-30, -20, -25],),
      tolerance=1e-4)
def far_from_sigmoids(x=f32(None)):
    return (tf.math.log(tf.reduce_mean(tf.sigmoid(x))), tf.math.rsqrt(tf.sigmoid(x)), tf.sigmoid(x) ** 0.1,
            tf.math.log(tf.cond(x[0] < 0, lambda: tf.sigmoid(x), lambda: x)), tf.math.top_k(tf.sigmoid(x))[1],
            tf.argmax(tf.sigmoid(x) * tf.sigmoid(-x)), tf.sigmoid(x) * 1e9, tf.sigmoid(x) > 0)


@case("The magnitude of a complex number whose squares overflow or underflow.", ([1e30, 1e-30, 0, -3],))
def extreme_magnitudes(x=f32(None)):
    return tf.abs(tf.complex(x, x * 2)) / tf.where(x == 0, 1.0, x), tf.abs(tf.complex(x, -x)) > 0


@case("Draws that ONNX makes by other methods stay in their ranges.", ([1, 2, 3, 4],))
def other_draws(x=f32(4)):
    draws = (tf.random.truncated_normal([4]), tf.random.shuffle(x) / 3, tf.random.uniform([4]),
             tf.cast(tf.random.uniform([4], 0, 2, tf.int32), tf.float32),
             tf.cond(x[0] > 0.5, lambda: tf.nn.dropout(x / 9, 0.5), lambda: x / 9))
    return tf.abs(tf.stack(draws, name="draws")) < 2


@case("Unseeded draws are not all next to one another; fair ones fail this 4 times in a million.", 0.001,
      save=frozen(unseeded))
def separate_draws(gap=f32()):
    draws = tf.stack([tf.random.uniform([]) for _ in range(3)])
    return tf.reduce_max(draws) - tf.reduce_min(draws) > gap


# Defaults


@case("A default that would fail is not computed when its input is fed, and one default needs another.",
      ([1, 2], 1, None, None), ([1, 2], 9, 5, None), ([1, 2], 9, 5, [3, 4]), save=frozen())
def lazy_defaults(x=f32(None), at=i32(), picked=Later("float32", []), scaled=Later("float32", [None])):
    picked = picked(tf.gather(x, at))
    return scaled(x * picked) + picked


# Networks


@case("Convolutions, pools and resizing on images of open size.", noise(1, 1, 8, 8, 3), noise(2, 2, 9, 7, 3),
      tolerance=1e-4)
def open_images(x=f32(None, None, None, 3)):
    a = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(x, weights(1, 3, 3, 3, 4), 2, "SAME"), weights(2, 4)))
    b = tf.nn.depthwise_conv2d(a, weights(3, 3, 3, 4, 1), [1, 1, 1, 1], "SAME")
    b = tf.compat.v1.nn.fused_batch_norm(b, weights(4, 4), weights(5, 4), weights(6, 4), weights(7, 4) + 2,
                                         is_training=False)[0]
    c = tf.concat([a + b, tf.nn.avg_pool2d(a, 2, 1, "SAME")], -1)
    c = c * tf.sigmoid(tf.nn.conv2d(tf.reduce_mean(c, [1, 2], keepdims=True), weights(8, 1, 1, 8, 8), 1, "VALID"))
    d = tf.nn.max_pool2d(tf.pad(c, [[0, 0], [1, 0], [0, 2], [0, 0]]), 3, 2, "SAME")
    d = tf.image.resize(d, tf.shape(a)[1:3])
    return tf.nn.conv2d_transpose(d, weights(9, 3, 3, 3, 8), tf.shape(x), 2, "SAME")


@case("Dilated and widely strided windows on images of open size.", noise(1, 1, 8, 8, 2), noise(2, 2, 9, 7, 2),
      tolerance=1e-4)
def odd_windows(x=f32(None, None, None, 2)):
    kernel = weights(1, 2, 2, 2, 3)
    return (tf.nn.atrous_conv2d(x, kernel, 2, "SAME"), tf.nn.conv2d(x, kernel, 3, "SAME"),
            tf.nn.max_pool2d(x, 2, 3, "SAME"), tf.nn.avg_pool2d(x, 2, 3, "SAME"),
            tf.image.resize(x, tf.shape(x)[1:3] * 3 // 2, "nearest"), tf.nn.conv1d(x[:, 0], kernel[0], 2, "SAME"))


@case("A spectrogram, and the way back.", noise(1, 1, 40), noise(2, 2, 53), tolerance=1e-4)
def spectrogram(x=f32(None, None)):
    spectrum = tf.signal.stft(x, 12, 6, 12)
    return tf.abs(spectrum), tf.signal.inverse_stft(spectrum * tf.cast(tf.abs(spectrum), tf.complex64), 12, 6, 12)


@case("Ops on a batch of nothing, as after a detector that found nothing.", (ROWS[1], 9.0), (ROWS[1], -9.0))
def empty_batches(x=f32(None, 3), least=f32()):
    kept = tf.boolean_mask(x, x[:, 0] > least)
    return (tf.reduce_mean(kept, 0), tf.reduce_max(kept, 0), tf.reduce_min(kept), tf.reduce_sum(kept, -1),
            tf.reduce_prod(kept, 0), tf.reduce_all(kept > 0, 1), tf.argmax(kept, 1), tf.nn.softmax(kept),
            tf.matmul(kept, kept, transpose_a=True), tf.matmul(kept, x, transpose_b=True), kept[::-1], kept[-2:, 1],
            tf.reshape(kept, [tf.shape(kept)[0], -1]), tf.tile(kept, [2, 2]), tf.cumsum(kept),
            tf.math.top_k(kept, 2)[1],
            tf.gather_nd(x, tf.where(kept > 0)), tf.pad(kept, [[1, 0], [0, 1]]), tf.sort(kept[:, 0]),
            tf.split(kept, 3, 1)[2], tf.unique(kept[:, 1])[0], tf.one_hot(tf.argmin(kept, 1), 3))


@case("Integers at the ends of their ranges.", ([2**62 + 3, -2**62 - 1, 2**31, -2**31 - 1, 2**32 + 5, 7],))
def wide_integers(x=i64(None)):
    y = tf.reverse(x, [0])
    return (tf.maximum(x, y), tf.minimum(x, 3), tf.clip_by_value(x, -5, 2**40), tf.sign(x), tf.abs(x), x // 7, x % -7,
            tf.reduce_max(tf.tile(x[2::3], [9])), tf.reduce_min(tf.tile(x[3::2], [9]) % 2**32),
            tf.reduce_max(x[:0]), tf.reduce_min(x), tf.reduce_sum(x), tf.cumsum(x), tf.argmax(x), x < y, tf.sort(x))


@case("NaN and infinity pass through comparisons, extremes and choices.",
      ([[1, float("nan"), -2, float("inf")], [float("-inf"), 0, 3, -1]],))
def not_a_number(x=f32(None, 4)):
    return (tf.maximum(x, 0), tf.minimum(0.5, x), tf.nn.relu(x), tf.where(x > 0, x, -x), x >= 0, x <= 0,
            tf.cast(x, tf.bool), x != x, tf.math.floormod(x, -2), tf.reduce_sum(x, 0), tf.clip_by_value(x, -1, 1))


@case("map_fn from ragged rows to ragged rows and to numbers, from dense rows, and over two ragged axes.",
      (noise(1, 5, 2), [2, 0, 3]), (noise(2, 1, 2), [1]), (noise(3, 0, 2), [0, 0]))
def ragged_maps(x=f32(None, 2), lengths=i64(None)):
    rows = tf.RaggedTensor.from_row_lengths(x, lengths)
    nested = tf.RaggedTensor.from_row_splits(rows, tf.stack([0, 1, 1, rows.nrows()]))
    doubled = tf.map_fn(lambda row: tf.concat([row, row * row], 0), rows)
    counts = tf.map_fn(tf.range, lengths, fn_output_signature=tf.RaggedTensorSpec([None], tf.int64, 0))
    return (doubled.row_splits, doubled.flat_values, counts.to_tensor(-1),
            tf.map_fn(lambda row: tf.reduce_sum(row, 0), rows, fn_output_signature=tf.float32),
            tf.map_fn(lambda part: tf.reduce_sum(tf.cumsum(part.to_tensor(), 1)), nested,
                      fn_output_signature=tf.float32))


@case("The same maps with TensorFlow 1's frames and TensorArrays.", (noise(1, 5, 2), [2, 0, 3]), (noise(2, 1, 2), [1]),
      save=frozen(), onnx=False)
def ragged_maps_in_frames(x=f32(None, 2), lengths=i64(None)):
    tf.compat.v1.disable_control_flow_v2()
    try:
        return ragged_maps(x, lengths)
    finally:
        tf.compat.v1.enable_control_flow_v2()


@case("A loop with every output that TensorFlow 2 gives it, each behind an Identity.", 1.0, save=frozen())
def loose_loop_outputs(x=f32()):
    state = tf.while_loop(lambda i, *_: i < 2, lambda i, a, b: (i + 1, a + 1, b * 2), [0, x + 10, x + 20])
    return state[1] + state[2]


if TF_MAJOR == 2:
    @case("A masked bidirectional LSTM, then a GRU that gives only its last state.",
          [[3, 1, 0, 0], [2, 2, 4, 1]], [[1]], save=traced(lower=False))
    def masked_rnn(tokens=i32(None, None)):
        layers = tf.keras.layers
        if not hasattr(masked_rnn, "model"):
            with tf.init_scope():
                masked_rnn.model = tf.keras.Sequential([
                    tf.keras.Input([None], dtype="int32"), layers.Embedding(5, 3, mask_zero=True),
                    layers.Bidirectional(layers.LSTM(2, return_sequences=True)), layers.GRU(3)])
        return masked_rnn.model(tokens)


if __name__ == "__main__":
    group.main()
