"""The pose- and expression-normalized (PEN) depth image: a neutral face rendered from the front."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.morphable.face_model import FaceModel
from recognition.morphable.pen import PEN


class Normalizer(nn.Module):
    """An orthographic renderer without a z-buffer.

    Any face is a small deformation of the mean face, so its image is a backward warp of the mean's. That
    takes a few texture look-ups of fixed size, where a rasterizer would scatter.
    """

    pixels: Tensor
    mean_image: Tensor

    def __init__(self, model: FaceModel) -> None:
        super().__init__()
        self.model = model
        identity = torch.eye(2, 3)[None]
        self.register_buffer("pixels", functional.affine_grid(identity, [1, 1, PEN.size, PEN.size], False))
        on_face = model.frontal_z.isfinite().float()
        height = (model.frontal_z + PEN.floor_mm).nan_to_num()
        self.register_buffer("mean_image", torch.stack([height, on_face])[None])

    def forward(self, neutral_mm: Tensor) -> Tensor:
        """Heights (B, 128, 128) toward the viewer, 0 off the face, from neutral vertices (B, V, 3)."""
        model, count = self.model, len(neutral_mm)
        displacement = functional.embedding_bag(
            model.frontal_vertices,
            (neutral_mm - model.mean_mm).transpose(0, 1).flatten(1),
            mode="sum",
            per_sample_weights=model.frontal_weights,
        )
        side = round(len(displacement) ** 0.5)
        right, up, forward = displacement.T.reshape(count, 3, 1, side, side).unbind(1)
        flow = torch.cat([right, -up], dim=1) * (2 / PEN.width_mm)
        # One fixed-point iteration inverts the flow.
        first_guess = functional.interpolate(flow, PEN.size, mode="bilinear")
        source = self.pixels - _sample(flow, self.pixels - first_guess.permute(0, 2, 3, 1)).permute(
            0, 2, 3, 1
        )
        height, on_face = _sample(self.mean_image.expand(count, -1, -1, -1), source).unbind(1)
        height = height / on_face.clamp_min(0.5) + _sample(forward, source)[:, 0]
        return height.clamp_min(1) * (on_face > 0.5)


def _sample(image: Tensor, places: Tensor) -> Tensor:
    return functional.grid_sample(image, places, align_corners=False)
