"""Writes the TensorFlow files of tests/formats/data. Run it in that folder, with TensorFlow 2."""

import os
import shutil

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf

TABLE = np.arange(600, dtype="float32").reshape(200, 3)


def variables(parts, axis):
    tf.get_variable("table", TABLE.shape, partitioner=tf.fixed_size_partitioner(parts, axis),
                    initializer=lambda shape, dtype, partition_info: tf.slice(TABLE, partition_info.var_offset, shape))
    with tf.device("/cpu:1"):
        tf.Variable(["", "two words"], name="words")
    return tf.train.Saver(sharded=True, save_relative_paths=True)


def partitioned():
    """Saved in two bands of rows and two shards. rows.meta restores those; columns.meta cuts across them."""
    shutil.rmtree("partitioned", ignore_errors=True)
    os.mkdir("partitioned")
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        saver = variables(2, 0)
        session.run(tf.global_variables_initializer())
        saver.save(session, "partitioned/rows", write_state=False)
    with tf.Graph().as_default():
        variables(3, 1).export_meta_graph("partitioned/columns.meta", as_text=True)


def lookup():
    """A table that the main op fills, and a signature whose input is a computed tensor."""
    shutil.rmtree("lookup", ignore_errors=True)
    with tf.Graph().as_default(), tf.Session() as session:
        keys = tf.identity(tf.constant(["unused"]), name="keys")
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
        tf.saved_model.simple_save(session, "lookup", {"word": keys}, {"id": table.lookup(keys)},
                                   legacy_init_op=tf.tables_initializer())


def tables():
    """A fixed table that a function makes, since it is saved twice, and a mutable one in the checkpoint."""
    model = tf2.Module()
    model.fixed = tf2.lookup.StaticHashTable(tf2.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
    model.mutable = tf2.lookup.experimental.MutableHashTable(tf2.string, tf2.int32, 0)
    model.mutable.insert(["b", "c"], [20, 30])
    model.serve = tf2.function(lambda word: {"fixed": model.fixed.lookup(word), "mutable": model.mutable.lookup(word)},
                               input_signature=[tf2.TensorSpec([None], tf2.string)])
    tf2.saved_model.save(model, "tables", model.serve)
    loaded = tf2.saved_model.load("tables")
    tf2.saved_model.save(loaded, "tables", loaded.signatures)
    os.remove("tables/fingerprint.pb")


tables()
tf.disable_v2_behavior()
partitioned()
lookup()
