"""A working bundle that shares no dimension with the shipped one, made without training."""

import shutil

import numpy as np
import torch
import trimesh
from safetensors.torch import load_file, save
from scipy.spatial import Delaunay

from recognition.deep.stages.normalization import Normalizer
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import STAGES, Part
from recognition.morphable.face_model import FaceModel
from recognition.scoring.error_model import ErrorModel, gaussian_kernel
from recognition.scoring.files import save_records
from recognition.scoring.observations import CONDITIONS
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import ExtraError
from recognition.scoring.thresholds import Thresholds
from recognition.training.deep.export import export_stages
from recognition.training.deep.fits import FitSettings, make_sites
from recognition.training.deep.net_f import leading_factors, untrained_net_f
from recognition.training.face_model.face_surface import frontal_maps, neighbours
from recognition.training.recipe import Recipe

SHAPE_MODES, EXPRESSION_MODES, VERTICES, FEATURES = 60, 5, 1200, 40
SITES, PATTERNS = 300, 2


def tiny_bundle(folder):
    bundle, shipped = ModelBundle(folder), FaceModel.load(SHIPPED)
    torch.manual_seed(0)
    networks = {
        Part.DETECTOR: load_file(SHIPPED.path(Part.DETECTOR)),
        Part.NET_N: _net_n_with_fewer_outputs(shipped),
    }
    with bundle.writing(Part.FACE_MODEL, {}) as file:
        np.savez(file, **_truncated_face_model(shipped))
    for part, weights in networks.items():
        with bundle.writing(part, {}) as file:
            file.write(save(weights))
    model = FaceModel.load(bundle)
    with bundle.writing(Part.NET_F, {}) as file:
        file.write(save(untrained_net_f(Normalizer(model), make_sites(model), PATTERNS).state_dict()))
    write_scorer(bundle, model)
    shutil.copy(SHIPPED.path(Part.DETECT), folder)
    bundle.adopt_unlisted()
    recipe = Recipe(folder, folder, None, 0, torch.device("cpu"), 1.0)
    export_stages(recipe, [stage for stage in STAGES if stage != Part.DETECT])
    return bundle


def write_scorer(bundle, model):
    """People vary as the 3DMM's first modes do, and an untrained NetF gives all frames the same errors."""
    sites, zeros = make_sites(model, FitSettings(sites=SITES)), np.zeros
    smooth = 2 * leading_factors(gaussian_kernel(sites, 15), 40)
    rest = (2 + PATTERNS, 3), 2, (CONDITIONS + 1, SITES), 2
    with bundle.writing(Part.ERROR_MODEL, {}) as file:
        save_records(file, sites, ErrorModel(zeros((SITES, PATTERNS)), smooth, *map(zeros, rest)))
    loadings = sites.shape_basis[:FEATURES].T
    covariance = np.linalg.inv(np.eye(FEATURES) + loadings.T @ loadings)
    plda = Plda(
        zeros(SITES), loadings, np.full(FEATURES, 0.05), covariance, loadings @ covariance, covariance
    )
    with bundle.writing(Part.PLDA, {}) as file:
        save_records(file, plda, ExtraError.none(sites), Thresholds(0.0, 0.0, 0.0, 2.0))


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
