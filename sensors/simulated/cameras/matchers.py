"""Matchers, which find each pixel of one image again in the same row of another."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numba
import numpy as np

Matcher = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes uint8 images (H, W) and (H, W + N - 1). Returns the shifts (H, W) from 0 to N - 1 at which the first
one's pixels lie in the second, and NaN where it is in doubt."""


@dataclass(frozen=True)
class Census:
    """Hamming distances between census transforms, summed over a Gaussian window, much as in a RealSense."""

    radius_px: int = 3
    """At most 3, since the transform must fit in 64 bits."""
    window_px: float = 4.0
    """One sigma."""
    uniqueness: float = 0.1
    """The share by which the best cost must beat the second best."""
    roundness: float = 0.5
    """The subpixel part comes from a V through the costs at 0, and from a parabola at 1. A shape that does
    not suit the dots draws it towards whole or half pixels."""

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        radius = self.radius_px
        ours, theirs = (_census(np.pad(image, radius, "edge"), radius) for image in (left, right))
        per_bit = np.uint8(255 // (2 * radius + 1) ** 2)
        # In 8 bits, this is four times as fast as GaussianBlur.
        window = cv2.getGaussianKernel(int(6 * self.window_px) | 1, self.window_px, cv2.CV_32F)
        costs = [
            cv2.sepFilter2D(np.bitwise_count(ours ^ shifted) * per_bit, -1, window, window)
            for shifted in _shifted(theirs, left)
        ]
        return _best_shifts(np.array(costs), self.uniqueness, self.roundness)


@dataclass(frozen=True)
class Correlation:
    """Cross-correlation of locally normalized images over a square window, much as in a Kinect v1."""

    window_px: int = 9
    uniqueness: float = 0.15

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        ours, theirs = (self._normalized(image.astype(np.float32)) for image in (left, right))
        # Between images of unit variance, the mean squared difference is 2 - 2 * correlation.
        costs = [
            cv2.convertScaleAbs(self._mean(np.square(ours - shifted)), alpha=255 / 2)
            for shifted in _shifted(theirs, left)
        ]
        return _best_shifts(np.array(costs), self.uniqueness, 1.0)

    def _normalized(self, image: np.ndarray) -> np.ndarray:
        contrast = image - self._mean(image)
        return contrast / np.sqrt(self._mean(np.square(contrast)) + 1)

    def _mean(self, image: np.ndarray) -> np.ndarray:
        return cv2.blur(image, (self.window_px, self.window_px))


@dataclass(frozen=True)
class BlockMatching:
    """OpenCV's StereoBM: absolute differences of the images' gradients, over a square window."""

    window_px: int = 13
    uniqueness: float = 0.1

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        matcher = cv2.StereoBM.create(blockSize=self.window_px)
        matcher.setUniquenessRatio(round(100 * self.uniqueness))
        return opencv_shifts(matcher, left, right)


def opencv_shifts(matcher: cv2.StereoMatcher, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """As a `Matcher`. OpenCV wants images of one size, counts the other way, and searches in sixteens."""
    last_shift, rim = right.shape[1] - left.shape[1], matcher.getBlockSize()
    searched = (last_shift // 16 + 1) * 16
    matcher.setNumDisparities(searched)
    width = searched + left.shape[1] + rim
    padded = (np.pad(image, ((rim, rim), (width - image.shape[1], rim)), "edge") for image in (left, right))
    sixteenths = matcher.compute(*padded)[rim:-rim, searched + rim : -rim]
    shifts = last_shift - sixteenths.astype(np.float32) / 16
    return np.where((shifts > 0) & (shifts < last_shift), shifts, np.nan)


def _shifted(right: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Views (N, H, W) of the right image at every shift."""
    return np.lib.stride_tricks.sliding_window_view(right, left.shape)[0]


@numba.njit(cache=True, nogil=True)
def _census(padded: np.ndarray, radius: int) -> np.ndarray:
    """For each pixel, a bit for every neighbour that says whether it is darker."""
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    bits = np.zeros((height, width), np.int64)
    for y in range(height):
        row, centre = bits[y], padded[y + radius, radius:]
        for down in range(2 * radius + 1):
            for across in range(2 * radius + 1):
                neighbour = padded[y + down, across:]
                for x in range(width):
                    row[x] = 2 * row[x] + (neighbour[x] < centre[x])
    return bits


@numba.njit(cache=True, nogil=True)
def _best_shifts(costs: np.ndarray, uniqueness: float, roundness: float) -> np.ndarray:
    """Winner takes all over costs (N, H, W), if it is unique and the right image chooses it in return."""
    count, height, width = costs.shape
    shifts = np.full((height, width), np.nan, np.float32)
    for y in range(height):
        # A cost and its shift share one number, so that plain minima find both.
        ours, theirs = np.full(width, 0xFFFF, np.uint16), np.full(width + count, 0xFFFF, np.uint16)
        second = np.full(width, 0xFF, np.uint8)
        for shift in range(count):
            row, opposite = costs[shift, y], theirs[shift:]
            for x in range(width):
                ranked = np.uint16(row[x] << 8 | shift)
                ours[x], opposite[x] = min(ours[x], ranked), min(opposite[x], ranked)
        for shift in range(count):
            row = costs[shift, y]
            for x in range(width):
                is_rival = abs((ours[x] & 0xFF) - shift) > 1
                second[x] = min(second[x], row[x] if is_rival else np.uint8(0xFF))
        for x in range(width):
            best, cost = ours[x] & 0xFF, float(ours[x] >> 8)
            mutual = abs((theirs[x + best] & 0xFF) - best) <= 1
            if 0 < best < count - 1 and mutual and cost < (1 - uniqueness) * second[x]:
                before, after = costs[best - 1, y, x] - cost, costs[best + 1, y, x] - cost
                rise = max(before, after) + roundness * min(before, after)
                shifts[y, x] = best + (before - after) / (2 * rise)
    return shifts
