"""From a depth frame to the places where the detector sees a head.

Depth gives scale, so the frame is shrunk three times, each for one octave of distance. In all three a head
is 13 to 26 pixels wide, and one small network serves them all.
"""

import math
import statistics
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from recognition.deep.runtimes.runtime import Runtime
from recognition.models.parts import Part
from sensors.frame import DepthFrame, millimetres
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
    min_score: float = 0.3
    peaks: int = 32
    """How many of the heat map's peaks enter non-maximum suppression."""
    max_candidates: int = 8
    same_face_mm: float = 110.0
    """No two heads have their faces closer together than this."""


DETECTION = DetectorSettings()


def candidates_mm(runtime: Runtime, frame: DepthFrame) -> list[np.ndarray]:
    """Points (3,) in camera axes that may be on faces, the likeliest first."""
    pyramid = _pyramid(frame.intrinsics)
    canvas, points = pyramid.footprints_mm(frame), list[np.ndarray]()
    for _, pixel in peaks(runtime, canvas, pyramid.focals_px)[: DETECTION.peaks]:
        if footprint_mm := surface_near(
            canvas, pixel, DETECTION.min_footprint_mm, DETECTION.max_footprint_mm
        ):
            point = pyramid.point_mm(pixel, footprint_mm)
            if all(math.dist(point, other) > DETECTION.same_face_mm for other in points):
                points.append(point)
    return points[: DETECTION.max_candidates]


def peaks(
    runtime: Runtime, footprints_mm: np.ndarray, focals_px: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """The logit and pixel (2,) of each head in an image of depth over focal length, the likeliest first."""
    ((output,),) = runtime.run(Part.DETECT, footprints_mm[None], focals_px)
    logits, least = output[0], math.log(DETECTION.min_score / (1 - DETECTION.min_score))
    rows, columns = np.nonzero((logits > least) & (logits >= cv2.dilate(logits, np.ones((3, 3), np.uint8))))
    pixels = STRIDE * (np.array([columns, rows]) + output[1:, rows, columns]).T
    return sorted(zip(logits[rows, columns].tolist(), pixels, strict=True), key=lambda peak: -peak[0])


def surface_near(
    depth: np.ndarray, pixel: np.ndarray, low: float, high: float, step: int = 1
) -> float | None:
    """The median of the 5x5 samples around a pixel (2,) that lie between two depths, if enough do."""
    columns, rows = (
        [at for at in range(round(centre) - 2 * step, round(centre) + 3 * step, step) if 0 <= at < size]
        for centre, size in zip(pixel.tolist(), depth.shape[::-1], strict=True)
    )
    near = [z for z in depth[rows][:, columns].ravel().tolist() if low < z < high]
    return statistics.median(near) if len(near) >= 4 else None


@dataclass(frozen=True)
class _Level:
    focal_px: float
    left: int
    top: int
    width: int
    height: int


class _Pyramid:
    """One camera's levels on a canvas: the largest on the left, the other two one above the other."""

    def __init__(self, lens: Intrinsics) -> None:
        def level(focal_px: float, left: int, top: int) -> _Level:
            sides = lens.width * focal_px / lens.fx, lens.height * focal_px / lens.fy
            return _Level(focal_px, left + margin, top + margin, *(max(round(side), 1) for side in sides))

        self._lens, margin, focals_px = lens, DETECTION.margin_px, DETECTION.level_focals_px
        large = level(focals_px[0], 0, 0)
        middle = level(focals_px[1], large.left + large.width, 0)
        small = level(focals_px[2], large.left + large.width, middle.top + middle.height)
        self._levels = {one.focal_px: one for one in (large, middle, small)}
        height = max(large.top + large.height, small.top + small.height) + margin
        self.focals_px = np.empty((height, middle.left + middle.width + margin), np.float32)
        for one in self._levels.values():
            row, column = (start - margin // 2 if start > margin else 0 for start in (one.top, one.left))
            self.focals_px[row:, column:] = one.focal_px

    def footprints_mm(self, frame: DepthFrame) -> np.ndarray:
        """The canvas: depth over focal length."""
        canvas = np.zeros(self.focals_px.shape, np.uint16)
        for one in self._levels.values():
            canvas[one.top : one.top + one.height, one.left : one.left + one.width] = cv2.resize(
                frame.depth, (one.width, one.height), interpolation=cv2.INTER_NEAREST_EXACT
            )
        return millimetres(canvas, frame.unit_mm) / self.focals_px

    def point_mm(self, pixel: np.ndarray, footprint_mm: float) -> np.ndarray:
        """In camera axes, from a place (2,) on the canvas."""
        column, row = pixel.astype(int).clip(0, np.subtract(self.focals_px.shape[::-1], 1))
        one, lens = self._levels[self.focals_px[row, column].item()], self._lens
        shares = ((pixel - (one.left, one.top) + 0.5) / (one.width, one.height)).clip(0, 1)
        return lens.rays(shares * (lens.width, lens.height) - 0.5) * footprint_mm * one.focal_px


_pyramid = lru_cache(maxsize=8)(_Pyramid)
