"""The 3DMM: MakeHuman's targets and smooth random deformations, reduced by PCA."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from recognition.models.parts import Part
from recognition.training.face_model.face_surface import face_arrays, sample_face, split, subdivided_twice
from recognition.training.face_model.imported import imported_arrays
from recognition.training.face_model.makehuman import MakeHumanHead, load_makehuman_head
from recognition.training.face_model.motions import rigid_motions, surface_metric
from recognition.training.recipe import Recipe

MIRROR = np.array([-1, 1, 1], np.float32)


@dataclass(frozen=True)
class FaceModelSettings:
    shape_modes: int = 199
    face_vertices: int = 3000
    samples: int = 6000
    """Random heads that enter the PCA."""
    detail_sigma: float = 0.15
    """Of the weights of MakeHuman's local targets."""
    kernels_mm: tuple[tuple[float, float], ...] = ((50.0, 1.5), (22.0, 0.8), (12.0, 0.4))
    """Width and strength of each Gaussian-process kernel. MakeHuman's targets are too few for real faces."""
    asymmetry: float = 0.35
    """Of those deformations: 0 is symmetric, and at 1 the two sides are independent."""


def build_face_model(recipe: Recipe, settings: FaceModelSettings = FaceModelSettings()) -> None:
    if recipe.other_face_model:
        arrays, facts = imported_arrays(recipe.other_face_model, settings.face_vertices), {}
    else:
        arrays, facts = _arrays(recipe.seed, settings), asdict(settings)
    with recipe.writing(Part.FACE_MODEL, imported=not facts, settings=facts) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _arrays(seed: int, settings: FaceModelSettings) -> dict[str, np.ndarray]:
    rng, samples, modes = np.random.default_rng(seed), settings.samples, settings.shape_modes
    torch.manual_seed(seed)
    assets = load_makehuman_head()
    heads = _sample_heads(assets, settings, rng)
    mean = heads.mean(axis=0)
    offsets = heads - mean
    mean -= mean[mean[:, 2].argmax()].copy()
    offsets += _smooth_deformations(mean, settings, rng)

    sampling, triangles = sample_face(mean, *subdivided_twice(assets.quads), settings.face_vertices)
    face = sampling @ mean
    mean, face = mean - face[0], face - face[0]
    normals = trimesh.Trimesh(face, triangles, process=False).vertex_normals

    # The samples are even, so plain PCA of them is weighted by area.
    on_face = np.stack([sampling @ sample for sample in offsets]).reshape(samples, -1).astype(np.float32)
    motion = on_face @ np.linalg.pinv(rigid_motions(face)).astype(np.float32)
    on_face -= motion @ rigid_motions(face).astype(np.float32)
    offsets = offsets.reshape(samples, -1) - motion @ rigid_motions(mean).astype(np.float32)
    weighted = torch.from_numpy(surface_metric(on_face.reshape(samples, -1, 3), normals)).float()
    mixes = torch.svd_lowrank(weighted, modes + 100, niter=5)[0][:, :modes].numpy()
    identity = (mixes.T @ offsets / samples**0.5).reshape(modes, -1, 3)

    expression = np.array([*assets.expressions.values()])
    return dict(
        mean=mean.astype(np.float32),
        identity=identity.astype(np.float16),
        expression=expression.astype(np.float16),
        expression_names=np.array([*assets.expressions]),
        triangles=split(assets.quads).astype(np.int32),
        **face_arrays(mean, assets.expressions["jawOpen"], sampling, triangles),
    )


def _sample_heads(assets: MakeHumanHead, settings: FaceModelSettings, rng: np.random.Generator) -> np.ndarray:
    samples = settings.samples
    ancestry = rng.dirichlet([0.4] * 3, samples)
    sex, age = rng.dirichlet([0.5, 0.5], samples), rng.dirichlet([2.0, 1.0], samples)
    weights = [
        np.einsum("na,ns,ny->nasy", ancestry, sex, age).reshape(samples, -1),
        np.maximum(rng.normal(0, 0.5, (samples, 1)) * (-1, 1), 0),
        rng.normal(0, settings.detail_sigma, (samples, len(assets.details))),
    ]
    targets = np.concatenate([assets.ancestries.reshape(12, -1, 3), assets.builds, assets.details])
    heads = np.tensordot(np.hstack(weights).astype(np.float32), targets.astype(np.float32), 1)
    return heads + assets.vertices_mm.astype(np.float32)


def _smooth_deformations(
    head_mm: np.ndarray, settings: FaceModelSettings, rng: np.random.Generator
) -> np.ndarray:
    samples = settings.samples
    mirrored = KDTree(head_mm).query(head_mm * MIRROR)[1]
    fields = np.zeros((len(head_mm), samples * 3), np.float32)
    for width, strength in settings.kernels_mm:
        knots = head_mm[np.unique(np.round(head_mm / (0.7 * width)), axis=0, return_index=True)[1]]
        kernel = np.exp(-cdist(head_mm, knots, "sqeuclidean") / width**2).astype(np.float32)
        kernel *= strength / np.linalg.norm(kernel, axis=1, keepdims=True)
        fields += kernel @ rng.standard_normal((len(knots), samples * 3), np.float32)
    field = fields.reshape(len(head_mm), samples, 3).transpose(1, 0, 2)
    blend = (1 + settings.asymmetry) * field + (1 - settings.asymmetry) * field[:, mirrored] * MIRROR
    return blend * np.float32(0.5**0.5)
