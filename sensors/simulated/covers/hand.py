"""A hand-sized shape that hides a quarter of a face."""

import numpy as np

from sensors.geometry.pose import head_rotation, line_of_sight
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics, ray_map
from sensors.simulated.scenery.solids import blob

COVERED_SHARE = 0.25
COVER_GAP_MM = 30.0
"""From the nose tip to the cover's back."""
FACE_RADII_MM = np.array([66.0, 78.0])
"""The face is what the camera sees of this oval around the nose tip: cheek to cheek, chin to forehead."""
_HAND_RADII_MM = np.array([45.0, 90.0, 12.0])
_ROUNDNESS = 0.7
_SAMPLES, _SAMPLE_MM = 48, 4.0


def cover(head: Mesh, nose_mm: np.ndarray, rotation: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A cover for a head, both in camera axes. `rotation` takes head axes to those.

    It slides in from any side, lying at any angle, until the camera misses COVERED_SHARE of the face.
    """
    axes = head_rotation(nose_mm, 0, 0, rng.uniform(0, 180))
    height_mm, camera_mm = COVER_GAP_MM + _HAND_RADII_MM[2], np.linalg.norm(nose_mm)
    face = _face_points_mm(head, nose_mm, rotation) @ axes
    seen_at = face[:, :2] * (camera_mm - height_mm) / (camera_mm - face[:, 2:])

    side = rng.uniform(0, 2 * np.pi)
    places = np.outer(np.arange(150.0, 0, -1), (np.cos(side), np.sin(side)))
    offsets = np.abs((seen_at - places[:, None]) / _HAND_RADII_MM[:2]).astype(np.float32)
    shares = ((offsets ** (2 / _ROUNDNESS)).sum(axis=2) < 1).mean(axis=1)
    place = places[np.argmax(shares >= COVERED_SHARE)]
    return blob((*place, height_mm), _HAND_RADII_MM, _ROUNDNESS).moved(axes, nose_mm)


def _face_points_mm(head: Mesh, nose_mm: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """From the nose tip to points (N, 3) of the face that are evenly spread in the image."""
    aim = line_of_sight(nose_mm)
    lens = Intrinsics.centred(_SAMPLES, _SAMPLES, float(np.linalg.norm(nose_mm)) / _SAMPLE_MM)
    z_mm = render([head.moved(aim.T, (0, 0, 0))], lens).depth_mm
    points = (ray_map(lens) * z_mm[..., None])[z_mm > 0] @ aim.T - nose_mm
    return points[np.linalg.norm(points @ rotation[:, :2] / FACE_RADII_MM, axis=1) < 1]
