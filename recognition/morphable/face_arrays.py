"""The 3D morphable model (3DMM), equation 1 of the paper, as its file gives it. It needs no torch."""

from collections.abc import Mapping
from copy import copy

import numpy as np
from scipy import sparse

from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part


class FaceArrays:
    """The face part of a head model, with S shape modes, E expression modes and V vertices.

    Vertex 0 is the nose tip, and for any N the first N vertices are an even sample of the face.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        _check(arrays)
        self.expression_names: list[str] = arrays["expression_names"].tolist()
        self.shape_modes, self.expression_modes = len(arrays["identity"]), len(arrays["expression"])
        self.triangles = arrays["face_triangles"]
        self.neighbours = arrays["face_neighbours"].astype(np.int64)
        """(4, V): right, left, above, below."""
        self.frontal_z = arrays["frontal_z"]
        """The mean face over the PEN frame, NaN off the face."""
        self.frontal_vertices = arrays["frontal_vertices"].astype(np.int64)
        """(cells, 4): the vertices that move each cell of a square grid over that frame."""
        self.frontal_weights = arrays["frontal_weights"]

        sources, weights = arrays["face_sources"], arrays["face_weights"]
        rows, columns = np.nonzero(weights)
        size = len(sources), len(arrays["mean"])
        sampling = sparse.csr_array((weights[rows, columns], (rows, sources[rows, columns])), size)
        head = np.concatenate([arrays["mean"][None], arrays["identity"], arrays["expression"]], dtype="f4")
        face = np.empty((len(head), 3, len(sources)), np.float32)
        for sampled, whole in zip(face, head, strict=True):
            sampled[:] = (sampling @ whole).T
        self.mean_mm, self.modes = face[0], face[1:]
        """(3, V), and (S + E, 3, V): shape modes, then expression modes."""

    @classmethod
    def load(cls, bundle: ModelBundle) -> "FaceArrays":
        with bundle.reading(Part.FACE_MODEL) as path, np.load(path) as file:
            return cls(dict(file))

    def leading(self, shape_modes: int) -> "FaceArrays":
        """The same model with no more than so many of its shape modes, which are the largest."""
        fewer = copy(self)
        fewer.shape_modes = min(shape_modes, self.shape_modes)
        fewer.modes = np.concatenate([self.modes[: fewer.shape_modes], self.modes[self.shape_modes :]])
        return fewer

    def motions_mm(self, expression: np.ndarray) -> np.ndarray:
        """(B, V): how far expressions (B, E) move each vertex."""
        return np.sqrt(np.square(np.tensordot(expression, self.modes[self.shape_modes :], 1)).sum(axis=1))

    def neutral_mm(self, shape: np.ndarray) -> np.ndarray:
        """(B, 3, V) from (B, S)."""
        return self.mean_mm + np.tensordot(shape, self.modes[: self.shape_modes], 1)


def _check(arrays: Mapping[str, np.ndarray]) -> None:
    """Raises a ValueError for the faults that would otherwise show only on the first face."""
    count, cells = len(arrays["face_sources"]), arrays["frontal_vertices"].shape
    if (
        not len(arrays["identity"])
        or arrays["expression_names"].shape != (len(arrays["expression"]),)
        or arrays["face_neighbours"].shape != (4, count)
        or arrays["face_triangles"].shape[1:] != (3,)
        or arrays["frontal_z"].ndim != 2
        or arrays["frontal_weights"].shape != cells
        or not (cells[0] ** 0.5).is_integer()
    ):
        raise ValueError("its arrays' shapes do not fit together")
    for name in ("face_triangles", "face_neighbours", "frontal_vertices"):
        if not 0 <= arrays[name].min() <= arrays[name].max() < count:
            raise ValueError(f"{name} names a vertex that is not there")
