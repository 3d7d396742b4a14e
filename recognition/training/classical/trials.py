"""Everyone's stills and clips against everyone's HMMs, through the product's matcher."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress

import numpy as np

from recognition.classical.features.compensation import Compensation
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.matcher import HmmMatcher
from recognition.classical.model import ClassicalModel
from recognition.training.classical.compensation import fit_compensation
from recognition.training.classical.sittings import Sitting, conditions_of, embeddings_of

MAX_FOLDS = 9


@dataclass(frozen=True, eq=False)
class Trials:
    """Each person has two models: of one view, and of all."""

    similarities: np.ndarray
    """(probes, models)"""
    blur: np.ndarray
    """(probes, models): the product of the two sides' lost detail."""
    probed: np.ndarray
    """(probes,): whose each is."""
    frames: np.ndarray
    conditions: np.ndarray
    """(probes, CONDITIONS): the mean over the frames."""
    enrolled: np.ndarray
    """(models,): whose each is."""
    views: np.ndarray
    view_conditions: np.ndarray
    """(models, CONDITIONS): the mean over the views."""

    @classmethod
    def of(cls, model: ClassicalModel, compensation: Compensation, people: Sequence[Sitting]) -> "Trials":
        """Everyone must have at least two views."""
        models = [part for person in people for part in (person.views[:1], person.views)]
        views, counts = [*map(embeddings_of, models)], [*map(len, models)]
        hmms = [model.ubm.person(own, compensation) for own in views]
        matcher = HmmMatcher(model.ubm, compensation, hmms, views, Calibration())
        probes = [
            (row, looks)
            for row, person in enumerate(people)
            for looks in (*([still] for still in person.stills), *person.clips)
        ]
        pooled = np.array([embeddings_of(run).mean(axis=0) for _, run in probes])
        return cls(
            np.array([*map(matcher.similarities, pooled)]),
            np.outer(model.variation.lost_detail(pooled), [hmm.lost_detail for hmm in hmms]),
            np.array([row for row, _ in probes]),
            np.array([len(run) for _, run in probes]),
            np.array([conditions_of(run) for _, run in probes]),
            np.arange(len(models)) // 2,
            np.array(counts),
            np.array([*map(conditions_of, models)]),
        )

    @classmethod
    def cross_fitted(cls, model: ClassicalModel, people: Sequence[Sitting]) -> "Trials":
        """Of real people. Each two are compared under a compensation that has seen neither, as users are."""
        whole = cls.of(model, fit_compensation(model.variation, []), people)
        folds, similarities = np.arange(len(people)) % MAX_FOLDS, whole.similarities.copy()
        for pair in combinations(np.unique(folds), 2):
            held = np.isin(folds, pair)
            others = [person.embeddings for person in compress(people, ~held)]
            compensation = fit_compensation(model.variation, others)
            part = cls.of(model, compensation, [*compress(people, held)])
            similarities[np.ix_(held[whole.probed], held[whole.enrolled])] = part.similarities
        return replace(whole, similarities=similarities)

    @property
    def people(self) -> int:
        return len(self.enrolled) // 2

    @property
    def genuine(self) -> np.ndarray:
        """(probes, models)"""
        return self.probed[:, None] == self.enrolled

    @property
    def single(self) -> np.ndarray:
        """(models,)"""
        return self.views == 1

    def less_blur(self, cost: float) -> "Trials":
        """As the matcher would score them with this `blur_cost`."""
        return replace(self, similarities=self.similarities - cost * self.blur)

    def scores(self, calibration: Calibration) -> np.ndarray:
        return calibration.log_likelihood_ratios(self.similarities, self.views, self.frames[:, None])
