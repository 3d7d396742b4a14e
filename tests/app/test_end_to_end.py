"""The shipped models behind the command line, on simulated people and on real frames."""

import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

from app.demo.cast import CAST, demo_gallery_path, demo_source
from recognition.deep import pipeline
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS, load_recognizer
from sensors.recorder import Recorder
from sensors.simulated.noise import SENSORS
from tests.command_line import depthface, identified
from tests.recognition.deep.test_devices import lend_a_failing_gpu
from tests.sensors.samples import record
from tests.simulated_sitters import sitting

ROOT = Path(__file__).parents[2]
KINECT = ("--intrinsics", 365)
DEMO_A_S, DEMO_B_S, STRANGER_S = 0, 58.2, 19.7


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer(device="cpu")


@pytest.fixture(autouse=True)
def workplace(recognizer, monkeypatch, tmp_path):
    """The models are loaded once for all the commands."""
    monkeypatch.setitem(METHODS, "deep", lambda *_: recognizer)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_faces(shared_data):
    folder = shared_data / "kinect2-faces"
    return sorted(path for path in folder.iterdir() if path.is_dir())


def film(path, *starts_s, frames=8, step_s=1 / 30):
    """Cuts from the demo, saved as a recording or a folder of images."""
    camera = demo_source()
    with closing(Recorder(Path(path))) as recorder:
        for index, time_s in enumerate(np.add.outer(starts_s, step_s * np.arange(frames)).flat):
            frame = camera.frame_at(time_s)
            recorder.add(replace(frame, timestamp_s=index / 30), wait=True)
    return path


def nearest(frames, key):
    return [frame["faces"][0][key] if frame["faces"] else None for frame in frames]


def test_without_a_display_the_demo_names_the_cast_and_not_the_stranger(monkeypatch):
    monkeypatch.setattr("app.cli.has_display", lambda: False)
    lines = re.findall(r"^ *([\d.]+) s  (.*)$", depthface().stdout, re.MULTILINE)
    told = {float(time_s): re.findall(r"(?:^|; )([\w ]+) at ", text) for time_s, text in lines}
    assert {label for labels in told.values() for label in labels} >= {*CAST, "Unknown"}
    assert not any(set(labels) & set(CAST) for time_s, labels in told.items() if 19 < time_s < 37)
    assert not Gallery().path.exists()


def test_the_demo_camera_uses_the_casts_gallery_unless_told_otherwise():
    assert nearest(identified("demo", "--frames", 5), "name") == ["Demo A"] * 5
    assert [person.name for person in Gallery(demo_gallery_path()).people()] == list(CAST)
    assert not Gallery().path.exists()
    assert nearest(identified("demo", "--frames", 2, "--gallery", "own"), "status") == ["unknown"] * 2


def test_a_guided_enrollment_takes_under_ten_seconds_and_its_name_stays_with_the_person():
    depthface("enroll", "Ada", "demo", "--gallery", "own", "--seconds", 10)
    frames = identified(film("cuts.mkv", 6.5, STRANGER_S, 76.5, DEMO_B_S), "--gallery", "own")
    assert nearest(frames, "name") == (["Ada"] * 8 + [None] * 8) * 2
    assert len(set(nearest(frames, "track"))) >= 3


def test_the_python_example_runs_as_printed(capsys):
    example = (ROOT / "docs" / "python.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python")
    assert len(example.strip().splitlines()) < 10
    film("ada", DEMO_A_S, frames=5, step_s=1)
    film("visit.mkv", 6.5, STRANGER_S, frames=1)
    exec(example, {})
    assert capsys.readouterr().out == "['Ada']\n['Unknown']\n"


def test_a_gallery_of_format_1_opens_whole_and_still_recognizes():
    shutil.copy(ROOT / "tests" / "fixtures" / "gallery-v1.sqlite", "old")
    people = json.loads(depthface("people", "list", "--json", "--gallery", "old").stdout)
    assert [(person["name"], person["views"]) for person in people] == [
        ("Simulated Å", 2),
        ("Simulated B", 1),
    ]
    for name in ("Simulated Å", "Simulated B"):
        with closing(Recorder(Path(name))) as recorder:
            recorder.add(Gallery("old").views(name)[0].head, wait=True)
        assert nearest(identified(name, "--gallery", "old"), "name") == [name]


def test_reconstruct_puts_the_mesh_where_the_face_is():
    depthface("reconstruct", film("take", DEMO_A_S, frames=2), "-o", "out")
    fit, mesh = json.loads(Path("out/parameters.json").read_text()), trimesh.load("out/mesh.ply")
    inner = mesh.vertices[np.linalg.norm(mesh.vertices, axis=1) < 50]
    points_mm = inner @ np.transpose(fit["rotation"]) + fit["translation_mm"]
    frame = demo_source().frame_at(fit["frame"] / 30)
    columns, rows = np.rint(frame.intrinsics.project(points_mm)).astype(int)
    assert np.median(np.abs(frame.millimetres()[rows, columns] - points_mm[:, 2])) < 2
    head = trimesh.load("out/head.ply")
    assert head.extents[1] > mesh.extents[1] + 50
    assert head.bounds[1, 2] == pytest.approx(mesh.bounds[1, 2], abs=1)


def test_real_faces_are_found_and_ranked_from_one_still_each(real_faces):
    for folder in real_faces:
        depthface("enroll", folder.name, folder / "26.png", *KINECT)
    probes = [path for folder in real_faces for path in sorted(folder.glob("*.png"))[::5]]
    frames = identified(*probes, *KINECT)
    best = [candidates and candidates[0]["name"] for candidates in nearest(frames, "candidates")]
    assert np.mean([name == path.parent.name for name, path in zip(best, probes, strict=True)]) >= 0.9


def test_a_shuffled_folder_of_real_people_gets_no_more_wrong_names_than_its_files(real_faces):
    for folder in real_faces[::2]:
        depthface("enroll", folder.name, folder / "26.png", *KINECT)
    originals = random.Random(0).sample(sorted(real_faces[0].parent.glob("*/*.png")), 80)
    Path("mixed").mkdir()
    copies = [shutil.copy(path, f"mixed/{index}.png") for index, path in enumerate(originals)]

    def wrong(*sources):
        names = nearest(identified(*sources, *KINECT, "--stranger-rate", 0.2), "name")
        return sum(name not in (None, path.parent.name) for name, path in zip(names, originals, strict=True))

    assert wrong("mixed") <= wrong(*copies)


def test_a_real_room_enrolls_nobody(shared_data):
    assert "no face: 5" in depthface("enroll", "Room", shared_data / "scenes" / "no-face", status=1).stderr
    assert not Gallery().path.exists()


def test_a_gpu_that_fails_is_reported_and_the_cpu_carries_on(monkeypatch):
    lend_a_failing_gpu(monkeypatch)
    monkeypatch.setitem(METHODS, "deep", pipeline.DeepRecognizer)
    film("visit.mkv", DEMO_A_S, frames=2)
    result = depthface("identify", "visit.mkv", "--json")
    assert result.stderr.count("Warning: The GPU failed, so the CPU takes over") == 1
    assert [len(json.loads(line)["faces"]) for line in result.stdout.splitlines()] == [1, 1]


def test_one_image_needs_no_slow_library(tmp_path):
    (image,) = record(sitting(0, SENSORS["kinect-v2"], (0, 0, 700), [(0, 0, 0)]), tmp_path / "a").path.glob(
        "*.png"
    )
    slow = "torch numba av trimesh yaml matplotlib scipy.spatial scipy.ndimage sensors.cameras.registry"
    program = f"import sys, app.cli; sys.modules.update(dict.fromkeys({slow.split()})); app.cli.main()"
    output = subprocess.check_output([sys.executable, "-c", program, "identify", image, "--device", "cpu"])
    assert b" at 0.70 m" in output
