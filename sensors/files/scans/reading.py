"""From a file of any scan format to its Surface. It is quick to import, so that a refusal is quick too."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensors.errors import SourceError, reading
from sensors.files.limits import UnreadableError, check_point_count, check_unpacked_size
from sensors.files.scans.formats import gltf, obj, pcd, ply, range_images, stl, vrml, xyz
from sensors.files.scans.suffixes import SCAN_FORMATS, suffix_of
from sensors.files.scans.surface import Surface

_READERS: dict[str, Callable[[Path], Surface]] = {
    "PLY": ply.read_ply,
    "OBJ": obj.read_obj,
    "STL": stl.read_stl,
    "glTF": gltf.read_gltf,
    "VRML": vrml.read_vrml,
    "FRGC": range_images.read_abs,
    "Bosphorus": range_images.read_bnt,
    "PCD": pcd.read_pcd,
    "XYZ": xyz.read_xyz,
}
_LARGEST_COORDINATE = 1e12
"""Beyond it lie only marks for no measurement, such as the largest float."""


def read_surface(path: Path) -> Surface:
    """Without the points that mark no measurement."""
    kind = SCAN_FORMATS[suffix_of(path)]
    # A damaged file fails its reader with whatever error comes first.
    with reading(path, f"a scan in {kind} format", Exception), warnings.catch_warnings(action="ignore"):
        # Older NumPys only warn of a word among numbers, and stop reading there.
        warnings.filterwarnings("error", "string or file could not be read")
        try:
            check_unpacked_size(path.stat().st_size)
            surface = _READERS[kind](path)
            check_point_count(len(surface.vertices))
        except UnreadableError as error:
            raise SourceError(f"{path}: {error}") from error
        except KeyError as error:
            raise ValueError(f"it lacks {error}") from error
        surface = replace(surface, vertices=surface.vertices.astype(float))
        measured = (np.abs(surface.vertices) < _LARGEST_COORDINATE).all(axis=1)
        # RealSense and Kinect software put every unmeasured pixel at the origin.
        if (at_origin := ~surface.vertices.any(axis=1) & surface.loose).sum() > 1:
            measured &= ~at_origin
        if measured.sum() < 3:
            raise ValueError("it has too few points")
        return surface.within(measured)
