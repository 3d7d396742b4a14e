"""What training and calibration found out about embeddings (E,), and the face spaces that follow from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from recognition.scoring.face_space import FaceSpace

# A few real people show few of the ways in which real faces err, so their space allows for more unseen ones.
REAL_FLOOR_FACTOR = 4
# Users' faces are real, so a rendered population must explain a face far better to claim it. The mixture of
# populations is for faces that are clearly of neither.
REAL_LOG_ODDS, MIXTURE_LOG_ODDS = 10.0, -6.0


@dataclass(frozen=True, eq=False)
class _Arrays:
    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls(**{name: array.astype(float) for name, array in file.items()})

    def save(self, path: Path | BinaryIO) -> None:
        np.savez(path, allow_pickle=False, **{name: np.float32(value) for name, value in vars(self).items()})


@dataclass(frozen=True, eq=False)
class RealFaces(_Arrays):
    """Pooled over real people, who are too few to show how people differ."""

    mean: np.ndarray
    within: np.ndarray
    """(E, E): the covariance of one person's measurements."""
    shared: float = 0.0
    """The likeness of any two newcomers, who share the error of the mean."""


@dataclass(frozen=True, eq=False)
class RenderedFaces(_Arrays):
    """Of P rendered populations."""

    means: np.ndarray
    """(P, E)"""
    between: np.ndarray
    """(P, E, E): the covariance of people."""
    within: np.ndarray
    floor: np.ndarray
    """(E,): the variance that is allowed for errors that no sample showed."""

    def uncalibrated(self) -> RealFaces:
        """What to assume where no real people were measured."""
        return RealFaces(self.means.mean(axis=0), np.zeros_like(self.within))

    def real_space(self, real: RealFaces) -> FaceSpace:
        within = self.within + real.within + REAL_FLOOR_FACTOR * np.diag(self.floor)
        return FaceSpace(real.mean, self._anyone_about(real.mean), within, REAL_LOG_ODDS, real.shared)

    def spaces(self, real: RealFaces) -> list[FaceSpace]:
        """The space of real faces; then, untouched by `real`, one for all rendered ones and one for each."""
        within, mean = self.within + np.diag(self.floor), self.means.mean(axis=0)
        apart = (FaceSpace(*own, within) for own in zip(self.means, self.between, strict=True))
        mixture = FaceSpace(mean, self._anyone_about(mean), within, MIXTURE_LOG_ODDS)
        return [self.real_space(real), mixture, *apart]

    def _anyone_about(self, mean: np.ndarray) -> np.ndarray:
        """The covariance of all populations, in which what sets a whole one apart counts for little."""
        offsets = self.means - mean
        return self.between.mean(axis=0) + offsets.T @ offsets
