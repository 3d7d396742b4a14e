"""The shipped weights on real frames and on people rendered from scans."""

import math

import numpy as np
import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.evaluation.trials import TrialRunner
from recognition.gallery.gallery import Gallery
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import Subject
from sensors.simulated.visits import Mark, Visit
from tests.benchmarks import real_faces
from tests.benchmarks.filming import film, place_mm
from tests.benchmarks.rendered import reconstruction
from tests.command_line import identified


def faces_in(shared_data, scene, *options):
    images = sorted((shared_data / "scenes" / scene).glob("*.png"))
    return [frame["faces"] for frame in identified(*images, *options)]


def test_real_faces_are_found_and_told_apart_from_one_still_each(shared_data, tmp_path):
    frames = real_faces.probed(
        real_faces.labels(), real_faces.enrolled(real_faces.ONE_SHOT, tmp_path / "people")
    )
    assert np.mean(real_faces.nose_errors_px(frames) <= 6) >= 0.99
    probes = [(row["person"], face) for row, face in frames if real_faces.number(row) != 26]
    assert (
        np.mean([bool(face) and face["candidates"][0]["name"] == person for person, face in probes]) >= 0.99
    )
    assert all(face["name"] in (None, person) for person, face in probes if face)


def test_real_strangers_keep_to_their_rate_with_a_filter_on_both_sides(shared_data, recognizer):
    """The shipped calibration knows these people, but not this filter."""
    filtered = real_faces.through("held-out filter")
    runner = TrialRunner(recognizer, real_faces.gallery_of(recognizer, real_faces.FIVE_VIEWS, filtered))
    frames = [(person, frame) for person in real_faces.people() for frame in real_faces.frames_of(person)]
    trials = [runner.trial(person, "", filtered(frame)) for person, frame in frames]
    assert np.mean([trial.named_when_left_out for trial in trials]) <= 0.01


@pytest.mark.parametrize("unit_mm", [1, 0.4])
def test_a_real_room_holds_no_face(shared_data, unit_mm):
    assert faces_in(shared_data, "no-face", "--depth-unit", unit_mm) == [[]] * 5


def test_a_real_profile_is_one_face_turned_to_the_right(shared_data):
    ((face,),) = faces_in(shared_data, "profile")
    assert face["pose"]["yaw"] > 50


def test_of_two_real_people_the_seated_one_is_always_found_and_nothing_but_heads(shared_data):
    frames = faces_in(shared_data, "two-people")
    assert len(frames) == 3
    for seated, *others in frames:
        assert math.dist(seated["nose"], (52, 124)) < 15
        assert len(others) <= 1
        assert all(45 < other["nose"][1] < 105 for other in others)


def test_rendered_people_are_reconstructed_and_net_n_carries_its_weight(shared_data, recognizer):
    heads = HeadModel.load(shared_data / "ict-face-model" / "model.npz")
    figures = reconstruction.errors(recognizer, heads, 30, expressive=False)
    median = {name: np.median(values) for name, values in figures.items()}
    assert figures["found"].all()
    assert median["pose, degrees"] < 2.5
    assert median["PEN, mm"] < 1
    assert median["NetN pose, degrees"] < 5
    assert median["NetN PEN, mm"] < 0.8 * median["mean face, mm"]


def test_a_face_that_is_followed_for_long_does_not_creep_into_another(shared_data, recognizer):
    """Without the tether, the fit of this person tilts by five degrees within half a second."""
    subject = Subject(HeadModel.load(shared_data / "ict-face-model" / "model.npz"), 7, 153)
    rng = subject.rng("one second on D435 at 0.5 m")
    place = place_mm(500, rng)
    visit = Visit(subject.dressed(rng), [Mark(0, place), Mark(1, place)], tuple(rng.normal(0, 4, 3)))
    followed = []
    for frame in film(SENSORS["d435"], [visit], 500, 0.5, rng):
        followed = recognizer.follow(frame, followed) if followed else recognizer.detect(frame)
    assert followed[0].face.features @ recognizer.analyze(frame)[0].features > 0.85


TWO_PEOPLE = pytest.mark.xfail(strict=True, reason="a focal length 38% off bends turned views apart")


@pytest.mark.parametrize(
    "change", [real_faces.as_it_is, pytest.param(real_faces.wrong_lens, marks=TWO_PEOPLE)]
)
def test_no_real_person_is_taken_for_two(shared_data, recognizer, change):
    for person in real_faces.people():
        frames = real_faces.frames_of(person)
        views = [change(frames[view]) for view in real_faces.FIVE_VIEWS]
        assert enroll_from_frames(recognizer, Gallery(), person, views).conflict is None
