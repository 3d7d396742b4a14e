"""Which files are scans. Unlike their readers, this is quick to import."""

from pathlib import Path

SCAN_FORMATS = {
    ".ply": "PLY",
    ".obj": "OBJ",
    ".stl": "STL",
    ".gltf": "glTF",
    ".glb": "glTF",
    ".wrl": "VRML",
    ".vrml": "VRML",
    ".wrz": "VRML",
    ".wrl.gz": "VRML",
    ".abs": "FRGC",
    ".abs.gz": "FRGC",
    ".bnt": "Bosphorus",
    ".pcd": "PCD",
    ".xyz": "XYZ",
}
SCAN_SUFFIXES = tuple(SCAN_FORMATS)


def suffix_of(path: Path) -> str:
    """In lower case, and of a packed file with the suffix before `.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix
