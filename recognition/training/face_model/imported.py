"""Another linear face model as a bundle's 3DMM, whatever its mesh and its numbers of modes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.morphable.head import loop_subdivision
from recognition.training.face_model.face_surface import face_arrays, sample_face
from sensors.errors import DepthFaceError
from sensors.geometry.point_cloud import edge_lengths
from sensors.simulated.bodies.heads import HeadModel

_FINE_EDGE_MM = 1.2
"""The mesh is subdivided until the face's edges are this short, so that its vertices can be picked evenly."""
_MAX_TRIANGLES = 1_000_000
_FACE_RADIUS_MM = 70.0
_MAX_MISFIT_MM = 7.0
"""Between two models' mean faces, with their nose tips together. Other axes give several times as much."""
_EXPRESSION_RIDGE = 1e-3


def imported_arrays(path: Path, face_vertices: int) -> dict[str, np.ndarray]:
    heads, shipped = HeadModel.load(path), HeadModel.load(SHIPPED.path(Part.FACE_MODEL))
    _check(path, heads)
    if not any(name.startswith("jawOpen") for name in heads.expression_names):
        heads = _with_named_expressions(heads, shipped)
    smooth, fine = sparse.eye_array(len(heads.mean_mm), format="csr"), heads.triangles
    while 4 * len(fine) < _MAX_TRIANGLES and _face_edge_mm(smooth @ heads.mean_mm, fine) > _FINE_EDGE_MM:
        step, fine = loop_subdivision(fine, smooth.shape[0])
        smooth = step @ smooth
    sampling, triangles = sample_face(heads.mean_mm, smooth, fine, face_vertices)
    mean_mm = heads.mean_mm - (sampling @ heads.mean_mm)[0]
    return {
        "mean": mean_mm.astype(np.float32),
        "identity": heads.identity_basis,
        "expression": heads.expression_basis,
        "expression_names": np.array(heads.expression_names),
        "triangles": heads.triangles,
        **face_arrays(mean_mm, heads.expression_offsets_mm({"jawOpen": 1.0}), sampling, triangles),
    }


def _check(path: Path, heads: HeadModel) -> None:
    arrays = heads.mean_mm, heads.identity_basis, heads.expression_basis
    if not (len(heads.identity_basis) and all(np.isfinite(array).all() for array in arrays)):
        raise DepthFaceError(f"{path}: needs at least one identity mode, and finite numbers throughout")
    face_mm = FaceModel.load(SHIPPED).mean_mm.numpy()
    centres_mm = heads.mean_mm[heads.triangles].mean(axis=1)
    misfit_mm = np.median(KDTree(np.vstack([heads.mean_mm, centres_mm])).query(face_mm)[0])
    if misfit_mm > _MAX_MISFIT_MM:
        raise DepthFaceError(
            f"{path}: its mean lies {misfit_mm:.0f} mm from a face that looks toward +z with y up; "
            "turn it so, and give it in millimetres"
        )


def _with_named_expressions(heads: HeadModel, shipped: HeadModel) -> HeadModel:
    """The simulator and the fit need ARKit's units, where BFM and FLAME have signed principal components.

    Each of the shipped units is carried over by nearest vertices, and becomes the mixture of the model's own
    modes that is most like it. A model without any keeps the carried units.
    """
    units = shipped.expression_basis[:, KDTree(shipped.mean_mm).query(heads.mean_mm, 4)[1]].mean(axis=2)
    if len(heads.expression_basis):
        face = np.linalg.norm(heads.mean_mm, axis=1) < 1.5 * _FACE_RADIUS_MM
        modes, targets = (basis[:, face].reshape(len(basis), -1) for basis in (heads.expression_basis, units))
        gram = (modes @ modes.T).astype(float)
        gram += _EXPRESSION_RIDGE * gram.diagonal().mean() * np.eye(len(gram))
        units = np.tensordot(np.linalg.solve(gram, modes @ targets.T).T, heads.expression_basis, 1)
    return replace(
        heads, expression_basis=units.astype(np.float32), expression_names=shipped.expression_names
    )


def _face_edge_mm(vertices_mm: np.ndarray, triangles: np.ndarray) -> float:
    """Of the cheeks and the forehead, where meshes are coarsest."""
    corners_mm = vertices_mm[triangles]
    on_face = np.linalg.norm(corners_mm[:, 0], axis=1) < _FACE_RADIUS_MM
    return float(np.quantile(edge_lengths(corners_mm[on_face]).min(axis=1), 0.9))
