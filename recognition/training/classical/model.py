"""The classical method's model file. Nothing in it is learned from real people."""

from collections.abc import Sequence

import numpy as np
from tqdm import trange

from recognition.classical.coarse_alignment import CoarseAligner
from recognition.classical.locator import Locator
from recognition.classical.model import ClassicalModel
from recognition.classical.patch import embedding_of, patch_of
from recognition.classical.surface import Surface
from recognition.models.parts import Part
from recognition.training.classical import alignment as train_alignment
from recognition.training.classical.alignment import Example
from recognition.training.classical.subjects import Sitter
from recognition.training.classical.ubm import train_background
from recognition.training.data.populations import Population
from recognition.training.recipe import Recipe

POSED_FACES, EIGENSPACE_FACES = 9000, 1500
# Heads from real scans show better than ours how a face's shape goes with its pose.
SCANNED_PER_OWN = 3
EXPRESSIVE_SHARE = 0.6
POSE_SIGMAS_DEG, MAX_ANGLE_DEG = (18, 17, 8), 45
BACKGROUND_PEOPLE, FRAMES_EACH = 500, 3
USUAL_POSE_SIGMAS_DEG = (14, 9, 5)
# People's differences from the reference are widened this much, since real faces reach beyond rendered ones.
CARICATURE = 1.4


def train_classical(recipe: Recipe) -> None:
    rng, populations = np.random.default_rng([recipe.seed, *b"classical"]), recipe.populations
    reference_mm = train_alignment.mean_face_mm(populations, rng)
    mixture = populations[:1] + SCANNED_PER_OWN * populations[1:]
    examples = [_posed(mixture, rng) for _ in trange(recipe.scaled(POSED_FACES), desc="posed faces")]
    regressions = train_alignment.fit_regressions(reference_mm, examples, rng)
    few, aligner = examples[:EIGENSPACE_FACES], CoarseAligner(reference_mm, regressions)
    space = train_alignment.fit_eigenspace(reference_mm, aligner, few)
    bends_mm = train_alignment.fit_bends_mm(reference_mm, few)
    locator = Locator(reference_mm, regressions, space, bends_mm)
    people = [
        _patches(Sitter.random(populations, rng), locator, reference_mm, rng)
        for _ in trange(recipe.scaled(BACKGROUND_PEOPLE), desc="background people")
    ]
    background = train_background([np.array(patches) for patches in people if patches], rng)
    with recipe.writing(Part.CLASSICAL) as file:
        ClassicalModel(reference_mm, regressions, space, bends_mm, background).save(file)


def _posed(populations: Sequence[Population], rng: np.random.Generator) -> Example:
    angles_deg = rng.normal(0, POSE_SIGMAS_DEG).clip(-MAX_ANGLE_DEG, MAX_ANGLE_DEG)
    shot = Sitter.random(populations, rng).sit(angles_deg, rng.random() < EXPRESSIVE_SHARE, rng)
    return Example.of(shot, rng)


def _patches(
    sitter: Sitter, locator: Locator, reference_mm: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Of those frames in which the method finds the face; the first is neutral."""
    patches = []
    for index in range(FRAMES_EACH):
        shot = sitter.sit(rng.normal(0, USUAL_POSE_SIGMAS_DEG), index > 0, rng)
        if found := locator(Example.of(shot, rng).image):
            own_mm = Surface.of(found.image, found.fine, reference_mm).height_mm - reference_mm
            patches.append(patch_of(embedding_of(reference_mm + CARICATURE * own_mm)))
    return patches
