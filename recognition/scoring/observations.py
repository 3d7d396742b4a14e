"""What NetF has read of a face in a frame, and how that is laid out in an embedding."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

CONDITIONS = 9
"""How many numbers describe a frame. The first two are its yaw and pitch."""
EXPRESSION = 5
"""The place among them of the expression's size."""
ANGLE_UNIT_DEG = 20.0
BLURS_MM = (6.0, 12.0, 30.0, np.inf)
"""A camera's loss of detail is a mixture of Gaussian blurs of these widths."""
MIN_WEIGHT = 0.2
"""A site that was seen less than this holds the fit's guess, not a measurement, and is left out."""


@dataclass(frozen=True, eq=False)
class Observations:
    """N frames of one face, with P sites. In training the arrays are torch's, and have a batch axis first."""

    heights_mm: Any
    """(N, P): how far the skin stands out from the mean face, with expression and camera bias undone."""
    precisions: Any
    """(N, P): one over the sigma of each site's own noise; 0 where no skin was seen."""
    local_mm: Any
    """(N, P): the sigma of the error that a site shares with those around it."""
    pattern_scales: Any
    """(N, R): the sigma of each of the error model's patterns."""
    lost_detail: Any
    """(N, blurs): the share of each of BLURS_MM."""
    conditions: Any
    """(N, CONDITIONS)"""
    nose_mm: Any
    """(N, 2): x and y in camera axes."""
    expression: Any
    """(N, E)"""


def heights_and_seen(embeddings: np.ndarray, sites: int) -> tuple[np.ndarray, np.ndarray]:
    """(N, P) each, from embeddings (N, D), which are the fields of Observations side by side."""
    return embeddings[:, :sites], embeddings[:, sites : 2 * sites] > 0


def observations(embeddings: Any, sites: int, patterns: int) -> Observations:
    ends = np.cumsum([0, sites, sites, sites, patterns, len(BLURS_MM), CONDITIONS, 2]).tolist()
    return Observations(*(embeddings[..., start:stop] for start, stop in pairwise([*ends, None])))
