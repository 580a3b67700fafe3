"""Runs the commands that the README and the pages in docs/ show, and follows their links.

Usage: check_manual.py FOLDER_OF_PROGRAMS [PAGE...]
       check_manual.py --install BUILD_TREE PAGE...

Each page gets a new folder that holds samples/ and model.pb, and its blocks run there in order:

- `sh`: each command must succeed.
- `console`: each `$ command` must print the lines under it, where `...` stands for any text or any lines. It must
  succeed, unless `$ echo $?` follows.
- Any block after a sentence that ends in "as `NAME`:" is saved as that file.

A command that would open the window takes a screenshot instead. Those that install or build are not run, but each
`./dev` command must exist. With --install, the tree is first installed to a temporary prefix, and what the pages build
is built against that.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?:as `([^`\n]+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)
CHANGES_THE_MACHINE = re.compile(r"(\w+=\S+ )*(sudo|\./dev) |cp -r /usr/share/")
BUILDS = re.compile(r"(\w+=\S+ )*(cmake|ninja|build/\S+)( |$)")


class Mismatch(Exception):
    pass


def steps_of(language, text):
    """Each command, with what it should print, or None if the page does not show that."""
    text = text.replace("\\\n", "")
    if language == "sh":
        return [(line, None) for line in text.splitlines() if line.strip() and not line.startswith("#")]
    if language == "console" or text.startswith("$ "):
        return [step.partition("\n")[::2] for step in re.split(r"^\$ ", text, flags=re.M)[1:]]
    return []


def pattern_of(shown):
    lines = (r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
             for line in shown.rstrip("\n").splitlines())
    return "".join(lines)


def opens_window(words, folder):
    return words[0] == "switchyard" and (len(words) == 1 or words[1] == "view" or (folder / words[1]).exists())


def run_step(command, shown, last_status, may_fail, folder, programs):
    words = shlex.split(command, comments=True)
    if "./dev" in words[:-1]:
        name = words[words.index("./dev") + 1]
        if not re.search(rf"^  {re.escape(name)}\b", (TOP / "dev").read_text(), re.M):
            raise Mismatch(f"{command}\n./dev has no such command")
    is_installed = (programs.parent / "include/switchyard").exists()
    if CHANGES_THE_MACHINE.match(command) or (BUILDS.match(command) and not is_installed):
        return 0
    if opens_window(words, folder):
        if not (programs / "switchyard-gui").exists():
            return 0
        command = shlex.join(words if "--screenshot" in words else words + ["--screenshot", "window.png"])
    environment = dict(os.environ, PATH=f"{programs}:{os.environ['PATH']}", DISPLAY="", WAYLAND_DISPLAY="",
                       XDG_RUNTIME_DIR=str(folder), CMAKE_PREFIX_PATH=str(programs.parent))
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"(exit {last_status}); {command}"], cwd=folder,
                          env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    if done.returncode != 0 and not may_fail:
        raise Mismatch(f"{command}\nended with status {done.returncode}:\n{done.stdout}")
    if shown is not None and not re.fullmatch(pattern_of(shown), done.stdout):
        raise Mismatch(f"{command}\nprinted:\n{done.stdout}but the page shows:\n{shown}")
    return done.returncode


def run_commands(page, programs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(TOP / "samples", folder / "samples")
        shutil.copy(TOP / "samples/batch_norm.pb", folder / "model.pb")
        for saved_as, language, text in BLOCK.findall(page.read_text()):
            if saved_as:
                (folder / saved_as).write_text(text)
                continue
            steps = steps_of(language, text)
            status = 0
            for index, (command, shown) in enumerate(steps):
                may_fail = index + 1 < len(steps) and steps[index + 1][0] == "echo $?"
                status = run_step(command, shown, status, may_fail, folder, programs)


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def follow_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", prose_of(page)):
        path = page.parent / target if target else page
        if not path.exists():
            raise Mismatch(f"links to {target}, which does not exist")
        if anchor:
            headings = re.findall(r"^#+ (.*)$", prose_of(path), re.M)
            if anchor not in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings):
                raise Mismatch(f"links to {target}#{anchor}, which is no heading")


def check_pages(programs, names):
    pages = [Path(name) for name in names] or [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
    status = 0
    for page in pages:
        try:
            run_commands(page, programs)
            follow_links(page)
        except Mismatch as mismatch:
            print(f"{page.name}: {mismatch}")
            status = 1
    return status


def main():
    if sys.argv[1] != "--install":
        return check_pages(Path(sys.argv[1]).resolve(), sys.argv[2:])
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run(["cmake", "--install", sys.argv[2], "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
        if not Path(prefix, "include/switchyard").exists():
            return "No header was installed."
        return check_pages(Path(prefix, "bin"), sys.argv[3:])


if __name__ == "__main__":
    sys.exit(main())
