"""Trimmed iterative closest points: the rigid motion that lays a reference onto a measured surface."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from recognition.classical.geometry.grid import Grid

ICP_GRID = Grid(22, 22, 52, 66, -24)
"""The part of a face that expressions leave alone."""
ICP_SMOOTHING_MM = 1.5
_KEPT_SHARE = 0.8
_MAX_ITERATIONS = 8
_MIN_GAIN = 0.02
"""Iteration stops when a step lowers the error by less than this share."""
_SHAPE_PRIOR_MM2 = 6.0
"""The penalty on a squared shape coefficient; above one pair's variance, as neighbours err together."""
_ROTATION_PRIOR_MM2 = 6000.0
"""The penalty on a squared radian away from the coarse pose, whose pitch also draws on the chin."""
_TRANSLATION_DAMPING = 1e-3
"""Keeps a step finite along a direction that the pairs do not constrain."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """`reference @ rotation.T + translation_mm` lies on the measured surface."""

    rotation: np.ndarray
    translation_mm: np.ndarray
    error_mm: float
    """The root mean square of the kept pairs' distances, along the reference's normals."""
    shape_coefficients: np.ndarray
    """(modes,) in sigmas."""


class TrimmedIcp:
    """Point-to-plane Gauss-Newton steps, on the pose and the reference's shape coefficients together.

    The paper's point-to-point steps take many times as many iterations, and stop early where the samples of
    the two surfaces happen to line up.
    """

    def __init__(self, points_mm: np.ndarray, normals: np.ndarray, modes_mm: np.ndarray) -> None:
        """The reference's points (N, 3) may move along their normals by any mixture of modes (M, N).

        A rigid reference would make up for a sloping forehead or a long nose by tilting the whole face.
        """
        self._points, self._normals, self._modes = points_mm.astype(np.float64), normals, modes_mm
        self._jacobian = np.hstack([np.cross(self._points, normals), normals, modes_mm.T])
        pose_prior = [_ROTATION_PRIOR_MM2] * 3 + [_TRANSLATION_DAMPING] * 3
        self._prior = np.diag(pose_prior + [_SHAPE_PRIOR_MM2] * len(modes_mm))

    def __call__(
        self, measured_mm: np.ndarray, rotation: np.ndarray, translation_mm: np.ndarray
    ) -> Alignment:
        """Improve a rough motion of the reference onto measured points (P, 3)."""
        tree = KDTree(measured_mm, balanced_tree=False, compact_nodes=False)
        count = round(_KEPT_SHARE * len(self._points))
        parameters, last_mm = np.zeros(len(self._prior)), np.inf
        for _ in range(_MAX_ITERATIONS):
            deformed = self._points + self._normals * (parameters[6:] @ self._modes)[:, None]
            distances, nearest = tree.query(deformed @ rotation.T + translation_mm)
            kept = np.argpartition(distances, count - 1)[:count]
            targets = (measured_mm[nearest[kept]] - translation_mm) @ rotation
            residuals = np.vecdot(targets - deformed[kept], self._normals[kept])
            jacobian = self._jacobian[kept]
            hessian = jacobian.T @ jacobian + self._prior
            step = np.linalg.solve(hessian, jacobian.T @ residuals - self._prior @ parameters)
            translation_mm = translation_mm + rotation @ step[3:6]
            rotation, parameters = rotation @ Rotation.from_rotvec(step[:3]).as_matrix(), parameters + step
            error_mm = float(np.sqrt(np.mean((residuals - jacobian @ step) ** 2)))
            if error_mm > (1 - _MIN_GAIN) * last_mm:
                break
            last_mm = error_mm
        return Alignment(rotation, translation_mm, error_mm, parameters[6:])
