"""A mesh as the bytes of a file."""

import numpy as np

from sensors.files.provenance import marked_ply

MESH_SUFFIXES = (".ply", ".stl", ".obj")


def mesh_file(vertices_mm: np.ndarray, triangles: np.ndarray, suffix: str = ".ply") -> bytes:
    import trimesh

    content = trimesh.Trimesh(vertices_mm, triangles, process=False).export(file_type=suffix[1:])
    assert isinstance(content, str | bytes)
    content = content.encode() if isinstance(content, str) else content
    return marked_ply(content) if suffix == ".ply" else content
