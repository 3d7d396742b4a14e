"""What the detector, NetN and the fit make of many rendered people, each on several occasions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from recognition.deep.measurement import Measurement
from recognition.deep.reconstruction import Reconstructor
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.morphable.sites import Sites
from recognition.scoring.observations import surface_embedding_size
from recognition.training.data.populations import Population
from recognition.training.data.shards import Sample, cached_samples
from recognition.training.data.sittings import CLIP_FRAMES, Sitter
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame

# Where each occasion's frames lie among a person's.
REFERENCE, ENROLLMENT, MISCALIBRATED = slice(0, 2), slice(2, 7), slice(7, 8)
STILLS = (slice(8, 9), slice(9, 10), slice(10, 11))
CLIP = slice(11, 11 + CLIP_FRAMES)
MIN_PEOPLE = 4


@dataclass(frozen=True)
class FitSettings:
    people: int = 2000
    shard_size: int = 50
    clip_share: float = 0.4
    """Of the people, since a clip costs as much as all else."""
    sites: int = 384
    normal_weight_mm: float = 12.0
    """Sites are clusters of places and normals, and so are smaller where the face is curved."""


@dataclass(frozen=True, eq=False)
class FittedPeople:
    sites: Sites
    embeddings: np.ndarray
    """(people, frames, D), without NetF's features."""
    shapes: np.ndarray
    """(people, frames, S)"""
    usable: np.ndarray
    """(people, frames): whether a face was found that can be judged."""
    populations: np.ndarray
    calibration_errors: np.ndarray
    """(people, 2): the logarithms of the factors on the miscalibrated frame's focal length and unit."""

    def __len__(self) -> int:
        return len(self.usable)

    def __getitem__(self, people: slice | np.ndarray) -> "FittedPeople":
        return FittedPeople(self.sites, *(array[people] for array in [*vars(self).values()][1:]))

    def occasion(self, person: int, frames: slice) -> np.ndarray:
        """The usable embeddings (N, D), which may be none."""
        return self.embeddings[person, frames][self.usable[person, frames]]


def fitted_people(recipe: Recipe, settings: FitSettings = FitSettings()) -> FittedPeople:
    """Those of whom the reference frames and some of the enrollment are usable."""
    sites = make_sites(recipe.face_model, settings)
    draw = partial(_fit_person, recipe.populations, recipe.reconstructor(), sites, settings)
    keys = ("embeddings", "shapes", "usable", "population", "calibration_errors")
    count = recipe.scaled(settings.people)
    # Fits that other networks made would be stale.
    folder = recipe.work / recipe.bundle.fingerprint(Part.DETECTOR, Part.NET_N) / "fits"
    arrays = cached_samples(folder, draw, count, settings.shard_size, recipe.seed, keys)
    people = FittedPeople(sites, *(array.numpy() for array in arrays.values()))
    found = np.flatnonzero(people.usable[:, REFERENCE].all(1) & people.usable[:, ENROLLMENT].any(1))
    if len(found) < max(len(people) / 2, MIN_PEOPLE):
        raise DepthFaceError("The detector and NetN find too few faces; train them with a larger budget.")
    return people[found]


def make_sites(model: FaceModel, settings: FitSettings = FitSettings()) -> Sites:
    from sklearn.cluster import KMeans

    places_mm = model.mean_mm.numpy()
    normals = model.mean_normals.T.numpy()
    points = np.hstack([places_mm, settings.normal_weight_mm * normals]).astype(float)
    count = min(settings.sites, len(points) // 4)
    labels = KMeans(count, init=points[:count], n_init=1).fit_predict(points)
    members = (labels == np.arange(count)[:, None]).astype(np.float32)
    members /= members.sum(axis=1, keepdims=True)
    expression_basis = np.tensordot(members, model.basis[..., model.shape_modes :].numpy(), 1)
    return Sites(labels, members @ places_mm, members @ normals, expression_basis)


def _fit_person(
    populations: list[Population],
    reconstructor: Reconstructor,
    sites: Sites,
    settings: FitSettings,
    rng: np.random.Generator,
) -> Sample:
    number = int(rng.integers(len(populations)))
    coefficients = rng.standard_normal(len(populations[number].heads.identity_basis))
    sitter = Sitter(populations[number].heads, coefficients, populations[0].heads.expression_names, rng)
    miscalibrated, errors = sitter.miscalibrated_still()
    frames = [*sitter.reference(), *sitter.enrollment(), miscalibrated]
    frames += [frame for _ in STILLS for frame in sitter.still()]
    frames += sitter.clip() if rng.random() < settings.clip_share else []
    embeddings = np.zeros((CLIP.stop, surface_embedding_size(sites)), np.float32)
    shapes = np.zeros((CLIP.stop, reconstructor.model.shape_modes), np.float32)
    usable = np.zeros(CLIP.stop, bool)
    for row, frame in enumerate(frames):
        if seen := measure(frame, reconstructor, sites):
            embeddings[row], shapes[row], usable[row] = seen.embedding, seen.mesh.shape, True
    return {
        "embeddings": embeddings,
        "shapes": shapes,
        "usable": usable,
        "population": np.array(number),
        "calibration_errors": errors,
    }


def measure(frame: DepthFrame, reconstructor: Reconstructor, sites: Sites) -> Measurement | None:
    """The likeliest face in a frame, if it can be judged."""
    if not (fits := reconstructor.search(frame)):
        return None
    seen = Measurement(frame, fits[0], reconstructor.model, sites)
    return seen if seen.is_face and seen.problem() is None else None
