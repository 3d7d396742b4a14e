"""What fusion has made of a head so far."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class FusedHead:
    """The V vertices of a `WholeHead`'s bust, without expression."""

    shape: np.ndarray
    """(S,): the mean of the fits, on which the measured surface lies."""
    vertices_mm: np.ndarray
    """(V, 3) in head axes."""
    offsets_mm: np.ndarray
    """(V,): how far the surface stands off the model's."""
    measured: np.ndarray
    """(V,) from 0, where the surface is a guess, to 1."""
    hidden: np.ndarray
    """(V,): 0, but up to 1 on an ear that has sunk under hair."""
    frames: int
    """With none, this is the model's average head."""


def is_average(head: FusedHead | None) -> bool:
    """Whether it stands in for a face of which too little was measured."""
    return head is not None and not head.frames
