"""The steps that random_layers.py chains together.

Each takes a random generator and an example of its input, and gives a function from tensor to tensor. One that does not
suit the example may fail, and another is then drawn. Many are the pairs and patterns that ONNX Runtime fuses.
"""
import numpy as np
import tensorflow as tf

ops = tf.raw_ops
FLOAT_STEPS, INTEGER_STEPS = [], []
INTEGERS = [tf.int32, tf.int32, tf.int64, tf.int64, tf.int8, tf.int16, tf.uint8]


def step(*kinds, exact=False, weight=1):
    """An exact step rounds no float, so both runtimes must give the very same numbers."""
    def register(draw):
        draw.exact = exact
        for kind in kinds:
            kind.extend([draw] * weight)
        return draw
    return register


def numbers(rng, x, *shape, low=-1.0, high=1.0):
    """Of the dtype of x."""
    values = np.random.RandomState(rng.getrandbits(32)).uniform(low, high, shape)
    return np.asarray(values * (9 if x.dtype.is_integer else 1)).astype(x.dtype.as_numpy_dtype)


def operand(rng, x):
    """A constant that broadcasts to x. Optimisers look for zeros and ones."""
    shape = rng.choice([(), (), (1,), (1,) * len(x.shape), (1,) * (len(x.shape) + 1), tuple(x.shape[-1:])])
    values = numbers(rng, x, *shape, low=-2, high=2)
    return np.full_like(values, rng.choice([0, 1, 1])) if rng.random() < 0.3 else values


def some_axes(rng, x):
    rank = len(x.shape)
    return [axis - rng.choice([0, rank]) for axis in rng.sample(range(rank), rng.randint(1, min(rank, 2)))]


def window(rng, most):
    return [1, rng.randint(1, most), rng.randint(1, most), 1]


def with_channels(x, channels):
    if x.shape[-1] not in (None, channels):
        raise ValueError("The channels differ from the example's.")
    return x


def then(*functions):
    def run(x):
        for function in functions:
            x = function(x)
        return x
    return run


# Images


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def pad(rng, x):
    amounts = [[rng.randint(0, 2), rng.randint(0, 2)] if 0 < axis < len(x.shape) - 1 or rng.random() < 0.1 else [0, 0]
               for axis in range(len(x.shape))]
    mode, value = rng.choice([("CONSTANT", 0)] * 4 + [("CONSTANT", 3), ("REFLECT", 0), ("SYMMETRIC", 0)])
    return lambda x: tf.pad(x, amounts, mode, value)


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def max_pool(rng, x):
    options = dict(ksize=window(rng, 3), strides=window(rng, 3), padding=rng.choice(["SAME", "VALID", "EXPLICIT"]))
    if x.dtype == tf.int64:
        raise ValueError("It is computed in float64, as the conversion warns.")
    if options["padding"] == "EXPLICIT":
        options["explicit_paddings"] = [rng.randrange(size) for size in options["ksize"] for _ in range(2)]
    return lambda x: ops.MaxPool(input=x, **options)


@step(FLOAT_STEPS, weight=2)
def average_pool(rng, x):
    options = dict(ksize=window(rng, 3), strides=window(rng, 3), padding=rng.choice(["SAME", "VALID"]))
    return lambda x: ops.AvgPool(value=x, **options)


@step(FLOAT_STEPS, weight=4)
def convolution(rng, x):
    channels = x.shape[-1]
    options = dict(strides=window(rng, 2), padding=rng.choice(["SAME", "VALID"]))
    if rng.random() < 0.3:
        weights = numbers(rng, x, *window(rng, 3)[1:3], channels, rng.randint(1, 2))
        options["strides"][2] = options["strides"][1]
        return lambda x: ops.DepthwiseConv2dNative(input=x, filter=weights, **options)
    if options["strides"] == [1] * 4:
        options["dilations"] = window(rng, 2)
    weights = numbers(rng, x, *window(rng, 3)[1:3], channels, rng.choice([1, 3, 8, 16])) / channels
    # With a multiple of these channels it would be a grouped convolution, which needs them to be declared.
    return lambda x: ops.Conv2D(input=with_channels(x, channels), filter=weights, **options)


@step(FLOAT_STEPS, weight=4)
def padded_window(rng, x):
    first = pad(rng, x)
    return then(first, rng.choice([max_pool, max_pool, average_pool, convolution])(rng, first(x)))


@step(FLOAT_STEPS)
def transposed_convolution(rng, x):
    channels, stride = rng.randint(1, 4), rng.randint(1, 2)
    weights = numbers(rng, x, *window(rng, 3)[1:3], channels, x.shape[-1])

    def run(x):
        size = tf.shape(x)
        return tf.nn.conv2d_transpose(x, weights, [size[0], size[1] * stride, size[2] * stride, channels], stride)
    return run


@step(FLOAT_STEPS, weight=2)
def batch_norm(rng, x):
    scale, offset, mean = (numbers(rng, x, x.shape[-1]) for _ in range(3))
    variance = numbers(rng, x, x.shape[-1], low=0.5, high=2)
    if rng.random() < 0.5:
        return lambda x: tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3)
    return lambda x: ops.FusedBatchNormV3(x=x, scale=scale, offset=offset, mean=mean, variance=variance, epsilon=1e-3,
                                          is_training=False)[0]


@step(FLOAT_STEPS, weight=3)
def convolution_block(rng, x):
    first = convolution(rng, x)
    y = first(x)
    return then(first, rng.choice([batch_norm, arithmetic])(rng, y), rng.choice([activation, clip])(rng, y))


@step(FLOAT_STEPS)
def resize(rng, x):
    method, size = rng.choice(["nearest", "bilinear"]), [rng.randint(2, 9), rng.randint(2, 9)]
    doubles = rng.random() < 0.5
    return lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2 if doubles else size, method)


# Layers


@step(FLOAT_STEPS, weight=3)
def activation(rng, x):
    return rng.choice([tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu, tf.nn.softplus, tf.nn.softsign,
                       tf.tanh, tf.sigmoid, tf.nn.softmax, tf.nn.log_softmax, tf.nn.gelu, tf.math.erfc, tf.sin, tf.abs,
                       lambda x: tf.nn.gelu(x, approximate=True), lambda x: x * tf.sigmoid(x),
                       lambda x: x * tf.sigmoid(1.702 * x), lambda x: x * tf.nn.relu6(x + 3) / 6,
                       lambda x: 0.5 * x * (1 + tf.math.erf(x / 2 ** 0.5))])


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def clip(rng, x):
    low, high = np.sort(numbers(rng, x, 2, low=-2, high=2))
    last = rng.choice([tf.nn.relu6, lambda x: tf.clip_by_value(x, low, high),
                       lambda x: ops.ClipByValue(t=x, clip_value_min=low, clip_value_max=high)])
    return then(rng.choice([tf.nn.relu, tf.identity]), last)


@step(FLOAT_STEPS, INTEGER_STEPS, weight=2)
def dense(rng, x):
    units, turns = rng.randint(1, 5), rng.random() < 0.3
    weights = numbers(rng, x, *((units, x.shape[-1]) if turns else (x.shape[-1], units)))

    def product(x):
        return tf.matmul(x, weights, transpose_b=turns)
    after = rng.choice([arithmetic, arithmetic, clip, batch_norm, activation])(rng, product(x))
    return then(rng.choice([tf.identity, arithmetic(rng, x)]), product, after)


@step(FLOAT_STEPS)
def attention(rng, x):
    return lambda x: tf.matmul(tf.nn.softmax(tf.matmul(x, x, transpose_b=True) / 4), x)


@step(FLOAT_STEPS)
def layer_norm(rng, x):
    axes, scale, offset = rng.choice([[-1], some_axes(rng, x)]), operand(rng, x), operand(rng, x)
    centres, skips, exponent = rng.random() < 0.7, rng.random() < 0.3, rng.choice([2, 2, 4])

    def run(x):
        x = x + tf.tanh(x) if skips else x
        x = x - tf.reduce_mean(x, axes, True) if centres else x
        return x / tf.sqrt(tf.reduce_mean(x ** exponent, axes, True) + 0.1) * scale + offset
    return run


# Arithmetic


@step(FLOAT_STEPS, INTEGER_STEPS, weight=3)
def arithmetic(rng, x):
    function = rng.choice([tf.add, tf.add, tf.multiply, tf.multiply, tf.subtract, tf.maximum, tf.minimum])
    other = operand(rng, x)
    return rng.choice([lambda x: function(x, other)] * 3 + [lambda x: function(other, x), lambda x: function(x, x)])


@step(FLOAT_STEPS, INTEGER_STEPS, weight=2)
def division(rng, x):
    function = rng.choice([lambda a, b: ops.Div(x=a, y=b)] * 3 + [tf.math.floordiv, tf.math.floormod, tf.truncatemod])
    other = operand(rng, x)

    def nonzero(x):
        return tf.where(tf.equal(x, 0), tf.ones_like(x), x)
    return rng.choice([lambda x: function(x, nonzero(other)), lambda x: function(other, nonzero(x)),
                       lambda x: function(np.ones_like(other), nonzero(x)) * (x + 5)])


@step(INTEGER_STEPS)
def power(rng, x):
    exponent, base = rng.choice([0, 1, 2, 3, 7, 13]), operand(rng, x)
    return rng.choice([lambda x: x ** exponent, lambda x: tf.pow(base, x % 23), lambda x: x ** (x % 19)])


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True)
def choice(rng, x):
    limit = operand(rng, x)
    return rng.choice([lambda x: tf.where(~(x > limit), x, limit), lambda x: tf.where(x <= limit, -x, x), tf.sign,
                       tf.abs, tf.negative, tf.floor, tf.round])


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=3)
def cast(rng, x):
    last = rng.choice([tf.float32] * 4 + [tf.float64] * 2 + INTEGERS)
    between = rng.choice([x.dtype] * 4 + [tf.bool, tf.float16, tf.int32, tf.int64])
    if last.is_integer and (x.dtype.is_floating or between.is_floating):
        # A float beyond the range of an integer has no defined cast.
        return lambda x: tf.cast(tf.cast(tf.clip_by_value(tf.cast(x, tf.float32), -99, 99) * 8, tf.int32), last)
    return lambda x: tf.cast(tf.cast(x, between), last)


@step(FLOAT_STEPS, INTEGER_STEPS, weight=2)
def reduction(rng, x):
    function = rng.choice([tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod])
    axes, keeps = some_axes(rng, x), rng.random() < 0.6
    return rng.choice([lambda x: function(x, axes, keeps)] * 3 + [
        lambda x: x - function(x, axes, True), lambda x: tf.argmax(x, axes[0]), lambda x: tf.cumsum(x, axes[0], keeps)])


# Shapes


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def transpose(rng, x):
    order = rng.sample(range(len(x.shape)), len(x.shape))
    return lambda x: tf.transpose(x, order)


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def reshape(rng, x):
    axis, last = rng.randint(0, len(x.shape)), x.shape[-1]
    return rng.choice([lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), lambda x: tf.reshape(x, [-1, last]),
                       lambda x: tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], -1, last]),
                       lambda x: tf.reshape(x, [tf.shape(x)[1], tf.shape(x)[0], -1]),
                       lambda x: tf.expand_dims(x, axis), lambda x: tf.squeeze(x, [axis]),
                       lambda x: tf.nn.space_to_depth(x, 2), lambda x: tf.nn.depth_to_space(x, 2)])


@step(FLOAT_STEPS, INTEGER_STEPS, exact=True, weight=2)
def rearrange(rng, x):
    axis, stride = rng.randrange(len(x.shape)), rng.choice([-2, -1, 1, 2])
    part = (slice(None),) * axis + (rng.choice([slice(rng.choice([None, 1, -2]), None, stride), 0, -1]),)
    multiples = [rng.randint(1, 2) for _ in x.shape]

    def by_range(x):
        size = tf.shape(x)[axis]
        return tf.gather(x, tf.range(0, size, stride) if stride > 0 else tf.range(size - 1, -1, stride), axis=axis)
    return rng.choice([lambda x: x[part], lambda x: x[part], by_range, lambda x: tf.tile(x, multiples),
                       lambda x: tf.concat([x, tf.nn.relu(x)], axis), lambda x: tf.reverse(x, [axis]),
                       lambda x: tf.maximum(*tf.split(x, 2, axis)),
                       lambda x: tf.stack([tf.gather(x, index, axis=axis) for index in (1, 0)], axis)])
