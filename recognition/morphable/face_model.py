"""The 3D morphable model (3DMM): equation 1 of the paper. Its dimensions are those of its arrays."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part


class FaceModel(nn.Module):
    """The face part of a head model, with S shape modes, E expression modes and V vertices.

    Vertex 0 is the nose tip, and for any N the first N vertices are an even sample of the face.
    """

    mean_mm: Tensor  # (V, 3)
    modes: Tensor  # (3, S + E, V): shape modes, then expression modes
    neighbours: Tensor  # (4, V): right, left, above, below
    frontal_z: Tensor  # the mean face over the PEN frame, NaN off the face
    frontal_vertices: Tensor  # (cells, 4): the vertices that move each cell of a square grid over that frame
    frontal_weights: Tensor  # (cells, 4)

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        _check(arrays)
        self.expression_names: list[str] = arrays["expression_names"].tolist()
        self.shape_modes, self.expression_modes = len(arrays["identity"]), len(arrays["expression"])
        self.triangles = arrays["face_triangles"]
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items() if array.dtype.kind != "U"}
        head = torch.cat([tensors["mean"][None], tensors["identity"], tensors["expression"]]).permute(1, 2, 0)
        face = functional.embedding_bag(
            tensors["face_sources"], head.flatten(1), mode="sum", per_sample_weights=tensors["face_weights"]
        ).unflatten(1, (3, -1))
        self.register_buffer("mean_mm", face[..., 0].T.contiguous().T)
        self.register_buffer("modes", face[..., 1:].permute(1, 2, 0).contiguous())
        self.register_buffer("neighbours", tensors["face_neighbours"].long())
        self.register_buffer("frontal_vertices", tensors["frontal_vertices"].long())
        for name in ("frontal_z", "frontal_weights"):
            self.register_buffer(name, tensors[name])

    @classmethod
    def load(cls, bundle: ModelBundle) -> "FaceModel":
        with bundle.reading(Part.FACE_MODEL) as path, np.load(path) as file:
            return cls(dict(file))

    @property
    def coefficient_count(self) -> int:
        return self.shape_modes + self.expression_modes

    @property
    def basis(self) -> Tensor:
        """The modes as (V, 3, S + E)."""
        return self.modes.permute(2, 0, 1)

    def vertices_mm(self, coefficients: Tensor, count: int | None = None) -> Tensor:
        """(B, V, 3) from coefficients (B, S + E), or neutral from (B, S). `count` limits the vertices."""
        return _displaced(
            self.mean_mm[None, :count], coefficients, self.modes[:, : coefficients.shape[1], :count]
        )

    def with_expression(self, neutral_mm: Tensor, expression: Tensor) -> Tensor:
        """(B, V, 3) from neutral vertices and (B, E) weights."""
        return _displaced(neutral_mm, expression, self.modes[:, self.shape_modes :])

    def normals(self, vertices_mm: Tensor, count: int) -> Tensor:
        """Outward unit normals (B, 3, count) of the first `count` of all the vertices (B, 3, V)."""
        near = vertices_mm.gather(2, self.neighbours[:, :count].flatten().expand(len(vertices_mm), 3, -1))
        right, left, above, below = near.chunk(4, dim=2)
        normals = torch.linalg.cross(right - left, above - below, dim=1)
        return normals * (normals * normals).sum(1, keepdim=True).clamp_min(1e-24).rsqrt()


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


def _displaced(vertices_mm: Tensor, coefficients: Tensor, modes: Tensor) -> Tensor:
    """The result keeps x, y and z apart in memory, as the modes do."""
    return (
        torch.bmm(coefficients.expand(3, -1, -1), modes).add_(vertices_mm.permute(2, 0, 1)).permute(1, 2, 0)
    )
