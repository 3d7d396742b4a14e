"""HHA (Gupta et al., 2014): horizontal disparity, height, and the angle of the normal to gravity."""

import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.crop import CROP


def hha(relief_mm: Tensor, distance_mm: Tensor) -> Tensor:
    """(B, 3, 128, 128) in 0 to 1 from crops (B, 128, 128); all 0 where there is no surface.

    The usual encoding is scaled for rooms and finds gravity from their walls. Here each channel spans a
    head, and up is the virtual camera's.
    """
    present = (relief_mm < CROP.depth_mm).float()
    magnification = 1 + relief_mm / distance_mm[:, None, None]
    disparity = 0.55 - relief_mm / magnification / (2 * CROP.depth_mm)
    down = (torch.arange(CROP.size, device=relief_mm.device)[:, None] - (CROP.size - 1) / 2) / CROP.size
    height = 0.5 - down * magnification

    padded = functional.pad(relief_mm, (1, 1, 1, 1), mode="replicate")
    rightward = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    downward = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    spacing = 2 * CROP.pixel_mm * magnification
    run = (rightward * rightward + spacing * spacing).sqrt()
    angle = 0.5 + torch.atan(downward / run) / torch.pi
    return (torch.stack([disparity, height, angle], dim=1) * present[:, None]).clamp(0, 1)
