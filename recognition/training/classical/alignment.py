"""What the classical method finds and aligns faces with: the reference face, regressions and eigenspace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical.alignment.coarse import (
    COARSE_GRID,
    COARSE_SMOOTHING_MM,
    CoarseAligner,
    corrected,
)
from recognition.classical.alignment.trimmed_icp import ICP_GRID
from recognition.classical.detection.eigenspace import INNER_FACE_GRID, Eigenspace, patches_mm
from recognition.classical.geometry.frontal import frontal_view, heights_from_front
from recognition.classical.geometry.grid import FRONT
from recognition.classical.geometry.range_image import FURTHER_MM, RangeImage, blurred, despeckled_mm
from recognition.classical.geometry.reference import MAX_RESIDUAL_MM, ReferenceFace
from recognition.training.data.populations import Population
from recognition.training.data.scenes import random_coefficients
from sensors.simulated.portraits import Portrait


@dataclass(frozen=True)
class AlignmentTraining:
    reference_people: int = 200
    stages: int = 6
    starts_per_face: int = 3
    start_sigmas_deg: tuple[float, float, float] = (9, 9, 8)
    """With `start_sigmas_mm`, the usual error of a pose from three landmarks."""
    start_sigmas_mm: tuple[float, float, float] = (3, 4, 3)
    start_factors: tuple[float, float] = (0.5, 2.0)
    """The range of a random factor on that error."""
    ridge_mm2: float = 0.1
    kept_variance: float = 0.98
    """Of the eigenspace, as in the paper."""
    shape_modes: int = 30


ALIGNMENT = AlignmentTraining()


@dataclass(frozen=True, eq=False)
class Example:
    """A range image and the true pose in its axes."""

    image: RangeImage
    rotation: np.ndarray
    nose_mm: np.ndarray

    @classmethod
    def of(cls, shot: Portrait, rng: np.random.Generator) -> "Example":
        centre_mm = shot.nose_mm + rng.normal(0, 3, 3)
        image = RangeImage.around(despeckled_mm(shot.frame), shot.frame.intrinsics, centre_mm)
        return cls(image, image.to_camera.T @ shot.rotation, (shot.nose_mm - centre_mm) @ image.to_camera)


def mean_face_mm(populations: Sequence[Population], rng: np.random.Generator) -> np.ndarray:
    """Heights on FRONT: the mean of neutral faces, each with its nose tip at the origin."""
    fronts = []
    for index in range(ALIGNMENT.reference_people):
        population = populations[index % len(populations)]
        head = population.heads.neutral_mm(random_coefficients(population, rng))
        fronts.append(
            heights_from_front(head - head[population.heads.nose_vertex], population.heads.triangles)
        )
    return blurred(np.fmax(fronts, -FURTHER_MM).mean(axis=0), 0.7)


def fit_regressions(
    reference_mm: np.ndarray, examples: Sequence[Example], rng: np.random.Generator
) -> np.ndarray:
    """A cascade of ridge regressions, each fitted to the pose errors that the earlier ones leave."""
    reference = ReferenceFace(reference_mm, COARSE_GRID)
    smooth = [example.image.smoothed_mm(COARSE_SMOOTHING_MM) for example in examples]
    true_rotations = np.repeat([example.rotation for example in examples], ALIGNMENT.starts_per_face, axis=0)
    true_noses = np.repeat([example.nose_mm for example in examples], ALIGNMENT.starts_per_face, axis=0)
    sigmas = np.r_[np.radians(ALIGNMENT.start_sigmas_deg), ALIGNMENT.start_sigmas_mm]
    errors = rng.normal(0, sigmas * rng.uniform(*ALIGNMENT.start_factors, (len(true_noses), 1)))
    rotations, noses = corrected(true_rotations, true_noses, errors)
    regressions = []
    for _ in range(ALIGNMENT.stages):
        poses = np.split(rotations, len(examples)), np.split(noses, len(examples))
        images = (example.image for example in examples)
        residuals = np.concatenate(list(map(reference.residuals_mm, images, smooth, *poses)))
        inputs = np.column_stack([residuals, np.ones(len(residuals))])
        turns = Rotation.from_matrix(rotations.mT @ true_rotations).as_rotvec()
        steps = np.hstack([turns, np.einsum("bij,bi->bj", rotations, true_noses - noses)])
        ridge = ALIGNMENT.ridge_mm2 * len(inputs) * np.diag([1.0] * residuals.shape[1] + [0.0])
        regressions.append(np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ steps))
        rotations, noses = corrected(rotations, noses, inputs @ regressions[-1])
    return np.array(regressions, np.float32)


def fit_eigenspace(
    reference_mm: np.ndarray, aligner: CoarseAligner, examples: Sequence[Example]
) -> Eigenspace:
    reference = ReferenceFace(reference_mm, INNER_FACE_GRID)
    patches: list[np.ndarray] = []
    for example in examples:
        poses = aligner.best_poses(example.image, example.rotation[None], example.nose_mm[None])
        patches.extend(patches_mm(reference, example.image, *poses))
    mean = np.mean(patches, axis=0)
    sigmas, modes = _principal_modes(patches - mean)
    count = int(np.searchsorted(np.cumsum(sigmas**2), ALIGNMENT.kept_variance * np.sum(sigmas**2))) + 1
    return Eigenspace(mean, modes[:count], sigmas[:count])


def fit_shape_modes_mm(reference_mm: np.ndarray, examples: Sequence[Example]) -> np.ndarray:
    """(modes, points): the principal components of the residuals of faces in their true pose."""
    reference = ReferenceFace(reference_mm, ICP_GRID)
    fronts = (frontal_view(example.image, example.rotation, example.nose_mm) for example in examples)
    residuals = np.array(
        [(FRONT.resampled(front, ICP_GRID) - reference.height_mm).ravel() for front in fronts]
    )
    sigmas, modes = _principal_modes(
        np.nan_to_num(residuals * reference.normals[:, 2]).clip(-MAX_RESIDUAL_MM, MAX_RESIDUAL_MM)
    )
    return (sigmas[:, None] * modes)[: ALIGNMENT.shape_modes]


def _principal_modes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, lengths, modes = np.linalg.svd(rows, full_matrices=False)
    return lengths / np.sqrt(len(rows)), modes
