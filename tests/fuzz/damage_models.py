"""Damages models at random, and checks that the command line survives each.

It must end in status 0 or 1 within 4 GB of address space and 10 s, blame no fault on itself, and leave no file when
it refuses. The same seed does the same damage.
"""
import argparse
import collections
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ADDRESS_SPACE = 4 * 10**9
SECONDS = 10
# `convert` outlives the crash of the process that does its work, and reports it with status 1.
OWN_FAULT = re.compile(r"fault in Switchyard|Internal error|Its process|Sanitizer|runtime error:")
COMMANDS = (["convert", "-o", "out/model.pb"], ["convert", "-o", "out/model.onnx"],
            ["svg", "--stage", "both", "-o", "out/model.svg"], ["info", "--json"],
            ["run", "--random-inputs", "--max-steps", "100000"])
AWKWARD_NUMBERS = (b"0", b"-1", b"2147483648", b"9223372036854775807", b"1e99")


def find_models(folders):
    """Each model's main file, with the files that hold its weights."""
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.stem == "saved_model" and path.is_file():
            yield path, sorted(path.parent.glob("variables/*"))
        elif path.suffix == ".meta":
            yield path, sorted(path.parent.glob(f"{path.stem}.[id]*"))
        elif path.suffix == ".onnx" or path.name == "model.json":
            yield path, sorted(other for other in path.parent.iterdir() if re.search(r"\.bin|\.data|shard", other.name))
        elif path.suffix in (".pb", ".pbtxt", ".tflite", ".pt2") and path.stem not in ("fingerprint", "keras_metadata"):
            yield path, []


def damaged(data, chance):
    """Weights fill most of a large file, so half of the damage falls near a name."""
    names = list(re.finditer(rb"[A-Za-z][\w/:]{3,60}", data[:1 << 22]))

    def place():
        if names and chance.random() < 0.5:
            return min(chance.choice(names).end() + chance.randrange(12), len(data) - 1)
        return chance.randrange(len(data))

    kind = chance.choice(("truncate", "cut", "repeat", "noise", "number") + ("flip", "byte", "rename") * 3)
    result, at, length = bytearray(data), place(), chance.randint(1, 64)
    numbers = list(re.finditer(rb"(?<=[ \[\"])\d+", data[:1 << 22])) if kind == "number" else []
    if kind == "truncate":
        del result[at:]
    elif kind == "cut":
        del result[at:at + length]
    elif kind == "repeat":
        result[at:at] = data[at:at + length]
    elif kind == "noise":
        result[at:at + length] = chance.randbytes(length)
    elif numbers:
        number = chance.choice(numbers)
        result[number.start():number.end()] = chance.choice(AWKWARD_NUMBERS)
    elif kind == "rename" and names:
        # A name of the same length keeps a binary file's syntax, and changes an op or an edge.
        old = chance.choice(names)
        result[old.start():old.end()] = chance.choice([name[0] for name in names if len(name[0]) == len(old[0])])
    elif kind == "byte":
        result[at] = chance.choice((0, 1, 2, 3, 9, 0x7f, 0x80, 0xff))
    if result == data:
        result[at] ^= 1 << chance.randrange(8)
    return bytes(result)


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


def copy_with_damage(main, weights, folder, chance):
    victim = chance.choice(weights) if weights and chance.random() < 0.3 else main
    for path in [main] + weights:
        copy = folder / path.relative_to(main.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        data = path.read_bytes()
        copy.write_bytes(damaged(data, chance) if path == victim and data else data)
    return folder / main.name


def outcome_of(command, folder, has_caps):
    """"done", "refused", or else what went wrong."""
    try:
        result = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                                errors="replace", timeout=SECONDS if has_caps else None,
                                preexec_fn=limit_address_space if has_caps else None)
    except subprocess.TimeoutExpired:
        return f"it took more than {SECONDS} s"
    files = [path.name for path in (folder / "out").iterdir()]
    if result.returncode not in (0, 1) or OWN_FAULT.search(result.stderr):
        return f"status {result.returncode}: {result.stderr[-600:]}"
    if result.returncode == 1 and "error: " not in result.stderr:
        return "a refusal had no message"
    if len(files) != (result.returncode == 0 and "-o" in command):
        return f"status {result.returncode} left the files {files}"
    return "refused" if result.returncode else "done"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="each is drawn from equally often")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the models that fail")
    parser.add_argument("--no-caps", action="store_true", help="for a program that is built with a sanitiser")
    arguments = parser.parse_args()
    groups = [list(find_models([folder])) for folder in arguments.folders]
    if not all(groups):
        parser.error("one of the folders holds no model")
    counts = collections.Counter()
    for trial in range(arguments.count):
        chance = random.Random(f"{arguments.seed}/{trial}")
        original, weights = chance.choice(chance.choice(groups))
        name, *flags = chance.choice(COMMANDS)
        if original.suffix == ".onnx" and name == "convert":
            flags = COMMANDS[1][1:]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "out").mkdir()
            model = copy_with_damage(original, weights, folder / "in", chance)
            outcome = outcome_of([arguments.program.resolve(), name, model, *flags], folder, not arguments.no_caps)
            if outcome not in ("done", "refused"):
                print(f"trial {trial}, {name} {original} {' '.join(flags)}: {outcome}", flush=True)
                outcome = "failed"
                if arguments.keep:
                    shutil.copytree(model.parent, arguments.keep / str(trial), dirs_exist_ok=True)
        counts[outcome] += 1
    print(f"{arguments.count} damaged copies of {sum(map(len, groups))} models: "
          f"{counts['done']} done, {counts['refused']} refused, {counts['failed']} failed")
    return counts["failed"] > 0 or counts["refused"] == 0


if __name__ == "__main__":
    sys.exit(main())
