"""What the studio frames of the fitted people show: their true faces."""

import numpy as np

from recognition.deep.normalization import MeasuredSurface, Normalization
from recognition.training.deep.fits import REFERENCE, People

_KNOWN_WEIGHT = 0.3


def reference_heights_mm(
    people: People, surfaces: MeasuredSurface, normalization: Normalization
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's true heights (people, P), and at which sites they are known."""
    views = [normalization.site_heights(surfaces[rows].widened()) for rows in people.rows[:, REFERENCE].T]
    heights_mm, weights = np.swapaxes(views, 0, 1)
    return np.average(heights_mm, axis=0, weights=weights + 0.02), weights.max(axis=0) > _KNOWN_WEIGHT
