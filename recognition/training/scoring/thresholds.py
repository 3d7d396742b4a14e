"""Measures how high strangers score, and how low enrolled people do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.observations import EXPRESSION
from recognition.scoring.scorer import Scorer
from recognition.scoring.thresholds import MARGIN_PEOPLE, Thresholds
from recognition.training.scoring.readings import ReadPeople
from recognition.training.scoring.trials import trials_of

_VIEWS = 5
"""A real person enrolls from so many frames, those with the least expression."""


@dataclass(frozen=True)
class ThresholdTraining:
    gallery_size: int = 150
    """The venues' galleries are smaller. Their false matches are scaled up to one of this size."""
    tail: float = 0.1
    """The FPIR at which the scores are read. Beyond it their tail falls at least as fast as the bound."""
    aim: float = 0.4
    """A first look gets this share of the stranger rate."""
    visit_aim: float = 0.1
    """The rest of a visit gets this share. It is small, as a few occasions stand for 900 frames."""
    min_events: int = 5
    """A group of probes is too small to measure if its tail holds fewer."""
    min_blur: float = 0.1
    """Of the product of two. A pair that is hardly blurred must not call for an endless discount."""
    false_unknowns: float = 0.03
    """The share of enrolled people who may read Unknown."""


def fit_offsets(
    scorer: Scorer, read: ReadPeople, settings: ThresholdTraining = ThresholdTraining()
) -> Thresholds:
    """The people must be new to NetF and the PLDA.

    The rate must hold in every condition, so the probes are grouped by population, by whether they share the
    gallery's camera, and by how much they show. The group with the highest scores decides.
    """
    trials = trials_of(scorer, read)
    share = settings.tail * trials.others.mean() / settings.gallery_size
    bound = math.log((settings.gallery_size + MARGIN_PEOPLE) * settings.aim / settings.tail)

    def tail(values: np.ndarray, groups: np.ndarray) -> float:
        """That of the worst group which is large enough to measure, and else 0."""
        each = (values[groups == group] for group in np.unique(groups))
        large = [group for group in each if len(group) * share >= settings.min_events]
        return max((float(np.quantile(group, 1 - share)) for group in large), default=0.0)

    shows_much = trials.information > np.median(trials.information)
    kinds = 4 * read.people.populations[trials.person] + 2 * trials.is_at_venue + shows_much
    still = tail(trials.impostor - bound, kinds)
    visits = np.array([trials.impostor[trials.person == person].max() for person in np.unique(trials.person)])
    visit = tail(visits - bound, np.zeros(len(visits))) + math.log(settings.aim / settings.visit_aim)
    return Thresholds(still, max(still, visit))


def fit_blur_discount(
    scorer: Scorer, people: Sequence[np.ndarray], settings: ThresholdTraining = ThresholdTraining()
) -> float:
    """The least that keeps the stranger rate among real people, given as embeddings of filtered frames.

    Nearly all high scores come from a few people who are alike, so the person who scores highest decides.
    """
    motions = [scorer.surface.observations(own).conditions[:, EXPRESSION] for own in people]
    gallery = [own[motion.argsort()[:_VIEWS]] for own, motion in zip(people, motions, strict=True)]
    blurs, discount = np.array([scorer.measure(views).blur for views in gallery]), 0.0
    for row, own in enumerate(people):
        matcher, needed = PldaMatcher(scorer, gallery[:row] + gallery[row + 1 :]), []
        for probe in map(scorer.measure, own[:, None]):
            overshoots = matcher.scores(probe, top=1) - matcher.threshold(settings.tail, attempts=1)
            needed.append(max(overshoots / (probe.blur * np.delete(blurs, row)).clip(settings.min_blur)))
        discount = max(discount, float(np.quantile(needed, 1 - settings.tail)))
    return discount


def fit_genuine_sigmas(
    scorer: Scorer, read: ReadPeople, settings: ThresholdTraining = ThresholdTraining()
) -> float:
    """How far below their information the enrolled people's scores fall, but for a few."""
    trials = trials_of(scorer, read[~read.people.is_miscalibrated])
    own = trials[np.isfinite(trials.genuine)]
    best, expected = np.maximum(own.genuine, own.impostor), own.sharp_information
    shortfalls = (expected - best) / np.sqrt(2 * expected + 1e-6)
    # Whoever is likelier enrolled than not never reads Unknown.
    shortfalls[best > np.log(own.others + 1)] = 0
    return float(np.quantile(shortfalls, 1 - settings.false_unknowns))
