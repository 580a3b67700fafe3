"""Seeds each libFuzzer target, runs it, and lists what it found. `./dev fuzz` builds the fuzzer and calls this."""
import argparse
import base64
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
ONNX_TESTS = Path("/usr/share/libonnx-testdata/data/node")
TARGETS = ("model", "data", "workspace", "convert", "run", "tflite", "pytorch")
LARGEST_INPUT = 40_000


def contents(folder, *patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(folder.rglob(pattern))]


def one_onnx_test_of_each_op():
    firsts = {}
    for path in sorted(ONNX_TESTS.glob("*/model.onnx")):
        firsts.setdefault(path.parent.name.split("_")[1], path)
    return [path.read_bytes() for path in firsts.values()]


def tflite_seeds():
    rows = map(json.loads, (CHECKOUT / "tests/kernels/tflite.jsonl").read_text().splitlines())
    one_of_each_op = {row["name"]: row["model"] for row in rows}.values()
    return (contents(CHECKOUT / "tests/cases", "*.tflite")
            + [zlib.decompress(base64.b64decode(model)[4:]) for model in one_of_each_op])


def model_seeds():
    return (contents(CHECKOUT / "tests/cases", "*.pb", "*.pbtxt", "*.meta", "*.onnx", "model.json")
            + contents(CHECKOUT / "tests/formats/data", "*.pb", "*.meta")
            + contents(CHECKOUT / "samples", "*.pb", "*.pbtxt") + contents(CHECKOUT / "tests/cases", "*.pt2")
            + contents(HERE / "seeds/model", "*") + one_onnx_test_of_each_op())


def pytorch_seeds():
    """The programs of the cases. They have no archive, so their weights become inputs."""
    for path in sorted((CHECKOUT / "tests/cases").rglob("*.pt2")):
        text = zipfile.ZipFile(path).read("model/models/model.json")
        program = json.loads(text, object_hook=lambda entry: {**entry, "metadata": {}} if "target" in entry else entry)
        module = program["graph_module"]
        module["signature"]["input_specs"] = [{"user_input": {"arg": given}} for given in module["graph"]["inputs"]]
        yield json.dumps(program, separators=(",", ":")).encode()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def data_seeds():
    numbers = np.arange(6).reshape(3, 1, 2)
    arrays = [numbers.astype(dtype) for dtype in ("<f4", ">f8", "<f2", "i1", ">u2", "<i8", "?", ">c8", "S3", ">U2")]
    seeds = [saved(np.save, array) for array in arrays + [np.asfortranarray(numbers)]]
    for save in (np.savez, np.savez_compressed):
        seeds.append(saved(save, x=arrays[0], n=numbers, s=arrays[-1]))
        seeds.append(saved(save, array=numbers, parent_ids=numbers % 2, sequence_length=[[3, 2]]))
    index = (CHECKOUT / "tests/formats/data/partitioned/rows.index").read_bytes()
    # The footer begins with the offset of what follows the only data block and its trailer, as a varint of two bytes.
    block = index[:(index[-48] & 0x7f | index[-47] << 7) - 5]
    as_snappy_literal = bytes([len(block) & 0x7f | 0x80, len(block) >> 7, 60 << 2, len(block) - 1]) + block
    values = contents(ONNX_TESTS, "test_identity*/*/input_0.pb", "test_cast_*_STRING/*/output_0.pb")
    return seeds + [index, block, as_snappy_literal] + values + contents(HERE / "seeds/data", "*")


def workspace_seeds():
    return contents(CHECKOUT / "samples", "*.switchyard.json") + contents(HERE / "seeds/workspace", "*")


def dictionary():
    """The words of the seeds that were typed, and the names of TensorFlow's ops."""
    words = {word for seed in contents(HERE / "seeds", "*.*") for word in re.findall(rb"[A-Za-z_]{2,40}", seed)}
    words |= {name.encode() for name in json.loads((CHECKOUT / "resources/tensorflow_ops.json").read_text())}
    words |= {b"-1", b"2147483648", b"9223372036854775807", b"1e999", b"nan"}
    return b"".join(b'"%s"\n' % word for word in sorted(words))


def fuzz(fuzzer, target, seconds, folder):
    """Returns whether it ran and found nothing. The corpus is kept for the next run."""
    corpus, findings, log = folder / target, folder / f"{target}-findings", folder / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    for old in findings.iterdir():
        old.unlink()
    seeds = {"data": data_seeds, "workspace": workspace_seeds, "tflite": tflite_seeds,
             "pytorch": pytorch_seeds}.get(target, model_seeds)()
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= LARGEST_INPUT):
        (corpus / f"seed-{number}").write_bytes(seed)
    (folder / "words.dict").write_bytes(dictionary())
    # Each input is written to a file, which is quickest in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        subprocess.run([fuzzer, f"--target={target}", corpus, f"-dict={folder / 'words.dict'}", "-fork=1",
                        "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1", "-timeout=30",
                        "-malloc_limit_mb=512", "-print_funcs=0", f"-max_len={LARGEST_INPUT}",
                        f"-max_total_time={seconds}", f"-artifact_prefix={findings}/"],
                       cwd=CHECKOUT, env={**os.environ, "TMPDIR": scratch}, stdout=output, stderr=output)
    progress = re.findall(r"^#(\d+): cov: (\d+) .* time: (\d+)s", log.read_text(errors="replace"), re.MULTILINE)
    if not progress:
        print(f"{target}: the fuzzer did not run; see {log}", flush=True)
        return False
    found = sorted(path for path in findings.iterdir() if not path.name.startswith("slow-unit"))
    runs, edges, spent = progress[-1]
    print(f"{target}: {runs} inputs in {spent} s reached {edges} edges; findings: {len(found)}", flush=True)
    for path in found[:10]:
        print(f"  {fuzzer} --target={target} {path}", flush=True)
    return not found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fuzzer", type=Path)
    parser.add_argument("folder", type=Path, help="for the corpora, the logs and the findings")
    parser.add_argument("seconds", type=int, nargs="?", default=600, help="for each target")
    parser.add_argument("targets", nargs="*", metavar="target", help=", ".join(TARGETS))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(TARGETS)}")
    return not all([fuzz(arguments.fuzzer.resolve(), target, arguments.seconds, arguments.folder.resolve())
                    for target in arguments.targets or TARGETS])


if __name__ == "__main__":
    sys.exit(main())
