"""Face crops of a fixed size in millimetres, seen through a virtual camera that looks at the face."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.batch import Batch
from sensors.lens import Intrinsics


@dataclass(frozen=True)
class CropFrame:
    """NetN is trained on crops in this frame, so changing it takes new weights."""

    size: int = 128
    """Pixels a side."""
    width_mm: float = 256.0
    depth_mm: float = 160.0
    """Whatever is further than this behind the centre is background."""
    anchor_mm: tuple[float, float, float] = (0.0, 5.0, -45.0)
    """The point, in head axes, that crops look at. Unlike the nose tip, it lies over the head in profile."""
    anchor_depth_mm: float = 30.0
    """A crop's centre lies on the skin, about this far in front of the anchor."""
    max_blend_mm: float = 5.0
    """Interpolating across a larger step would invent surface between a face and what is behind it."""

    @property
    def pixel_mm(self) -> float:
        return self.width_mm / self.size


CROP = CropFrame()


@dataclass(frozen=True, eq=False)
class Crops(Batch):
    """Crop axes are the virtual camera's, with their origin at the centre of the crop."""

    relief_mm: Tensor
    """(B, 128, 128): z in crop axes; CROP.depth_mm for background and holes."""
    distance_mm: Tensor
    """(B,) from the camera to the centre."""
    to_camera: Tensor
    """(B, 3, 3): the rotation from crop axes to camera axes."""

    @property
    def centre_mm(self) -> Tensor:
        """(B, 3) in camera axes."""
        return self.to_camera[..., 2] * self.distance_mm[:, None]


def crop_faces(z_mm: Tensor, intrinsics: Intrinsics, centres_mm: Tensor | np.ndarray) -> Crops:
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
    columns, rows = intrinsics.project(rays)
    places = torch.stack(
        [(2 * columns + 1) / intrinsics.width - 1, (2 * rows + 1) / intrinsics.height - 1], dim=-1
    )
    smooth, nearest = (
        functional.grid_sample(z_mm[None, None], places[None], mode, align_corners=False)[0, 0]
        for mode in ("bilinear", "nearest")
    )
    z = torch.where((smooth - nearest).abs() < CROP.max_blend_mm, smooth, nearest)
    relief = (z / rays[..., 2] - distance[:, None]).clamp_max(CROP.depth_mm)
    relief = torch.where(nearest > 0, relief, CROP.depth_mm)
    return Crops(relief.unflatten(1, (CROP.size, CROP.size)), distance, to_camera)


@cache
def pixel_places_mm(device: torch.device) -> Tensor:
    """(128, 128, 2): where each pixel's ray crosses the plane through the centre."""
    with torch.inference_mode(False):
        axis = (torch.arange(CROP.size, device=device) - (CROP.size - 1) / 2) * CROP.pixel_mm
        return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)
