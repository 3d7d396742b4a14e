"""The tracker's rules with the real methods, on rendered video."""

from dataclasses import replace

import numpy as np
import pytest

from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from recognition.tracking_settings import TRACKING
from sensors.simulated.noise import SENSORS
from tests.benchmarks.rendered.conditions import D435, KINECT
from tests.recognition.deep.test_hard_faces import enroll, subject
from tests.recognition.deep.test_settled import filmed

ENROLLED, STRANGERS = (0, 1), (2, 3, 4, 5)
AWAY = [None] * (TRACKING.max_gap_frames + 2)


def person(index):
    return subject(index).dressed(np.random.default_rng(index))


def identifier_of(recognizer, setup):
    return Identifier(recognizer, enroll(recognizer, Gallery(), setup, ENROLLED))


@pytest.fixture(scope="module", params=["deep", "hmm"])
def method(request, recognizer):
    return recognizer if request.param == "deep" else load_recognizer("hmm")


def shown(identifier, script, **options):
    """The nearest face's result, or None, for each person's index in the script. None is an empty room."""
    results = []
    for number, index in enumerate(script):
        frame = filmed(person(index or 0), number, **options)
        if index is None:
            frame = replace(frame, depth=np.full_like(frame.depth, 1500))
        results.append(next(iter(identifier.identify(frame).faces), None))
    return results


@pytest.mark.parametrize("gap", [0, 2])
def test_a_name_never_passes_to_whoever_takes_the_same_place(method, gap):
    seen = shown(identifier_of(method, KINECT), [*[0] * 6, *[None] * gap, 2, 2, 1])
    assert [one.name for one in (seen[5], *seen[-3:])] == [subject(0).name, None, None, subject(1).name]


def test_a_swap_that_passes_for_noise_does_not_inherit_the_name(recognizer):
    identifier = identifier_of(recognizer, D435)
    for successor in STRANGERS:
        identifier.reset()
        seen = shown(identifier, [*[0] * 8, *[successor] * 3], sensor=SENSORS["d435"].noisier(1.3))
        assert [one.name for one in seen[-4:]] == [subject(0).name, None, None, None]


def test_looking_away_gives_a_stranger_no_fresh_chances(method):
    seen = shown(identifier_of(method, KINECT), [*[2] * 8, *AWAY, 2])
    first, before, back = seen[0], seen[7], seen[-1]
    assert back.track != before.track
    assert back.threshold > before.threshold > first.threshold


def test_a_strangers_attempts_do_not_count_against_the_next_person(method):
    first, *_, next_person = shown(identifier_of(method, KINECT), [*[2] * 8, *AWAY, 0])
    assert next_person.threshold == first.threshold
