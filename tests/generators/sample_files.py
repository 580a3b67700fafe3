"""What the generators of samples share. It runs under the Python of TensorFlow 1.14 too."""
import json


def tensor_json(array):
    data = ["nan" if value != value else value for value in array.ravel().tolist()]
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": data}


def write_json(path, entries):
    """One key on each line."""
    lines = ["  %s: %s" % (json.dumps(key), json.dumps(value)) for key, value in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def update_answers(path, answers):
    """Keeps those of other samples."""
    write_json(path, {**(json.loads(path.read_text()) if path.exists() else {}), **answers})
