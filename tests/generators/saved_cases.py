"""SavedModels whose values depend on what the loader does: init ops, assets, tables and unusual savers.

Needs TensorFlow 2.19 and Keras 3. Usage: saved_cases.py OUT [NAME...]
Expected values come from loading the model with TensorFlow, after the files that it was exported from are gone.
"""
import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import keras
import tensorflow as tf
import tensorflow.compat.v1 as tf1

from case_writer import encode

WHOLE_LINE, LINE_NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
WORDS = tf.constant(["b", "nothing", "a", "c d", "é"])
NUMBERS = tf.constant([3, 4, 7, 20], tf.int64)
CASES = {}


def export_module(build, path, spec):
    """`build` is given the module to keep things in, and returns the function to serve."""
    module = tf.Module()
    tf.saved_model.save(module, path, tf.function(build(module), [spec], autograph=False))


def export_twice(build, path, spec):
    """A model that was loaded and saved again makes its tables in functions."""
    export_module(build, "first", spec)
    loaded = tf.saved_model.load("first")
    tf.saved_model.save(loaded, path, loaded.signatures)


def export_keras(build, path, spec):
    x = keras.Input(batch_shape=spec.shape, dtype=spec.dtype, name=spec.name)
    keras.Model(x, build(x)).export(path, verbose=False)


def export_session(build, path, spec, as_text=False):
    """`build` is given the input, and returns the outputs and the builder's options."""
    with tf.Graph().as_default(), tf1.Session() as session:
        x = tf1.placeholder(spec.dtype, spec.shape, spec.name)
        outputs, options = build(x)
        session.run([tf1.global_variables_initializer(), *tf1.get_collection("before_saving")])
        builder = tf1.saved_model.Builder(path)
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": tf1.saved_model.predict_signature_def({"x": x}, outputs)},
            assets_collection=tf1.get_collection(tf1.GraphKeys.ASSET_FILEPATHS), strip_default_attrs=True, **options)
        builder.save(as_text)


def answers(path, export, feeds):
    """Successive calls of one loaded model."""
    if export in (export_module, export_twice, export_keras):
        loaded = tf.saved_model.load(path)
        return [loaded.signatures["serving_default"](x=x) for x in feeds]
    arrays = [x.numpy() for x in feeds]
    with tf.Graph().as_default(), tf1.Session() as session:
        signature = tf1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        fetches = {key: info.name for key, info in signature.outputs.items()}
        return [session.run(fetches, {signature.inputs["x"].name: x}) for x in arrays]


def case(about, export, *feeds, onnx=False, **more):
    def register(build):
        def write(folder):
            path = str(folder / "saved_model")
            spec = tf.TensorSpec([None, *feeds[0].shape[1:]], feeds[0].dtype, "x")
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                export(build, path, spec)
            Path(path, "fingerprint.pb").unlink(missing_ok=True)
            results = answers(path, export, feeds)
            head = {"about": about, "made_with": "tensorflow " + tf.__version__, "model": "saved_model",
                    "outputs": sorted(results[0]), "onnx": onnx, **more}
            runs = [{"feed": {"x": encode(x)}, "expect": {key: encode(result[key]) for key in sorted(result)}}
                    for x, result in zip(feeds, results)]
            lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
            rows = ",\n".join("    " + json.dumps(run) for run in runs)
            (folder / "case.json").write_text(f'{{\n{lines}  "runs": [\n{rows}\n  ]\n}}\n')

        CASES[build.__name__] = write
        return build

    return register


def text_file(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def from_file(name, key, value, default, **options):
    """`key` and `value` are each a dtype and an index."""
    return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(name, *key, *value, **options), default)


@case("Text files fill tables by line, by column, with an offset and cut short, and one is read whole.",
      export_module, WORDS, onnx=True)
def saved_model_text_files(module):
    words = text_file("words.txt", "a\r\nb\r\nc d\r\né")
    columns = text_file("columns.txt", "a,7,0.5\nb, -2,1e3\né,9,-inf\n")
    module.lines = from_file(words, (tf.string, WHOLE_LINE), (tf.int64, LINE_NUMBER), -1, value_index_offset=5)
    module.short = from_file(words, (tf.int64, LINE_NUMBER), (tf.string, WHOLE_LINE), "?", vocab_size=2)
    module.narrow = from_file(columns, (tf.string, 0), (tf.int32, 1), 0, delimiter=",", value_index_offset=100)
    module.wide = from_file(columns, (tf.string, 0), (tf.int64, 1), 0, delimiter=",", value_index_offset=50)
    module.real = from_file(columns, (tf.string, 0), (tf.float32, 2), 0, delimiter=",")
    module.note = tf.saved_model.Asset(text_file("note.txt", "two\nlines"))
    return lambda x: {"lines": module.lines.lookup(x), "short": module.short.lookup(module.lines.lookup(x) - 5),
                      "narrow": module.narrow.lookup(x), "wide": module.wide.lookup(x),
                      "real": module.real.lookup(x), "note": tf.io.read_file(module.note)}


@case("A vocabulary with buckets for unknown words, saved twice.", export_twice, WORDS)
def saved_model_buckets(module):
    initializer = tf.lookup.TextFileInitializer(text_file("words.txt", "a\nb\n"), tf.string, WHOLE_LINE, tf.int64,
                                                LINE_NUMBER)
    module.words = tf.lookup.StaticVocabularyTable(initializer, 5)
    return lambda x: {"id": module.words.lookup(x)}


@case("Keras looks words up, with a mask, and back again, and a loop follows a table from key to key.", export_module,
      WORDS, WORDS[:0], tf.constant(["", "A", "a"]), onnx=True)
def saved_model_lookups(module):
    words = ["a", "é", "b"]
    module.ids = keras.layers.StringLookup(vocabulary=words, mask_token="")
    module.words = keras.layers.StringLookup(vocabulary=words, mask_token="", invert=True)
    module.next = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, words[1:] + ["a"]), "b")

    def serve(x):
        ids = module.ids(tf.strings.lower(x))
        last = tf.while_loop(lambda i, _: i < tf.size(x), lambda i, w: (i + 1, module.next.lookup(w)), [0, x])[1]
        return {"ids": ids, "words": module.words(tf.stack([ids, ids + 1])), "last": last, "size": module.next.size()}

    return serve


@case("Tables of vectors, dense tables with deleted entries and vectors for keys, and anonymous ones.", export_module,
      NUMBERS)
def saved_model_table_kinds(module):
    tables = tf.lookup.experimental
    keys, rows = tf.constant([3, 4, 7], tf.int64), tf.constant([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    module.vectors = tables.MutableHashTable(tf.int64, tf.float32, [-1.0, -2.0], experimental_is_anonymous=True)
    module.vectors.insert(keys, rows)
    module.texts = tables.DenseHashTable(tf.string, tf.float32, [0.0, 9.0], "", "$", initial_num_buckets=8)
    module.texts.insert(tf.as_string(keys), rows)
    module.texts.remove(tf.constant(["4"]))
    module.pairs = tables.DenseHashTable(tf.int64, tf.int64, -1, [0, 0], [-1, -1], initial_num_buckets=8,
                                         experimental_is_anonymous=True)
    module.pairs.insert(tf.stack([keys, keys + 1], 1), keys * 10)
    module.fixed = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys + 1), 0,
                                             experimental_is_anonymous=True)
    module.empty = tables.MutableHashTable(tf.int64, tf.string, "none")
    return lambda x: {"vectors": module.vectors.lookup(x), "texts": module.texts.lookup(tf.as_string(x)),
                      "size": module.texts.size(), "pairs": module.pairs.lookup(tf.stack([x, x + 1], 1)),
                      "fixed": module.fixed.lookup(x), "keys": tf.sort(module.fixed.export()[0]),
                      "empty": module.empty.lookup(x)}


@case("The main op sets local variables from restored ones, through a cond and a loop, and adds to one just once.",
      export_session, tf.constant([1.0, 2.0]), tf.constant([3.0]), onnx=True)
def saved_model_local_variables(x):
    weight = tf1.Variable(2.0, use_resource=False)
    local = {"collections": [tf1.GraphKeys.LOCAL_VARIABLES]}
    tf1.disable_control_flow_v2()
    power = tf1.Variable(tf.identity(tf1.while_loop(lambda p: p < 100, lambda p: p * weight, [1.0])),
                         use_resource=False, **local)
    sign = tf1.Variable(tf1.cond(weight > 0, lambda: 1.0, lambda: -1.0), use_resource=True, **local)
    tf1.enable_control_flow_v2()
    with tf.control_dependencies([tf1.local_variables_initializer()]):
        main_op = tf.group(tf1.assign_add(weight, 1.0))
    return {"y": x * weight + power + sign}, {"main_op": main_op}


@case("A text SavedModel whose legacy init op reads two vocabularies that had the same name.",
      lambda *arguments: export_session(*arguments, as_text=True), WORDS, onnx=True)
def saved_model_legacy_assets(x):
    tables = [from_file(text_file(name, text), (tf.string, WHOLE_LINE), (tf.int64, LINE_NUMBER), -1)
              for name, text in (("first/words.txt", "a\nb\n"), ("second/words.txt", "b\né\na\n"))]
    return {"first": tables[0].lookup(x), "second": tables[1].lookup(x)}, {"legacy_init_op": tf1.tables_initializer()}


@case("Keras 3 layers in a module: the checkpoint holds copies of the variables that the function uses.", export_module,
      tf.constant([[1.0, -2.0]]), onnx=True)
def saved_model_keras_copies(module):
    keras.utils.set_random_seed(1)
    module.model = keras.Sequential([keras.Input([2]), keras.layers.Dense(2)])
    return lambda x: {"y": module.model(x)}


@case("The main op fills a table from a dataset.", export_session, NUMBERS, onnx=True)
def saved_model_dataset_table(x):
    squares = tf.data.Dataset.range(5).map(lambda n: (n, n * n))
    table = tf.lookup.StaticHashTable(tf.data.experimental.DatasetInitializer(squares), -1)
    return {"y": table.lookup(x)}, {"main_op": tf1.tables_initializer()}


def main():
    for name in sys.argv[2:] or CASES:
        folder = Path(sys.argv[1]).resolve() / "format" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        CASES[name](folder)
        print("format/" + name, flush=True)


if __name__ == "__main__":
    main()
