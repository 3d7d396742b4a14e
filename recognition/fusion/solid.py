"""A head as one solid that a 3D printer takes."""

from functools import cache

import numpy as np
import trimesh

from recognition.fusion.radial_map import CENTRE_MM, polar, radial_map, sample

_CELLS, _SUBDIVISIONS = 768, 6
"""41,000 vertices, which lie 1 mm apart on the face."""
# Before it is blown up, the sphere is pushed this far forward, which crowds its vertices on the face.
_FORWARD = 0.7
# Behind a model of a face only, which has no skull, the sphere keeps this radius.
_CORE_MM = 30.0


def solid(vertices_mm: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sphere, blown up to the bust's outermost surface: one shell that cannot cross itself.

    So the eyeballs and the inside of the mouth are gone, and the gaps behind the ears are filled.
    """
    directions, faces = _sphere()
    radii_mm = np.empty(len(directions))
    # A radial map leaves out the back of the head, so that half is turned to the front.
    for half, turn in ((directions[:, 2] >= 0, (1, 1, 1)), (directions[:, 2] < 0, (-1, 1, -1))):
        image = radial_map(CENTRE_MM + (vertices_mm - CENTRE_MM) * turn, triangles, _CELLS)
        radii_mm[half] = sample(image, *polar(CENTRE_MM + directions[half] * turn, _CELLS)[:2])
    return CENTRE_MM + directions * np.maximum(radii_mm, _CORE_MM)[:, None], faces


@cache
def _sphere() -> tuple[np.ndarray, np.ndarray]:
    sphere = trimesh.creation.icosphere(_SUBDIVISIONS)
    return trimesh.unitize(sphere.vertices + np.array([0, 0, _FORWARD])), np.asarray(sphere.faces)
