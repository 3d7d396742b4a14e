"""From a file of any scan format to its Surface."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sensors.errors import reading
from sensors.files.limits import check_point_count, check_scan_size
from sensors.files.scans.formats import clouds, meshes, range_images, vrml
from sensors.files.scans.suffixes import SCAN_FORMATS, suffix_of
from sensors.files.scans.surface import Surface

_READERS: dict[str, Callable[[Path], Surface]] = {
    "PLY": meshes.read_ply,
    "OBJ": meshes.read_obj,
    "STL": meshes.read_stl,
    "glTF": meshes.read_gltf,
    "VRML": vrml.read_vrml,
    "FRGC": range_images.read_abs,
    "Bosphorus": range_images.read_bnt,
    "PCD": clouds.read_pcd,
    "XYZ": clouds.read_xyz,
}
_LARGEST_COORDINATE = 1e12
"""Beyond it lie only marks for no measurement, such as the largest float."""


def read_surface(path: Path) -> Surface:
    """Without the points that mark no measurement."""
    kind = SCAN_FORMATS[suffix_of(path)]
    # Libraries' parsers fail on damaged files with whatever error comes first.
    with reading(path, f"a scan in {kind} format", Exception), warnings.catch_warnings(action="ignore"):
        check_scan_size(path)
        surface = _READERS[kind](path)
        check_point_count(len(surface.vertices))
        surface = Surface(surface.vertices.astype(float), surface.triangles)
        measured = (np.abs(surface.vertices) < _LARGEST_COORDINATE).all(axis=1)
        # RealSense and Kinect software put every unmeasured pixel at the origin.
        if (at_origin := ~surface.vertices.any(axis=1)).sum() > 1 and not len(surface.triangles):
            measured &= ~at_origin
        if measured.sum() < 3:
            raise ValueError("it has too few points")
        return surface.within(measured)
