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
from recognition.models.parts import Part
from recognition.training.classical.alignment import (
    ALIGNMENT,
    Example,
    fit_eigenspace,
    fit_regressions,
    fit_shape_modes_mm,
    mean_face_mm,
)
from recognition.training.classical.classifier import fit_classifier
from recognition.training.classical.compensation import COMPENSATION, fit_compensation, fit_variation
from recognition.training.classical.physiques import Physique
from recognition.training.classical.subjects import Subject
from recognition.training.classical.thresholds import fit_thresholds
from recognition.training.classical.ubm import UBM, train_ubm
from recognition.training.data.populations import Population
from recognition.training.data.sittings import miscalibrated
from recognition.training.recipe import Recipe
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.portraits import Portrait

Alignment = tuple[np.ndarray, np.ndarray, Eigenspace, np.ndarray]
"""The reference face, the regressions, the eigenspace and ICP's shape modes."""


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
    ubm_people: int = 2500
    frames_each: int = 2
    """On each of two cameras."""
    cohort_people: int = 6000
    covered_share: float = 0.75
    """Of the cohort. The rest are miscalibrated, by factors whose logarithms have the next as their sigma."""
    miscalibration: float = 0.15
    found_mm: float = 12.0


CLASSICAL = ClassicalTraining()


def train_classical(recipe: Recipe) -> None:
    fit_model(recipe, _fitted_alignment(recipe))
    fit_classifier(recipe)
    fit_thresholds(recipe)


def fit_model(recipe: Recipe, alignment: Alignment) -> None:
    locator = Locator(*alignment)
    people = _embeddings(recipe, locator)
    variation = fit_variation(people, _cohort(recipe, locator), alignment[0])
    ubm = train_ubm(people, fit_compensation(variation, []))
    steps = {"alignment": asdict(ALIGNMENT), "compensation": asdict(COMPENSATION), "ubm": asdict(UBM)}
    with recipe.writing(Part.CLASSICAL, settings=asdict(CLASSICAL) | steps) as file:
        ClassicalModel(*alignment, variation, ubm).save(file)


def _fitted_alignment(recipe: Recipe) -> Alignment:
    rng, populations = np.random.default_rng([recipe.seed, *b"classical"]), recipe.populations
    reference_mm = mean_face_mm(populations, rng)
    mixture = populations[:1] + CLASSICAL.scanned_per_own * populations[1:]
    examples = [
        _posed(mixture, rng) for _ in trange(recipe.scaled(CLASSICAL.posed_faces), desc="posed faces")
    ]
    regressions = fit_regressions(reference_mm, examples, rng)
    few = examples[: CLASSICAL.eigenspace_faces]
    aligner = CoarseAligner(reference_mm, regressions)
    space = fit_eigenspace(reference_mm, aligner, few)
    return reference_mm, regressions, space, fit_shape_modes_mm(reference_mm, few)


def _embeddings(recipe: Recipe, locator: Locator) -> list[np.ndarray]:
    """Each person's bare face (frames, D), on two cameras."""
    rng, people = np.random.default_rng([recipe.seed, *b"classical people"]), []
    for _ in trange(recipe.scaled(CLASSICAL.ubm_people), desc="UBM people"):
        subject = _subject(recipe.populations, rng)
        cameras = subject, subject.elsewhere(rng)
        shots = [shot for at in cameras for shot in at.portraits(CLASSICAL.frames_each, rng)]
        people.append([embedding for shot in shots for embedding in _embedded(shot, locator, rng)])
    return [np.array(own) for own in people if len(own) > 1]


def _cohort(recipe: Recipe, locator: Locator) -> np.ndarray:
    """(faces, D) of further people, one frame of each."""
    rng, cohort = np.random.default_rng([recipe.seed, *b"classical cohort"]), []
    for _ in trange(recipe.scaled(CLASSICAL.cohort_people), desc="cohort"):
        shot = _changed(_subject(recipe.populations, rng), rng)
        cohort += _embedded(shot, locator, rng)
    return np.array(cohort)


def _changed(subject: Subject, rng: np.random.Generator) -> Portrait:
    """In a way that two people may share: under a cover, or with a wrong focal length and depth unit."""
    if rng.random() < CLASSICAL.covered_share:
        return next(replace(subject, cover=[*COVERS.values()][rng.integers(len(COVERS))]).portraits(1, rng))
    shot, (focal, unit) = next(subject.portraits(1, rng)), np.exp(rng.normal(0, CLASSICAL.miscalibration, 2))
    nose_mm = shot.nose_mm * unit / (focal, focal, 1)
    return replace(shot, frame=miscalibrated(shot.frame, focal, unit), nose_mm=nose_mm)


def _embedded(shot: Portrait, locator: Locator, rng: np.random.Generator) -> list[np.ndarray]:
    """One embedding, or none if the face is not found."""
    candidates = locator.candidates(Example.of(shot, rng).image)
    return [
        embedding_of(symmetric_mm(found.surface.height_mm))
        for found in map(locator.aligned, candidates[:1])
        if math.dist(found.in_camera[1], shot.nose_mm) < CLASSICAL.found_mm
    ]


def _subject(populations: Sequence[Population], rng: np.random.Generator) -> Subject:
    physique = Physique.random(rng) if rng.random() < CLASSICAL.unusual_share else None
    return replace(Subject.random(populations, rng), physique=physique)


def _posed(populations: Sequence[Population], rng: np.random.Generator) -> Example:
    limit_deg = CLASSICAL.max_angle_deg
    angles_deg = rng.normal(0, CLASSICAL.pose_sigmas_deg).clip(-limit_deg, limit_deg)
    shot = _subject(populations, rng).render(angles_deg, rng.random() < CLASSICAL.expressive_share, rng)
    return Example.of(shot, rng)
