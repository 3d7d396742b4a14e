"""How the motion of a surface is measured, in building the 3DMM and in training with it."""

import numpy as np

# Depth hardly sees skin slide along itself, so modes are spent on what moves the surface.
SLIDING_WEIGHT = 0.2


def rigid_motions(points_mm: np.ndarray) -> np.ndarray:
    """(6, V * 3): how points move under a small rotation about, and a translation along, each axis."""
    turns = np.cross(np.eye(3)[:, None], points_mm[None])
    return np.concatenate([turns, np.broadcast_to(np.eye(3)[:, None], turns.shape)]).reshape(6, -1)


def surface_metric(offsets_mm: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Offsets (N, V, 3) as rows (N, V * 3) in which sliding along the surface counts for little."""
    normals = normals.astype(offsets_mm.dtype)
    outward = np.einsum("nvd,vd->nv", offsets_mm, normals)[..., None] * normals
    return (SLIDING_WEIGHT * offsets_mm + (1 - SLIDING_WEIGHT) * outward).reshape(len(offsets_mm), -1)
