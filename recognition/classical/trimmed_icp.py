"""Trimmed iterative closest points: the rigid motion that lays a reference onto a measured surface."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

KEPT_SHARE = 0.8
MAX_ITERATIONS = 8
# The error has stopped falling when a step gains less than this share of it.
MIN_GAIN = 0.02
# What one sigma of bending costs. It is well above one pair's variance, since neighbours err together.
STIFFNESS_MM2 = 6.0
# What a squared radian of turning away from the starting pose costs. The coarse alignment has seen the chin
# too, and knows the pitch better than the upper face alone can tell it.
TETHER_MM2 = 6000.0
# Keeps a step finite along a direction in which the pairs say nothing.
_DAMPING = 1e-3


@dataclass(frozen=True, eq=False)
class Alignment:
    """`reference @ rotation.T + translation_mm` lies on the measured surface."""

    rotation: np.ndarray
    translation_mm: np.ndarray
    error_mm: float
    """The root mean square of the kept pairs' distances, along the reference's normals."""
    bend: np.ndarray
    """(modes,) in sigmas."""


class TrimmedIcp:
    """Steps shorten distances along the reference's normals.

    The paper's point-to-point steps take many times as many iterations, and stop early where the samples of
    the two surfaces happen to line up.
    """

    def __init__(
        self, points_mm: np.ndarray, normals: np.ndarray, modes_mm: np.ndarray, tether_mm2: float = TETHER_MM2
    ) -> None:
        """The reference's points (N, 3) may move along their normals by any mixture of modes (M, N).

        A stiff reference would make up for a sloping forehead or a long nose by tilting the whole face.
        """
        self._points, self._normals, self._modes = points_mm.astype(np.float64), normals, modes_mm
        self._levers = np.hstack([np.cross(self._points, normals), normals, modes_mm.T])
        self._prior = np.diag([tether_mm2] * 3 + [_DAMPING] * 3 + [STIFFNESS_MM2] * len(modes_mm))

    def __call__(
        self, measured_mm: np.ndarray, rotation: np.ndarray, translation_mm: np.ndarray
    ) -> Alignment:
        """Improve a rough motion of the reference onto measured points (P, 3)."""
        tree = KDTree(measured_mm, balanced_tree=False, compact_nodes=False)
        count, travelled, last_mm = round(KEPT_SHARE * len(self._points)), np.zeros(len(self._prior)), np.inf
        for _ in range(MAX_ITERATIONS):
            bent = self._points + self._normals * (travelled[6:] @ self._modes)[:, None]
            distances, nearest = tree.query(bent @ rotation.T + translation_mm)
            kept = np.argpartition(distances, count - 1)[:count]
            partners = (measured_mm[nearest[kept]] - translation_mm) @ rotation
            gaps, rows = np.vecdot(partners - bent[kept], self._normals[kept]), self._levers[kept]
            pull = rows.T @ gaps - self._prior @ travelled
            step = np.linalg.solve(rows.T @ rows + self._prior, pull)
            translation_mm = translation_mm + rotation @ step[3:6]
            rotation, travelled = rotation @ cv2.Rodrigues(step[:3])[0], travelled + step
            error_mm = float(np.sqrt(np.mean((gaps - rows @ step) ** 2)))
            if error_mm > (1 - MIN_GAIN) * last_mm:
                break
            last_mm = error_mm
        return Alignment(rotation, translation_mm, error_mm, travelled[6:])
