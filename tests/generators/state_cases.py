"""Variables, arrays, lists, stacks, tables, datasets and stateless random numbers.

Needs TensorFlow 2.19. Usage: state_cases.py OUT
"""
import tensorflow.compat.v1 as tf

from case_writer import Group, Input, f32, fails, flag, i32, i64, noise

group = Group("state", needs=2, onnx=False)
case = group.case
ops = tf.raw_ops
Dataset = tf.data.Dataset
ROWS = noise(1, 3, 2)
FLOATS = {"element_dtype": tf.float32}


def after(effect, make):
    with tf.control_dependencies([effect]):
        return make()


def frames(build):
    """Builds with Switch, Merge and Enter."""
    tf.disable_control_flow_v2()
    try:
        return build()
    finally:
        tf.enable_control_flow_v2()


def ref_variable(value):
    return ops.Assign(ref=ops.VariableV2(shape=value.shape, dtype=value.dtype), value=value)


def resource_variable(value):
    """Its handle, and the op that gives it the value."""
    name = tf.get_default_graph().unique_name("variable")
    handle = ops.VarHandleOp(dtype=value.dtype, shape=value.shape, shared_name=name)
    return handle, ops.AssignVariableOp(resource=handle, value=value)


def changed(value, change):
    """What a resource variable holds after change(handle)."""
    handle, ready = resource_variable(value)
    return after(after(ready, lambda: change(handle)), lambda: ops.ReadVariableOp(resource=handle, dtype=value.dtype))


# Variables


@case("Each way to scatter into a ref variable, with a repeated index.", (ROWS, [2, 0]), (ROWS, [1, 1]))
def ref_scatter(x=f32(3, 2), at=i32(2)):
    rows = tf.constant([[2.0, -4.0], [2.0, -4.0]])
    by_row = [ops.ScatterUpdate, ops.ScatterAdd, ops.ScatterSub, ops.ScatterMul, ops.ScatterDiv, ops.ScatterMin,
              ops.ScatterMax]
    by_coordinates = [ops.ScatterNdUpdate, ops.ScatterNdAdd, ops.ScatterNdSub]
    return ([op(ref=ref_variable(x), indices=at, updates=rows) for op in by_row]
            + [op(ref=ref_variable(x), indices=at[:, None], updates=rows) for op in by_coordinates])


@case("Each way to change a resource variable.", (ROWS, [2, 0]), (ROWS, [1, 1]))
def resource_scatter(x=f32(3, 2), at=i32(2)):
    by_row = [ops.ResourceScatterUpdate, ops.ResourceScatterAdd, ops.ResourceScatterSub, ops.ResourceScatterMul,
              ops.ResourceScatterDiv, ops.ResourceScatterMin, ops.ResourceScatterMax]
    by_coordinates = [ops.ResourceScatterNdUpdate, ops.ResourceScatterNdAdd, ops.ResourceScatterNdSub,
                      ops.ResourceScatterNdMin, ops.ResourceScatterNdMax]
    return ([changed(x, lambda v: op(resource=v, indices=at, updates=0.5)) for op in by_row]
            + [changed(x, lambda v: op(ref=v, indices=at[:, None], updates=tf.ones([2, 2]) / 4))
               for op in by_coordinates]
            + [changed(x, lambda v: op(resource=v, value=x * x))
               for op in (ops.AssignAddVariableOp, ops.AssignSubVariableOp)]
            + [changed(x, lambda v: ops.ResourceStridedSliceAssign(ref=v, begin=[2, 1], end=[0, 2], strides=[-1, 1],
                                                                   value=[7.0, 8.0], shrink_axis_mask=2))])


@case("Reading parts of a resource variable, and whether it has a value.", (ROWS, [1, 0, 1]), fails(ROWS, [0, 1, 2]))
def resource_gather(x=f32(3, 2), at=i32(3)):
    handle, ready = resource_variable(x)
    empty = ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="empty")
    return after(ready, lambda: [
        ops.ResourceGather(resource=handle, indices=at, dtype=x.dtype),
        ops.ResourceGather(resource=handle, indices=at[:, None] % 2, dtype=x.dtype, batch_dims=1),
        ops.ResourceGatherNd(resource=handle, indices=tf.stack([at, at], 1), dtype=x.dtype),
        ops.VariableShape(input=handle), ops.VarIsInitializedOp(resource=handle),
        ops.VarIsInitializedOp(resource=empty)])


@case("A ref variable is written through RefEnter and RefSwitch, in a cond in a loop.", 0, 1, 6, loops=True)
def ref_in_loop(n=i32()):
    total = ref_variable(tf.constant(100))

    def body(i):
        added = tf.cond(i % 2 < 1, lambda: tf.identity(ops.AssignAdd(ref=total, value=i)), lambda: i)
        return after(added, lambda: i + 1)

    return frames(lambda: after(tf.while_loop(lambda i: i < n, body, [0], parallel_iterations=1),
                                lambda: tf.identity(total)))


@case("Two handles with one shared_name are one variable; CountUpTo fails at its limit.", 3, fails(5))
def shared_counter(start=i32()):
    first, second = [ops.VarHandleOp(dtype=tf.int32, shape=[], shared_name="counter") for _ in range(2)]
    old = after(ops.AssignVariableOp(resource=first, value=start),
                lambda: ops.ResourceCountUpTo(resource=second, limit=5, T=tf.int32))
    return old, after(old, lambda: ops.ReadVariableOp(resource=first, dtype=tf.int32))


@case("Reading a variable that has no value fails.", (False,), fails(True))
def uninitialised(p=flag()):
    handle = ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="never_set")
    return frames(lambda: tf.cond(p, lambda: ops.ReadVariableOp(resource=handle, dtype=tf.float32), lambda: 1.0))


# Arrays and stacks


@case("A TensorArray is split into uneven parts, and joined again.", (ROWS, [2, 0, 1]),
      onnx=True)
def array_split_concat(x=f32(3, 2), lengths=i64(3)):
    handle, flow = ops.TensorArrayV3(size=3, dtype=tf.float32, clear_after_read=False)
    flow = ops.TensorArraySplitV3(handle=handle, value=x, lengths=lengths, flow_in=flow)
    return (*ops.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=tf.float32),
            ops.TensorArrayReadV3(handle=handle, index=2, flow_in=flow, dtype=tf.float32))


@case("Unwritten slots read as zeros; a slot is written and read only once, and only within the size.",
      (0, 1, 2), (2, 0, 0), fails(1, 1, 0), fails(0, 3, 0), fails(0, 1, 1),
      onnx=True)
def array_rules(first=i32(), second=i32(), read=i32()):
    handle, flow = ops.TensorArrayV3(size=3, dtype=tf.float32, element_shape=[2])
    flow = ops.TensorArrayWriteV3(handle=handle, index=first, value=[1.0, 2.0], flow_in=flow)
    flow = ops.TensorArrayWriteV3(handle=handle, index=second, value=[3.0, 4.0], flow_in=flow)
    middle = ops.TensorArrayReadV3(handle=handle, index=1, flow_in=flow, dtype=tf.float32)
    return middle, after(middle, lambda: ops.TensorArrayReadV3(handle=handle, index=read, flow_in=flow,
                                                               dtype=tf.float32))


@case("The gradient of a scan, which adds into gradient arrays and pops stacks.", ROWS, noise(2, 1, 2))
def array_gradient(x=f32(None, 2)):
    def build():
        sums = tf.scan(lambda total, row: tf.tanh(total * row) + row, x, tf.ones([2]))
        return sums, tf.gradients(tf.reduce_sum(sums * sums), x)[0]

    return frames(build)


@case("A stack gives the last first, and fails when it is full.", 2, -1, fails(1))
def stack_order(capacity=i32()):
    handle = ops.StackV2(max_size=capacity, elem_type=tf.int32)
    pushed = after(ops.StackPushV2(handle=handle, elem=[1]), lambda: ops.StackPushV2(handle=handle, elem=[2, 3]))
    top = after(pushed, lambda: ops.StackPopV2(handle=handle, elem_type=tf.int32))
    return top, after(top, lambda: ops.StackPopV2(handle=handle, elem_type=tf.int32))


# Lists


def stacked(items):
    return ops.TensorListStack(input_handle=items, element_shape=-1, **FLOATS)


@case("Rows are scattered into lists, whose gaps read as zeros.", (ROWS, [4, 0, 2]), (ROWS, [0, 1, 2]))
def list_scatter(x=f32(3, 2), at=i32(3)):
    sized = ops.TensorListScatterV2(tensor=x, indices=at, element_shape=[-1], num_elements=6)
    fitted = ops.TensorListScatter(tensor=x, indices=at, element_shape=-1)
    grown = ops.TensorListScatterIntoExistingList(input_handle=fitted, tensor=-x, indices=at + 1)
    return (stacked(sized), stacked(fitted), stacked(grown),
            ops.TensorListGather(input_handle=sized, indices=[5, 0, 0], element_shape=-1, **FLOATS),
            ops.TensorListGetItem(input_handle=sized, index=5, element_shape=-1, **FLOATS),
            ops.TensorListElementShape(input_handle=sized, shape_type=tf.int32),
            ops.TensorListElementShape(input_handle=fitted, shape_type=tf.int64))


@case("A list shrinks and grows, is split and joined, and older copies stay as they were.", (ROWS, 0), (ROWS, 2),
      (noise(3, 70, 2), 5),
      onnx=True)
def list_resize(x=f32(None, 2), size=i32()):
    rows = ops.TensorListFromTensor(tensor=x, element_shape=[2])
    cut = ops.TensorListResize(input_handle=rows, size=size)
    grown = ops.TensorListResize(input_handle=cut, size=size + 2)
    lengths = tf.cast([size, tf.shape(x)[0] - size], tf.int64)
    parts = ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=lengths)
    return (stacked(cut), stacked(grown), stacked(rows)[-1],
            stacked(ops.TensorListConcatLists(input_a=cut, input_b=grown, **FLOATS)),
            *ops.TensorListConcat(input_handle=parts, **FLOATS),
            stacked(ops.TensorListSetItem(input_handle=cut, index=size + 1, item=[9.0, 9.0],
                                          resize_if_index_out_of_bounds=True)))


@case("A list refuses an index out of range, an item of another shape, and more than its capacity.",
      (0, [1, 2], 1), fails(1, [1, 2], 1), fails(0, [1], 1), fails(0, [1, 2], 0),
      onnx=True)
def list_rules(index=i32(), item=f32(None), capacity=i32()):
    items = ops.EmptyTensorList(element_shape=[2], max_num_elements=capacity, **FLOATS)
    items = ops.TensorListPushBack(input_handle=items, tensor=[0.0, 0.0])
    return stacked(ops.TensorListSetItem(input_handle=items, index=index, item=item))


@case("The gradient of a While with an If and a list inside, which carries lists and optionals.", ROWS, noise(2, 1, 2))
def list_gradient(x=f32(None, 2)):
    def step(total, row):
        return tf.cond(row[0] > 0, lambda: tf.tanh(total * row), lambda: total * total + row)

    sums = tf.scan(step, x, tf.ones([2]))
    return sums, tf.gradients(tf.reduce_sum(sums * sums) + tf.reduce_sum(tf.map_fn(tf.exp, x)), x)[0]


@case("map_fn gives rows that are ragged themselves, or no rows at all.",
      ([1, 2, 3], [2, 0, 1], [1, 0, 2]), ([], [], []))
def ragged_variants(x=i32(None), inner=i32(None), outer=i32(None)):
    nested = tf.RaggedTensor.from_nested_row_lengths(x, [outer, inner])
    mapped = tf.map_fn(lambda part: tf.concat([part, part + 1], 0), nested)
    variants = ops.RaggedTensorToVariant(rt_nested_splits=[nested.row_splits], rt_dense_values=inner,
                                         batched_input=True)
    return (*mapped.nested_row_splits, mapped.flat_values, tf.size(variants), tf.rank(variants, "rank"))


# Tables and random numbers


@case("A table gives its default for a key that it lacks.", ([["b", "x"], ["a", "c"]],))
def table(words=Input("string", [None, None])):
    handle = ops.MutableHashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
    filled = ops.LookupTableImportV2(table_handle=handle, keys=["a", "b"], values=tf.constant([1, 2], "int64"))
    filled = after(filled, lambda: ops.LookupTableInsertV2(table_handle=handle, keys=["c"],
                                                           values=tf.constant([3], "int64")))
    filled = after(filled, lambda: ops.LookupTableRemoveV2(table_handle=handle, keys=["a"]))
    return after(filled, lambda: (ops.LookupTableFindV2(table_handle=handle, keys=words,
                                                        default_value=tf.constant(-1, "int64")),
                                  ops.LookupTableSizeV2(table_handle=handle)))


@case("Stateless random ops give TensorFlow's own numbers.", ([1, 2],), ([-7, 123456789],))
def stateless_random(seed=i32(2)):
    old = {"shape": [3, 3], "seed": seed}
    key, counter = ops.StatelessRandomGetKeyCounter(seed=seed)
    new = {"shape": [9], "key": key, "counter": counter, "alg": 1}
    wide = tf.constant([-5, 1 << 40], "int64")
    return ([op(dtype=dtype, **old) for dtype in (tf.float32, tf.float64)
             for op in (ops.StatelessRandomUniform, ops.StatelessRandomNormal, ops.StatelessTruncatedNormal)]
            + [tf.cast(ops.StatelessRandomUniform(dtype=dtype, **old), tf.float32) for dtype in (tf.half, tf.bfloat16)]
            + [ops.StatelessRandomUniformInt(minval=-3, maxval=100, **old),
               ops.StatelessRandomUniformInt(minval=wide[0], maxval=wide[1], **old),
               ops.StatelessRandomUniformFullInt(dtype=tf.int64, **old), key, counter,
               ops.StatelessRandomUniformV2(**new), ops.StatelessRandomNormalV2(**new),
               ops.StatelessTruncatedNormalV2(**new), ops.StatelessRandomUniformIntV2(minval=0, maxval=7, **new)])


@case("A loop adds random numbers to a variable and writes each sum to an array. The outputs hold for any draw.",
      1, 12, loops=True)
def random_walk(n=i32()):
    handle, ready = resource_variable(tf.zeros([5]))

    def body(i, sums):
        step = tf.cond(tf.random.uniform([]) < 0.5, lambda: tf.random.uniform([5], 1, 2), lambda: tf.ones([5]))
        added = ops.AssignAddVariableOp(resource=handle, value=step)
        total = after(added, lambda: ops.ReadVariableOp(resource=handle, dtype=tf.float32))
        return after(total, lambda: i + 1), sums.write(i, total)

    def build():
        first = [after(ready, lambda: tf.constant(0)), tf.TensorArray(tf.float32, n)]
        return tf.while_loop(lambda i, _: i < n, body, first, parallel_iterations=1)[1].stack(name="sums")

    sums = frames(build)
    return tf.shape(sums), tf.reduce_all(sums[1:] > sums[:-1])


@case("Stateful random ops, judged by what holds for any draw.", 4000,
      onnx=True)
def random_moments(n=i32()):
    def near(value, wanted):
        return tf.abs(value - wanted) < 0.1

    normal, truncated = tf.random.normal([n]), tf.random.truncated_normal([n], dtype=tf.float64)
    dice = tf.random.uniform([n], 1, 7, tf.int32)
    shuffled = tf.random.shuffle(tf.range(n))
    classes = tf.random.categorical(tf.log([[0.25, 0.0, 0.75]]), n)
    return (near(tf.reduce_mean(normal), 0), near(tf.math.reduce_std(normal), 1), tf.reduce_max(tf.abs(truncated)) < 2,
            tf.reduce_min(dice), tf.reduce_max(dice), tf.reduce_sum(shuffled), tf.reduce_any(shuffled > tf.range(n)),
            near(tf.reduce_mean(tf.cast(classes, tf.float32)), 1.5), tf.reduce_any(tf.equal(classes, 1)),
            tf.reduce_any(tf.equal(normal, tf.random.normal([n]))))


@case("A function with a random op in a branch is called twice, and draws differently each time.", True, False,
      onnx=True)
def random_in_two_calls(p=flag()):
    @tf.function
    def draw(flag):
        return tf.cond(flag, lambda: ops.RandomUniform(shape=[8], dtype=tf.float32), lambda: tf.zeros([8]))

    first, second = tf.identity(draw(p), "first"), tf.identity(draw(p), "second")
    return tf.reduce_all(tf.equal(first, second))


# Datasets


def listed(dataset):
    """All the numbers of a dataset of int64, in order."""
    def append(numbers, element):
        return tf.concat([numbers, *[tf.reshape(part, [-1]) for part in tf.nest.flatten(element)]], 0)

    return dataset.reduce(tf.placeholder_with_default(tf.zeros([0], tf.int64), [None]), append)


@case("Sources and transformations of tf.data, on none, one and several elements.", 0, 1, 5)
def dataset_transformations(n=i64()):
    numbers = tf.compat.v2.data.Dataset.range(n)
    return [listed(dataset) for dataset in (
        Dataset.range(n, -3, -2), numbers.concatenate(Dataset.from_tensors(n)), numbers.repeat(2).prefetch(1),
        numbers.batch(2, drop_remainder=True).unbatch(), numbers.shard(3, 1), numbers.skip(-1), numbers.take(-1),
        numbers.flat_map(lambda v: Dataset.range(v).map(lambda w: w + n).take_while(lambda w: w < 7)),
        numbers.scan(n, lambda total, v: (total + v, (v, total))),
        numbers.map(lambda v: v * n, num_parallel_calls=2).filter(lambda v: v % 2 < 1).repeat(0))]


@case("An iterator keeps its place across a loop, and fails past its end.", (4, 2), (2, 2), fails(1, 2))
def dataset_iterator(size=i64(), n=i32()):
    kind = {"output_types": [tf.int64], "output_shapes": [[]]}
    iterator = ops.AnonymousIteratorV3(**kind)
    ready = ops.MakeIterator(dataset=ops.RangeDataset(start=tf.constant(10, "int64"), stop=10 + size,
                                                      step=tf.constant(1, "int64"), **kind), iterator=iterator)

    def add_next(i, total):
        return i + 1, total + ops.IteratorGetNext(iterator=iterator, **kind)[0]

    total = after(ready, lambda: tf.while_loop(lambda i, _: i < n, add_next, [0, tf.zeros([], "int64")],
                                               parallel_iterations=1)[1])
    rest = after(total, lambda: ops.IteratorGetNextAsOptional(iterator=iterator, **kind))
    return total, ops.OptionalHasValue(optional=rest)


@case("get_single_element wants exactly one.", 1, fails(0), fails(2))
def dataset_single_element(n=i64()):
    return tf.compat.v2.data.Dataset.range(n).map(lambda v: v + 7).get_single_element()


if __name__ == "__main__":
    group.main()
