"""People as they really come, from enrollment to the name: covered, far away, and on a miscalibrated lens."""

from dataclasses import replace

import numpy as np
import pytest

from recognition.enrollment.guided import GuidedEnrollment, Hint
from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError, MixedPeopleError
from recognition.face import Cover, Status
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from sensors.simulated.subjects import Subject
from tests.benchmarks.filming import enroll_guided
from tests.benchmarks.rendered.conditions import D435, KINECT, Setup
from tests.command_line import depthface, identified
from tests.sensors.samples import record
from tests.simulated_sitters import sitter

PEOPLE = 6
MASKED = replace(KINECT, cover="surgical mask")


def subject(index):
    return Subject(sitter(0).heads, 3, index)


def enroll(recognizer, gallery, setup, indices):
    for one in map(subject, indices):
        enroll_from_frames(recognizer, gallery, one.name, setup.enrollment(one, 3)).save(gallery)
    return gallery


def watched(recognizer, gallery, setup, index):
    """The nearest face's result in each frame."""
    identifier = Identifier(recognizer, gallery)
    return [identifier.identify(frame).faces[0] for frame in setup.frames(subject(index))]


@pytest.fixture(scope="module")
def gallery(recognizer, tmp_path_factory):
    return enroll(recognizer, Gallery(tmp_path_factory.mktemp("hard") / "people"), KINECT, range(PEOPLE))


@pytest.mark.parametrize(
    ("cover", "kind"),
    [
        ("lens holes", Cover.GLASSES),
        ("opaque lenses", Cover.GLASSES),
        ("beard", Cover.OTHER),
        ("fringe over an eye", Cover.OTHER),
        ("surgical mask", Cover.MASK),
        ("cloth mask", Cover.MASK),
    ],
)
def test_a_covered_face_is_named_or_called_covered_and_a_stranger_in_that_cover_is_not(
    recognizer, gallery, cover, kind
):
    seen = [
        watched(recognizer, gallery, replace(KINECT, cover=cover), index)[0] for index in range(2 * PEOPLE)
    ]
    named = [one.name == subject(index).name for index, one in enumerate(seen[:PEOPLE])]
    assert sum(named) >= (3 if kind is Cover.MASK else 5)
    assert all(one.status is Status.OCCLUDED for one, right in zip(seen, named, strict=False) if not right)
    assert [one.name for one in seen[PEOPLE:]] == [None] * PEOPLE
    assert np.mean([one.face.cover is kind for one in seen]) >= 0.6


def test_a_second_look_hurts_neither(recognizer):
    gallery = enroll(recognizer, Gallery(), KINECT, [0])

    def scores():
        return [watched(recognizer, gallery, setup, 0)[0].candidates[0].score for setup in (KINECT, MASKED)]

    bare, masked = scores()
    enroll(recognizer, gallery, MASKED, [0])
    assert scores()[0] == pytest.approx(bare, abs=1e-3)
    assert scores()[1] > masked - 1e-3


@pytest.mark.parametrize(("people", "misses"), [(3, 0), (PEOPLE, 1)])
def test_a_noisy_camera_names_people_after_a_second_that_one_frame_cannot(recognizer, people, misses):
    gallery = enroll(recognizer, Gallery(), D435, range(people))
    clips = [watched(recognizer, gallery, Setup("d435", 850, seconds=1), index) for index in range(people)]
    assert all(clip[-1].name in (subject(index).name, None) for index, clip in enumerate(clips))
    assert sum(clip[-1].name is None for clip in clips) <= misses
    assert np.mean([clip[-1].candidates[0].score - clip[0].candidates[0].score for clip in clips]) > 1


def test_unknown_means_that_enough_was_seen(recognizer, gallery):
    near, far = (watched(recognizer, gallery, Setup("d435", mm), 2 * PEOPLE)[0] for mm in (500, 1300))
    assert (near.status, far.status) == (Status.UNKNOWN, Status.TOO_FAR)
    with pytest.raises(EnrollmentError, match="too far away: 1"):
        enroll_from_frames(recognizer, Gallery(), "Far", Setup("d435", 1600).frames(subject(0)))


@pytest.mark.parametrize("wrong", [{"focal": 0.8}, {"focal": 1.3}, {"unit": 1.25}])
def test_a_wrong_calibration_on_both_sides_makes_no_stranger_alike(recognizer, wrong):
    setup = replace(KINECT, **wrong)
    gallery = enroll(recognizer, Gallery(), setup, [0])
    assert [watched(recognizer, gallery, setup, index)[0].name for index in range(8)] == [subject(0).name] + [
        None
    ] * 7


def test_two_people_under_one_name_are_refused_with_their_files_unless_forced(tmp_path):
    ann, again, bob = (
        record([KINECT.still(subject(index), take)], tmp_path / take).path
        for index, take in ((0, "ann"), (0, "again"), (1, "bob"))
    )
    message = depthface("enroll", "Ann", ann, bob, again, status=1).stderr
    assert "--force" in message
    assert message.index(str(again)) < message.index("another in") < message.index(str(bob))
    assert Gallery().is_empty()
    depthface("enroll", "Ann", ann, again)
    assert str(bob) in depthface("enroll", "Ann", bob, status=1).stderr
    assert len(Gallery().views("Ann")) == 2
    assert "Warning" in depthface("enroll", "Ann", bob, "--force").stderr
    assert len(Gallery().views("Ann")) == 3


def test_python_callers_are_refused_likewise(recognizer):
    mixed = enroll_from_frames(
        recognizer, Gallery(), "Ann", [KINECT.still(subject(index)) for index in (0, 1)]
    )
    with pytest.raises(MixedPeopleError, match="two different people"):
        mixed.save(Gallery())
    assert mixed.save(Gallery(), force=True) == 2


@pytest.mark.parametrize(
    ("cover", "hint"), [("surgical mask", Hint.MASK_OFF), ("opaque lenses", Hint.GLASSES_OFF)]
)
def test_guidance_asks_a_newcomer_to_uncover_and_lets_a_known_person_add_that_look(recognizer, cover, hint):
    one, gallery, covered = subject(0), Gallery(), replace(KINECT, cover=cover)
    identifier = Identifier(recognizer, gallery)
    assert (
        GuidedEnrollment(recognizer, gallery, one.name).update(identifier.identify(covered.still(one))).hint
        is hint
    )
    enroll(recognizer, gallery, KINECT, [0])
    rng = one.rng("look")
    assert enroll_guided(identifier, one.name, covered.person(one, rng), KINECT.sensor, 600, rng, fps=10) < 15
    assert len(gallery.views(one.name)) > 3


def test_a_bearded_newcomer_is_guided_as_anyone_is(recognizer):
    rng = np.random.default_rng(0)
    person = replace(KINECT, cover="beard").person(subject(1), rng)
    assert (
        enroll_guided(Identifier(recognizer, Gallery()), "Bob", person, KINECT.sensor, 600, rng, fps=10) < 15
    )


def test_the_shared_hard_cases(shared_data):
    failing = shared_data / "failing"
    depthface("enroll", "--folders", failing / "people")
    clear = "control beard-20mm cap-camera-10-above fringe-over-eye lens-holes opaque-lenses mask roll-45"
    cases = [failing / "cases" / f"{name}-P0" for name in (*clear.split(), "beard-12mm", "lookalike-0.75-of")]
    *named, thin_beard, lookalike = (frame["faces"][0] for frame in identified(*cases))
    assert {face["name"] for face in named} == {"P0"}
    assert thin_beard["name"] == "P0" or thin_beard["status"] == "occluded"
    assert lookalike["status"] == "unknown"

    a, b = (failing / "wrong-lens" / name for name in ("a.png", "b.png"))
    own = ("--gallery", Gallery().path.with_name("own"))
    depthface("enroll", "Both", a, b, "--intrinsics", 505, *own, status=1)
    depthface("enroll", "A", a, "--intrinsics", 425, *own)
    assert identified(b, "--intrinsics", 425, *own)[0]["faces"][0]["status"] == "unknown"
