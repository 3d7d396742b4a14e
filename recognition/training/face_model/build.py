"""The face model: MakeHuman's targets and smooth random deformations, reduced by PCA."""

from pathlib import Path

import numpy as np
import torch
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from recognition.morphable.face_model import SHAPE_MODES
from recognition.training.face_model.face_surface import frontal_maps, neighbours, sample_face, split
from recognition.training.face_model.makehuman import MakeHumanHead, load_makehuman_head

SAMPLES = 6000
DETAIL_WEIGHT = 0.15
# Width and strength of each Gaussian-process kernel. MakeHuman's targets alone are too few for real faces.
KERNELS_MM = ((50.0, 1.5), (22.0, 0.8), (12.0, 0.4))
ASYMMETRY = 0.35
# Depth hardly sees skin slide along itself, so modes are spent on what moves the surface.
SLIDING_WEIGHT = 0.2
MIRROR = np.array([-1, 1, 1], np.float32)


def build_face_model(path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    assets = load_makehuman_head()
    heads = _sample_heads(assets, rng)
    mean = heads.mean(axis=0)
    offsets = heads - mean
    mean -= mean[mean[:, 2].argmax()].copy()
    offsets += _smooth_deformations(mean, rng)

    sampling, triangles = sample_face(mean, assets.quads)
    face = sampling @ mean
    mean, face = mean - face[0], face - face[0]
    normals = trimesh.Trimesh(face, triangles, process=False).vertex_normals

    # The samples are even, so plain PCA of them is weighted by area.
    on_face = np.stack([sampling @ sample for sample in offsets]).reshape(SAMPLES, -1).astype(np.float32)
    motion = on_face @ np.linalg.pinv(rigid_motions(face)).astype(np.float32)
    on_face -= motion @ rigid_motions(face).astype(np.float32)
    offsets = offsets.reshape(SAMPLES, -1) - motion @ rigid_motions(mean).astype(np.float32)
    weighted = torch.from_numpy(surface_metric(on_face.reshape(SAMPLES, -1, 3), normals)).float()
    mixes = torch.svd_lowrank(weighted, SHAPE_MODES + 100, niter=5)[0][:, :SHAPE_MODES].numpy()
    identity = (mixes.T @ offsets / SAMPLES**0.5).reshape(SHAPE_MODES, -1, 3)

    expression = np.array([*assets.expressions.values()])
    width = np.diff(sampling.indptr).max()
    dense = sampling.toarray()
    sources = np.argsort(-dense, axis=1)[:, :width]
    np.savez_compressed(
        path,
        mean=mean.astype(np.float32),
        identity=identity.astype(np.float16),
        expression=expression.astype(np.float16),
        expression_names=np.array([*assets.expressions]),
        triangles=split(assets.quads).astype(np.int32),
        face_sources=sources.astype(np.int32),
        face_weights=np.take_along_axis(dense, sources, 1).astype(np.float32),
        face_triangles=triangles.astype(np.int32),
        face_neighbours=neighbours(face, face + sampling @ assets.expressions["jawOpen"], normals),
        allow_pickle=False,
        **frontal_maps(face, triangles),
    )


def rigid_motions(points_mm: np.ndarray) -> np.ndarray:
    """(6, V * 3): how points move under a small turn about, and a shift along, each axis."""
    turns = np.cross(np.eye(3)[:, None], points_mm[None])
    return np.concatenate([turns, np.broadcast_to(np.eye(3)[:, None], turns.shape)]).reshape(6, -1)


def surface_metric(offsets_mm: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Offsets (N, V, 3) as rows (N, V * 3) in which sliding along the surface counts for little."""
    normals = normals.astype(offsets_mm.dtype)
    outward = np.einsum("nvd,vd->nv", offsets_mm, normals)[..., None] * normals
    return (SLIDING_WEIGHT * offsets_mm + (1 - SLIDING_WEIGHT) * outward).reshape(len(offsets_mm), -1)


def _sample_heads(assets: MakeHumanHead, rng: np.random.Generator) -> np.ndarray:
    ancestry = rng.dirichlet([0.4] * 3, SAMPLES)
    sex, age = rng.dirichlet([0.5, 0.5], SAMPLES), rng.dirichlet([2.0, 1.0], SAMPLES)
    weights = [
        np.einsum("na,ns,ny->nasy", ancestry, sex, age).reshape(SAMPLES, -1),
        np.maximum(rng.normal(0, 0.5, (SAMPLES, 1)) * (-1, 1), 0),
        rng.normal(0, DETAIL_WEIGHT, (SAMPLES, len(assets.details))),
    ]
    targets = np.concatenate([assets.ancestries.reshape(12, -1, 3), assets.builds, assets.details])
    heads = np.tensordot(np.hstack(weights).astype(np.float32), targets.astype(np.float32), 1)
    return heads + assets.vertices_mm.astype(np.float32)


def _smooth_deformations(head_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mirrored = KDTree(head_mm).query(head_mm * MIRROR)[1]
    fields = np.zeros((len(head_mm), SAMPLES * 3), np.float32)
    for width, strength in KERNELS_MM:
        knots = head_mm[np.unique(np.round(head_mm / (0.7 * width)), axis=0, return_index=True)[1]]
        kernel = np.exp(-cdist(head_mm, knots, "sqeuclidean") / width**2).astype(np.float32)
        kernel *= strength / np.linalg.norm(kernel, axis=1, keepdims=True)
        fields += kernel @ rng.standard_normal((len(knots), SAMPLES * 3), np.float32)
    field = fields.reshape(len(head_mm), SAMPLES, 3).transpose(1, 0, 2)
    return ((1 + ASYMMETRY) * field + (1 - ASYMMETRY) * field[:, mirrored] * MIRROR) * np.float32(0.5**0.5)
