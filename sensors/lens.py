"""Camera geometry: millimetres in OpenCV's axes (x right, y down, z forward), pixel centres at integers."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from sensors.errors import FrameError

MAX_FIELD_OF_VIEW_DEG = 150
"""The widest depth cameras see 120. A search for faces takes memory by the square of the view's width."""
_MAX_SIDE_IN_FOCAL_LENGTHS = 2 * math.tan(math.radians(MAX_FIELD_OF_VIEW_DEG / 2))

# OpenCV's default of five iterations leaves whole pixels of error at the rim of a Kinect lens.
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole with OpenCV's rational distortion: none, or (k1, k2, p1, p2, k3, k4, k5, k6)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        try:
            given = tuple(float(k) for k in self.distortion)
            finite = all(map(math.isfinite, (self.width, self.height, self.fx, self.fy, self.cx, self.cy)))
        except (TypeError, ValueError, OverflowError) as error:
            raise FrameError("intrinsics must be numbers, and distortion a sequence of them") from error
        if not (finite and all(map(math.isfinite, given))):
            raise FrameError("intrinsics must be finite numbers")
        if len(given) > 8:
            raise FrameError(f"distortion has at most 8 coefficients, not {len(given)}")
        for name, focal_px in (("width", self.fx), ("height", self.fy)):
            side = getattr(self, name)
            if side < 0 or side != int(side):
                raise FrameError(f"{name} must be a whole number of pixels, not {side:g}")
            if focal_px <= 0:
                raise FrameError(f"focal lengths must be positive, not {focal_px:g}")
            if side > _MAX_SIDE_IN_FOCAL_LENGTHS * focal_px:
                raise FrameError(
                    f"a focal length of {focal_px:g} over {side:g} pixels is a field of view above the limit "
                    f"of {MAX_FIELD_OF_VIEW_DEG} degrees; focal lengths are in pixels, not millimetres"
                )
            object.__setattr__(self, name, int(side))
        object.__setattr__(self, "distortion", (*given, *[0.0] * (8 - len(given))) if any(given) else ())

    @classmethod
    def centred(cls, width: int, height: int, focal_px: float) -> "Intrinsics":
        return cls(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    def cropped(self, left: int, top: int, width: int, height: int) -> "Intrinsics":
        return replace(self, width=width, height=height, cx=self.cx - left, cy=self.cy - top)

    def mirrored(self) -> "Intrinsics":
        """Those of the image with its columns in reverse order."""
        k1, k2, p1, p2, *rest = self.distortion or (0.0,) * 4
        return replace(self, cx=self.width - 1 - self.cx, distortion=(k1, k2, p1, -p2, *rest))

    def turned(self, degrees: int) -> "Intrinsics":
        """Those of the image turned clockwise by a multiple of 90 degrees."""
        if not degrees % 360:
            return self
        k1, k2, p1, p2, *rest = self.distortion or (0.0,) * 4
        centre = self.height - 1 - self.cy, self.cx
        once = Intrinsics(self.height, self.width, self.fy, self.fx, *centre, (k1, k2, p2, -p1, *rest))
        return once.turned(degrees - 90)

    def turned_pixel(self, column: float, row: float, degrees: int) -> tuple[float, float]:
        """Where a pixel lands in that image."""
        right, bottom = self.width - 1 - column, self.height - 1 - row
        return ((column, row), (bottom, column), (right, bottom), (row, right))[degrees // 90 % 4]

    def project(self, points: Any) -> tuple[Any, Any]:
        """Pixel columns and rows (...) of points (..., 3), for numpy arrays and torch tensors alike."""
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        if self.distortion:
            k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion
            r2, xy = x * x + y * y, 2 * x * y
            gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = x * gain + p1 * xy + p2 * (r2 + 2 * x * x), y * gain + p2 * xy + p1 * (r2 + 2 * y * y)
        return x * self.fx + self.cx, y * self.fy + self.cy

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Directions (..., 3) with z = 1 through pixels (..., 2); times depth they are points."""
        plane = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        if self.distortion and plane.size:
            plane = _undistort(plane.reshape(-1, 1, 2) * self.fx, self).reshape(plane.shape)
        return np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1).astype(np.float32)


def _undistort(centred_px: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    matrix, coefficients = np.diag([intrinsics.fx, intrinsics.fx, 1.0]), np.array(intrinsics.distortion)
    # OpenCV 5 folded undistortPointsIter into undistortPoints.
    solve = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    return solve(centred_px, matrix, coefficients, R=None, P=None, criteria=_UNDISTORT_CRITERIA)


def pixel_grid(width: int, height: int) -> np.ndarray:
    """(256, 2) pixels from edge to edge: enough to pin a lens down."""
    return np.array([(u, v) for u in np.linspace(0, width - 1, 16) for v in np.linspace(0, height - 1, 16)])


def fit_distortion(pinhole: Intrinsics, pixels: np.ndarray, rays: np.ndarray) -> Intrinsics:
    """The pinhole with the k1, k2, p1, p2 and k3 that best take rays (N, 2), at z = 1, to pixels (N, 2)."""
    shift = (pixels - (pinhole.cx, pinhole.cy)) / (pinhole.fx, pinhole.fy) - rays
    terms = np.concatenate(_distortion_terms(rays))
    return replace(pinhole, distortion=tuple(np.linalg.lstsq(terms, shift.T.ravel())[0]))


def fit_intrinsics(width: int, height: int, pixels: np.ndarray, rays: np.ndarray) -> Intrinsics:
    """As `fit_distortion`, where the pinhole is unknown too."""
    (fx, cx), (fy, cy) = (
        np.linalg.lstsq(np.column_stack([along, np.ones_like(along), terms]), place)[0][:2].tolist()
        for along, terms, place in zip(rays.T, _distortion_terms(rays), pixels.T, strict=True)
    )
    return fit_distortion(Intrinsics(width, height, fx, fy, cx, cy), pixels, rays)


def _distortion_terms(rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, 5) each: how far k1, k2, p1, p2 and k3 move a ray along x, and along y."""
    x, y = rays.T
    r2 = x * x + y * y
    return (
        np.stack([x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3], axis=1),
        np.stack([y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3], axis=1),
    )


@lru_cache(maxsize=4)
def ray_map(intrinsics: Intrinsics) -> np.ndarray:
    """The read-only rays (height, width, 3) of every pixel."""
    pixels = np.meshgrid(np.arange(intrinsics.width), np.arange(intrinsics.height))
    rays = intrinsics.rays(np.stack(pixels, axis=-1))
    rays.flags.writeable = False
    return rays
