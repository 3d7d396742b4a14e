"""The `classical` stage. The model is learned from rendered people alone; then its thresholds are fitted."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from tqdm import trange

from recognition.classical.alignment.coarse import CoarseAligner
from recognition.classical.features.patch import embedding_of, patch_of
from recognition.classical.locator import Locator
from recognition.classical.model import ClassicalModel
from recognition.classical.settings import DEFAULTS
from recognition.models.parts import Part
from recognition.training.classical.alignment import (
    AlignmentTraining,
    Example,
    fit_eigenspace,
    fit_regressions,
    fit_shape_modes_mm,
    mean_face_mm,
)
from recognition.training.classical.classifier import fit_classifier
from recognition.training.classical.subjects import Subject
from recognition.training.classical.thresholds import fit_thresholds
from recognition.training.classical.ubm import UbmTraining, train_ubm
from recognition.training.data.populations import Population
from recognition.training.recipe import Recipe


@dataclass(frozen=True)
class ClassicalTraining:
    posed_faces: int = 9000
    eigenspace_faces: int = 1500
    scanned_per_own: int = 3
    """Heads from real scans show better than ours how a face's shape goes with its pose."""
    expressive_share: float = 0.6
    pose_sigmas_deg: tuple[float, float, float] = (18, 17, 8)
    max_angle_deg: float = 45
    alignment: AlignmentTraining = AlignmentTraining()
    ubm_people: int = 500
    frames_each: int = 3
    caricature: float = 1.4
    """Differences from the reference are widened this much, since real faces reach beyond rendered ones."""
    ubm: UbmTraining = UbmTraining()


def train_classical(recipe: Recipe) -> None:
    fit_model(recipe)
    fit_classifier(recipe)
    fit_thresholds(recipe)


def fit_model(recipe: Recipe, training: ClassicalTraining = ClassicalTraining()) -> None:
    rng, populations = np.random.default_rng([recipe.seed, *b"classical"]), recipe.populations
    reference_mm = mean_face_mm(populations, rng, training.alignment)
    mixture = populations[:1] + training.scanned_per_own * populations[1:]
    examples = [
        _posed(mixture, rng, training)
        for _ in trange(recipe.scaled(training.posed_faces), desc="posed faces")
    ]
    regressions = fit_regressions(reference_mm, examples, rng, DEFAULTS.coarse, training.alignment)
    few, aligner = (
        examples[: training.eigenspace_faces],
        CoarseAligner(reference_mm, regressions, DEFAULTS.coarse),
    )
    space = fit_eigenspace(reference_mm, aligner, few, DEFAULTS.classifier, training.alignment)
    shape_modes_mm = fit_shape_modes_mm(reference_mm, few, DEFAULTS.icp, training.alignment)
    locator = Locator(reference_mm, regressions, space, shape_modes_mm, DEFAULTS)
    people = [
        _patches(Subject.random(populations, rng), locator, reference_mm, rng, training)
        for _ in trange(recipe.scaled(training.ubm_people), desc="UBM people")
    ]
    ubm = train_ubm([np.array(patches) for patches in people if patches], rng, training.ubm)
    with recipe.writing(Part.CLASSICAL, settings=asdict(training)) as file:
        ClassicalModel(reference_mm, regressions, space, shape_modes_mm, ubm).save(file)


def _posed(
    populations: Sequence[Population], rng: np.random.Generator, training: ClassicalTraining
) -> Example:
    angles_deg = rng.normal(0, training.pose_sigmas_deg).clip(-training.max_angle_deg, training.max_angle_deg)
    shot = Subject.random(populations, rng).render(angles_deg, rng.random() < training.expressive_share, rng)
    return Example.of(shot, rng, DEFAULTS.range_image)


def _patches(
    subject: Subject,
    locator: Locator,
    reference_mm: np.ndarray,
    rng: np.random.Generator,
    training: ClassicalTraining,
) -> list[np.ndarray]:
    """Of those frames in which the method finds the face."""
    patches = []
    for shot in subject.portraits(training.frames_each, rng):
        for candidate in locator.candidates(Example.of(shot, rng, DEFAULTS.range_image).image)[:1]:
            own_mm = locator.aligned(candidate).surface.height_mm - reference_mm
            patches.append(
                patch_of(embedding_of(reference_mm + training.caricature * own_mm, DEFAULTS.patch))
            )
    return patches
