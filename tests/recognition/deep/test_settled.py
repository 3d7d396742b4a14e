"""A settled face gets only a new pose and expression, for as long as it is clearly the same."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from recognition.enrollment.guided import GuidedEnrollment
from recognition.enrollment.views import Shot, enroll_from_frames
from recognition.face import Cover
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from recognition.tracking_settings import TRACKING
from sensors.simulated.cameras.camera import measure
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall
from tests.recognition.deep.test_pipeline import AZURE, shot
from tests.simulated_sitters import sitter

NOSE_MM = np.array([0, 0, 700.0])


def filmed(person, number, yaw_deg=0.0, jaw=0.0, sensor=AZURE):
    lens = sensor.lens.cropped(sensor.lens.width // 2 - 120, sensor.lens.height // 2 - 140, 240, 260)
    scene = before_a_wall(person.meshes(NOSE_MM, (yaw_deg, 0, 0), {"jawOpen": jaw}), lens, NOSE_MM[2])
    return replace(measure(scene, sensor, np.random.default_rng(number)), timestamp_s=number / 30)


def watch(identifier, person, numbers, **options):
    return [identifier.identify(filmed(person, number, **options)).faces[0] for number in numbers]


@pytest.fixture
def identifier(recognizer):
    gallery = Gallery()
    for index, name in enumerate(("Ann", "Bob")):
        enroll_from_frames(recognizer, gallery, name, [shot(index).frame]).save(gallery)
    return Identifier(recognizer, gallery)


SLOW_JAW = pytest.mark.xfail(
    strict=True, reason="the fit takes part of this face's opening jaw for its shape"
)


@pytest.mark.parametrize(("index", "name"), [pytest.param(0, "Ann", marks=SLOW_JAW), (1, "Bob")])
def test_a_named_face_follows_its_pose_and_jaw_between_keyframes(recognizer, identifier, index, name):
    frames = [filmed(sitter(index), number, number, 0.02 * number) for number in range(26)]
    seen = [identifier.identify(frame).faces[0] for frame in frames]
    assert [(one.name, one.pooled_frames) for one in seen] == [(name, count) for count in range(1, 27)]
    assert (
        np.diff(np.flatnonzero([one.face.keyframe is None for one in seen])).max()
        == TRACKING.settled_keyframe_period
    )
    jaw = recognizer.model.expression_names.index("jawOpen")
    for number, one in enumerate(seen):
        assert astuple(one.face.pose) == pytest.approx((number, 0, 0), abs=3)
        assert one.face.reconstruction.expression[jaw] == pytest.approx(0.02 * number, abs=0.15)


@pytest.mark.parametrize(("successor", "name"), [(1, "Bob"), *((index, None) for index in range(2, 6))])
def test_a_swap_is_noticed_in_its_first_frame(identifier, successor, name):
    assert watch(identifier, sitter(0), range(6))[-1].face.keyframe
    (seen,) = watch(identifier, sitter(successor), [6])
    assert (seen.name, seen.face.keyframe) == (name, None)


def test_a_mask_is_noticed_in_its_first_frame(identifier):
    assert watch(identifier, sitter(0), range(6))[-1].face.keyframe
    (seen,) = watch(identifier, COVERS["surgical mask"](sitter(0), np.random.default_rng(0)), [6])
    assert (seen.face.cover, seen.face.keyframe) == (Cover.MASK, None)


@pytest.mark.parametrize("successor", range(1, 6))
def test_nobody_inherits_a_name_between_the_keyframes_of_a_noisy_camera(identifier, successor):
    last = watch(identifier, sitter(0), range(10), sensor=SENSORS["d435"])[-1]
    assert last.name == "Ann" and last.face.keyframe
    after = watch(identifier, sitter(successor), range(10, 14), sensor=SENSORS["d435"])
    assert "Ann" not in [one.name for one in after]


def test_a_stranger_settles_later_and_is_enrolled_from_full_fits(recognizer, identifier, monkeypatch):
    seen = watch(identifier, sitter(2), range(46))
    in_full = [count for count, one in enumerate(seen, 1) if not one.face.keyframe]
    assert in_full == [*range(1, 16), 20, 25, 30, 45]

    kept, shot_of = [], Shot.of
    monkeypatch.setattr(Shot, "of", lambda *given: kept.append(given[1]) or shot_of(*given))
    result = identifier.identify(filmed(sitter(2), len(seen)))
    GuidedEnrollment(recognizer, identifier.gallery, "Cy").update(result)
    assert result.faces[0].face.keyframe
    assert [face.keyframe for face in kept] == [None]
