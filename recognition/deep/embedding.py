"""From measured surfaces to their normalized images, and to embeddings of what NetF reads in those."""

from dataclasses import dataclass

import numpy as np

from recognition.deep.batch import Batch
from recognition.deep.normalization import MeasuredSurface, Normalization
from recognition.deep.runtimes.runtime import Runtime
from recognition.models.parts import Part


@dataclass(frozen=True, eq=False)
class Normalized(Batch):
    pen_mm: np.ndarray
    """(B, 128, 128)"""
    at_sites: np.ndarray
    """(B, 2, P): the heights before NetF corrected them, and their weights."""
    embedding: np.ndarray
    """(B, D): the fields of Observations side by side."""


def normalize(runtime: Runtime, normalization: Normalization, surface: MeasuredSurface) -> Normalized:
    given = normalization(surface)
    pen_mm, readings = runtime.run(Part.NORMALIZE, *given)
    embedding = np.hstack([readings, given.conditions, surface.nose_mm, surface.expression])
    return Normalized(pen_mm, given.at_sites, embedding)
