"""Tells when a room in which no face was found has not changed, and so need not be searched again."""

import math
from functools import reduce

import numpy as np

from sensors.frame import DepthFrame, millimetres

# Every frame is searched for this long after a change, so a face is found at once however slowly it comes.
SETTLE_S = 2.0
# An unchanged room is still searched this often, for a face that is found only now and then.
RECHECK_S = 2.0
# Neither method finds a face this far away.
REACH_MM = 2600.0
# Of the coarse sample. The furthest face is then 5 by 7 samples.
_FOCAL_PX = 80
# A change fills most of a square of samples, whereas noise is scattered.
_PATCH_SIDE, _MIN_CHANGED = 4, 9
# A sample has changed beyond this many times its usual step between frames: about three sigmas.
_USUAL_STEPS, _LEARNING_RATE = 4.0, 0.1
# That tolerance is a constant plus a part that grows with the square of the distance. At least it covers a
# Kinect v1's depth steps, and at most a D435's noise, so that motion is never learnt as noise.
_TOLERANCE_MM, _MIN_AT_1M_MM, _MAX_AT_1M_MM = 5.0, 4.0, 40.0
# Beside a step in depth that is higher than any within a face, a sample may flicker between the two sides.
_EDGE_MM = 150.0


class EmptyRoom:
    """Background subtraction on one sequence.

    Frames are compared with the room as it was at the last change, so slow motion adds up.
    """

    def __init__(self) -> None:
        self._last: DepthFrame | None = None
        self._changed_s = self._searched_s = -math.inf
        self._differed = False
        self.is_settled = False
        """Whether the last frame was like the room of some seconds before, even if its search was due."""

    def is_unchanged(self, frame: DepthFrame) -> bool:
        """Takes each frame that follows one without a face. If False, the caller searches it."""
        step = max(round(frame.intrinsics.fx / _FOCAL_PX), 1)
        z_mm, now_s = millimetres(frame.depth[::step, ::step], frame.unit_mm), frame.timestamp_s
        measured = z_mm > 0
        if self._follows_on(frame):
            outside = (z_mm < self._nearest_mm) | (z_mm > self._furthest_mm)
            differs = _fills_a_patch(outside & measured & (z_mm < REACH_MM))
            # What differs in one frame alone is a burst of noise, and costs just that one search.
            changed = differs and self._differed
        else:
            self._seen_mm = z_mm
            self._usual_step_mm = _tolerance_mm(self._seen_mm, _MAX_AT_1M_MM) / _USUAL_STEPS
            differs = changed = True
        self._last, self._differed = frame, differs and not changed
        self.is_settled = not differs and now_s - self._changed_s > SETTLE_S
        if self.is_settled and now_s - self._searched_s < RECHECK_S:
            return True
        self._searched_s, tolerance_mm = now_s, self._learn(z_mm, measured)
        if changed:
            self._changed_s, self._reference_mm = now_s, _both_sides_of_edges(self._seen_mm)
        self._nearest_mm: np.ndarray = self._reference_mm[0] - tolerance_mm
        self._furthest_mm: np.ndarray = self._reference_mm[1] + tolerance_mm
        return False

    def reset(self) -> None:
        """A face is in view, or the next frame does not follow on."""
        self._last, self.is_settled = None, False

    def _follows_on(self, frame: DepthFrame) -> bool:
        """Each still has an origin of its own, or no later timestamp."""
        last = self._last
        return (
            last is not None
            and frame.timestamp_s > last.timestamp_s
            and (frame.origin, frame.intrinsics) == (last.origin, last.intrinsics)
        )

    def _learn(self, z_mm: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """Returns each sample's tolerance.

        A sample keeps its last measurement, so a dark or shiny patch that comes and goes is no change.
        """
        before_mm, self._seen_mm = self._seen_mm, np.where(measured, z_mm, self._seen_mm)
        least_mm, most_mm = (_tolerance_mm(self._seen_mm, at_1m) for at_1m in (_MIN_AT_1M_MM, _MAX_AT_1M_MM))
        step_mm = np.minimum(np.abs(self._seen_mm - before_mm), most_mm)
        self._usual_step_mm += _LEARNING_RATE * (step_mm - self._usual_step_mm) * measured
        return np.clip(_USUAL_STEPS * self._usual_step_mm, least_mm, most_mm)


def _tolerance_mm(z_mm: np.ndarray, at_1m_mm: float) -> np.ndarray:
    return _TOLERANCE_MM + at_1m_mm * np.square(z_mm / 1000)


def _both_sides_of_edges(z_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's least and greatest depth: its own, or at an edge those of its measured neighbours."""
    padded_mm = np.pad(np.where(z_mm > 0, z_mm, np.nan), 1, constant_values=np.nan)
    near_mm, far_mm = (_over_squares(pick, padded_mm, 3) for pick in (np.fmin, np.fmax))
    at_edge = far_mm - near_mm > _EDGE_MM
    return np.where(at_edge, near_mm, z_mm), np.where(at_edge, far_mm, z_mm)


def _fills_a_patch(changed: np.ndarray) -> bool:
    if np.count_nonzero(changed) < _MIN_CHANGED:
        return False
    return bool(_over_squares(np.add, changed.view(np.uint8), _PATCH_SIDE).max(initial=0) >= _MIN_CHANGED)


def _over_squares(combine: np.ufunc, values: np.ndarray, side: int) -> np.ndarray:
    """A separable filter over every square that lies wholly inside."""
    for _ in range(2):
        length = max(len(values) - side + 1, 0)
        values = reduce(combine, (values[start : start + length] for start in range(side))).T
    return values
