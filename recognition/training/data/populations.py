"""The heads that training renders, each with its coefficients in our 3DMM."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from recognition.morphable.face_model import FaceModel
from recognition.training.face_model.motions import rigid_motions, surface_metric
from sensors.errors import DepthFaceError
from sensors.simulated.bodies.heads import HeadModel

# ICT-FaceKit's face, head, neck and mouth socket, then its eyeballs; the rest is teeth and lashes.
ICT_VERTICES = np.r_[0:13294, 21451:24591]
MM_PER_ICT_UNIT = 10.0

# Of the non-rigid ICP that fits our 3DMM to another model's mean head.
_MISFIT_MM2 = 2.0
"""The variance that the 3DMM cannot explain, summed over the vertices that err together."""
_FIRST_STIFFNESS = 1000
"""A factor on the prior, which falls to 1 over the iterations."""
_ITERATIONS = 30
_NORMAL_WEIGHT_MM = 3
"""Matching normals too keeps skin from being matched to the inside of the mouth or an eye socket."""
_MAX_RESIDUAL_MM = 4


@dataclass(frozen=True, eq=False)
class Population:
    heads: HeadModel
    to_model: np.ndarray
    """(1 + K, 6 + S): from 1 and a head's coefficients to the small rotation and translation that carry our
    model's axes to the head's, and to our shape coefficients."""


def own_population(face_model: Path) -> Population:
    heads = HeadModel.load(face_model)
    return Population(heads, np.pad(np.eye(len(heads.identity_basis)), ((1, 0), (6, 0))))


def foreign_population(heads: HeadModel, model: FaceModel) -> Population:
    """Register our model to the mean of other heads, then carry their modes over along that match."""
    mean = model.mean_mm.double().numpy()
    modes = model.basis[..., : model.shape_modes].permute(2, 0, 1).double().numpy()
    basis = np.concatenate([rigid_motions(mean).reshape(6, -1, 3), modes])
    prior = np.diag(np.r_[np.full(6, 1e-6), np.full(model.shape_modes, _MISFIT_MM2)])
    their_normals = trimesh.Trimesh(heads.mean_mm, heads.triangles, process=False).vertex_normals

    fitted, face = np.zeros(len(basis)), mean
    for stiffness in np.geomspace(_FIRST_STIFFNESS, 1, _ITERATIONS):
        normals = trimesh.Trimesh(face, model.triangles, process=False).vertex_normals
        tree = KDTree(np.hstack([heads.mean_mm, _NORMAL_WEIGHT_MM * their_normals]))
        distance, nearest = tree.query(np.hstack([face, _NORMAL_WEIGHT_MM * normals]), 3)
        gap = np.einsum("vd,vd->v", heads.mean_mm[nearest[:, 0]] - face, normals)
        gap = gap.clip(-_MAX_RESIDUAL_MM, _MAX_RESIDUAL_MM)
        jacobian = surface_metric(basis, normals)
        inverse = np.linalg.inv(jacobian @ jacobian.T + stiffness * prior)
        fitted += inverse @ (jacobian @ (gap[:, None] * normals).ravel() - stiffness * prior @ fitted)
        face = mean + np.tensordot(fitted, basis, 1)

    weights = 1 / distance / (1 / distance).sum(axis=1, keepdims=True)
    their_modes = np.einsum("kvnd,vn->kvd", heads.identity_basis[:, nearest], weights)
    return Population(heads, np.vstack([fitted, surface_metric(their_modes, normals) @ jacobian.T @ inverse]))


def load_heads(path: Path) -> HeadModel:
    """Heads from a file of plain arrays, or from ICT-FaceKit's own folder."""
    if path.is_file():
        return HeadModel.load(path)
    neutral = next(path.rglob("generic_neutral_mesh.obj"), None)
    if neutral is None:
        raise DepthFaceError(f"{path} is neither an .npz file of heads nor ICT-FaceKit's folder")

    def vertices(file: Path) -> np.ndarray:
        rows = re.findall(r"^v (.+)$", file.read_text(), re.MULTILINE)
        return np.loadtxt(rows, usecols=(0, 1, 2))[ICT_VERTICES] * MM_PER_ICT_UNIT

    # Mesh libraries split vertices along texture seams, which would lose ICT's numbering.
    polygons = [
        re.findall(r" (\d+)", line) for line in re.findall(r"^f .+$", neutral.read_text(), re.MULTILINE)
    ]
    fans = np.array([(p[0], b, c) for p in polygons for b, c in pairwise(p[1:])], int) - 1
    identities = sorted(neutral.parent.glob("identity*.obj"))
    expressions = sorted(set(neutral.parent.glob("*.obj")) - {neutral, *identities})
    mean = vertices(neutral)
    return HeadModel.from_arrays(
        {
            "mean": mean,
            "identity": np.array([vertices(file) - mean for file in identities]),
            "expression": np.array([vertices(file) - mean for file in expressions]),
            "expression_names": np.array([file.stem for file in expressions]),
            "triangles": np.searchsorted(ICT_VERTICES, fans[np.isin(fans, ICT_VERTICES).all(axis=1)]),
        }
    )
