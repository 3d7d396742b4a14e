"""Finds heads in depth alone.

Depth gives scale, so the frame is shrunk three times, each for one octave of distance. In all three a head
is 13 to 26 pixels wide, and one small network serves them all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.networks.layers import Convolution, Residual
from sensors.lens import Intrinsics

STRIDE = 4
"""Input pixels for each cell of the network's output."""


@dataclass(frozen=True)
class DetectorSettings:
    level_focals_px: tuple[float, float, float] = (160.0, 80.0, 40.0)
    """The focal length of each level of the pyramid."""
    min_footprint_mm: float = 5.5
    """A pixel's width on the face, like the next. The levels overlap a little, and reach 0.22 to 2.3 m."""
    max_footprint_mm: float = 14.5
    margin_px: int = 12
    """Empty canvas around each level, so that a face at the edge sees neither padding nor the next level."""
    ray_grid: int = 33
    """Undistorted rays are interpolated from a grid of this side, to well within a pixel."""
    min_score: float = 0.3
    peaks: int = 32
    """How many of the heat map's peaks enter non-maximum suppression."""
    max_candidates: int = 8
    same_face_mm: float = 110.0
    """No two heads have their faces closer together than this."""


DETECTION = DetectorSettings()


class Detector(nn.Module):
    def __init__(self, widths: Sequence[int] = (16, 32)) -> None:
        super().__init__()
        first, second = widths
        self.body = nn.Sequential(
            Convolution(4, first, 2), Convolution(first, second, 2), Residual(second, 2), Residual(second)
        )
        self.head = nn.Conv2d(second, 3, 1)

    @classmethod
    def sized_for(cls, weights: Mapping[str, Tensor]) -> Self:
        return cls([len(weights[f"body.{layer}.0.weight"]) for layer in (0, 1)])

    def forward(self, footprint_mm: Tensor, focal_px: Tensor) -> Tensor:
        """(B, 3, H / 4, W / 4) from depth over focal length (B, H, W): a logit, and x, y offsets in cells."""
        present = footprint_mm.sign()
        log_size = (footprint_mm.clamp_min(0.1) / 9).log()
        slopes = [
            functional.softsign((log_size - log_size.roll(1, axis)) * focal_px) * present.roll(1, axis)
            for axis in (-1, -2)
        ]
        features = [*(feature * present for feature in (*slopes, log_size.clamp(-1.5, 1.5))), present]
        return self.head(
            self.body(torch.stack(features, dim=1).contiguous(memory_format=torch.channels_last))
        )

    def candidates_mm(
        self, z_mm: Tensor, intrinsics: Intrinsics, settings: DetectorSettings = DETECTION
    ) -> tuple[Tensor, Tensor]:
        """`max_candidates` points (N, 3) in a depth image (H, W), and which of them (N,) may be on faces.

        Those come first, in order of their scores.
        """
        pyramid = _pyramid(intrinsics, settings, z_mm.device)
        canvas = pyramid.footprints_mm(z_mm)
        output = self(canvas[None], pyramid.focals_px)[0]
        logits = output[:1].masked_fill(output[:1] < functional.max_pool2d(output[:1], 3, 1, 1), -100)
        best, cells = logits.flatten().topk(settings.peaks)
        corners = torch.stack([cells % output.shape[2], cells // output.shape[2]])
        peaks_px = ((corners + output[1:].flatten(1)[:, cells]) * STRIDE).T
        footprints = surface_near(canvas, peaks_px, settings.min_footprint_mm, settings.max_footprint_mm)
        likely = (best.sigmoid() > settings.min_score) & footprints.isfinite()
        points = pyramid.points_mm(peaks_px, footprints.nan_to_num(settings.max_footprint_mm))

        # Non-maximum suppression in fixed shapes. A suppressed peak suppresses no other, hence the rounds.
        suppresses = ((points[:, None] - points).norm(dim=2) <= settings.same_face_mm).triu(1)
        kept = likely
        for _ in range(3):
            kept = likely & ~(suppresses & kept[:, None]).any(0)
        chosen = kept.int().argsort(descending=True, stable=True)[: settings.max_candidates]
        return points[chosen], kept[chosen]


def surface_near(depth: Tensor, pixels: Tensor, low: float, high: float, step: int = 1) -> Tensor:
    """(N,): the median of the 5x5 samples around each pixel (N, 2) that lie between two depths.

    It is NaN where too few do.
    """
    height, width = depth.shape
    columns, rows = (
        pixels.round().long()[..., None] + torch.arange(-2, 3, device=depth.device) * step
    ).unbind(1)
    columns, rows = columns[:, None], rows[:, :, None]
    near = depth[rows.clamp(0, height - 1), columns.clamp(0, width - 1)]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    valid = (inside & (near > low) & (near < high)).flatten(1)
    count = valid.sum(1, keepdim=True)
    ordered = near.flatten(1).where(valid, torch.inf).sort().values
    middle = ordered.gather(1, torch.cat([(count - 1).clamp_min(0), count], dim=1) // 2).mean(1)
    return middle.where(count[:, 0] >= 4, torch.nan)


class _Pyramid:
    """One camera's levels on a canvas: the largest on the left, the other two one above the other."""

    def __init__(self, intrinsics: Intrinsics, settings: DetectorSettings, device: torch.device) -> None:
        self._level_focals_px, margin = settings.level_focals_px, settings.margin_px
        self._sizes = [
            (
                max(round(intrinsics.height * focal / intrinsics.fy), 1),
                max(round(intrinsics.width * focal / intrinsics.fx), 1),
            )
            for focal in self._level_focals_px
        ]
        large, middle, _ = np.add(self._sizes, margin)
        self._corners = (margin + np.array([(0, 0), (0, large[1]), (middle[0], large[1])])).tolist()
        levels = torch.zeros(*(np.add(self._corners, self._sizes).max(0) + margin), 5)
        for focal, (top, left), (height, width) in zip(
            self._level_focals_px, self._corners, self._sizes, strict=True
        ):
            row, column = (start - margin // 2 if start > margin else 0 for start in (top, left))
            levels[row:, column:] = torch.tensor([left, top, width, height, focal])
        self.focals_px, self._levels = levels[..., 4].contiguous().to(device), levels.to(device)
        edges = (
            np.linspace(-0.5, size - 0.5, settings.ray_grid) for size in (intrinsics.width, intrinsics.height)
        )
        rays = intrinsics.rays(np.stack(np.meshgrid(*edges), axis=-1))
        self._rays = torch.from_numpy(rays).permute(2, 0, 1)[None].to(device)

    def footprints_mm(self, z_mm: Tensor) -> Tensor:
        """The canvas: depth over focal length."""
        canvas = torch.zeros_like(self.focals_px)
        for focal, (top, left), (height, width) in zip(
            self._level_focals_px, self._corners, self._sizes, strict=True
        ):
            shrunk = functional.interpolate(z_mm[None, None], (height, width), mode="nearest-exact")
            canvas[top : top + height, left : left + width] = shrunk[0, 0] / focal
        return canvas

    def points_mm(self, pixels: Tensor, footprints_mm: Tensor) -> Tensor:
        """(N, 3) in camera axes, from places (N, 2) on the canvas."""
        (columns, rows), (height, width) = pixels.long().T, self.focals_px.shape
        corner, size, focal = self._levels[rows.clamp(0, height - 1), columns.clamp(0, width - 1)].split(
            2, dim=1
        )
        places = 2 * (pixels - corner + 0.5) / size - 1
        rays = functional.grid_sample(self._rays, places.clamp(-1, 1)[None, None], align_corners=True)
        return rays[0, :, 0].T * footprints_mm[:, None] * focal


_pyramid = lru_cache(maxsize=8)(_Pyramid)
