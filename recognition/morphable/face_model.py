"""The morphable face model: equation 1 of the paper."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

SHAPE_MODES = 199
EXPRESSION_MODES = 29


class FaceModel(nn.Module):
    """The face part of a head model. Vertex 0 is the nose tip; the first N vertices are an even sample."""

    mean_mm: Tensor  # (V, 3)
    modes: Tensor  # (3, 228, V): shape modes, then expression modes
    neighbours: Tensor  # (4, V)
    frontal_z: Tensor  # (256, 256), NaN off the face
    frontal_vertices: Tensor  # (64 * 64, 4)
    frontal_weights: Tensor

    def __init__(self, path: Path) -> None:
        super().__init__()
        with np.load(path) as file:
            arrays = dict(file)
        self.expression_names: list[str] = arrays.pop("expression_names").tolist()
        self.triangles = arrays["face_triangles"]
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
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

    @property
    def basis(self) -> Tensor:
        """The modes as (V, 3, 228)."""
        return self.modes.permute(2, 0, 1)

    def vertices_mm(self, coefficients: Tensor, count: int | None = None) -> Tensor:
        """(B, V, 3) from (B, 228) coefficients, or neutral from the first (B, 199); or the first `count`."""
        return _moved(
            self.mean_mm[None, :count], coefficients, self.modes[:, : coefficients.shape[1], :count]
        )

    def with_expression(self, neutral_mm: Tensor, expression: Tensor) -> Tensor:
        """(B, V, 3) from neutral vertices and (B, 29) weights."""
        return _moved(neutral_mm, expression, self.modes[:, SHAPE_MODES:])

    def normals(self, vertices_mm: Tensor, count: int) -> Tensor:
        """Outward unit normals (B, 3, count) of the first `count` of all the vertices (B, 3, V)."""
        near = vertices_mm.gather(2, self.neighbours[:, :count].flatten().expand(len(vertices_mm), 3, -1))
        right, left, above, below = near.chunk(4, dim=2)
        normals = torch.linalg.cross(right - left, above - below, dim=1)
        return normals * (normals * normals).sum(1, keepdim=True).clamp_min(1e-24).rsqrt()


def _moved(vertices_mm: Tensor, coefficients: Tensor, modes: Tensor) -> Tensor:
    """The result keeps x, y and z apart in memory, as the modes do."""
    return (
        torch.bmm(coefficients.expand(3, -1, -1), modes).add_(vertices_mm.permute(2, 0, 1)).permute(1, 2, 0)
    )
