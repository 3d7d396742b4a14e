"""Which part of the frame the live picture shows: all of it, or the faces, followed calmly."""

import math
from collections.abc import Sequence

import numpy as np

# Around the faces, both sides together: room for hair, neck and a tag.
_MARGIN_FACES, _FILLED_MARGIN_FACES = 1.9, 1.1
# Smaller moves than this share of the picture's height are let be, or it would swim with every breath.
_SLACK = 0.06
_EASE_S = 0.18
# A face that is missed for less than this is waited for.
_HOLD_S = 1.0


class Framing:
    """A view is its centre's x and y and its height, in the frame's pixels."""

    def __init__(self) -> None:
        self._view = self._aim = np.zeros(3)
        self._setting: object = None
        self._at_s = self._faces_at_s = -math.inf

    @property
    def settled(self) -> bool:
        return self._view is self._aim

    def view(
        self,
        size_px: tuple[int, int],
        aspect: float,
        boxes: Sequence[tuple[int, int, int, int]],
        fill: bool,
        time_s: float,
    ) -> tuple[float, float, float, float]:
        """Left, top, width and height. With `fill`, the frame is cut rather than leave a border."""
        wanted = _around(boxes, np.array(size_px), np.array([aspect, 1]), fill)
        self._faces_at_s = time_s if boxes else self._faces_at_s
        if (setting := (size_px, aspect)) != self._setting:
            self._setting, self._view = setting, wanted
            self._aim = wanted
        elif (
            np.abs(wanted - self._aim).max() > _SLACK * wanted[2]
            if boxes
            else time_s > self._faces_at_s + _HOLD_S
        ):
            self._aim = wanted
        self._view = self._aim + (self._view - self._aim) * math.exp(
            -min(time_s - self._at_s, _EASE_S) / _EASE_S
        )
        if np.abs(self._view - self._aim).max() < 0.5:
            self._view = self._aim
        self._at_s, (x, y, height) = time_s, self._view.tolist()
        return x - aspect * height / 2, y - height / 2, aspect * height, height

    def forget_faces(self) -> None:
        self._faces_at_s = -math.inf


def _around(
    boxes: Sequence[tuple[int, int, int, int]], size: np.ndarray, shape: np.ndarray, fill: bool
) -> np.ndarray:
    centre, height = size / 2, (size / shape).min() if fill else (size / shape).max()
    if boxes:
        corners, sides = np.hsplit(np.array(boxes), 2)
        low, high, face = corners.min(axis=0), (corners + sides).max(axis=0), sides.max(axis=0)
        centre, least = (low + high) / 2, ((high - low + face / 2) / shape).max()
        roomy = ((high - low + (_FILLED_MARGIN_FACES if fill else _MARGIN_FACES) * face) / shape).max()
        height = min(roomy, max(height, least), (size / shape).max())
    half = np.minimum(height * shape, size) / 2
    return np.append(centre.clip(half, size - half), height)
