"""The scorer on embeddings drawn from the shipped statistics, so that thousands of people are cheap."""

from types import SimpleNamespace

import numpy as np
import pytest

from recognition.deep.scoring import DeepMatcher
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.scoring.face_statistics import RealFaces, RenderedFaces
from recognition.training.deep.calibration import real_faces
from recognition.training.deep.scorer import rendered_faces

RENDERED = RenderedFaces.load(SHIPPED.path(Part.RENDERED_FACES))
SPACES = RENDERED.spaces(RealFaces.load(SHIPPED.path(Part.REAL_FACES)))
RATE = 0.01


def root(covariance):
    variance, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(variance.clip(0))).T


PEOPLE, ERRORS = root(RENDERED.between[-1]), root(RENDERED.within)


def crowd(count, views, seed, offset=0.0, ways=PEOPLE):
    """Embeddings (count, views, E)."""
    rng = np.random.default_rng(seed)
    people = RENDERED.means[-1] + offset + rng.standard_normal((count, 1, len(ways))) @ ways
    return np.float32(people + 0.7 * rng.standard_normal((count, views, len(ERRORS))) @ ERRORS)


def named(matcher, probes):
    """The row of the name that each probe gets on a first look; -1 for none."""
    scores = matcher.compare(probes)
    return np.where(scores.max(axis=1) >= matcher.threshold(RATE, looks=1), scores.argmax(axis=1), -1)


def a_cameras_offset(size):
    return size * np.random.default_rng(99).standard_normal(len(PEOPLE)) @ PEOPLE


@pytest.mark.parametrize("count", [1, 8, 100, 3000])
def test_the_stranger_rate_holds_as_the_gallery_grows_and_people_are_still_named(count):
    people = crowd(count, 6, seed=count)
    matcher = DeepMatcher(SPACES, people[:, :5])
    assert np.mean(named(matcher, crowd(4000, 1, seed=0)[:, 0]) >= 0) <= RATE
    assert np.mean(named(matcher, people[:, 5]) == np.arange(count)) > 0.85


@pytest.mark.parametrize("count", [1, 3, 8, 100])
def test_a_camera_that_moves_all_faces_alike_does_not_get_strangers_named(count):
    offset = a_cameras_offset(0.8)
    strangers = crowd(1000, 1, 0, offset)[:, 0]
    matchers = (DeepMatcher(SPACES, crowd(count, 5, seed, offset)) for seed in range(1, 21))
    assert np.mean([named(matcher, strangers) >= 0 for matcher in matchers]) <= RATE


def test_people_who_differ_in_few_ways_raise_the_threshold_and_no_gallery_lowers_it():
    few_ways = np.random.default_rng(0).standard_normal((10, len(PEOPLE))) @ PEOPLE / 10**0.5
    usual, alike = (DeepMatcher(SPACES, crowd(100, 5, 1, ways=ways)) for ways in (PEOPLE, few_ways))
    unlike = DeepMatcher(SPACES, crowd(100, 1, 1, ways=0 * PEOPLE))
    assert alike.threshold(RATE) > usual.threshold(RATE) + 0.1
    assert unlike.threshold(RATE) == pytest.approx(usual.threshold(RATE), abs=0.01)


def test_the_threshold_rises_with_strictness_with_the_gallery_and_over_a_visit():
    one, many = (DeepMatcher(SPACES, crowd(count, 5, 1)) for count in (1, 50))
    assert one.threshold(0.1) < one.threshold(RATE) < many.threshold(RATE)
    assert many.threshold(RATE, looks=1) < many.threshold(RATE, looks=30) < many.threshold(RATE)
    assert many.threshold(RATE, looks=100_000) == many.threshold(RATE)


@pytest.mark.parametrize("others", [0, 1, 8])
def test_one_person_under_two_names_keeps_nobody_from_being_named(others):
    twice, rest = crowd(1, 11, seed=5)[0], crowd(others, 6, seed=6)
    matcher = DeepMatcher(SPACES, [twice[:5], twice[5:10], *rest[:, :5]])
    assert named(matcher, twice[10:])[0] in (0, 1)
    assert named(matcher, rest[:, 5]).tolist() == list(range(2, 2 + others))


def test_poor_frames_score_lower_but_rank_people_alike():
    people = crowd(20, 6, seed=4)
    matcher = DeepMatcher(SPACES, people[:, :5])
    fine, good, poor = (
        matcher.scores([SimpleNamespace(embedding=people[3, 5], quality=quality)])
        for quality in (1, 0.7, 0.3)
    )
    np.testing.assert_allclose(fine, good, atol=1e-5)
    assert poor.argmax() == 3
    assert poor[3] < 0.9 * good[3]


def test_the_calibration_leaves_rendered_peoples_scores_as_they_are():
    people = crowd(50, 6, seed=2)
    with_it, without = (
        DeepMatcher(spaces, people[:, :5]).compare(people[:, 5])
        for spaces in (SPACES, RENDERED.spaces(RENDERED.uncalibrated()))
    )
    assert np.mean(np.isclose(with_it, without, atol=0.01)) > 0.9


def test_calibration_finds_the_offset_and_how_alike_its_error_makes_newcomers():
    offset = a_cameras_offset(2)
    few, many = (real_faces(list(crowd(count, 8, 3, offset)), RENDERED) for count in (5, 9))
    assert np.linalg.norm(many.mean - RENDERED.means[-1] - offset) < 0.3 * np.linalg.norm(offset)
    assert 0 < many.shared < few.shared < 0.3


def test_training_tells_how_people_differ_from_how_measurements_err(tmp_path):
    rng, populations = np.random.default_rng(0), np.arange(4000) % 2
    people = rng.normal(0, (3, 0.1), (4000, 1, 2)) + 5 * populations[:, None, None]
    views = people + rng.normal(0, (0.1, 1), (4000, 6, 2))
    rendered_faces([views[..., :1], views[..., 1:]], populations).save(tmp_path / "faces.npz")
    found = RenderedFaces.load(tmp_path / "faces.npz")
    np.testing.assert_allclose(found.means, [[0, 0], [5, 5]], atol=0.2)
    assert found.between[:, 0, 0] == pytest.approx(9, rel=0.1)
    assert found.within[1, 1] > 20 * found.within[0, 0]
