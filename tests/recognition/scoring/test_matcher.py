"""The shipped scorer on embeddings drawn from its own model, so that thousands of people are cheap."""

from dataclasses import replace

import numpy as np
import pytest

from recognition.models.bundle import SHIPPED
from recognition.scoring.error_model import detail_of
from recognition.scoring.files import load_error_model
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.scorer import SurfaceErrors
from recognition.training.scoring.real_faces import real_faces
from sensors.simulated.noise import SENSORS
from tests.recognition.deep.test_pipeline import shot

RATE = 0.01


class Population:
    """People as the PLDA has them, seen under the conditions of one frame from a noisy camera."""

    def __init__(self, recognizer):
        self.scorer = recognizer.scorer
        self.sites, self.errors = load_error_model(SHIPPED)
        self.like = recognizer.analyze(shot(sensor=SENSORS["d435"], distance_mm=750).frame)[0].embedding
        self.rendered = SurfaceErrors(self.sites, self.errors)
        pool, factors_mm = self.rendered(self.like[None])
        self.count, seen, plda = len(self.sites), pool.precisions > 0, self.scorer.plda
        columns_mm = np.column_stack([plda.loadings_mm, plda.mean_mm])
        shown_mm = columns_mm - np.tensordot(pool.lost_detail, detail_of(columns_mm, self.sites), 1)
        self.loadings_mm, self.mean_mm = shown_mm[:, :-1], shown_mm[:, -1]
        self.error_root = np.vstack([factors_mm.T, np.diag(1 / pool.precisions.clip(1e-3))]) * seen

    def draw(self, people, views, seed, offset=0.0, spread=1.0):
        """Embeddings (people, views, D)."""
        rng, plda = np.random.default_rng(seed), self.scorer.plda
        latents = offset + spread * np.sqrt(1 - plda.shared) * rng.standard_normal(
            (people, 1, len(plda.shared))
        )
        errors_mm = rng.standard_normal((people, views, len(self.error_root))) @ self.error_root
        embeddings = np.tile(self.like, (people, views, 1))
        embeddings[..., : self.count] = self.mean_mm + latents @ self.loadings_mm.T + errors_mm
        return embeddings

    def named(self, matcher, probes):
        """The row of the name that each probe gets on a first look; -1 for none."""
        scores = np.array([matcher.scores(self.scorer.measure(probe[None]), top=1) for probe in probes])
        return np.where(scores.max(axis=1) >= matcher.threshold(RATE, attempts=1), scores.argmax(axis=1), -1)


@pytest.fixture(scope="module")
def population(recognizer):
    return Population(recognizer)


@pytest.mark.parametrize("count", [1, 100, 2000])
def test_the_stranger_rate_holds_as_the_gallery_grows(population, count):
    people = population.draw(count, 2, seed=count)
    matcher = PldaMatcher(population.scorer, people[:, :1])
    assert np.mean(population.named(matcher, population.draw(300, 1, seed=0)[:, 0]) >= 0) <= RATE
    rows = population.named(matcher, people[:100, 1])
    assert np.mean((rows != np.arange(len(rows))) & (rows >= 0)) <= RATE


def test_a_population_that_lies_off_the_trained_one_and_varies_less_keeps_the_rate(population):
    named = []
    for offset in 0.7 * np.random.default_rng(9).standard_normal((3, len(population.scorer.plda.shared))):
        people, strangers = (population.draw(count, 1, count, offset, spread=0.7) for count in (100, 600))
        named.append(population.named(PldaMatcher(population.scorer, people), strangers[:, 0]) >= 0)
    assert np.mean(named) <= RATE


@pytest.mark.xfail(strict=True, reason="NetF allows so noisy a camera a bias that one still cannot rule out")
@pytest.mark.parametrize("count", [100, 2000])
def test_most_people_are_named_from_one_noisy_still_of_each(population, count):
    people = population.draw(count, 2, seed=count)
    assert (
        np.mean(population.named(PldaMatcher(population.scorer, people[:, :1]), people[:100, 1]) >= 0) > 0.5
    )


@pytest.mark.parametrize("top", [1, 10])
def test_the_shortlist_holds_whoever_would_win_and_every_score_given_is_exact(population, top):
    people = population.draw(60, 2, seed=3)
    matcher = PldaMatcher(population.scorer, people[:, :1])
    for probe in map(population.scorer.measure, people[:8, 1:]):
        exact, scores = (
            np.array([matcher.exact_score(probe, row) for row in range(60)]),
            matcher.scores(probe, top),
        )
        given = np.isfinite(scores)
        assert (scores.argmax(), given.sum()) == (exact.argmax(), max(top, 3))
        np.testing.assert_array_equal(scores[given], exact[given])
        np.testing.assert_array_equal(matcher.scores(probe), exact)


def test_the_shortlists_scores_follow_the_exact_ones(population):
    people = population.draw(60, 2, seed=3)
    matcher = PldaMatcher(population.scorer, people[:, :1])
    for probe in map(population.scorer.measure, people[:8, 1:]):
        assert np.corrcoef(matcher.scores(probe), matcher._approximate_scores(probe))[0, 1] > 0.8


def test_a_masked_look_of_everyone_leaves_the_bare_faces_scores_as_they_were(population):
    people, count = population.draw(60, 5, seed=7), population.count
    below = np.flatnonzero(population.sites.places_mm[:, 1] < 10)
    people[:, 2:4, below] += np.random.default_rng(0).uniform(5, 25, (60, 1, 1))
    people[:, 2:4, count + below] = 0
    bare, both = (PldaMatcher(population.scorer, people[:, :views]) for views in (2, 4))
    for row, probe in enumerate(map(population.scorer.measure, people[:20, 4:])):
        assert both.scores(probe, top=1)[row] >= bare.scores(probe, top=1)[row]


def test_the_threshold_rises_with_strictness_with_the_gallery_and_over_a_visit(population):
    one, many = (PldaMatcher(population.scorer, population.draw(count, 1, 1)) for count in (1, 50))
    assert one.threshold(0.1) < one.threshold(RATE) < many.threshold(RATE)
    assert many.threshold(RATE, attempts=1) < many.threshold(RATE, attempts=30) < many.threshold(RATE)
    assert many.threshold(RATE, attempts=100_000) == many.threshold(RATE)


def test_the_discount_for_blur_costs_names_but_makes_nobody_unknown(population, monkeypatch):
    people, scorer = population.draw(10, 2, seed=0), population.scorer
    matcher, probes = PldaMatcher(scorer, people[:, :1]), [*map(scorer.measure, people[:, 1:])]
    monkeypatch.setattr(scorer, "thresholds", replace(scorer.thresholds, blur_discount=1e5))
    scores = [matcher.scores(probe).max() for probe in probes]
    assert max(scores) < -20
    assert not any(matcher.rules_out(probe, score, 8) for probe, score in zip(probes, scores, strict=True))


def test_frames_add_information_until_only_what_they_share_is_left(population):
    (frames,) = population.draw(1, 200, seed=4)
    one, ten, hundred, all_of_them = (
        population.scorer.measure(frames[:n]).information for n in (1, 10, 100, 200)
    )
    assert 1.1 * one < ten < hundred
    assert all_of_them < 1.01 * hundred


def test_what_was_not_seen_as_skin_has_no_say(population):
    ((enrolled, probe),) = population.draw(1, 2, seed=5)
    matcher, count = PldaMatcher(population.scorer, [enrolled[None]]), population.count
    below = np.flatnonzero(population.sites.places_mm[:, 1] < 0)
    whole = population.scorer.measure(probe[None])
    probe[count + below] = 0
    upper = population.scorer.measure(probe[None])
    probe[below] += 15
    assert upper.information < 0.7 * whole.information
    assert matcher.scores(population.scorer.measure(probe[None])) == pytest.approx(matcher.scores(upper))


def test_calibration_finds_where_real_people_lie_and_how_else_they_err(population):
    people, count = population.draw(5, 30, seed=6, spread=0.0), population.count
    bump = np.exp(-np.square(population.sites.places_mm[:, :2] - (35, -5)).sum(axis=1) / 60)
    people[..., :count] += 1.0 + 12 * np.random.default_rng(0).standard_normal((5, 30, 1)) * bump
    real = real_faces(list(people), population.rendered)
    assert np.median(real.mean_mm - population.mean_mm) == pytest.approx(1, abs=0.3)
    motions_mm = population.sites.motions_mm(
        population.rendered.observations(population.like[None]).expression
    )
    extra_mm = np.hstack(
        [real.extra.constant_mm, real.extra.per_expression * population.sites.inner_rms(motions_mm)]
    )
    assert np.square(bump @ extra_mm).sum() / (bump @ bump) ** 2 == pytest.approx(12**2, rel=0.5)
