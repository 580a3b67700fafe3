"""What the checks of ONNX-to-ONNX conversion share: calling Switchyard and ONNX Runtime, and comparing values."""
import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnxruntime

onnxruntime.set_default_logger_severity(4)


class Miss(Exception):
    """Switchyard did something wrong."""


class Refusal(Miss):
    """Switchyard ended with status 1 and a message."""


def call(binary, *words):
    done = subprocess.run([binary, *map(str, words)], capture_output=True, text=True, errors="replace", timeout=300)
    if done.returncode != 0:
        raise (Refusal if done.returncode == 1 else Miss)(f"{words[0]} exited {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def open_session(path, optimise=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options)


def run_session(session, feed):
    """Feeds those of the values that the model still takes."""
    taken = {item.name for item in session.get_inputs() + session.get_overridable_initializers()}
    return session.run(None, {name: value for name, value in feed.items() if name in taken})


def run_written(path, feed):
    try:
        return run_session(open_session(path), feed)
    except Exception as error:  # Its errors have no common base.
        raise Miss(f"ONNX Runtime fails on what was written: {error}") from error


def run_switchyard(binary, model, feed, scratch, *options):
    """The outputs by name."""
    path = scratch / "feed.npz"
    np.savez(path, **{name: value.astype(str) if value.dtype == object else value for name, value in feed.items()})
    outputs = json.loads(call(binary, "run", model, *(["--feed", path] if feed else []), *options))
    return {name: decode(tensor) for name, tensor in outputs.items()}


def decode(tensor):
    name, data = tensor["dtype"], tensor["data"]
    if "float" in name:
        data = [float(item) for item in data]
    if name == "float8_e8m0fnu":  # ml_dtypes rounds the least of these powers of two up, so they go by their bits.
        codes = np.nan_to_num(np.round(np.log2(data)) + 127, nan=255)
        return codes.astype(np.uint8).view(ml_dtypes.float8_e8m0fnu).reshape(tensor["shape"])
    return np.array(data, object if name == "string" else getattr(ml_dtypes, name, name)).reshape(tensor["shape"])


def compare(what, got, want, relative=1e-4, absolute=1e-5):
    """Of tensors, optionals, or lists of them."""
    if isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        for index, (got_item, want_item) in enumerate(zip(got, want)):
            compare(f"{what}[{index}]", got_item, want_item, relative, absolute)
    elif isinstance(want, np.ndarray) and isinstance(got, np.ndarray):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise Miss(f"{what} is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}")
        if want.dtype in (np.float16, np.float32, np.float64):
            least = 2 * float(np.finfo(want.dtype).eps)
            same = np.isclose(got, want, max(relative, least), max(absolute, least), equal_nan=True)
        elif "float" in want.dtype.name:  # One of ml_dtypes'. A step of the narrow ones is too large to excuse.
            step = 2**-7 if want.dtype.name == "bfloat16" else 0
            same = np.isclose(got.astype(float), want.astype(float), step, 0, equal_nan=True)
        else:
            same = np.asarray(got == want)
        if not same.all():
            at = int(np.argmin(same))
            raise Miss(f"{what} has {got.flat[at]} at {at}, expected {want.flat[at]}")
    elif got is not None or want is not None:
        raise Miss(f"{what} is {got}, expected {want}")


def check_seeds(check, title, description):
    """The main of a script whose `check(binary, seed, folder)` judges one seeded model. Returns the exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", metavar="SWITCHYARD_BINARY")
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0, help="that of the first model; each next one has 1 more")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the last model and its result")
    args = parser.parse_args()
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seed, args.seed + args.count):
            try:
                check(args.binary, seed, args.keep or Path(scratch))
                passed += 1
            except Exception as error:  # A model that could not be judged is a miss too.
                print(f"FAIL seed {seed}: {' '.join(str(error).split())[:400]}", flush=True)
    print(f"{title} {passed}/{args.count}")
    return 0 if 0 < passed == args.count else 1
