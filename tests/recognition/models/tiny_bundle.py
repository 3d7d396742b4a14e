"""A working bundle that shares no dimension with the shipped one, made without training."""

import numpy as np
import torch
import trimesh
from safetensors.torch import load_file, save
from scipy.spatial import Delaunay

from recognition.deep.networks.net_f import NetF
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.scoring.face_statistics import RenderedFaces
from recognition.training.face_model.face_surface import frontal_maps, neighbours

SHAPE_MODES, EXPRESSION_MODES, VERTICES, FEATURES = 60, 5, 1200, 8


def tiny_bundle(folder):
    bundle, shipped = ModelBundle(folder), FaceModel.load(SHIPPED)
    torch.manual_seed(0)
    networks = {
        Part.DETECTOR: load_file(SHIPPED.path(Part.DETECTOR)),
        Part.NET_N: _net_n_with_fewer_outputs(shipped),
        Part.NET_F: NetF((4, 4, 6, 6), 16, FEATURES).state_dict(),
    }
    with bundle.writing(Part.FACE_MODEL, {}) as file:
        np.savez(file, **_truncated_face_model(shipped))
    for part, weights in networks.items():
        with bundle.writing(part, {}) as file:
            file.write(save(weights))
    write_scorer(bundle, SHAPE_MODES + FEATURES)
    return bundle


def write_scorer(bundle, size):
    """People are standard normal, as the 3DMM says, and a fit errs by a third of that."""
    rendered = RenderedFaces(np.zeros((1, size)), np.eye(size)[None], np.eye(size) / 9, np.full(size, 0.01))
    for part, statistics in ((Part.RENDERED_FACES, rendered), (Part.REAL_FACES, rendered.uncalibrated())):
        with bundle.writing(part, {}) as file:
            statistics.save(file)


def _truncated_face_model(shipped):
    with np.load(SHIPPED.path(Part.FACE_MODEL)) as file:
        arrays = dict(file)
    counts = {"identity": SHAPE_MODES, "face_sources": VERTICES, "face_weights": VERTICES}
    counts |= dict.fromkeys(("expression", "expression_names"), EXPRESSION_MODES)
    arrays |= {name: arrays[name][:count] for name, count in counts.items()}
    face = shipped.mean_mm[:VERTICES].numpy()
    normals = trimesh.Trimesh(shipped.mean_mm, shipped.triangles, process=False).vertex_normals[:VERTICES]
    triangles = Delaunay(face[:, :2]).simplices
    mesh = {"face_triangles": triangles, "face_neighbours": neighbours(face, face, normals)}
    return arrays | mesh | frontal_maps(face, triangles)


def _net_n_with_fewer_outputs(shipped):
    weights = load_file(SHIPPED.path(Part.NET_N))
    rows = np.r_[
        :SHAPE_MODES,
        shipped.shape_modes : shipped.shape_modes + EXPRESSION_MODES,
        shipped.coefficient_count : len(weights["head.3.bias"]),
    ]
    return weights | {name: weights[name][rows] for name in ("head.3.weight", "head.3.bias")}
