"""Face crops of a fixed size in millimetres, seen through a virtual camera that looks at the face."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.batch import Batch
from sensors.lens import Intrinsics

CROP_SIZE = 128
CROP_WIDTH_MM = 256.0
PIXEL_MM = CROP_WIDTH_MM / CROP_SIZE
CROP_DEPTH_MM = 160.0
"""Whatever is further than this behind the centre is background."""
ANCHOR_MM = np.array([0.0, 5.0, -45.0])
"""The point, in head axes, that crops look at. Unlike the nose tip, it lies over the head in profile too."""
# Interpolating across a larger step would invent surface between a face and what is behind it.
MAX_BLEND_MM = 5.0


@dataclass(frozen=True, eq=False)
class Crops(Batch):
    """Crop axes are the virtual camera's, with their origin at the centre of the crop."""

    relief_mm: Tensor
    """(B, 128, 128): z in crop axes; CROP_DEPTH_MM for background and holes."""
    distance_mm: Tensor
    """(B,) from the camera to the centre."""
    to_camera: Tensor
    """(B, 3, 3): the rotation from crop axes to camera axes."""

    @property
    def centre_mm(self) -> Tensor:
        """(B, 3) in camera axes."""
        return self.to_camera[..., 2] * self.distance_mm[:, None]


def crop_faces(z_mm: Tensor, lens: Intrinsics, centres_mm: Tensor | np.ndarray) -> Crops:
    """Resample a depth image (H, W) around points (B, 3) in camera axes."""
    centres = torch.as_tensor(centres_mm, dtype=z_mm.dtype, device=z_mm.device)
    distance, forward = centres.norm(dim=1), functional.normalize(centres)
    camera_down = torch.eye(3, device=z_mm.device)[1:2]
    right = functional.normalize(torch.linalg.cross(camera_down, forward))
    to_camera = torch.stack([right, torch.linalg.cross(forward, right), forward], dim=2)
    steps = (to_camera[..., :2] / distance[:, None, None]).unbind(2)
    axis = pixel_places_mm(z_mm.device)[0, :, 0]
    along_row, along_column = (step[..., None] * axis for step in steps)
    # Each coordinate stays a plane of its own in memory, which makes the projection several times faster.
    rays = ((forward[..., None] + along_column)[..., None] + along_row[:, :, None]).flatten(2).mT
    columns, rows = lens.project(rays)
    places = torch.stack([(2 * columns + 1) / lens.width - 1, (2 * rows + 1) / lens.height - 1], dim=-1)
    smooth, nearest = (
        functional.grid_sample(z_mm[None, None], places[None], mode, align_corners=False)[0, 0]
        for mode in ("bilinear", "nearest")
    )
    z = torch.where((smooth - nearest).abs() < MAX_BLEND_MM, smooth, nearest)
    relief = (z / rays[..., 2] - distance[:, None]).clamp_max(CROP_DEPTH_MM)
    relief = torch.where(nearest > 0, relief, CROP_DEPTH_MM)
    return Crops(relief.unflatten(1, (CROP_SIZE, CROP_SIZE)), distance, to_camera)


@cache
def pixel_places_mm(device: torch.device) -> Tensor:
    """(128, 128, 2): where each pixel's ray crosses the plane through the centre."""
    with torch.inference_mode(False):
        axis = (torch.arange(CROP_SIZE, device=device) - (CROP_SIZE - 1) / 2) * PIXEL_MM
        return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)
