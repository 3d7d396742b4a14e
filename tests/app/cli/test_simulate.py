import json

import numpy as np
import pytest

from app.cli.commands.simulate import CAMERA_NAMES
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from sensors.opening import open_source
from sensors.simulated.catalogue import CAMERAS
from sensors.simulated.subjects import Subject
from tests.command_line import depthface, identified
from tests.simulated_sitters import sitter


def simulate(folder, *options, people=1, seed=1, status=0):
    arguments = ("-o", folder, "--camera", "kinect-v2", "--people", people, "--seed", seed, *options)
    return depthface("simulate", *arguments, status=status)


@pytest.fixture(scope="module")
def two_people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    simulate(folder, people=2)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_sensor_is_offered():
    assert tuple(CAMERAS) == CAMERA_NAMES


def test_a_camera_by_mechanism_writes_whole_frames_with_faces_in_them(tmp_path):
    simulate(tmp_path, "--camera", "kinect-v2-tof")
    (frame,) = identified(tmp_path / "sim-1-0001" / "enroll-1.png")
    assert 700 < frame["faces"][0]["distance_mm"] < 712


def test_a_seed_gives_the_same_files_and_another_seed_other_people(two_people, tmp_path):
    simulate(tmp_path)
    assert contents(tmp_path / "sim-1-0001") == contents(two_people / "sim-1-0001")
    faces = {
        Subject(sitter(0).heads, seed, index).coefficients[0] for seed in range(12) for index in range(12)
    }
    assert len(faces) == 144


def test_the_other_commands_take_the_folders_as_they_are(two_people, tmp_path):
    with open_source(two_people / "sim-1-0001" / "neutral-1.png") as source:
        (frame,) = source
    assert (frame.intrinsics, frame.camera) == (CAMERAS["kinect-v2"].lens, "Simulated Kinect v2")

    depthface("evaluate", two_people, "--enroll", "enroll-*", "-o", tmp_path)
    conditions = json.loads((tmp_path / "results.json").read_text())["conditions"]
    assert list(conditions) == ["covered", "expression", "neutral", "yaw"]
    assert conditions["neutral"]["rank_1"]["count"] == 4

    error = conditions["neutral"]["reconstruction_error"]
    assert error["probes"] == 4 and 0.1 < error["rms_mm"] < 2
    assert f"{error['paper_rmse_mm']:.4f}" in (tmp_path / "report.html").read_text("utf-8")

    depthface("enroll", "--folders", two_people, "--frames", 4)
    turned = [frame["faces"][0] for frame in identified(*sorted(two_people.glob("*/yaw-*.png")))]
    assert [face["pose"]["yaw"] > 0 for face in turned] == [True, False] * 2
    assert all(20 < abs(face["pose"]["yaw"]) < 70 and abs(face["distance_mm"] - 700) < 10 for face in turned)


def test_force_replaces_earlier_people_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "--force" in simulate(tmp_path, status=1).stderr
    simulate(tmp_path, "--force")
    simulate(tmp_path, "--force", seed=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "sim-2-0001"]


def test_force_keeps_other_programs_images_that_are_named_like_ours(tmp_path):
    theirs = tmp_path / "sim-1-0001" / "neutral-1.png"
    theirs.parent.mkdir()
    theirs.write_text("mine")
    assert "never overwritten" in simulate(tmp_path, "--force", status=1).stderr
    simulate(tmp_path, "--force", seed=2)
    assert contents(theirs.parent) == {theirs.name: b"mine"}


def test_icts_model_serves_too(tmp_path, shared_data):
    simulate(tmp_path, "--face-model", shared_data / "ict-face-model" / "model.npz", "--distance", 500)
    (frame,) = identified(tmp_path / "sim-1-0001" / "enroll-1.png")
    assert frame["faces"][0]["distance_mm"] == pytest.approx(500, abs=10)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda arrays: arrays.pop("identity"), "lacks identity"),
        (lambda arrays: arrays.update(mean=arrays["mean"][1:]), "shapes"),
        (lambda arrays: arrays.update(mean=arrays["mean"] / 1000), "millimetres"),
        (lambda arrays: arrays.update(triangles=arrays["triangles"] + 1), "vertex"),
    ],
)
def test_an_unfit_face_model_is_refused_in_one_line(tmp_path, spoil, cause):
    with np.load(SHIPPED.path(Part.FACE_MODEL)) as file:
        arrays = dict(file)
    spoil(arrays)
    np.savez(tmp_path / "model.npz", **arrays)
    (line,) = simulate(tmp_path / "out", "--face-model", tmp_path / "model.npz", status=1).stderr.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_file_that_is_no_face_model_is_refused(tmp_path):
    for path in (tmp_path / "absent.npz", __file__):
        assert "cannot be read as a face model" in simulate(tmp_path, "--face-model", path, status=1).stderr
