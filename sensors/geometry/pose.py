"""Head axes (x to the person's left, y up, z out of the face) and how they lie in camera axes.

These run for every face of every frame, where SciPy's `Rotation` takes two to seven times as long.
"""

import cv2
import numpy as np

FACING_CAMERA = np.diag([1.0, -1.0, -1.0])


def line_of_sight(point_mm: np.ndarray) -> np.ndarray:
    """The rotation (3, 3) from an upright camera that looks straight at a point to the real camera."""
    x, y, z = np.asarray(point_mm, np.float64) / np.linalg.norm(point_mm)
    level = np.hypot(x, z)
    return np.array([[z / level, -x * y / level, x], [0.0, level, y], [-x / level, -y * z / level, z]])


def turn(yaw_deg: float = 0.0, pitch_deg: float = 0.0, roll_deg: float = 0.0) -> np.ndarray:
    """A rotation (3, 3) within head axes: yaw toward image right, pitch upward, roll clockwise."""
    x, y, z = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians([-pitch_deg, yaw_deg, -roll_deg])))
    return y @ x @ z


def head_rotation(nose_mm: np.ndarray, yaw_deg: float, pitch_deg: float, roll_deg: float) -> np.ndarray:
    """The rotation (3, 3) from head axes to camera axes, for angles from the line of sight."""
    return line_of_sight(nose_mm) @ FACING_CAMERA @ turn(yaw_deg, pitch_deg, roll_deg)


def head_angles_deg(nose_mm: np.ndarray, rotation: np.ndarray) -> tuple[float, float, float]:
    """Yaw, pitch and roll: the inverse of `head_rotation`."""
    own = FACING_CAMERA @ line_of_sight(nose_mm).T @ rotation
    yaw, roll = np.arctan2(own[0, 2], own[2, 2]), -np.arctan2(own[1, 0], own[1, 1])
    yaw_deg, pitch_deg, roll_deg = np.degrees([yaw, np.arcsin(np.clip(own[1, 2], -1, 1)), roll]).tolist()
    return yaw_deg, pitch_deg, roll_deg
