"""The commands and programs of the README and the manual, run as they are typed there.

The demo stands in for every camera, and each file that an example names is made for it.
"""

import re
import shlex
import shutil
import subprocess
import sys
import time
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import click
import numpy as np
import pytest

from app.cli import main
from app.demo.cast import demo_source
from recognition.methods import METHODS, load_recognizer
from sensors.files.scans.suffixes import suffix_of
from sensors.source import DepthSource
from tests import scan_files
from tests.command_line import depthface
from tests.sensors.samples import record
from tests.simulated_sitters import sitter
from tests.test_installed import window_names_the_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_COMMAND = re.compile(r"^depthface (train|simulate) [^A-Z]*$", re.MULTILINE)
SYNOPSIS = re.compile(r"\[|\b(?!NAME\b)[A-Z]+\b|^depthface (people )?(remove|rename|export) NAME")
"""A form with placeholders. NAME will do as a new person's name."""
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```|`(depthface [a-z]+ [^`]+)`", re.MULTILINE | re.DOTALL)
SAVED_PROGRAM = re.compile(r"(\w+\.py)`[^`]*```python\n(.*?)```", re.DOTALL)


def examples(page):
    """Each Python program, and each line for a shell without its comment, with its language."""
    for language, block, inline in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield language, block
        elif language in ("", "sh"):
            for line in block.splitlines() or [" ".join(inline.split())]:
                yield "sh", re.split(r"  | # ", line)[0]


@cache
def demo_frames():
    """Its first visitor, who turns their head as guided enrollment asks."""
    camera = demo_source()
    return [camera.frame_at(time_s) for time_s in np.arange(0, 10, 0.1).tolist()]


class DemoAsCamera(DepthSource):
    live = True

    def __init__(self, spec):
        self.name = spec

    def __iter__(self):
        for frame in demo_frames():
            yield frame
            time.sleep(0.01)


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer(device="cpu")


@pytest.fixture
def desk(recognizer, monkeypatch, tmp_path):
    """The shipped models are loaded once for all the examples."""
    load = METHODS["deep"]
    monkeypatch.setitem(
        METHODS,
        "deep",
        lambda device, bundle: recognizer if bundle == recognizer.bundle else load(device, bundle),
    )
    monkeypatch.setattr("sensors.cameras.camera.Camera", DemoAsCamera)
    monkeypatch.chdir(tmp_path)


def provide(name, request):
    """Makes the file or folder that an example reads, if it is one."""
    suffix, path = suffix_of(Path(name)), Path(name)
    scans = [scan for scan in scan_files.WRITERS if suffix and scan.endswith(suffix)]
    if path.exists():
        return
    if suffix == ".mkv" or name == "ada":
        record(demo_frames()[:3], path)
    elif suffix == ".bag":
        shutil.copy(next(request.getfixturevalue("shared_data").glob("recordings/*/*.bag")), path)
    elif scans:
        scan_files.WRITERS[scans[0]](scan_files.Grid.scanned(sitter(0), np.random.default_rng(0)), path)


def type_in(line, request):
    command, _, pipeline = line.partition(" | ")
    arguments = shlex.split(command)[1:]
    if arguments[:1] == ["gui"]:
        assert window_names_the_demo(request, *arguments)
        return
    for before, argument in pairwise(arguments):
        if before == "--people" and not argument.isdigit():
            depthface("simulate", "-o", argument, "--camera", "kinect-v2", "--people", 6)
        elif before != "-o":
            provide(argument, request)
    if not pipeline:
        depthface(*arguments)
        return
    provide("ada", request)
    depthface("enroll", "Ada", "ada")
    program = [sys.executable, *shlex.split(pipeline)[1:]]
    assert "Ada" in subprocess.check_output(program, input=depthface(*arguments).stdout, text=True)


def execute(program, request):
    if not all(map(find_spec, re.findall(r"^import (\w+)", program, re.MULTILINE))) or ".pkl" in program:
        # It converts a face model that only its licensees have.
        compile(program, "example", "exec")
        return
    for name in re.findall(r'"([\w.]+)"', program):
        provide(name, request)
    exec(program, {"depth": demo_frames()[0].depth})


def is_runnable(language, text):
    """The bare command has a test of its own, in test_installed.py."""
    return language == "python" or (text.startswith("depthface ") and not SYNOPSIS.search(text))


def page_case(page):
    slow = any(SLOW_COMMAND.match(text) for _, text in examples(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * slow)


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize(
    "page", [page_case(page) for page in PAGES if any(is_runnable(*one) for one in examples(page))]
)
def test_a_pages_examples_run_in_their_order(page, request):
    saved = dict(SAVED_PROGRAM.findall(page.read_text(encoding="utf-8")))
    for name, program in saved.items():
        Path(name).write_text(program)
    for language, text in examples(page):
        if is_runnable(language, text) and text not in saved.values():
            (execute if language == "python" else type_in)(text, request)


def flags(command):
    """Its own, and those of its subcommands."""
    own = {flag for option in command.get_params(click.Context(command)) for flag in option.opts}
    return own.union(*map(flags, getattr(command, "commands", {}).values()))


def test_every_form_names_a_command_and_options_that_exist():
    forms = [text for page in PAGES for _, text in examples(page) if re.match(r"depthface [a-z]", text)]
    assert len(forms) > len(main.commands)
    for form in forms:
        assert set(re.findall(r"[ \[](--?[a-z][\w-]*)", form)) <= flags(main.commands[form.split()[1]]), form
