"""Coordinates in which the errors of a measured face count for little and its identity for much.

An embedding is the fitted shape beside NetF's features. A population of faces gets a linear discriminant of
it, from how its people differ and how the measurements of one person do.
"""

import numpy as np

DIMENSIONS = 112
# Directions in which people differ by more than this many errors' variance count no further. A few dominant
# ones would let strangers score high by chance.
FULL_SPREAD = 1.6
USUAL_VIEWS = 5
# A group may lie this many standard errors further out than its population before that is suspect.
SUSPECT_SIGMAS = 0.5


class FaceSpace:
    def __init__(
        self,
        mean: np.ndarray,
        between: np.ndarray,
        within: np.ndarray,
        log_odds: float = 0,
        shared: float = 0,
    ) -> None:
        """From the mean (E,), and the covariances (E, E) of people and of one person's measurements.

        `log_odds` favours it beforehand. `shared` is the likeness that any two people are known to have.
        """
        whiten = np.linalg.inv(np.linalg.cholesky(within)).T
        variance, axes = np.linalg.eigh(whiten.T @ between @ whiten)
        variance, axes = variance.clip(0), whiten @ axes
        usual = variance + 1 / USUAL_VIEWS
        weight = (np.sqrt(variance) / (variance + FULL_SPREAD))[-DIMENSIONS:]
        weight /= np.sqrt(usual[-DIMENSIONS:] @ weight**2)

        self._mean, self._shared = mean.astype(np.float32), shared
        self._projection = (axes[:, -DIMENSIONS:] * weight).astype(np.float32)
        self._stranger_variance = (usual[-DIMENSIONS:] * weight**2).astype(np.float32)
        self._error_length2 = weight @ weight
        self._to_standard = (axes / np.sqrt(usual)).astype(np.float32)
        self._log_density = log_odds + np.log(whiten.diagonal()).sum() - np.log(usual).sum() / 2

    def coordinates(self, embeddings: np.ndarray) -> np.ndarray:
        """(..., DIMENSIONS) from (..., E). A usual person's have a length of 1."""
        return (embeddings - self._mean) @ self._projection

    def direction(self, embeddings: np.ndarray) -> np.ndarray:
        """The coordinates at unit length."""
        places = self.coordinates(embeddings)
        return places / np.linalg.norm(places, axis=-1, keepdims=True)

    def comparable(self, places: np.ndarray) -> np.ndarray:
        """Coordinates as vectors whose dot product has a standard deviation of 1 between strangers.

        This is the cosine, but a face that lies along the commonest differences gets less credit for a match.
        """
        squares = np.square(places)
        return places / (squares.sum(-1) * (squares @ self._stranger_variance))[..., None] ** 0.25

    def centre(self, places: np.ndarray, views: np.ndarray) -> np.ndarray:
        """Where the next stranger is expected, given the coordinates of people with so many views each.

        One camera, or one family, moves all its faces the same way, and would make them look alike. That
        shows in their likeness to each other and, even in a single person, in how far out they lie.
        """
        count, lengths = len(places), np.linalg.norm(places, axis=1)
        pairs = np.square((places / lengths[:, None]).sum(axis=0)).sum() - count
        # It is shrunk in a small gallery, where it may only mean twins, or one person under two names.
        likeness = pairs / max(count * (count - 1), 1) * (count - 2) / (count + 1)
        usual = 1 + self._error_length2 * (1 / views - 1 / USUAL_VIEWS)
        chance = SUSPECT_SIGMAS * np.sqrt(2 * np.square(self._stranger_variance).sum() / count)
        shared = max(likeness, 1 - (1 + chance) / np.mean(lengths**2 / usual), self._shared)
        return places.mean(axis=0) * np.float32(count * shared / (count * shared + 1 - shared))

    def log_likelihood(self, embeddings: np.ndarray) -> np.ndarray:
        """(N,) of their direction from the mean alone, since the distance mostly tells of the noise."""
        length = np.linalg.norm((embeddings - self._mean) @ self._to_standard, axis=-1)
        return self._log_density - len(self._mean) * np.log(length)
