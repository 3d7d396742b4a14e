"""A population of head shapes, read from a file of plain arrays."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from sensors.errors import DepthFaceError, one_line

_ARRAYS = ("mean", "identity", "expression", "expression_names", "triangles")
MAX_MODEL_MB = 1024
"""Several times a model of 50,000 vertices and 300 modes."""
_HEAD_HEIGHT_MM = (100, 1000)
"""From a mask of the face to a bust."""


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
        try:
            with path.open("rb") as file, NpzFile(file) as arrays:
                assert arrays.zip
                if sum(member.file_size for member in arrays.zip.infolist()) > MAX_MODEL_MB * 2**20:
                    raise ValueError(f"it unpacks to more than the limit of {MAX_MODEL_MB} MB")
                heads = cls.from_arrays(arrays)
            height = np.ptp(heads.mean_mm[:, 1])
            if not _HEAD_HEIGHT_MM[0] < height < _HEAD_HEIGHT_MM[1]:
                raise ValueError(f"its mean is {height:g} high, which is no head in millimetres")
            return heads
        except (OSError, ValueError, TypeError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
            raise DepthFaceError(
                f"{path}: cannot be read as a face model ({one_line(error)}); "
                f"give an .npz file with the arrays {', '.join(_ARRAYS)}"
            ) from error

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "HeadModel":
        if missing := [name for name in _ARRAYS if name not in arrays]:
            raise ValueError(f"it lacks {missing[0]}")
        mean, identity, expression = (arrays[name].astype(np.float32) for name in _ARRAYS[:3])
        names, triangles = arrays["expression_names"].astype(str).ravel(), arrays["triangles"]
        if (
            mean.shape[1:] != (3,)
            or identity.shape[1:] != mean.shape
            or expression.shape != (len(names), *mean.shape)
            or triangles.shape[1:] != (3,)
        ):
            raise ValueError("the arrays' shapes do not fit together")
        # The rasterizer does not check its indices.
        if not 0 <= triangles.min() <= triangles.max() < len(mean):
            raise ValueError("a triangle names a vertex that is not there")
        nose = int(mean[:, 2].argmax())
        return cls(
            mean - mean[nose], identity, expression, tuple(names.tolist()), triangles.astype(np.int32), nose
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
