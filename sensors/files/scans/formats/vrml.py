"""The meshes and point sets of a VRML 1 or 2 file, such as GavabDB's, each where its transforms put it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from sensors.files.limits import UnreadableError, check_point_count, read_unpacked
from sensors.files.scans.formats.vrml_syntax import MAX_DEPTH, MAX_NODES, Node, parse
from sensors.files.scans.surface import Surface, fans

_TRANSFORMS = {"Transform", "Translation", "Rotation", "Scale"}
_SEPARATORS = {"Separator", "TransformSeparator", "WWWAnchor", "Shape", "Anchor", "Billboard", "Collision"}
_SHAPES = {"IndexedFaceSet", "PointSet"}


@dataclass
class _State:
    """In VRML 1 a transform or a list of points holds for the nodes after it, up to its separator's end."""

    matrix: np.ndarray = field(default_factory=lambda: np.eye(4))
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))


def read_vrml(path: Path) -> Surface:
    text = read_unpacked(path).decode("utf-8-sig", "replace").lstrip()
    if not text.startswith(("#VRML V1", "#VRML V2")):
        raise ValueError("it does not begin with #VRML V1.0 or V2.0")
    scene = _Scene(first_version=text.startswith("#VRML V1"))
    scene.visit(parse(text), _State(), 0)
    return Surface.joined(scene.parts)


class _Scene:
    def __init__(self, first_version: bool) -> None:
        self.parts: list[Surface] = []
        self._first_version = first_version
        self._visits = self._characters = 0

    def visit(self, node: Node, state: _State, depth: int) -> None:
        # Counted as they are visited, since USE lets a small file place one node any number of times.
        self._visits += 1
        self._characters += sum(map(len, node.fields.values()))
        if self._visits > MAX_NODES or depth > MAX_DEPTH:
            raise UnreadableError(
                f"has more than the limit of {MAX_NODES:,} nodes or {MAX_DEPTH} levels; export it as one mesh"
            )
        check_point_count(self._characters // 30)
        if node.kind in _SEPARATORS or (node.kind == "Transform" and not self._first_version):
            state = replace(state)
        if node.kind in _TRANSFORMS:
            state.matrix = state.matrix @ _transform(node)
        elif node.kind == "MatrixTransform":
            state.matrix = state.matrix @ node.numbers("matrix", np.eye(4)).reshape(4, 4).T
        elif node.kind in ("Coordinate", "Coordinate3"):
            state.points = node.numbers("point").reshape(-1, 3)
        for child in _shown(node):
            self.visit(child, state, depth + 1)
        if node.kind in _SHAPES:
            self._characters += 6 * len(state.points)
            vertices = state.points @ state.matrix[:3, :3].T + state.matrix[:3, 3]
            part = Surface.of_mesh(vertices, _triangles(node.numbers("coordIndex")))
            scale = float(np.cbrt(abs(np.linalg.det(state.matrix))))
            self.parts.append(replace(part, drawn_scale=scale or 1.0))


def _shown(node: Node) -> list[Node]:
    if node.kind == "Switch":
        (choice,) = node.numbers("whichChoice", node.numbers("whichChild", [-1]))
        # In VRML 1, -3 is all.
        return [child for index, child in enumerate(node.children) if choice in (index, -3)]
    if node.kind == "LOD":
        return node.children[:1]
    return node.children if node.kind in {"Group", "Transform", *_SEPARATORS, *_SHAPES} else []


def _transform(node: Node) -> np.ndarray:
    scale = np.diag([*node.numbers("scale", node.numbers("scaleFactor", (1, 1, 1))).reshape(3), 1])
    shift, centre = np.eye(4), np.eye(4)
    shift[:3, 3], centre[:3, 3] = (
        node.numbers(name, (0, 0, 0)).reshape(3) for name in ("translation", "center")
    )
    rotation, axes = (
        _rotation(node.numbers(name, (0, 0, 1, 0))) for name in ("rotation", "scaleOrientation")
    )
    return shift @ centre @ rotation @ axes @ scale @ axes.T @ np.linalg.inv(centre)


def _rotation(axis_and_angle: np.ndarray) -> np.ndarray:
    axis, angle = np.split(axis_and_angle.reshape(4), [3])
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(axis * angle / (np.linalg.norm(axis) or 1))[0]
    return matrix


def _triangles(indices: np.ndarray) -> np.ndarray:
    """Of polygons that each end with -1, which the last may leave out."""
    ends = np.flatnonzero(np.append(indices, -1) < 0)
    return fans(indices[~(indices < 0)], np.diff(ends, prepend=-1) - 1)
