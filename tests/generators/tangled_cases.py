"""Control flow that gradients, variables and mixed forms have tangled. Usage: tangled_cases.py OUT

Run it under both TensorFlow 1.14 and 2.19: each writes its own cases.
"""
import tensorflow.compat.v1 as tf

from case_writer import Group, f32, fails, flag, frozen, i32, noise, prune, shuffle, traced

group = Group("tangled")
case = group.case
V = [0.5, -1.25]
FLAGS = [(V, p, q) for p in (True, False) for q in (True, False)]
TRIPS = [(V, 0), (V, 1), (V, 4)]
PRUNED = frozen(prune)


def repeat(n, step, start):
    return tf.while_loop(lambda i, _: i < n, lambda i, state: (i + 1, step(i, state)), [0, start])[1]


def with_gradient(y, x):
    return y, tf.gradients(y, x)[0]


def nested(x, p, q):
    return tf.cond(p, lambda: tf.cond(q, lambda: tf.tanh(x) * x, lambda: tf.exp(x)) * x, lambda: tf.sin(x))


@case("The gradient of a cond inside a cond.", *FLAGS, save=frozen(prune, shuffle))
def nested_cond_gradient(x=f32(2), p=flag(), q=flag()):
    return with_gradient(tf.square(nested(x, p, q)), x)


@case("The second derivative of nested conds.", *FLAGS, save=PRUNED)
def second_derivative(x=f32(2), p=flag(), q=flag()):
    return with_gradient(tf.gradients(nested(x, p, q), x)[0], x)


@case("The gradient of a cond inside a loop.", *TRIPS, save=PRUNED, onnx=False)
def cond_in_loop_gradient(x=f32(2), n=i32()):
    return with_gradient(repeat(n, lambda i, v: tf.cond(i % 2 > 0, lambda: tf.tanh(v) * x, lambda: tf.sin(v)), x), x)


@case("The gradient of a loop inside a cond.", (V, 3, True), (V, 0, True), (V, 3, False), save=PRUNED, onnx=False)
def loop_in_cond_gradient(x=f32(2), n=i32(), p=flag()):
    return with_gradient(tf.cond(p, lambda: repeat(n, lambda i, v: tf.tanh(v * x), x), lambda: x * x), x)


@case("The gradient of a loop inside a loop.", *TRIPS, save=PRUNED, onnx=False)
def nested_loop_gradient(x=f32(2), n=i32()):
    return with_gradient(repeat(n, lambda i, v: repeat(i, lambda j, w: tf.tanh(w * x), v) + x, x), x)


@case("The gradient of a scan, through gradient TensorArrays.", noise(1, 1, 2), noise(2, 4, 2), save=PRUNED, onnx=False)
def scan_gradient(x=f32(None, 2)):
    return with_gradient(tf.scan(lambda total, row: tf.tanh(total * row + row), x, tf.ones([2])), x)


@case("The gradient of a map_fn inside a cond.", (noise(1, 3, 2), True), (noise(2, 3, 2), False), save=PRUNED,
      onnx=False)
def map_in_cond_gradient(x=f32(None, 2), p=flag()):
    return with_gradient(tf.cond(p, lambda: tf.map_fn(lambda row: tf.sin(row) * row, x), lambda: x * 3), x)


def counted_writes(x, n, use_resource):
    # In no collection, so that saving does not freeze it.
    total = tf.get_variable("total", initializer=tf.zeros([2]), use_resource=use_resource, trainable=False,
                            collections=[])

    def step(i):
        write = tf.cond(i % 2 > 0, lambda: tf.assign_add(total, x), lambda: tf.assign(total, total.read_value() * 2))
        with tf.control_dependencies([write]):
            return i + 1

    with tf.control_dependencies([tf.assign(total, x)]):
        trips = tf.while_loop(lambda i: i < n, step, [0], parallel_iterations=1)
    with tf.control_dependencies([trips]):
        return total.read_value()


@case("A cond inside a loop writes a ref variable, and only control edges reach it.", *TRIPS, save=PRUNED, onnx=False)
def ref_writes_in_loop(x=f32(2), n=i32()):
    return counted_writes(x, n, False)


@case("A cond inside a loop writes a resource variable.", *TRIPS, save=PRUNED, onnx=False)
def resource_writes_in_loop(x=f32(2), n=i32()):
    return counted_writes(x, n, True)


@case("Only a control edge reaches a loop, whose body asserts.", (V, 2), fails(V, 5), save=PRUNED)
def awaited_loop(x=f32(2), n=i32()):
    def step(i, total):
        with tf.control_dependencies([tf.assert_less(i, 3)]):
            return total + 1

    with tf.control_dependencies([repeat(n, step, 0)]):
        return x * 2


@case("A loop in the condition of a loop, with the body using its result.", *TRIPS, save=PRUNED)
def loop_in_condition(x=f32(2), n=i32()):
    seen = []

    def goes_on(i, v):
        seen.append(repeat(i, lambda j, total: total + j, 0))
        return seen[0] < n

    return tf.while_loop(goes_on, lambda i, v: (i + 1, v + tf.cast(seen[0], tf.float32)), [0, x])


@case("Function calls inside a frame and a Switch's branch; one ignores its argument.", *TRIPS, save=PRUNED)
def calls_in_frames(x=f32(2), n=i32()):
    scale = tf.function(lambda v: v * 1.5 + 1, autograph=False)
    ignore = tf.function(lambda v: tf.constant([2.0, 3.0]), autograph=False)
    return repeat(n, lambda i, v: tf.reshape(tf.cond(i > 0, lambda: scale(v), lambda: ignore(v)), [2]), x)


@case("The gradient of nested Ifs, which pass values on as optionals.", *FLAGS, needs=2, save=traced(), onnx=False)
def if_gradient(x=f32(2), p=flag(), q=flag()):
    return with_gradient(nested(x, p, q), x)


@case("The gradient of an If in a While, lowered to frames.", *TRIPS, needs=2, save=traced(lower=True), onnx=False)
def lowered_while_gradient(x=f32(2), n=i32()):
    return with_gradient(repeat(n, lambda i, v: tf.cond(i % 2 > 0, lambda: tf.tanh(v) * x, lambda: tf.sin(v)), x), x)


if __name__ == "__main__":
    group.main()
