"""What the classical method finds and aligns faces with: the reference face, regressions and eigenspace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical import coarse_alignment, eigenspace
from recognition.classical.coarse_alignment import CoarseAligner, corrected
from recognition.classical.eigenspace import KEPT_VARIANCE, Eigenspace
from recognition.classical.frontal import frontal_view, heights_from_front
from recognition.classical.locator import ICP_GRID
from recognition.classical.range_image import FURTHER_MM, RangeImage, blurred, despeckled_mm
from recognition.classical.reference import FRONT, MAX_GAP_MM, Template
from recognition.training.data.populations import Population
from recognition.training.data.scenes import random_coefficients
from sensors.simulated.portraits import Portrait

REFERENCE_PEOPLE = 200
STAGES = 6
STARTS_PER_FACE = 3
# How far the pose from three landmarks is usually off, and the range of factors on that.
START_SIGMAS = np.array([*np.radians([9, 9, 8]), 3, 4, 3])
START_FACTORS = (0.5, 2.0)
RIDGE_MM2 = 0.1
BENDS = 30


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
    for index in range(REFERENCE_PEOPLE):
        population = populations[index % len(populations)]
        head = population.heads.neutral_mm(random_coefficients(population, rng))
        fronts.append(
            heights_from_front(head - head[population.heads.nose_vertex], population.heads.triangles)
        )
    return blurred(np.fmax(fronts, -FURTHER_MM).mean(axis=0), 0.7)


def fit_regressions(
    reference_mm: np.ndarray, examples: Sequence[Example], rng: np.random.Generator
) -> np.ndarray:
    """Each stage learns to undo what the stages before it leave of random errors."""
    template = Template(reference_mm, coarse_alignment.GRID)
    smooth = [example.image.smoothed_mm(coarse_alignment.SMOOTHING_MM) for example in examples]
    true_rotations = np.repeat([example.rotation for example in examples], STARTS_PER_FACE, axis=0)
    true_noses = np.repeat([example.nose_mm for example in examples], STARTS_PER_FACE, axis=0)
    errors = rng.normal(0, START_SIGMAS * rng.uniform(*START_FACTORS, (len(true_noses), 1)))
    rotations, noses = corrected(true_rotations, true_noses, errors)
    regressions = []
    for _ in range(STAGES):
        poses = np.split(rotations, len(examples)), np.split(noses, len(examples))
        images = (example.image for example in examples)
        gaps = np.concatenate(list(map(template.gaps_mm, images, smooth, *poses)))
        inputs = np.column_stack([gaps, np.ones(len(gaps))])
        turns = Rotation.from_matrix(rotations.mT @ true_rotations).as_rotvec()
        steps = np.hstack([turns, np.einsum("bij,bi->bj", rotations, true_noses - noses)])
        ridge = RIDGE_MM2 * len(inputs) * np.diag([1.0] * gaps.shape[1] + [0.0])
        regressions.append(np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ steps))
        rotations, noses = corrected(rotations, noses, inputs @ regressions[-1])
    return np.array(regressions, np.float32)


def fit_eigenspace(
    reference_mm: np.ndarray, aligner: CoarseAligner, examples: Sequence[Example]
) -> Eigenspace:
    template = Template(reference_mm, eigenspace.GRID)
    patches: list[np.ndarray] = []
    for example in examples:
        poses = aligner.survivors(example.image, example.rotation[None], example.nose_mm[None])
        patches.extend(eigenspace.patches_mm(template, example.image, *poses))
    mean = np.mean(patches, axis=0)
    sigmas, modes = _principal_modes(patches - mean)
    count = int(np.searchsorted(np.cumsum(sigmas**2), KEPT_VARIANCE * np.sum(sigmas**2))) + 1
    return Eigenspace(mean, modes[:count], sigmas[:count])


def fit_bends_mm(reference_mm: np.ndarray, examples: Sequence[Example]) -> np.ndarray:
    """(BENDS, points): the main ways in which faces in their true pose lie off the reference."""
    template = Template(reference_mm, ICP_GRID)
    fronts = (frontal_view(example.image, example.rotation, example.nose_mm) for example in examples)
    gaps = np.array([(FRONT.resampled(front, ICP_GRID) - template.height_mm).ravel() for front in fronts])
    sigmas, modes = _principal_modes(
        np.nan_to_num(gaps * template.normals[:, 2]).clip(-MAX_GAP_MM, MAX_GAP_MM)
    )
    return (sigmas[:, None] * modes)[:BENDS]


def _principal_modes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, lengths, modes = np.linalg.svd(rows, full_matrices=False)
    return lengths / np.sqrt(len(rows)), modes
