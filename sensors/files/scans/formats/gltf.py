"""The meshes and points of a glTF 2 scene as a viewer shows them at rest: morphed, skinned and placed."""

import mmap
from pathlib import Path
from typing import Any

import numpy as np

from sensors.files.limits import UnreadableError, check_point_count, check_unpacked_size
from sensors.files.scans.formats.gltf_file import GltfFile
from sensors.files.scans.surface import Surface, fans

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
"""The modes of a primitive. The others are points and lines, of which the vertices are kept."""
_UNREAD_EXTENSIONS = ("_compression", "_instancing")


def read_gltf(path: Path) -> Surface:
    """Of other files it reads only the buffers in its own folder or below, and so no textures."""
    with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content:
        file = GltfFile(path, content)
        for name in file.json.get("extensionsRequired", ()):
            if name.endswith(_UNREAD_EXTENSIONS):
                raise UnreadableError(f"it needs {name}; export it without compression or instancing")
        nodes, meshes = file.json.get("nodes", []), file.json.get("meshes", [])
        parents = _scene_parents(file.json)
        shown = [
            (index, primitive)
            for index in parents
            if "mesh" in nodes[index]
            for primitive in meshes[nodes[index]["mesh"]]["primitives"]
            if "POSITION" in primitive["attributes"]
        ]
        # Counted first, since a small file can place one large mesh many times.
        accessors = file.json.get("accessors", [])
        check_point_count(sum(accessors[part["attributes"]["POSITION"]]["count"] for _, part in shown))
        check_unpacked_size(
            sum(accessors[part["indices"]]["count"] for _, part in shown if "indices" in part)
        )
        matrices: dict[int | None, np.ndarray] = {None: np.eye(4)}
        for index, parent in parents.items():
            matrices[index] = matrices[parent] @ _local_matrix(nodes[index])
        return Surface.joined([_surface(file, index, primitive, matrices) for index, primitive in shown])


def _scene_parents(gltf: dict[str, Any]) -> dict[int, int | None]:
    """Of each node in the default scene, with parents before their children."""
    nodes = gltf.get("nodes", [])
    if gltf.get("scenes"):
        roots = gltf["scenes"][gltf.get("scene", 0)].get("nodes", [])
    else:
        roots = sorted({*range(len(nodes))} - {child for node in nodes for child in node.get("children", ())})
    parents: dict[int, int | None] = {}
    waiting: list[tuple[int, int | None]] = [(root, None) for root in roots]
    for index, parent in waiting:
        if index not in parents:
            parents[index] = parent
            waiting += [(child, index) for child in nodes[index].get("children", ())]
    return parents


def _local_matrix(node: dict[str, Any]) -> np.ndarray:
    from scipy.spatial.transform import Rotation  # slow to import, and not needed to refuse a file

    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _surface(
    file: GltfFile, index: int, primitive: dict[str, Any], matrices: dict[int | None, np.ndarray]
) -> Surface:
    node, attributes = file.json["nodes"][index], primitive["attributes"]
    vertices = file.array(attributes["POSITION"]).astype(float)
    weights = node.get("weights", file.json["meshes"][node["mesh"]].get("weights", ()))
    for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
        if weight and "POSITION" in target:
            vertices += float(weight) * file.array(target["POSITION"])
    if "skin" in node and "JOINTS_0" in attributes:
        vertices = _skinned(file, vertices, attributes, file.json["skins"][node["skin"]], matrices)
    else:
        vertices = vertices @ matrices[index][:3, :3].T + matrices[index][:3, 3]
    corners = file.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(vertices))
    corners, mode = corners.astype(np.int64), primitive.get("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        return Surface.of_mesh(vertices, corners.reshape(-1, 3))
    if mode == _STRIP:
        return Surface.of_mesh(vertices, np.column_stack([corners[:-2], corners[1:-1], corners[2:]]))
    if mode == _FAN:
        return Surface.of_mesh(vertices, fans(corners, np.array([len(corners)])))
    return Surface(vertices[np.unique(corners)])


def _skinned(
    file: GltfFile,
    vertices: np.ndarray,
    attributes: dict[str, int],
    skin: dict[str, Any],
    matrices: dict[int | None, np.ndarray],
) -> np.ndarray:
    """The weighted sum of where each of a vertex's joints takes it."""
    joints = np.array([matrices[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        joints = joints @ file.array(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).mT
    moved = np.zeros_like(vertices)
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        weights = file.array(attributes[name.replace("JOINTS", "WEIGHTS")])
        for joint, weight in zip(file.array(attributes[name]).T, weights.T, strict=True):
            placed = np.einsum("vij,vj->vi", joints[joint, :3, :3], vertices) + joints[joint, :3, 3]
            moved += weight[:, None] * placed
    return moved
