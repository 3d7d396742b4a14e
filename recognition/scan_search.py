"""Finds the faces in a scan whose axes, unit and background are unknown.

The deep method's detector looks at coarse, parallel views from every side, and the whole method then confirms
the best of its candidates. Both are the shipped bundle's, so that every method gets the same frame.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from recognition.deep.detection import DETECTION, peaks
from recognition.deep.pipeline import DeepRecognizer
from recognition.face import Face
from recognition.recognizer import MAX_FACES
from recognition.threads import one_thread
from sensors.files.scans.surface import Surface
from sensors.files.scans.viewpoint import Viewpoint
from sensors.geometry.pose import FACING_CAMERA, turn

PIXEL_MM = 9.0
"""The middle of what the detector was trained on."""
_PARALLEL_FOCAL_PX = 1e4
"""The detector takes perspective views. With this lens, depth changes the scale by about 1% a metre."""
_SLAB_MM, _SLAB_STEP_MM = 1500.0, 1000.0
"""A view shows one slab of a room at a time, so that walls hide nobody."""
_REACH_MM = 6000.0
"""From the middle of the scan, along each axis."""
_HEAD_MM, _MIN_HEAD_POINTS = 150.0, 60
"""A cube of this side with fewer points holds no part of a face that could be recognized."""
_SEE_THROUGH_MM = 30.0
_CONFIRMED = 12
"""At most so many candidates are looked at closely, for each unit and set of views."""
_CONFIRMING_PIXEL_MM = 2.0
_MAX_TURN_DEG, _MAX_ROLL_DEG = 40.0, 20.0
"""Up to these, a face is shown as the scanner probably saw it, since other sides of it may be missing."""
_NEAREST_CAMERA_MM = 250.0

_AXES = Rotation.create_group("O").as_matrix().round()
# With these, every pose is within about 35 degrees of some view.
_OBLIQUE = np.concatenate([turn(*angles) @ _AXES for angles in ((0, 0, 45), (45, 0, 0), (0, 45, 0))])

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Sighting:
    viewpoint: Viewpoint
    face: Face

    @property
    def nose_mm(self) -> np.ndarray:
        return self.viewpoint.in_scan_mm(np.array(self.face.nose_mm))


def find_faces(name: str, surface: Surface, units_mm: Sequence[float]) -> list[Viewpoint]:
    """A view of each face, the nearest to the scan's origin first."""
    with one_thread():
        points_mm = cache(lambda unit_mm: _thinned_mm(surface, unit_mm))
        for rotations in (_AXES, _OBLIQUE):
            doubtful: list[_Sighting] = []
            for unit_mm in units_mm:
                usable, others = _confirmed(surface, _candidates(points_mm(unit_mm), unit_mm, rotations))
                if usable:
                    usable.sort(key=lambda sighting: float(np.linalg.norm(sighting.nose_mm)))
                    return [_portrait(sighting) for sighting in usable]
                # In the wrong unit a head can pass for a face that cannot be judged, so the others are tried.
                doubtful += others
            if doubtful:
                return [_portrait(doubtful[0])]
    _log.warning(
        "%s shows no face from any side, in units of %s mm; if it has another, give that as the depth unit.",
        name,
        " or ".join(f"{unit_mm:g}" for unit_mm in units_mm),
    )
    return []


@cache
def _recognizer() -> DeepRecognizer:
    return DeepRecognizer("cpu")


def _thinned_mm(surface: Surface, unit_mm: float) -> np.ndarray:
    """About four points for each pixel, and none where they are too sparse to show a face."""
    centres = surface.vertices[surface.triangles[:: len(surface.triangles) // 200_000 + 1]].mean(axis=1)
    points_mm = np.concatenate([surface.vertices, centres]) * unit_mm
    offsets_mm = points_mm - np.median(points_mm[:: len(points_mm) // 10_000 + 1], axis=0) + _REACH_MM
    kept = np.flatnonzero(((offsets_mm > 0) & (offsets_mm < 2 * _REACH_MM)).all(axis=1))
    kept = kept[np.unique(_cubes(offsets_mm[kept], PIXEL_MM / 2), return_index=True)[1]]
    _, cube, counts = np.unique(_cubes(offsets_mm[kept], _HEAD_MM), return_inverse=True, return_counts=True)
    return points_mm[kept[counts[cube] >= _MIN_HEAD_POINTS]]


def _cubes(offsets_mm: np.ndarray, side_mm: float) -> np.ndarray:
    return (offsets_mm / side_mm).astype(np.int64) @ (1, 2**20, 2**40)


def _candidates(points_mm: np.ndarray, unit_mm: float, rotations: np.ndarray) -> list[Viewpoint]:
    """The likeliest first."""
    scored = []
    for rotation in rotations if len(points_mm) else ():
        seen_mm = rotation @ points_mm.T
        nearest_mm, furthest_mm = seen_mm[2].min(), seen_mm[2].max()
        last_mm = max(furthest_mm - _SLAB_MM, nearest_mm) + _SLAB_STEP_MM
        for start_mm in np.arange(nearest_mm, last_mm, _SLAB_STEP_MM):
            slab_mm = seen_mm[:, (seen_mm[2] >= start_mm) & (seen_mm[2] < start_mm + _SLAB_MM)]
            if slab_mm.shape[1] >= _MIN_HEAD_POINTS:
                scored += [
                    (logit, Viewpoint(unit_mm, at @ rotation, rotation)) for logit, at in _heads(slab_mm)
                ]
    return [viewpoint for _, viewpoint in sorted(scored, key=lambda pair: -pair[0])]


def _heads(points_mm: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """The detector's logits and places, for points (3, N) in camera axes."""
    corner_mm = points_mm.min(axis=1) - (*[DETECTION.margin_px * PIXEL_MM] * 2, 0)
    z_mm = _parallel_view(points_mm - corner_mm[:, None])
    footprints_mm = np.where(z_mm < np.inf, PIXEL_MM + z_mm / _PARALLEL_FOCAL_PX, 0)
    runtime = _recognizer().reconstructor.runtime
    for logit, pixel in peaks(runtime, footprints_mm, np.full_like(z_mm, _PARALLEL_FOCAL_PX)):
        x, y = np.rint(pixel).astype(int)
        around_mm = z_mm[y - 2 : y + 3, x - 2 : x + 3]
        if (around_mm := around_mm[around_mm < np.inf]).size:
            yield logit, corner_mm + np.array([x * PIXEL_MM, y * PIXEL_MM, np.median(around_mm)])


def _parallel_view(points_mm: np.ndarray) -> np.ndarray:
    """The nearest z in each pixel, or infinity."""
    columns, rows = np.rint(points_mm[:2] / PIXEL_MM).astype(int)
    height, width = rows.max() + DETECTION.margin_px, columns.max() + DETECTION.margin_px
    z_mm = np.full((height, width), np.inf, np.float32)
    np.minimum.at(z_mm.reshape(-1), rows * width + columns, points_mm[2].astype(np.float32))
    # Between the points of a sparse cloud, the back of the head shows.
    closed_mm = cv2.morphologyEx(z_mm, cv2.MORPH_OPEN, np.ones((3, 3)), borderType=cv2.BORDER_REPLICATE)
    return np.where(z_mm > closed_mm + _SEE_THROUGH_MM, closed_mm, z_mm)


def _confirmed(surface: Surface, candidates: list[Viewpoint]) -> tuple[list[_Sighting], list[_Sighting]]:
    """One sighting of each face that can be judged, and the sightings of those that cannot."""
    usable: list[_Sighting] = []
    others: list[_Sighting] = []
    looks = 0
    for viewpoint in candidates:
        if looks == _CONFIRMED or len(usable) == MAX_FACES:
            break
        # Everyone in one room has the same way up.
        if usable and viewpoint.rotation[1] @ usable[0].viewpoint.rotation[1] < 0.5:
            continue
        if any(math.dist(viewpoint.target_mm, known.nose_mm) < 1.5 * _HEAD_MM for known in usable):
            continue
        looks += 1
        for face in _recognizer().analyze(viewpoint.frame(surface, _CONFIRMING_PIXEL_MM)):
            sighting = _Sighting(viewpoint, face)
            if math.dist(sighting.nose_mm, viewpoint.target_mm) < DETECTION.same_face_mm:
                (others if face.problem else usable).append(sighting)
    return usable, others


def _portrait(sighting: _Sighting) -> Viewpoint:
    """Along the view that found the face or from the origin, whichever it faces more; or else face on."""
    found, nose_mm = sighting.viewpoint.rotation, sighting.nose_mm
    face_on = FACING_CAMERA @ sighting.face.reconstruction.rotation.T @ found
    forwards = [found[2]]
    if (distance_mm := np.linalg.norm(nose_mm)) > _NEAREST_CAMERA_MM:
        forwards.append(nose_mm / distance_mm)
    forward = max(forwards, key=lambda direction: direction @ face_on[2])
    if forward @ face_on[2] < math.cos(math.radians(_MAX_TURN_DEG)):
        forward = face_on[2]
    down = found[1] if abs(sighting.face.pose.roll_deg) < _MAX_ROLL_DEG else face_on[1]
    right = np.cross(down, forward)
    right /= np.linalg.norm(right)
    return Viewpoint(
        sighting.viewpoint.unit_mm, nose_mm, np.array([right, np.cross(forward, right), forward])
    )
