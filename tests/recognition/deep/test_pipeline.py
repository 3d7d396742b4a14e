from dataclasses import replace

import numpy as np
import pytest

from recognition.face import Status
from sensors.frame import DepthFrame
from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import hand
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from sensors.simulated.scenery.solids import blob
from tests.simulated_sitters import sitter

AZURE = SENSORS["azure-kinect"]


def shot(index=0, sensor=AZURE, seed=0, **options):
    return portrait(sitter(index), sensor, np.random.default_rng(seed), **options)


def scene(meshes):
    return measure(render(meshes, AZURE.lens, np.full((576, 640), 2500.0)), AZURE, np.random.default_rng(0))


@pytest.mark.parametrize("distance_mm", [260, 500, 1000, 1980])
@pytest.mark.parametrize("camera", ["azure-kinect", "kinect-v2", "d415"])
def test_a_face_is_found_from_a_quarter_of_a_metre_to_two(recognizer, camera, distance_mm):
    truth = shot(1, replace(SENSORS[camera], near_limit_mm=0), distance_mm=distance_mm)
    (face,) = recognizer.analyze(truth.frame)
    assert np.linalg.norm(face.nose_mm - truth.nose_mm) < 5 + distance_mm / 200
    left, top, width, height = face.box
    assert left < face.nose_px[0] < left + width
    assert top < face.nose_px[1] < top + height


def test_pose_is_reported_from_the_line_of_sight(recognizer):
    (face,) = recognizer.analyze(scene(sitter(2).meshes(np.array([-280.0, 120, 700]), (30, 15, -12))))
    assert (face.pose.yaw_deg, face.pose.pitch_deg, face.pose.roll_deg) == pytest.approx((30, 15, -12), abs=3)


CLOSED_LIPS = pytest.mark.xfail(strict=True, reason="the fit opens this jaw too far, and closes the lips")


@pytest.mark.parametrize("weight", [0, pytest.param(0.6, marks=CLOSED_LIPS)])
def test_the_reconstruction_follows_the_jaw(recognizer, weight):
    (face,) = recognizer.analyze(shot(expression={"jawOpen": weight}).frame)
    jaw = recognizer.model.expression_names.index("jawOpen")
    assert face.reconstruction.expression[jaw] == pytest.approx(weight, abs=0.15)


def test_four_faces_come_nearest_first_and_are_followed(recognizer):
    noses = np.array([[-330, 0, 700], [330, 0, 800], [-110, -150, 1000], [160, -200, 1200.0]])
    frame = scene([mesh for index, nose in enumerate(noses) for mesh in sitter(index).meshes(nose)])
    faces = recognizer.analyze(frame)
    np.testing.assert_allclose([face.nose_mm for face in faces], noses, atol=6)
    followed = recognizer.follow(frame, recognizer.detect(frame)[::-1])
    np.testing.assert_allclose([one.face.nose_mm for one in followed], noses[::-1], atol=6)


def test_a_fit_that_starts_from_one_person_ends_on_the_one_who_is_there(recognizer):
    (before,), (alone,) = recognizer.detect(shot(0).frame), recognizer.analyze(shot(1).frame)
    (after,) = recognizer.follow(shot(1).frame, [before])
    assert after.face.features @ alone.features > 0.85
    assert before.face.evidence.same_person_llr(after.face.evidence) < 0


def test_pose_and_expression_matter_less_than_who_it_is(recognizer):
    def signatures(**options):
        return np.array([recognizer.analyze(shot(index, **options).frame)[0].features for index in range(8)])

    scores = signatures() @ signatures(seed=1, angles_deg=(35, 10, 5), expression={"jawOpen": 0.6}).T
    assert scores.argmax(axis=0).tolist() == list(range(8))


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (None, {}),
        (Status.TOO_CLOSE, {"distance_mm": 235}),
        (Status.TOO_CLOSE, {"distance_mm": 425, "sensor": SENSORS["d415"]}),
        (None, {"distance_mm": 240, "sensor": SENSORS["d435"]}),
        (None, {"distance_mm": 1800}),
        (Status.TURNED_AWAY, {"angles_deg": (80, 0, 0)}),
    ],
)
def test_a_face_that_cannot_be_judged_says_why(recognizer, problem, options):
    assert [face.problem for face in recognizer.analyze(shot(**options).frame)] == [problem]


def test_a_hand_over_nose_and_mouth_is_a_cover(recognizer):
    cover = hand(np.random.default_rng(3)).moved(np.diag([1, -1, -1]), (10, 80, 660))
    meshes = [*sitter(0).meshes(np.array([0, 0, 700.0])), cover]
    assert [face.limit for face in recognizer.analyze(scene(meshes))] == [Status.OCCLUDED]


def test_things_of_a_heads_size_are_not_faces(recognizer):
    things = [
        [blob((0, 0, 800), (80, 110, 95))],
        [blob((0, 0, 700), (105, 148, 2), 0.1)],
        [hand(np.random.default_rng(0)).moved(np.diag([1, -1, -1]), (0, 0, 600))],
        sitter(0).meshes(np.array([0, 0, 900.0]), (180, 0, 0), torso_yaw_deg=180),
    ]
    assert [recognizer.analyze(scene(meshes)) for meshes in things] == [[]] * 4


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (480, 640)])
@pytest.mark.parametrize("value", [0, 700, 65535])
def test_blank_frames_of_any_size_hold_no_face(recognizer, size, value):
    frame = DepthFrame(np.full(size, value, np.uint16), Intrinsics.centred(size[1], size[0], 500))
    assert recognizer.analyze(frame) == []


def test_a_thing_that_takes_a_followed_faces_place_is_no_face(recognizer):
    before = recognizer.detect(scene(sitter(0).meshes(np.array([0, 0, 700.0]))))
    thing = scene([blob((0, 0, 795), (80, 110, 95))])
    assert (recognizer.follow(thing, before), recognizer.detect(thing)) == ([None], [])


@pytest.mark.parametrize("step_mm", [0, 4, 12, 40])
def test_a_face_is_followed_at_any_pace(recognizer, step_mm):
    before, after = (scene(sitter(3).meshes(np.array([x, 0, 700.0]))) for x in (0, step_mm))
    (followed,) = (one.face for one in recognizer.follow(after, recognizer.detect(before)))
    (alone,) = recognizer.analyze(after)
    assert followed.nose_mm == pytest.approx(alone.nose_mm, abs=1.5)
    assert followed.features @ alone.features > 0.9


def test_a_followed_faces_rotation_stays_one(recognizer):
    frame = shot().frame
    (found,) = recognizer.detect(frame)
    found.face.reconstruction.rotation[:] *= 1.001
    rotation = recognizer.follow(frame, [found])[0].face.reconstruction.rotation
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-5)
