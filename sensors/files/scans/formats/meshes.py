"""PLY, OBJ, STL and glTF, through trimesh."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh

from sensors.errors import SourceError
from sensors.files.limits import check_point_count, check_scan_size
from sensors.files.scans.surface import Surface

_GLB_JSON_START = 20
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def read_obj(path: Path) -> Surface:
    """trimesh loses the vertex after a byte order mark, and fails on comments that are not UTF-8."""
    return _parse(path.read_text("utf-8-sig", "replace").encode(), "obj")


def read_ply(path: Path) -> Surface:
    """trimesh fails on such comments too, and takes a text file that is cut short for a smaller scan."""
    header, end, body = path.read_bytes().partition(b"end_header")
    lines = [line for line in header.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    promised = sum(int(line.split()[2]) for line in lines if line.startswith("element"))
    if any(line.startswith("format ascii") for line in lines) and body.rstrip().count(b"\n") < promised:
        raise ValueError(f"its header promises {promised} rows")
    return _parse("\n".join([*lines, ""]).encode() + end + body, "ply")


def read_stl(path: Path) -> Surface:
    """Only its length tells a binary file, whose header too may begin with "solid"."""
    content = path.read_bytes()
    promised = int.from_bytes(content[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    if len(content) != _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * promised:
        if b"endsolid" not in content.lower():
            raise ValueError("it ends before its last triangle")
        content = content.decode("utf-8-sig", "replace").encode()
    return _parse(content, "stl")


def read_gltf(path: Path) -> Surface:
    """Of other files it reads only the buffers in its own folder or below, and so no textures."""
    content, kind = path.read_bytes(), path.suffix.lower().removeprefix(".")
    if kind == "glb":
        length = int.from_bytes(content[_GLB_JSON_START - 8 : _GLB_JSON_START - 4], "little")
        header = json.loads(content[_GLB_JSON_START : _GLB_JSON_START + length])
    else:
        header = json.loads(content)
        content = json.dumps(header).encode()
    if packed := [name for name in header.get("extensionsRequired", ()) if name.endswith("_compression")]:
        raise SourceError(f"{path}: its mesh is packed with {packed[0]}; export it without compression")
    check_point_count(max((accessor["count"] // 6 for accessor in header.get("accessors", ())), default=0))
    uris = {buffer.get("uri", "data:") for buffer in header.get("buffers", ())}
    files = {uri: path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")}
    for uri, file in files.items():
        if ".." in Path(unquote(uri)).parts or not (file.is_relative_to(path.parent) and file.is_file()):
            raise SourceError(f"{path}: needs the file {uri} in its own folder; put it there, or use .glb")
    check_scan_size(path, *files.values())
    buffers = trimesh.resolvers.ZipResolver({uri: file.read_bytes() for uri, file in files.items()})
    return _parse(content, kind, resolver=buffers)


def _parse(content: bytes, kind: str, **options: Any) -> Surface:
    scene = trimesh.load_scene(BytesIO(content), kind, process=False, skip_materials=True, **options)
    placed = [
        (scene.geometry[name], matrix) for matrix, name in map(scene.graph.get, scene.graph.nodes_geometry)
    ]
    # Counted first, since a small file can place one large mesh many times.
    check_point_count(sum(len(part.vertices) for part, _ in placed))
    parts = []
    for part, matrix in placed:
        triangles = np.asarray(getattr(part, "faces", ()), np.int64).reshape(-1, 3)
        parts.append(Surface(np.asarray(part.vertices) @ matrix[:3, :3].T + matrix[:3, 3], triangles))
    return Surface.joined(parts)
