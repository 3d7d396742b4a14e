"""Measures how high strangers score against galleries of rendered people, through the product's matcher."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognition.scoring.error_model import ErrorModel
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.observations import Observations
from recognition.scoring.scorer import Scorer
from recognition.scoring.thresholds import MARGIN_PEOPLE, Thresholds
from recognition.training.deep.fits import CLIP, ENROLLMENT, STILLS, FittedPeople
from recognition.training.scoring.error_model import reference_heights_mm


@dataclass(frozen=True)
class ThresholdTraining:
    gallery_size: int = 150
    tail: float = 0.03
    """The FPIR at which the scores are read. Beyond it their tail falls at least as fast as the bound."""
    aim: float = 0.4
    """A first look gets this share of the stranger rate."""
    visit_aim: float = 0.1
    """The rest of a visit gets this share. It is small, as a few occasions stand for 900 frames."""
    quiet_factor: float = 0.5
    """On all errors. Strangers score highest where faces change less than the error model allows for, as in
    one sitting before one good camera, so the thresholds are measured on people who are seen that way."""
    min_events: int = 5
    """A group of probes is too small to measure if its tail holds fewer."""


def fit_thresholds(
    scorer: Scorer,
    errors: ErrorModel,
    people: FittedPeople,
    settings: ThresholdTraining = ThresholdTraining(),
) -> Thresholds:
    """The people must be new to the PLDA. Each is a stranger to every gallery of their own population.

    The rate must hold in every condition, so the probes are grouped by population, into clips and stills, and
    by how much the stills show. The group with the highest scores decides.
    """
    people = _quieter(people, errors, settings.quiet_factor)
    groups: list[np.ndarray] = []
    visits: list[list[float]] = []
    for number in np.unique(people.populations):
        own = people[people.populations == number]
        size = max(min(settings.gallery_size, len(own) // 2), 1)
        galleries = [range(start, start + size) for start in range(0, len(own) - size + 1, size)]
        matchers = [
            PldaMatcher(scorer, [own.occasion(row, ENROLLMENT) for row in rows]) for rows in galleries
        ]
        bound = math.log((size + MARGIN_PEOPLE) / (settings.tail / settings.aim))
        stills, clips = [], []
        visits.append([])
        for person in range(len(own)):
            occasions = ((frames, own.occasion(person, frames)) for frames in (*STILLS, CLIP, ENROLLMENT))
            probes = [(frames, scorer.measure(seen)) for frames, seen in occasions if len(seen)]
            for rows, matcher in zip(galleries, matchers, strict=True):
                if person in rows:
                    continue
                offsets = [matcher.scores(probe, top=1).max() - bound for _, probe in probes]
                visits[-1].append(max(offsets))
                for (frames, probe), offset in zip(probes, offsets, strict=True):
                    if frames in STILLS:
                        stills.append((probe.information, offset))
                    elif frames == CLIP:
                        clips.append(offset)
        groups += [*np.array_split(np.array([offset for _, offset in sorted(stills)]), 3), np.array(clips)]

    def highest(groups: Sequence[Sequence[float] | np.ndarray]) -> float:
        """Where no group can be measured, the bound itself."""
        large = [group for group in groups if len(group) * settings.tail >= settings.min_events]
        return max((float(np.quantile(group, 1 - settings.tail)) for group in large), default=0.0)

    return Thresholds(
        highest(groups), max(highest(groups), highest(visits) + math.log(settings.aim / settings.visit_aim))
    )


def _quieter(people: FittedPeople, errors: ErrorModel, factor: float) -> FittedPeople:
    embeddings, true_mm = people.embeddings.copy(), reference_heights_mm(people)[0]
    for person, frame in np.argwhere(people.usable):
        unbiased_mm = errors.pool(Observations.of(embeddings[person, frame, None], people.sites)).heights_mm
        embeddings[person, frame, : len(people.sites)] -= (1 - factor) * (unbiased_mm - true_mm[person])
    return replace(people, embeddings=embeddings)
