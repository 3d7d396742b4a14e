"""librealsense's filters, with its defaults. They are written out because some systems lack it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numba
import numpy as np

from sensors.frame import DepthFrame

_DISPARITY_STEPS_PER_PX = 32


@dataclass(frozen=True)
class SpatialFilter:
    """A running average along rows and columns, both ways, that starts afresh at each step in depth."""

    alpha: float = 0.5
    """The weight of the new pixel, from 0.25 to 1."""
    delta: int = 20
    """The least step, from 1 to 50: in depth units, or in 32nds of a pixel of disparity."""
    iterations: int = 2
    baseline_mm: float = 0.0
    """With a baseline it filters disparity, as realsense-viewer does, and without one depth."""

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        image, of_depth = frame.depth.astype(np.float32), not self.baseline_mm
        product = self.baseline_mm * frame.intrinsics.fx * _DISPARITY_STEPS_PER_PX / frame.unit_mm
        if not of_depth:
            np.divide(product, image, out=image, where=image > 0)
        # Along rows of depth, and only there, the library also smooths a step of exactly delta.
        sweeps = (image.T, self.delta + of_depth), (image, self.delta)
        for lines, delta in sweeps * self.iterations:
            _sweep(lines, self.alpha, delta, of_depth)
            _sweep(lines[::-1], self.alpha, delta, of_depth)
        if not of_depth:
            np.divide(product, image, out=image, where=image > 0)
        return replace(frame, depth=np.rint(image).astype(np.uint16))


@dataclass(frozen=True)
class Decimation:
    """The median of the measured pixels in each block. For factors above 3 the library takes the mean."""

    factor: int = 2

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        lens, factor = frame.intrinsics, self.factor
        height, width = lens.height // factor, lens.width // factor
        blocks = frame.depth[: height * factor, : width * factor].reshape(height, factor, width, factor)
        blocks = np.sort(blocks.swapaxes(1, 2).reshape(height, width, -1))
        lower_middle = -1 - np.count_nonzero(blocks, axis=2, keepdims=True) // 2
        depth = np.take_along_axis(blocks, lower_middle, axis=2)[..., 0]
        # The library's intrinsics, which are a fraction of a pixel off.
        scaled = {name: getattr(lens, name) / factor for name in ("fx", "fy", "cx", "cy")}
        return replace(frame, depth=depth, intrinsics=replace(lens, width=width, height=height, **scaled))


@dataclass(frozen=True)
class HoleFilling:
    """Each hole takes the farthest of its neighbours above, to the left and below."""

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        return replace(frame, depth=_filled(frame.depth.copy()))


@dataclass(frozen=True)
class TemporalFilter:
    """A running average of each pixel over time, without the library's filling of holes from the past."""

    alpha: float = 0.4
    delta: int = 20

    def __call__(self, frames: Iterable[DepthFrame]) -> Iterator[DepthFrame]:
        last = np.zeros((), np.float32)
        for frame in frames:
            new = frame.depth.astype(np.float32)
            agree = (new > 0) & (last > 0) & (np.abs(new - last) < self.delta)
            new = np.where(agree, np.floor(self.alpha * new + (1 - self.alpha) * last), new)
            last = np.where(new > 0, new, last)
            yield replace(frame, depth=new.astype(np.uint16))


@numba.njit(cache=True, nogil=True)
def _sweep(lines: np.ndarray, alpha: float, delta: int, of_depth: bool) -> None:
    """Down the first axis, in place. Depth is rounded as it goes, and its steps count from the average."""
    before = lines[0].copy()
    for line in range(1, len(lines)):
        for x in range(lines.shape[1]):
            new = lines[line, x]
            if new > 0 and before[x] > 0 and abs(new - before[x]) < delta:
                average = alpha * new + (1 - alpha) * lines[line - 1, x]
                lines[line, x] = np.floor(average + 0.5) if of_depth else average
            before[x] = lines[line, x] if of_depth else new


@numba.njit(cache=True, nogil=True)
def _filled(depth: np.ndarray) -> np.ndarray:
    for y in range(1, depth.shape[0] - 1):
        for x in range(1, depth.shape[1]):
            if not depth[y, x]:
                depth[y, x] = depth[y - 1 : y + 2, x - 1 : x + 1].max()
    return depth
