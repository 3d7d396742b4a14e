"""What glTF does to a mesh between its buffer and the screen."""

import json
from base64 import b64encode

import numpy as np
import pytest

from sensors.files.scans.reading import read_surface

CORNER = np.diag([1, 2, 3]).astype("<f4")
COMPONENTS = {"|u1": 5121, "<i2": 5122, "<u2": 5123, "<f4": 5126}
TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def surface_of(tmp_path, arrays, primitive=(), mesh=(), nodes=({"mesh": 0},), changes=(), **rest):
    """Each array is an accessor, the first of the positions. `changes` are to the accessors, by index."""
    accessors = [
        {
            "bufferView": i,
            "componentType": COMPONENTS[a.dtype.str],
            "count": len(a),
            "type": TYPES[a.shape[1]],
        }
        for i, a in enumerate(arrays)
    ]
    for index, change in dict(changes).items():
        accessors[index] = {k: v for k, v in (accessors[index] | change).items() if v is not None}
    gltf = {
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, **dict(primitive)}], **dict(mesh)}],
        "accessors": accessors,
        "bufferViews": [{"buffer": i, "byteLength": a.nbytes} for i, a in enumerate(arrays)],
        "buffers": [{"byteLength": a.nbytes, "uri": f"data:;base64,{b64encode(a).decode()}"} for a in arrays],
    }
    (tmp_path / "a.gltf").write_text(json.dumps(gltf | rest), "utf-8-sig")
    return read_surface(tmp_path / "a.gltf")


@pytest.mark.parametrize(("node", "weight"), [({}, 0.5), ({"weights": [2]}, 2)])
def test_morph_weights_of_the_mesh_or_its_node(tmp_path, node, weight):
    morph = {"targets": [{"POSITION": 1}]}
    surface = surface_of(tmp_path, [CORNER, CORNER], morph, {"weights": [0.5]}, [{"mesh": 0, **node}])
    assert surface.vertices == pytest.approx(CORNER * (1 + weight))


def test_a_sparse_morph_target(tmp_path):
    sparse = {"count": 1, "indices": {"bufferView": 2, "componentType": 5121}, "values": {"bufferView": 1}}
    arrays, changes = [CORNER, CORNER, np.array([[2]], "u1")], {1: {"bufferView": None, "sparse": sparse}}
    surface = surface_of(tmp_path, arrays, {"targets": [{"POSITION": 1}]}, {"weights": [1]}, changes=changes)
    assert surface.vertices.tolist() == [[1, 0, 0], [0, 2, 0], [1, 0, 3]]


def test_normalized_positions_under_nested_transforms(tmp_path):
    turned = {"children": [0], "rotation": [0, 0, 0.5**0.5, 0.5**0.5], "translation": [10, 0, 0]}
    nodes, steps = [{"mesh": 0, "scale": [1, 2, 3]}, turned], np.eye(3, dtype="<i2") * 32767
    surface = surface_of(tmp_path, [steps], nodes=nodes, changes={0: {"normalized": True}})
    assert surface.vertices == pytest.approx(np.array([[10, 1, 0], [8, 0, 0], [10, 0, 3]]))


def test_a_skin_is_placed_by_its_joints_and_not_by_its_node(tmp_path):
    joints, weights = np.array([[0, 1, 0, 0]] * 3, "u1"), np.array([[0.5, 0.5, 0, 0]] * 3, "<f4")
    unbind = np.tile(np.eye(4, dtype="<f4").ravel(), (2, 1))
    unbind[:, 13] = -7
    surface = surface_of(
        tmp_path,
        [CORNER, joints, weights, unbind],
        {"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}},
        nodes=[{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {}, {"translation": [10, 0, 0]}],
        skins=[{"joints": [1, 2], "inverseBindMatrices": 3}],
    )
    assert surface.vertices == pytest.approx(CORNER + np.array([5, -7, 0]))


@pytest.mark.parametrize(
    ("mode", "triangles"), [(0, []), (5, [[0, 1, 2], [1, 2, 3]]), (6, [[0, 1, 2], [0, 2, 3]])]
)
def test_points_strips_and_fans(tmp_path, mode, triangles):
    surface = surface_of(tmp_path, [np.arange(12, dtype="<f4").reshape(4, 3)], {"mode": mode})
    assert (len(surface.vertices), surface.triangles.tolist()) == (4, triangles)
