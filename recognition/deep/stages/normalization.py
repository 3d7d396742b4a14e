"""The pose- and expression-normalized (PEN) depth image: the measured face, rendered frontal and neutral."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.morphable.face_model import FaceModel
from recognition.morphable.pen import PEN

# Larger residuals are no detail of the skin, and where an expression has moved it further they are doubtful.
_MAX_DETAIL_MM, _MOVED_MM = 6.0, 8.0


class Normalizer(nn.Module):
    """An orthographic renderer without a z-buffer.

    Any face is a small deformation of the mean face, so its image is a backward warp of the mean's. That
    takes a few texture look-ups of fixed size, where a rasterizer would scatter.
    """

    pixels: Tensor
    cells: Tensor
    mean_image: Tensor
    mean_mm: Tensor
    normals: Tensor
    cell_vertices: Tensor
    cell_weights: Tensor

    def __init__(self, face_model: FaceModel) -> None:
        super().__init__()
        model = face_model.arrays
        self.register_buffer("normals", face_model.mean_normals.clone())
        identity, frontal_z = torch.eye(2, 3)[None], torch.from_numpy(model.frontal_z)
        self.register_buffer("pixels", functional.affine_grid(identity, [1, 1, PEN.size, PEN.size], False))
        layers = [(frontal_z + PEN.floor_mm).nan_to_num(), frontal_z.isfinite().float()]
        self.register_buffer("mean_image", torch.stack(layers)[None])
        self.register_buffer("mean_mm", torch.tensor(model.mean_mm))
        side = math.isqrt(len(model.frontal_vertices))
        self.register_buffer("cells", functional.affine_grid(identity, [1, 1, side, side], False))
        self.register_buffer("cell_vertices", torch.tensor(model.frontal_vertices.T).flatten())
        self.register_buffer("cell_weights", torch.tensor(model.frontal_weights.T).reshape(-1, side, side))

    def forward(self, neutral_mm: Tensor, at_vertices: Tensor) -> tuple[Tensor, Tensor]:
        """From the fields of a NormalizationInput: heights (B, 128, 128) toward the viewer, which are 0 off
        the face, and the images (B, 3, 64, 64) of `at_vertices` on the mean face."""
        count, (residual_mm, weight, motion_mm) = neutral_mm.shape[0], at_vertices.split(1, dim=1)
        trust = weight / (weight + 0.1) / (1 + (motion_mm / _MOVED_MM) * (motion_mm / _MOVED_MM))
        detail_mm = residual_mm.clamp(-_MAX_DETAIL_MM, _MAX_DETAIL_MM) * trust
        fields = torch.cat([neutral_mm - self.mean_mm + detail_mm * self.normals, at_vertices], dim=1)
        fields = fields.gather(2, self.cell_vertices.expand(count, 6, -1))
        images = (fields.unflatten(2, self.cell_weights.shape) * self.cell_weights).sum(2)
        right, up, forward, layers = images.split([1, 1, 1, 3], dim=1)
        flow = torch.cat([right, -up], dim=1) * (2 / PEN.width_mm)
        # One fixed-point iteration inverts the flow.
        inverse = _sample(flow, self.cells - flow.permute(0, 2, 3, 1))
        source = self.pixels - functional.interpolate(inverse, PEN.size, mode="bilinear").permute(0, 2, 3, 1)
        height, on_face = _sample(self.mean_image.expand(count, -1, -1, -1), source).split(1, dim=1)
        height = height / on_face.clamp_min(0.5) + _sample(forward, source)
        return (height.clamp_min(1) * (on_face > 0.5).float()).squeeze(1), layers


def _sample(image: Tensor, places: Tensor) -> Tensor:
    return functional.grid_sample(image, places, align_corners=False)
