"""Simulated people before a camera that is on its side, upside down, or too near."""

import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from app.api import Gallery, Identifier, enroll_from_frames, load_recognizer, open_source
from recognition.enrollment.guided import GuidedEnrollment, Hint
from recognition.face import Cover
from recognition.tracking.mounting import Mounting
from sensors.simulated.cameras.camera import measure
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall
from tests.command_line import depthface, identified
from tests.sensors.samples import record
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitter, sitting

KINECT, NOSE_MM = SENSORS["azure-kinect"], (90.0, -50.0, 650.0)


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer(device="cpu")


@pytest.fixture(scope="module")
def visit():
    return sitting(0, KINECT, NOSE_MM, [(turn / 5, 0, 0) for turn in range(24)])


@pytest.fixture
def gallery(recognizer):
    """Enrolled on a camera that is upside down."""
    gallery, frames = Gallery(), sitting(0, KINECT, NOSE_MM, ENROLLMENT_POSES_DEG)
    enroll_from_frames(recognizer, gallery, "A", [frame.turned(180) for frame in frames]).save(gallery)
    return gallery


def wall(like, time_s):
    return replace(like, depth=np.full_like(like.depth, 1800), timestamp_s=time_s)


@pytest.mark.parametrize("method", ["deep", "hmm"])
def test_stills_turned_every_way_are_named_in_their_own_pixels(gallery, visit, tmp_path, method):
    turns = (0, 90, 180, 270)
    folder = record([visit[0].turned(turn) for turn in turns], tmp_path / "stills").path
    frames = identified(folder, "--method", method)
    assert [frame["rotate"] for frame in frames] == [0, 270, 180, 90]
    upright = frames[0]["faces"][0]
    left, top, width, height = upright["box"]
    mask = np.zeros(visit[0].depth.shape, int)
    mask[top : top + height, left : left + width] = 1
    mask[round(upright["nose"][1]), round(upright["nose"][0])] = 2
    for turn, frame in zip(turns, frames, strict=True):
        (face,), turned = frame["faces"], np.rot90(mask, -turn // 90)
        pixels = np.argwhere(turned)[:, ::-1]
        assert face["name"] == "A"
        assert face["box"] == [*pixels.min(axis=0), *(np.ptp(pixels, axis=0) + 1)]
        assert face["nose"] == pytest.approx(np.argwhere(turned == 2)[0, ::-1], abs=0.6)


def test_video_settles_within_a_second_and_then_searches_no_more(recognizer, gallery, visit):
    spy = Mock(wraps=recognizer, **vars(recognizer))
    spy.tracking, spy.sufficiency = recognizer.tracking, recognizer.sufficiency
    identifier = Identifier(spy, gallery)
    identifier.identify(wall(visit[0], -1 / 30).turned(90))
    results = [identifier.identify(frame.turned(90)) for frame in visit[:-4]]
    assert (results[-1].rotation_deg, results[-1].faces[0].name) == (270, "A")
    np.testing.assert_array_equal(results[-1].frame.depth, visit[-5].depth)
    spy.reset_mock()
    for frame in visit[-4:]:
        identifier.identify(replace(frame, timestamp_s=frame.timestamp_s + 1).turned(90))
    searched = [call.args[0].depth.shape for call in spy.detect.call_args_list]
    # One fit for each frame, and the tracker's periodic search for newcomers, in the upright picture.
    assert (spy.analyze.call_count, spy.follow.call_count + spy.follow_motion.call_count) == (0, 4)
    assert searched == [visit[0].depth.shape]
    assert identifier.identify(wall(visit[0], 2.5).turned(90)).rotation_deg == 270


def test_a_tilted_head_is_found_without_tipping_the_picture(recognizer):
    (frame,) = sitting(0, KINECT, NOSE_MM, [(0, 0, 45)])
    result = Identifier(recognizer, Gallery()).identify(frame)
    assert (result.rotation_deg, result.faces[0].face.pose.roll_deg) == (0, pytest.approx(45, abs=5))


@pytest.mark.parametrize("name", ["take.mkv", "take"])
def test_a_stated_rotation_holds_and_is_recorded_beside_the_sensors_pixels(gallery, visit, tmp_path, name):
    sideways = visit[0].turned(90)
    source = record([sideways], tmp_path / "source.mkv").path
    assert identified(source, "--rotate", 0)[0]["faces"] == []
    depthface("record", source, "-o", tmp_path / name, "--rotate", 270)
    (kept,) = open_source(tmp_path / name)
    np.testing.assert_array_equal(kept.depth, sideways.depth)
    assert kept.rotation_deg == 270
    assert identified(tmp_path / name)[0]["faces"][0]["name"] == "A"


def test_a_turned_still_is_reconstructed(visit, tmp_path):
    frame = visit[0].turned(90)
    depthface("reconstruct", record([frame], tmp_path / "take.mkv").path, "-o", tmp_path / "face")
    (about,) = (json.loads(path.read_text()) for path in (tmp_path / "face").glob("*.json"))
    assert about["nose"] == pytest.approx(frame.intrinsics.project(np.array([50, 90, 650.0])), abs=3)


@pytest.mark.parametrize("method", ["deep", "hmm"])
@pytest.mark.parametrize("distance_mm", [420, 400, 370])
def test_someone_inside_a_d415s_near_limit_is_told_to_move_back(method, distance_mm, tmp_path):
    recognizer, gallery = load_recognizer(method, "cpu"), Gallery()
    (frame,) = sitting(0, SENSORS["d415"], (0, 0, distance_mm), [(0, 0, 0)])
    result = Identifier(recognizer, gallery).identify(frame)
    assert GuidedEnrollment(recognizer, gallery, "A").update(result).hint is Hint.FURTHER
    path = record([frame], tmp_path / "near.mkv").path
    assert "move back" in depthface("identify", path, "--method", method).stdout
    assert "too close" in depthface("enroll", "A", path, "--method", method, status=1).stderr


def test_a_covered_face_is_held_against_the_other_rotations_once(recognizer, visit):
    (real,) = recognizer.analyze(visit[0])
    ghost, sideways = replace(real, cover=Cover.MASK, quality=0.2), visit[0].turned(90)
    finder = Mock(analyze=lambda frame: [real] if np.array_equal(frame.depth, visit[0].depth) else [ghost])
    mounting = Mounting(finder)
    assert mounting.analyze(sideways)[1] == [real]
    assert mounting.rotation_deg == 270

    finder = Mock(analyze=Mock(return_value=[]))
    mounting = Mounting(finder)
    assert not any(mounting.corrects(frame, [ghost]) for frame in visit)
    assert finder.analyze.call_count == 3


def test_a_masked_face_in_a_folder_of_frames_is_not_turned_once_it_is_steady(recognizer):
    rng = np.random.default_rng(0)
    person = COVERS["surgical mask"](sitter(0), rng)
    spy = Mock(wraps=recognizer, **vars(recognizer))
    spy.tracking, spy.sufficiency = recognizer.tracking, recognizer.sufficiency
    identifier = Identifier(spy, Gallery())
    for index in range(8):
        frame = measure(before_a_wall(person.meshes(NOSE_MM, (0, 0, 0)), KINECT.lens, 800), KINECT, rng)
        spy.reset_mock()
        (seen,) = identifier.identify(replace(frame, timestamp_s=index / 30, origin=f"{index}.png")).faces
    assert (seen.face.cover, spy.analyze.call_count) == (Cover.MASK, 0)


def test_a_realsense_on_its_side_is_told_where_the_face_is_in_its_own_pixels(rig):
    pytest.importorskip("pyrealsense2")
    (frame,) = sitting(0, SENSORS["d435"], (60, -30, 500.0), [(0, 0, 0)])
    rig.plug_in("realsense", [frame.turned(90)])
    left, top, width, height = identified("realsense", "--frames", 30)[0]["faces"][0]["box"]
    assert [left, top, left + width - 1, top + height - 1] in rig.notes("region")
