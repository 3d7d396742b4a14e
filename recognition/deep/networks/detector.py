"""Finds heads in depth alone.

Depth gives scale, so the frame is shrunk three times, each for one octave of distance. In all three a head
is 13 to 26 pixels wide, and one small network serves them all.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.networks.layers import Convolution, Residual
from sensors.lens import Intrinsics

LEVEL_FOCALS_PX = (160.0, 80.0, 40.0)
# A pixel's width on the face. The levels overlap a little, and reach from 0.22 to 2.3 m.
MIN_FOOTPRINT_MM, MAX_FOOTPRINT_MM = 5.5, 14.5
STRIDE = 4
# Empty canvas around each level, so that a face at the image's edge sees neither padding nor its neighbour.
MARGIN_PX = 12
MIN_SCORE = 0.3
PEAKS, MAX_CANDIDATES = 32, 8
# Undistorted rays are interpolated from a grid of this side, to well within a pixel.
RAY_GRID = 33
# No two heads have their faces closer together than this.
SAME_FACE_MM = 110.0


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Convolution(4, 16, 2), Convolution(16, 32, 2), Residual(32, 2), Residual(32)
        )
        self.head = nn.Conv2d(32, 3, 1)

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

    def candidates_mm(self, z_mm: Tensor, lens: Intrinsics) -> tuple[Tensor, Tensor]:
        """MAX_CANDIDATES points (N, 3) in a depth image (H, W), and which of them (N,) may be on faces.

        Those come first, the likeliest foremost.
        """
        pyramid = _pyramid(lens, z_mm.device)
        canvas = pyramid.footprints_mm(z_mm)
        output = self(canvas[None], pyramid.focals_px)[0]
        logits = output[:1].masked_fill(output[:1] < functional.max_pool2d(output[:1], 3, 1, 1), -100)
        best, cells = logits.flatten().topk(PEAKS)
        corners = torch.stack([cells % output.shape[2], cells // output.shape[2]])
        peaks_px = ((corners + output[1:].flatten(1)[:, cells]) * STRIDE).T
        footprints = surface_near(canvas, peaks_px, MIN_FOOTPRINT_MM, MAX_FOOTPRINT_MM)
        likely = (best.sigmoid() > MIN_SCORE) & footprints.isfinite()
        points = pyramid.points_mm(peaks_px, footprints.nan_to_num(MAX_FOOTPRINT_MM))

        # A peak gives way to a likelier one nearby that stands. Each round settles one more link of a chain.
        beats = ((points[:, None] - points).norm(dim=2) <= SAME_FACE_MM).triu(1)
        stands = likely
        for _ in range(3):
            stands = likely & ~(beats & stands[:, None]).any(0)
        chosen = stands.int().argsort(descending=True, stable=True)[:MAX_CANDIDATES]
        return points[chosen], stands[chosen]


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
    """One lens's levels on a canvas: the largest on the left, the other two one above the other."""

    def __init__(self, lens: Intrinsics, device: torch.device) -> None:
        self._sizes = [
            (max(round(lens.height * focal / lens.fy), 1), max(round(lens.width * focal / lens.fx), 1))
            for focal in LEVEL_FOCALS_PX
        ]
        large, middle, _ = np.add(self._sizes, MARGIN_PX)
        self._corners = (MARGIN_PX + np.array([(0, 0), (0, large[1]), (middle[0], large[1])])).tolist()
        levels = torch.zeros(*(np.add(self._corners, self._sizes).max(0) + MARGIN_PX), 5)
        for focal, (top, left), (height, width) in zip(
            LEVEL_FOCALS_PX, self._corners, self._sizes, strict=True
        ):
            row, column = (start - MARGIN_PX // 2 if start > MARGIN_PX else 0 for start in (top, left))
            levels[row:, column:] = torch.tensor([left, top, width, height, focal])
        self.focals_px, self._levels = levels[..., 4].contiguous().to(device), levels.to(device)
        edges = (np.linspace(-0.5, size - 0.5, RAY_GRID) for size in (lens.width, lens.height))
        rays = lens.rays(np.stack(np.meshgrid(*edges), axis=-1))
        self._rays = torch.from_numpy(rays).permute(2, 0, 1)[None].to(device)

    def footprints_mm(self, z_mm: Tensor) -> Tensor:
        """The canvas: depth over focal length."""
        canvas = torch.zeros_like(self.focals_px)
        for focal, (top, left), (height, width) in zip(
            LEVEL_FOCALS_PX, self._corners, self._sizes, strict=True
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
