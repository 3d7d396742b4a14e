"""How well a camera is doing, from a few seconds of its frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sensors.frame import DepthFrame

_STRIDE_PX = 4
"""Noise is correlated over about this distance, so more pixels would add little."""


@dataclass(frozen=True)
class Health:
    fps: float
    fill: float
    """The share of pixels with a measurement."""
    distance_mm: float | None
    """The median over the middle of the image; None if nothing there was measured throughout."""
    noise_mm: float | None
    """The median there of each pixel's standard deviation over time, which takes a still scene."""


def measure_health(frames: Iterable[DepthFrame], seconds: float) -> Health:
    times_s, fills, middles_mm = [], [], []
    for frame in frames:
        z_mm = frame.millimetres()
        height, width = z_mm.shape
        times_s.append(frame.timestamp_s)
        fills.append(np.count_nonzero(z_mm) / z_mm.size)
        middles_mm.append(
            z_mm[height // 4 : -height // 4 : _STRIDE_PX, width // 4 : -width // 4 : _STRIDE_PX].copy()
        )
        if times_s[-1] - times_s[0] >= seconds:
            break
    middle_mm = np.stack(middles_mm)
    steady_mm = middle_mm[:, middle_mm.all(axis=0)]
    return Health(
        fps=(len(times_s) - 1) / (times_s[-1] - times_s[0]),
        fill=float(np.mean(fills)),
        distance_mm=float(np.median(steady_mm)) if steady_mm.size else None,
        noise_mm=float(np.median(steady_mm.std(axis=0))) if steady_mm.size else None,
    )
