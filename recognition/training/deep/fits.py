"""What the detector, NetN and the fit make of many rendered people, each on several occasions."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from recognition.deep.measurement import Measurement
from recognition.deep.normalization import MeasuredSurface
from recognition.deep.reconstruction import Reconstructor
from recognition.deep.settings import FITTING
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.morphable.sites import Sites
from recognition.training.data.populations import Population
from recognition.training.data.shards import Sample, cached_samples
from recognition.training.data.sittings import CLIP_FRAMES, ENROLLMENT_FRAMES, Sitter, Venue, individual
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame

# Where each occasion's frames lie among a person's. The enrollment and the first still are at the venue.
REFERENCE, ENROLLMENT = slice(0, 2), slice(2, 2 + ENROLLMENT_FRAMES)
STILLS = tuple(slice(start, start + 1) for start in range(ENROLLMENT.stop, ENROLLMENT.stop + 4))
CLIP = slice(STILLS[-1].stop, STILLS[-1].stop + CLIP_FRAMES)
MIN_PEOPLE = 4
_SURFACE_KEYS = [field.name for field in fields(MeasuredSurface)]


@dataclass(frozen=True)
class FitSettings:
    people: int = 7680
    people_per_venue: int = 32
    clip_share: float = 0.5
    """Of the people, since a clip costs as much as all else."""
    miscalibrated_share: float = 0.1
    """Of the venues."""
    sites: int = 384
    normal_weight_mm: float = 12.0
    """Sites are clusters of places and normals, and so are smaller where the face is curved."""


@dataclass(frozen=True, eq=False)
class People:
    """The first axis of each array counts them."""

    rows: np.ndarray
    """(people, frames): each frame's row among all measured surfaces; -1 if no face could be judged."""
    venues: np.ndarray
    populations: np.ndarray
    is_individual: np.ndarray
    """Whether they have detail and expressions beyond their population's linear model."""
    is_miscalibrated: np.ndarray
    calibration_errors: np.ndarray
    """(people, 2): those of their venue."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, people: slice | np.ndarray) -> "People":
        return People(*(array[people] for array in vars(self).values()))

    @property
    def is_held_out(self) -> np.ndarray:
        """From training NetF, so that the thresholds are measured on new people and cameras."""
        return self.venues % 6 == 1

    def occasion(self, person: int, frames: slice) -> np.ndarray:
        """The rows of its usable frames, which may be none."""
        rows = self.rows[person, frames]
        return rows[rows >= 0]


def fitted_people(recipe: Recipe, settings: FitSettings = FitSettings()) -> tuple[People, MeasuredSurface]:
    """Those whose reference frames are usable. The arrays of vertices are in 16 bits."""
    count = recipe.scaled(settings.people)
    size = int(np.clip(count // 8, 2, settings.people_per_venue))
    sites = make_sites(recipe.face_model, settings)
    draw = partial(_fit_venue, recipe.populations, recipe.reconstructor(), sites, size, settings)
    # Fits that other networks made would be stale.
    folder = recipe.work / recipe.bundle.fingerprint(Part.DETECTOR, Part.NET_N) / "fits"
    keys = [*_SURFACE_KEYS, "usable", *(field.name for field in fields(People)[2:])]
    venues = cached_samples(folder / str(size), draw, count // size, 1, recipe.seed, keys)
    arrays = {key: array.flatten(0, 1).numpy() for key, array in venues.items()}
    usable = arrays.pop("usable")
    surfaces = MeasuredSurface(*(arrays.pop(key)[usable] for key in _SURFACE_KEYS))
    rows = np.where(usable, usable.cumsum().reshape(usable.shape) - 1, -1)
    people = People(rows, np.arange(len(rows)) // size, **arrays)
    found = np.flatnonzero(usable[:, REFERENCE].all(1))
    if len(found) < max(len(people) / 2, MIN_PEOPLE):
        raise DepthFaceError("The detector and NetN find too few faces; train them with a larger budget.")
    return people[found], surfaces


def site_count(model: FaceModel, settings: FitSettings = FitSettings()) -> int:
    return min(settings.sites, len(model.mean_mm) // 4)


def make_sites(model: FaceModel, settings: FitSettings = FitSettings()) -> Sites:
    from sklearn.cluster import KMeans

    places_mm, normals = model.mean_mm.numpy(), model.mean_normals.T.numpy()
    points = np.hstack([places_mm, settings.normal_weight_mm * normals]).astype(float)
    count = site_count(model, settings)
    labels = KMeans(count, init=points[:count], n_init=1).fit_predict(points)
    members = (labels == np.arange(count)[:, None]).astype(np.float32)
    members /= members.sum(axis=1, keepdims=True)
    fitted = model.arrays.leading(FITTING.shape_modes)
    shape_basis = (fitted.modes[: fitted.shape_modes] * normals.T).sum(axis=1) @ members.T
    expression_basis = np.tensordot(members, model.basis[..., model.shape_modes :].numpy(), 1)
    return Sites(labels, members @ places_mm, members @ normals, shape_basis, expression_basis)


def _fit_venue(
    populations: list[Population],
    reconstructor: Reconstructor,
    sites: Sites,
    size: int,
    settings: FitSettings,
    rng: np.random.Generator,
) -> Sample:
    """So many people of one kind, who enroll before one camera."""
    number, is_individual = int(rng.integers(len(populations))), rng.random() < 0.5
    is_miscalibrated = size > 2 and rng.random() < settings.miscalibrated_share
    venue, model = Venue.for_enrollment(is_miscalibrated, rng), reconstructor.model
    vertices = model.mean_mm.shape[1:]
    layout = [(model.shape_modes,), (model.expression_modes,), vertices, vertices, (), (2,), (2,)]
    surfaces = MeasuredSurface(
        *(np.zeros((size * CLIP.stop, *shape), "f2" if shape == vertices else "f4") for shape in layout)
    )
    usable = np.zeros((size, CLIP.stop), bool)
    for person in range(size):
        heads = individual(populations[number].heads, rng) if is_individual else populations[number].heads
        coefficients = rng.standard_normal(len(heads.identity_basis))
        sitter = Sitter(heads, coefficients, populations[0].heads.expression_names, rng)
        frames = [*sitter.reference(), *sitter.enrollment(venue), *sitter.still(venue)]
        frames += [frame for _ in STILLS[1:] for frame in sitter.still()]
        frames += sitter.clip() if rng.random() < settings.clip_share else []
        for index, frame in enumerate(frames):
            if seen := measure(frame, reconstructor, sites):
                surfaces.put(np.array([person * CLIP.stop + index]), seen.surface)
                usable[person, index] = True
    return {key: array.reshape(*usable.shape, *array.shape[1:]) for key, array in vars(surfaces).items()} | {
        "usable": usable,
        "populations": np.full(size, number),
        "is_individual": np.full(size, is_individual),
        "is_miscalibrated": np.full(size, is_miscalibrated),
        "calibration_errors": np.tile(venue.calibration_errors, (size, 1)),
    }


def measure(frame: DepthFrame, reconstructor: Reconstructor, sites: Sites) -> Measurement | None:
    """The likeliest face in a frame, if it can be judged."""
    if not (fits := reconstructor.search(frame)):
        return None
    seen = Measurement(frame, fits[0], reconstructor.model, sites)
    return seen if seen.is_face and seen.problem() is None else None
