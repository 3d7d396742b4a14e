"""Rendered subjects, for the classical method to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognition.training.classical.physiques import Physique
from recognition.training.data.capture import capture, lens_around, training_camera
from recognition.training.data.populations import Population
from recognition.training.data.scenes import Scene, face_scene, random_coefficients, random_expression
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.covers.wardrobe import COVERS, Cover
from sensors.simulated.portraits import Portrait

# People photograph no further away than where pixels or noise grow to this.
COARSEST_PIXEL_MM, MOST_NOISE_MM = 2.8, 1.8
FAR_FACTOR = 1.45
# The yaw, pitch and roll of people who look at a camera.
USUAL_POSE_SIGMAS_DEG = (14, 9, 5)
# A mask hides the nose, by which this method finds and recognizes a face.
_COVERS = [cover for name, cover in COVERS.items() if "mask" not in name]


def random_cover(rng: np.random.Generator) -> Cover:
    return _COVERS[rng.integers(len(_COVERS))]


@dataclass(frozen=True, eq=False)
class Subject:
    """One person at one camera."""

    population: Population
    coefficients: np.ndarray
    camera: Camera
    distance_mm: float
    physique: Physique | None = None
    cover: Cover | None = None

    @classmethod
    def random(
        cls, populations: Sequence[Population], rng: np.random.Generator, far: bool = False
    ) -> "Subject":
        """With `far`, also where people stand who do not know that they should come closer."""
        slack = FAR_FACTOR if far else 1
        population = populations[int(rng.integers(len(populations)))]
        while True:
            distance_mm = rng.uniform(350, slack * 1100)
            camera = training_camera(distance_mm, slack**2 * MOST_NOISE_MM, rng)
            if distance_mm / camera.lens.fx <= slack * COARSEST_PIXEL_MM:
                return cls(population, random_coefficients(population, rng), camera, distance_mm)

    def elsewhere(self, rng: np.random.Generator, far: bool = False) -> "Subject":
        """The same person on another day, at another camera."""
        other = Subject.random([self.population], rng, far)
        return replace(self, camera=other.camera, distance_mm=other.distance_mm)

    def portraits(self, count: int, rng: np.random.Generator) -> Iterator[Portrait]:
        """In usual poses. The first is neutral, and the others have expressions."""
        for index in range(count):
            yield self.render(rng.normal(0, USUAL_POSE_SIGMAS_DEG), index > 0, rng)

    def render(self, angles_deg: np.ndarray, expressive: bool, rng: np.random.Generator) -> Portrait:
        """One frame, in fresh hair and clothes."""
        scene = self._scene(angles_deg, expressive, rng)
        nose_mm = scene.nose_mm - self.camera.processing.viewpoint_mm
        return Portrait(self.captured(scene, rng), nose_mm, scene.rotation)

    def clip(self, count: int, rng: np.random.Generator) -> list[DepthFrame]:
        """Video of someone who holds still, so that half of the noise stays too."""
        scene = self._scene(rng.normal(0, USUAL_POSE_SIGMAS_DEG), True, rng)
        window, still_seed = self._window(scene.nose_mm), int(rng.integers(1 << 30))
        return [capture(scene, self.camera, window, rng, still_seed) for _ in range(count)]

    def _scene(self, angles_deg: np.ndarray, expressive: bool, rng: np.random.Generator) -> Scene:
        heads = self.population.heads
        person = Person.dressed(heads, self.coefficients, rng)
        person = self.physique.of(person) if self.physique else person
        person = self.cover(person, rng) if self.cover else person
        nose_mm = self.place_mm(rng)
        expression = random_expression([*heads.expression_names], rng) if expressive else {}
        return face_scene(person, nose_mm, tuple(angles_deg), expression, rng, hand_chance=0)

    def place_mm(self, rng: np.random.Generator) -> np.ndarray:
        return np.array([*rng.normal(0, 0.1, 2), rng.uniform(0.92, 1.08)]) * self.distance_mm

    def captured(self, scene: Scene, rng: np.random.Generator) -> DepthFrame:
        """The part of a scene around its nose, through this subject's camera."""
        return capture(scene, self.camera, self._window(scene.nose_mm), rng)

    def _window(self, nose_mm: np.ndarray) -> Intrinsics:
        return lens_around(self.camera, nose_mm, 125)
