"""Finds heads in depth alone.

Depth gives scale, so the frame is shrunk three times, each for one octave of distance. In all three a head
is 13 to 26 pixels wide, and one small network serves them all.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.layers import Convolution, Residual
from sensors.lens import Intrinsics

LEVEL_FOCALS_PX = (160.0, 80.0, 40.0)
# A pixel's width on the face. The levels overlap a little, and reach from 0.22 to 2.3 m.
MIN_FOOTPRINT_MM, MAX_FOOTPRINT_MM = 5.5, 14.5
STRIDE = 4
# Empty canvas around each level, so that a face at the image's edge sees neither padding nor its neighbour.
MARGIN_PX = 12
MIN_SCORE = 0.3
MAX_CANDIDATES = 8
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
        present = footprint_mm > 0
        log_size = (footprint_mm.clamp_min(0.1) / 9).log()
        slopes = [
            functional.softsign((log_size - log_size.roll(1, axis)) * focal_px) * present.roll(1, axis)
            for axis in (-1, -2)
        ]
        features = torch.stack([*slopes, log_size.clamp(-1.5, 1.5), torch.ones_like(log_size)], dim=-1)
        return self.head(self.body((features * present[..., None]).permute(0, 3, 1, 2)))

    def candidates_mm(self, z_mm: Tensor, lens: Intrinsics) -> np.ndarray:
        """Points (N, 3) on what may be faces in a depth image (H, W), likeliest first."""
        canvas, focals, levels = _pyramid(z_mm, lens)
        output = self(canvas[None], focals)[0]
        logits = output[:1].masked_fill(output[:1] < functional.max_pool2d(output[:1], 3, 1, 1), -100)
        best, cells = logits.flatten().topk(min(4 * MAX_CANDIDATES, logits.numel()))
        places = (
            torch.stack([cells % output.shape[2], cells // output.shape[2]]) + output[1:].flatten(1)[:, cells]
        )
        peaks = torch.cat([best.sigmoid()[None], places * STRIDE]).T.cpu().numpy()
        footprints = canvas.cpu().numpy()

        found: list[np.ndarray] = []
        for _, x, y in peaks[peaks[:, 0] > MIN_SCORE]:
            left, width, height, focal = next((at for at in levels if x >= at[0] - MARGIN_PX / 2), levels[-1])
            footprint = surface_near(footprints, x, y, MIN_FOOTPRINT_MM, MAX_FOOTPRINT_MM)
            if footprint is not None:
                pixel = (np.array([x - left, y - MARGIN_PX]) + 0.5) * (
                    lens.width / width,
                    lens.height / height,
                ) - 0.5
                point = lens.rays(pixel) * footprint * focal
                if all(np.linalg.norm(point - other) > SAME_FACE_MM for other in found):
                    found.append(point)
        return np.array(found[:MAX_CANDIDATES]).reshape(-1, 3)


def surface_near(
    depth: np.ndarray, x: float, y: float, low: float, high: float, step: int = 1
) -> float | None:
    """The median of the 5x5 samples around a pixel that lie between two depths, if enough do."""
    left, top, reach = round(x), round(y), 2 * step
    rows, columns = (slice(max(at - reach, 0), max(at + reach + 1, 0), step) for at in (top, left))
    near = depth[rows, columns]
    near = near[(near > low) & (near < high)]
    return float(np.median(near)) if near.size >= 4 else None


def _pyramid(z_mm: Tensor, lens: Intrinsics) -> tuple[Tensor, Tensor, list[tuple[float, int, int, float]]]:
    """The levels side by side, each column's focal length, and each level's place, rightmost first."""
    sizes = [
        (max(round(lens.height * focal / lens.fy), 1), max(round(lens.width * focal / lens.fx), 1))
        for focal in LEVEL_FOCALS_PX
    ]
    canvas = z_mm.new_zeros(
        sizes[0][0] + 2 * MARGIN_PX, MARGIN_PX + sum(width + MARGIN_PX for _, width in sizes)
    )
    focals = z_mm.new_zeros(canvas.shape[1])
    levels: list[tuple[float, int, int, float]] = []
    left = MARGIN_PX
    for focal, (height, width) in zip(LEVEL_FOCALS_PX, sizes, strict=True):
        shrunk = functional.interpolate(z_mm[None, None], (height, width), mode="nearest-exact")
        canvas[MARGIN_PX : MARGIN_PX + height, left : left + width] = shrunk[0, 0] / focal
        focals[left:] = focal
        levels.insert(0, (left, width, height, focal))
        left += width + MARGIN_PX
    return canvas, focals, levels
