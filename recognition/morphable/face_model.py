"""The 3DMM in torch, for training and for the stages."""

import torch
from torch import Tensor, nn

from recognition.models.bundle import ModelBundle
from recognition.morphable.face_arrays import FaceArrays


class FaceModel(nn.Module):
    mean_mm: Tensor  # (V, 3)
    modes: Tensor  # (S + E, 3, V)
    mean_normals: Tensor  # (3, V)

    def __init__(self, arrays: FaceArrays) -> None:
        super().__init__()
        self.arrays, self.triangles, self.expression_names = arrays, arrays.triangles, arrays.expression_names
        self.shape_modes, self.expression_modes = arrays.shape_modes, arrays.expression_modes
        mean_mm, neighbours = torch.from_numpy(arrays.mean_mm), torch.from_numpy(arrays.neighbours)
        self.register_buffer("mean_mm", mean_mm.T)
        self.register_buffer("modes", torch.from_numpy(arrays.modes))
        self.register_buffer("mean_normals", vertex_normals(mean_mm[None], neighbours)[0])

    @classmethod
    def load(cls, bundle: ModelBundle) -> "FaceModel":
        return cls(FaceArrays.load(bundle))

    @property
    def coefficient_count(self) -> int:
        return self.shape_modes + self.expression_modes

    @property
    def basis(self) -> Tensor:
        """The modes as (V, 3, S + E)."""
        return self.modes.permute(2, 1, 0)

    def vertices_mm(self, coefficients: Tensor) -> Tensor:
        """(B, V, 3) from coefficients (B, S + E), or neutral from (B, S)."""
        return displaced(self.mean_mm.T, coefficients, self.modes[: coefficients.shape[1]]).mT


def displaced(vertices_mm: Tensor, coefficients: Tensor, modes: Tensor) -> Tensor:
    """Vertices (B, 3, V), moved by coefficients (B, K) of modes (K, 3, V)."""
    return vertices_mm + (coefficients @ modes.flatten(1)).unflatten(1, (3, -1))


def vertex_normals(vertices_mm: Tensor, neighbours: Tensor) -> Tensor:
    """Outward unit normals (B, 3, N) at the vertices that have these neighbours (4, N) among (B, 3, V)."""
    right, left, above, below = (
        vertices_mm.gather(2, side.expand(vertices_mm.shape[0], 3, -1)) for side in neighbours
    )
    normals = torch.linalg.cross(right - left, above - below, dim=1)
    return normals / (normals * normals).sum(1, keepdim=True).clamp_min(1e-24).sqrt()
