"""Everyone's stills and clips against everyone's HMMs, through the product's matcher."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.matching.calibration import Calibration
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.training.classical.sittings import Sitting


@dataclass(frozen=True, eq=False)
class Trials:
    """Each person has two models: of one view, and of all."""

    similarities: np.ndarray
    """(probes, models)"""
    probed: np.ndarray
    """(probes,): whose each is."""
    frames: np.ndarray
    conditions: np.ndarray
    """(probes, CONDITIONS): the mean over the frames."""
    enrolled: np.ndarray
    """(models,): whose each is."""
    views: np.ndarray

    @classmethod
    def of(cls, recognizer: ClassicalRecognizer, people: Sequence[Sitting]) -> "Trials":
        """Everyone must have at least two views."""
        own = (np.array([look.embedding for look in person.views]) for person in people)
        models = [part for views in own for part in (views[:1], views)]
        matcher = recognizer.matcher(models)
        probes = [
            (row, looks)
            for row, person in enumerate(people)
            for looks in (*([still] for still in person.stills), *person.clips)
        ]
        return cls(
            np.array(
                [matcher.similarities(np.mean([x.embedding for x in run], axis=0)) for _, run in probes]
            ),
            np.array([row for row, _ in probes]),
            np.array([len(run) for _, run in probes]),
            np.array([np.mean([look.conditions for look in run], axis=0) for _, run in probes]),
            np.arange(len(models)) // 2,
            np.array([*map(len, models)]),
        )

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

    def scores(self, calibration: Calibration) -> np.ndarray:
        return calibration.log_likelihood_ratios(self.similarities, self.views, self.frames[:, None])

    def without(self, person: int) -> "Trials":
        rows, columns = self.probed != person, self.enrolled != person
        probed, frames, conditions = (array[rows] for array in (self.probed, self.frames, self.conditions))
        return Trials(
            self.similarities[rows][:, columns],
            probed,
            frames,
            conditions,
            self.enrolled[columns],
            self.views[columns],
        )
