"""A population of head shapes, read from a file of plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class HeadModel:
    """A linear model of whole heads in head axes, with the mean's nose tip at the origin."""

    mean_mm: np.ndarray
    """(V, 3)"""
    identity_basis: np.ndarray
    """(K, V, 3), for standard normal coefficients."""
    expression_basis: np.ndarray
    """(L, V, 3), for weights from 0 to 1."""
    expression_names: tuple[str, ...]
    """ARKit's names, with or without a side."""
    triangles: np.ndarray
    nose_vertex: int

    @classmethod
    def load(cls, path: Path) -> "HeadModel":
        with np.load(path) as arrays:
            return cls.from_arrays(arrays)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "HeadModel":
        mean = arrays["mean"].astype(np.float32)
        nose = int(mean[:, 2].argmax())
        return cls(
            mean - mean[nose],
            arrays["identity"].astype(np.float32),
            arrays["expression"].astype(np.float32),
            tuple(arrays["expression_names"].tolist()),
            arrays["triangles"].astype(np.int32),
            nose,
        )

    def neutral_mm(self, coefficients: np.ndarray) -> np.ndarray:
        """The vertices (V, 3) of one person."""
        return self.mean_mm + np.tensordot(coefficients.astype(np.float32), self.identity_basis, 1)

    def expression_weights(self, expression: Mapping[str, float]) -> np.ndarray:
        """Weights (L,) for units named by the start of their names, so that `mouthSmile` moves both sides."""
        weights = np.zeros(len(self.expression_names), np.float32)
        for unit, weight in expression.items():
            weights[[name.startswith(unit) for name in self.expression_names]] += weight
        return weights

    def expression_offsets_mm(self, expression: Mapping[str, float]) -> np.ndarray:
        weights = self.expression_weights(expression)
        used = np.flatnonzero(weights)
        return np.tensordot(weights[used], self.expression_basis[used], 1)
