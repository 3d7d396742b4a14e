"""Trains the classical method's face classifier, on the candidates that its own search brings up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from tqdm import trange

from recognition.classical.detection.classifier import FaceClassifier, Svm
from recognition.classical.detection.nose_search import nose_candidates_mm
from recognition.classical.features.located import Located
from recognition.classical.geometry.range_image import RangeImage, despeckled_mm
from recognition.classical.locator import Locator
from recognition.classical.model import ClassicalModel
from recognition.models.parts import Part
from recognition.training.classical.physiques import Physique
from recognition.training.classical.subjects import USUAL_POSE_SIGMAS_DEG, Subject, random_cover
from recognition.training.data.populations import Population
from recognition.training.data.scenes import faceless_scene
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame
from sensors.geometry.pose import turn
from sensors.geometry.rasterizer import render
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import window
from sensors.simulated.scenery.non_faces import KINDS, staged
from sensors.simulated.scenery.rooms import wall_mm

_HARDEST_KIND = "print with a nose fold"
_WALL_MM, _WALL_HALF_WIDTH_MM = (900, 1800), 400


@dataclass(frozen=True)
class ClassifierTraining:
    faces: int = 5000
    non_faces: int = 5000
    walls: int = 1000
    unusual_share: float = 0.65
    covered_share: float = 0.25
    pose_factor: float = 1.3
    """On the usual spread of poses."""
    found_mm: float = 8.0
    elsewhere_mm: float = 20.0
    """A candidate further than this from the nose tip is no face: a chin, an ear or a lock of hair."""
    candidates_each: int = 2
    wall_candidates: int = 8
    kernel_width: float = 3.0
    """In units of the number of features, each scaled to its deviation among faces."""
    penalty: float = 5.0
    gate_margin: float = 0.5
    """Added to the gate's bias: the verifier can undo its mistakes only in one direction."""


CLASSIFIER = ClassifierTraining()


def fit_classifier(recipe: Recipe) -> None:
    with recipe.bundle.reading(Part.CLASSICAL) as path:
        locator = ClassicalModel.load(path).locator()
    gate_rows, rows, is_face = _examples(recipe, locator)
    if np.bincount(is_face, minlength=2).min() < 2:
        raise DepthFaceError("The classical classifier has too few examples to learn from: raise --budget")
    gate = _svm(gate_rows, is_face)
    classifier = FaceClassifier(replace(gate, bias=gate.bias + CLASSIFIER.gate_margin), _svm(rows, is_face))
    counts = {"faces": int(is_face.sum()), "non_faces": int((~is_face).sum())}
    with recipe.writing(Part.CLASSICAL_CLASSIFIER, **counts, settings=asdict(CLASSIFIER)) as file:
        classifier.save(file)


def _examples(recipe: Recipe, locator: Locator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's features for the gate and for the verifier, and whether it is a face."""
    rng = np.random.default_rng([recipe.seed, *b"classical classifier"])
    examples, others = [], []
    for _ in trange(recipe.scaled(CLASSIFIER.faces), desc="faces"):
        angles_deg = CLASSIFIER.pose_factor * rng.normal(0, USUAL_POSE_SIGMAS_DEG)
        shot = any_subject(recipe.populations, rng).render(angles_deg, rng.random() < 0.6, rng)
        for found in _candidates(shot.frame, locator, CLASSIFIER.candidates_each):
            error_mm = math.dist(found.in_camera[1], shot.nose_mm)
            if not CLASSIFIER.found_mm < error_mm < CLASSIFIER.elsewhere_mm:
                examples.append((found.coarse.features, found.features, error_mm <= CLASSIFIER.found_mm))
    for _ in trange(recipe.scaled(CLASSIFIER.non_faces), desc="non-faces"):
        frame = faceless_frame(recipe.populations, rng)
        others += _features(frame, locator, CLASSIFIER.candidates_each)
    for _ in trange(recipe.scaled(CLASSIFIER.walls), desc="walls"):
        others += _features(_bare_wall(rng), locator, CLASSIFIER.wall_candidates)
    examples += [(*features, False) for features in others]
    gate_rows, rows, is_face = (np.array([example[part] for example in examples]) for part in range(3))
    return gate_rows, rows, is_face.astype(bool)


def any_subject(populations: Sequence[Population], rng: np.random.Generator) -> Subject:
    return replace(
        Subject.random(populations, rng, far=True),
        physique=Physique.random(rng) if rng.random() < CLASSIFIER.unusual_share else None,
        cover=random_cover(rng) if rng.random() < CLASSIFIER.covered_share else None,
    )


def faceless_frame(populations: Sequence[Population], rng: np.random.Generator) -> DepthFrame:
    """Half show things in a room, and half what might be held up in place of a face."""
    subject = Subject.random(populations, rng, far=True)
    place_mm = subject.place_mm(rng)
    scene = faceless_scene(place_mm, rng)
    if rng.random() < 0.5:
        person = Person.dressed(subject.population.heads, subject.coefficients, rng)
        kind = _HARDEST_KIND if rng.random() < 0.3 else KINDS[rng.integers(len(KINDS))]
        scene = replace(scene, meshes=staged(kind, person, place_mm, rng).meshes, wall=None)
    return subject.captured(scene, rng)


def _bare_wall(rng: np.random.Generator) -> DepthFrame:
    """Far from a stereo camera, the noise on a wall has bumps as high and as wide as a nose."""
    stereo = [sensor for sensor in SENSORS.values() if sensor.baseline_mm]
    sensor, place_mm = stereo[rng.integers(len(stereo))], np.array([0, 0, rng.uniform(*_WALL_MM)])
    lens = window(sensor.lens, place_mm, _WALL_HALF_WIDTH_MM)
    wall = wall_mm(lens, place_mm, turn(*rng.normal(0, (20, 10)))[:, 2])
    return measure(render([], lens, wall), sensor.noisier(rng.uniform(1, 2)), rng)


def _features(frame: DepthFrame, locator: Locator, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(found.coarse.features, found.features) for found in _candidates(frame, locator, count)]


def _candidates(frame: DepthFrame, locator: Locator, count: int) -> Iterator[Located]:
    z_mm = despeckled_mm(frame)
    places_mm, _ = nose_candidates_mm(z_mm, frame.intrinsics)
    for place_mm in places_mm[:count]:
        image = RangeImage.around(z_mm, frame.intrinsics, place_mm)
        yield from map(locator.aligned, locator.candidates(image)[:1])


def _svm(rows: np.ndarray, is_face: np.ndarray) -> Svm:
    from sklearn.svm import SVC

    scales = 1 / (rows[is_face].std(axis=0) * math.sqrt(CLASSIFIER.kernel_width * rows.shape[1]))
    svc = SVC(C=CLASSIFIER.penalty, gamma=1).fit(rows * scales, is_face)
    return Svm(scales, svc.support_vectors_, svc.dual_coef_[0], svc.intercept_[0])
