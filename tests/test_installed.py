"""A user's first day with the installed command. `scripts/check_systems.py` repeats it on other systems."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import pytest

from app.cli.commands.gui import has_display
from app.demo.cast import CAST
from recognition.methods import METHODS
from sensors.cameras.discovery import CameraSearch

ONLOOKER = Path(__file__).with_name("onlooker")


def run_installed(request, *arguments, **environment):
    done = subprocess.run(
        [request.config.getoption("depthface"), *map(str, arguments)],
        cwd=request.getfixturevalue("tmp_path"),
        env=os.environ | environment,
        input="",
        capture_output=True,
        errors="replace",
        timeout=request.config.getoption("patience"),
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def window_names_the_demo(request, *arguments):
    if not has_display() or CameraSearch().first_camera():
        pytest.skip("needs a display, which `make test` provides, and no camera plugged in")
    path = os.pathsep.join(filter(None, [str(ONLOOKER), os.environ.get("PYTHONPATH")]))
    output = run_installed(request, *arguments, PYTHONPATH=path, AWAITED_NAME=CAST[0])
    return f"The window shows {CAST[0]}" in output


@pytest.fixture
def depthface(request):
    return partial(run_installed, request)


def names(output):
    return [face["name"] for line in output.splitlines() for face in json.loads(line)["faces"][:1]]


def test_the_bare_command_opens_the_window_and_names_a_face(request):
    assert window_names_the_demo(request)


def test_the_demo_is_recorded_reconstructed_and_named_by_each_method(depthface, tmp_path):
    depthface("record", "demo", "-o", "take.mkv", "--frames", 3)
    depthface("reconstruct", "take.mkv", "-o", "face")
    assert (tmp_path / "face" / "head.ply").exists()
    depthface("enroll", "Zoë", "take.mkv")
    for method in METHODS:
        assert names(depthface("identify", "take.mkv", "--json", "--method", method)) == ["Zoë"] * 3


def test_real_frames_are_recorded_enrolled_and_named(depthface, shared_data):
    """The one-shot protocol of docs/measurements/accuracy.md, with one probe each and a stranger."""
    people, lens = (
        [shared_data / "kinect2-faces" / name for name in ("p1", "p2", "p3")],
        ("--intrinsics", 365),
    )
    for person in people[:2]:
        depthface("record", person / "26.png", *lens, "-o", f"{person.name}.mkv")
        depthface("enroll", person.name, f"{person.name}.mkv")
    probes = [person / "27.png" for person in people]
    assert names(depthface("identify", *probes, *lens, "--json")) == ["p1", "p2", None]
