"""The `classical` stage. The model is learned from rendered people alone; then its thresholds are fitted."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from tqdm import trange

from recognition.classical.alignment.coarse import CoarseAligner
from recognition.classical.detection.eigenspace import Eigenspace
from recognition.classical.features.patch import embedding_of, symmetric_mm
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
from recognition.training.classical.compensation import CompensationTraining, fit_compensation, fit_variation
from recognition.training.classical.physiques import Physique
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
    unusual_share: float = 0.3
    expressive_share: float = 0.6
    pose_sigmas_deg: tuple[float, float, float] = (18, 17, 8)
    max_angle_deg: float = 45
    alignment: AlignmentTraining = AlignmentTraining()
    ubm_people: int = 2500
    frames_each: int = 2
    """On each of two cameras."""
    covered_share: float = 0.2
    found_mm: float = 8.0
    compensation: CompensationTraining = CompensationTraining()
    ubm: UbmTraining = UbmTraining()


def train_classical(recipe: Recipe) -> None:
    fit_model(recipe)
    fit_classifier(recipe)
    fit_thresholds(recipe)


def fit_model(recipe: Recipe, training: ClassicalTraining = ClassicalTraining()) -> None:
    alignment = _fitted_alignment(recipe, training)
    people = _embeddings(recipe, Locator(*alignment, DEFAULTS), training)
    variation = fit_variation(people, alignment[0], training.compensation)
    ubm = train_ubm(people, fit_compensation(variation, [], training.compensation), training.ubm)
    with recipe.writing(Part.CLASSICAL, settings=asdict(training)) as file:
        ClassicalModel(*alignment, variation, ubm).save(file)


def _fitted_alignment(
    recipe: Recipe, training: ClassicalTraining
) -> tuple[np.ndarray, np.ndarray, Eigenspace, np.ndarray]:
    """The reference face, the regressions, the eigenspace and ICP's shape modes."""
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
    return (
        reference_mm,
        regressions,
        space,
        fit_shape_modes_mm(reference_mm, few, DEFAULTS.icp, training.alignment),
    )


def _embeddings(recipe: Recipe, locator: Locator, training: ClassicalTraining) -> list[np.ndarray]:
    """Each person's (frames, D), from two cameras, wherever the face was found."""
    rng, people = np.random.default_rng([recipe.seed, *b"classical people"]), []
    for _ in trange(recipe.scaled(training.ubm_people), desc="UBM people"):
        subject, own = _subject(recipe.populations, rng, training), []
        for sat in (subject, subject.elsewhere(rng, covered_share=training.covered_share)):
            for shot in sat.portraits(training.frames_each, rng):
                image = Example.of(shot, rng, DEFAULTS.range_image).image
                own += [
                    embedding_of(symmetric_mm(found.surface.height_mm, DEFAULTS.patch))
                    for found in map(locator.aligned, locator.candidates(image)[:1])
                    if math.dist(found.in_camera[1], shot.nose_mm) < training.found_mm
                ]
        people.append(np.array(own))
    return [own for own in people if len(own) > 1]


def _subject(
    populations: Sequence[Population], rng: np.random.Generator, training: ClassicalTraining
) -> Subject:
    physique = Physique.random(rng) if rng.random() < training.unusual_share else None
    return replace(Subject.random(populations, rng), physique=physique)


def _posed(
    populations: Sequence[Population], rng: np.random.Generator, training: ClassicalTraining
) -> Example:
    angles_deg = rng.normal(0, training.pose_sigmas_deg).clip(-training.max_angle_deg, training.max_angle_deg)
    shot = _subject(populations, rng, training).render(
        angles_deg, rng.random() < training.expressive_share, rng
    )
    return Example.of(shot, rng, DEFAULTS.range_image)
