"""Sites: small patches of the 3DMM's face, over which the measured surface is averaged. It needs no torch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

# Half-axes of the oval around the nose tip that runs from the brows to the chin, short of the hair.
INNER_FACE_MM = (55.0, 62.0)


@dataclass(frozen=True, eq=False)
class Sites:
    """P patches of a face with V vertices, S shape modes and E expression modes."""

    site_of_vertex: np.ndarray
    """(V,)"""
    places_mm: np.ndarray
    """(P, 3) on the mean face, in head axes."""
    normals: np.ndarray
    """(P, 3)"""
    shape_basis: np.ndarray
    """(S, P): how far each fitted shape mode lifts each site."""
    expression_basis: np.ndarray
    """(P, 3, E)"""

    def __len__(self) -> int:
        return len(self.places_mm)

    @cached_property
    def vertex_counts(self) -> np.ndarray:
        return np.bincount(self.site_of_vertex, minlength=len(self)).astype(np.float32)

    @cached_property
    def inner_share(self) -> np.ndarray:
        """(P,): each site's share of the inner face's area."""
        area = self.vertex_counts * (np.linalg.norm(self.places_mm[:, :2] / INNER_FACE_MM, axis=1) < 1)
        return (area / area.sum()).astype(np.float32)

    def means(self, per_vertex: np.ndarray) -> np.ndarray:
        """(..., P) from (V,) or (N, V)."""
        return (self._members @ per_vertex.T).T / self.vertex_counts

    @cached_property
    def _members(self) -> sparse.csr_array:
        count = len(self.site_of_vertex)
        return sparse.csr_array((np.ones(count, np.float32), (self.site_of_vertex, np.arange(count))))

    def inner_rms(self, per_site: np.ndarray) -> np.ndarray:
        """(...) from (..., P)."""
        return np.sqrt(np.square(per_site) @ self.inner_share)

    def motions_mm(self, expressions: np.ndarray) -> np.ndarray:
        """(N, P): how far expressions (N, E) move each site."""
        moves = expressions @ self.expression_basis.reshape(-1, expressions.shape[1]).T
        return np.sqrt(np.square(moves).reshape(len(expressions), -1, 3) @ np.ones(3, np.float32))
