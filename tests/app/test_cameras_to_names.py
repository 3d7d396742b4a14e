"""Simulated people, from each camera back end and each recording format to their names."""

from dataclasses import replace
from itertools import islice

import pytest

from app.api import Gallery, Identifier, enroll_from_frames, load_recognizer, open_source
from sensors.files.kinect_calibration import KINECT_MODES, kinect_intrinsics
from sensors.lens import Intrinsics
from sensors.simulated.noise import SENSORS
from tests.sensors.kinect_files import need, write_kinect2_oni
from tests.sensors.samples import record
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, VISIT_POSES_DEG, sitting

NAMES = ("A", "B")
D435, D435_NOSE_MM = SENSORS["d435"], (30.0, -20.0, 450.0)
KINECT_NOSE_MM = (60.0, -20.0, 620.0)


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer(device="cpu")


def through(rig, kind, frames):
    rig.plug_in(kind, frames)
    with open_source(kind) as camera:
        return list(islice(camera, len(frames)))


def enroll_everyone(recognizer, frames_of):
    gallery = Gallery()
    for index, name in enumerate(NAMES):
        enroll_from_frames(recognizer, gallery, name, frames_of(index)).save(gallery)
    return gallery


def seen_in(recognizer, gallery, frames):
    identifier = Identifier(recognizer, gallery)
    return [identifier.identify(frame).faces[0] for frame in frames]


@pytest.mark.parametrize("unit_mm", [1.0, 0.1])
def test_enrolled_and_identified_through_the_realsense_sdk(rig, recognizer, unit_mm):
    pytest.importorskip("pyrealsense2")

    def live(index, poses_deg):
        return through(rig, "realsense", sitting(index, D435, D435_NOSE_MM, poses_deg, unit_mm))

    gallery = enroll_everyone(recognizer, lambda index: live(index, ENROLLMENT_POSES_DEG))
    for index, name in enumerate(NAMES):
        seen = seen_in(recognizer, gallery, live(index, VISIT_POSES_DEG))[-1]
        assert seen.label == name
        assert seen.face.nose_mm == pytest.approx(D435_NOSE_MM, abs=6)


def test_face_near_the_edge_of_the_kinects_distorted_image(rig, recognizer, shared_data):
    calibration = shared_data / "recordings" / "azure-kinect" / "calibration.json"
    rig.set(factory_calibration=str(calibration))
    lens = kinect_intrinsics(calibration.read_bytes(), KINECT_MODES["NFOV_UNBINNED"])
    kinect = replace(SENSORS["azure-kinect"], lens=lens)
    gallery = enroll_everyone(recognizer, lambda i: sitting(i, kinect, (0, 0, 650.0), ENROLLMENT_POSES_DEG))
    edge_mm = tuple(620.0 * lens.rays([[70, 330]])[0])
    for index, name in enumerate(NAMES):
        frames = through(rig, "kinect", sitting(index, kinect, edge_mm, VISIT_POSES_DEG))
        seen = seen_in(recognizer, gallery, frames)[-1]
        assert seen.label == name
        # Without the distortion it would be 30 mm off.
        assert seen.face.nose_mm == pytest.approx(edge_mm, abs=6)


def test_enrolled_and_identified_through_fakenect(rig, recognizer):
    need("kinect1")
    kinect = replace(SENSORS["kinect-v1"], lens=Intrinsics.centred(640, 480, 576))

    def live(index, poses_deg):
        return through(rig, "kinect1", sitting(index, kinect, KINECT_NOSE_MM, poses_deg))

    gallery = enroll_everyone(recognizer, lambda index: live(index, ENROLLMENT_POSES_DEG))
    assert [seen_in(recognizer, gallery, live(i, VISIT_POSES_DEG))[-1].label for i in (0, 1)] == ["A", "B"]


@pytest.mark.parametrize("way", ["linux", "win32", "oni"])
def test_kinect_v2_names_people_enrolled_through_it_or_on_an_azure_kinect(rig, recognizer, tmp_path, way):
    if way != "win32":
        need("kinect2")

    def taken(index, poses_deg):
        frames = sitting(index, SENSORS["kinect-v2"], KINECT_NOSE_MM, poses_deg)
        if way == "oni":
            return list(open_source(write_kinect2_oni(tmp_path / "take.oni", [one.depth for one in frames])))
        rig.set(platform=way)
        return through(rig, "kinect2", frames)

    def enrollment(index):
        if index:
            return taken(index, ENROLLMENT_POSES_DEG)
        return sitting(index, SENSORS["azure-kinect"], KINECT_NOSE_MM, ENROLLMENT_POSES_DEG)

    gallery = enroll_everyone(recognizer, enrollment)
    for index, name in enumerate(NAMES):
        seen = seen_in(recognizer, gallery, taken(index, VISIT_POSES_DEG))[-1]
        assert seen.label == name
        # In a mirror image, or by the driver's own focal length, it would be 120 or 12 mm off.
        assert seen.face.nose_mm == pytest.approx(KINECT_NOSE_MM, abs=6)


def test_replay_gives_the_same_identities_in_both_formats(recognizer, tmp_path):
    gallery = enroll_everyone(recognizer, lambda i: sitting(i, D435, D435_NOSE_MM, ENROLLMENT_POSES_DEG))
    visit = sitting(1, D435, D435_NOSE_MM, VISIT_POSES_DEG, unit_mm=0.1)

    def verdicts(frames):
        return [(seen.label, seen.candidates) for seen in seen_in(recognizer, gallery, frames)]

    original = verdicts(visit)
    assert original[-1][0] == "B"
    for name in ("visit.mkv", "visit"):
        assert verdicts(open_source(record(visit, tmp_path / name).path)) == original
