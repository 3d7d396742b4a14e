"""Rendered subjects, for the classical method to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognition.training.data.populations import Population
from recognition.training.data.scenes import (
    capture,
    face_scene,
    random_coefficients,
    random_expression,
    random_sensor,
)
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import Person
from sensors.simulated.noise import Sensor
from sensors.simulated.portraits import Portrait, window

# Rendering much finer than the range image only costs time.
FINEST_PIXEL_MM = 1.3
# People photograph no further away than where pixels or noise grow to this.
COARSEST_PIXEL_MM, MOST_NOISE_MM = 2.8, 1.8
# The yaw, pitch and roll of people who look at a camera.
USUAL_POSE_SIGMAS_DEG = (14, 9, 5)


@dataclass(frozen=True, eq=False)
class Subject:
    """One person at one camera."""

    population: Population
    coefficients: np.ndarray
    sensor: Sensor
    distance_mm: float

    @classmethod
    def random(cls, populations: Sequence[Population], rng: np.random.Generator) -> "Subject":
        population = populations[int(rng.integers(len(populations)))]
        while True:
            sensor, distance_mm = random_sensor(rng), rng.uniform(350, 1100)
            noise_mm = np.interp(distance_mm, (400, 700, 1000, 1500), sensor.noise_mm[:4])
            if distance_mm / sensor.lens.fx <= COARSEST_PIXEL_MM and noise_mm <= MOST_NOISE_MM:
                return cls(population, random_coefficients(population, rng), sensor, distance_mm)

    def portraits(self, count: int, rng: np.random.Generator) -> Iterator[Portrait]:
        """In usual poses. The first is neutral, and the others have expressions."""
        for index in range(count):
            yield self.render(rng.normal(0, USUAL_POSE_SIGMAS_DEG), index > 0, rng)

    def render(self, angles_deg: np.ndarray, expressive: bool, rng: np.random.Generator) -> Portrait:
        """One frame, in fresh hair and clothes."""
        heads = self.population.heads
        person = Person.dressed(heads, self.coefficients, rng)
        nose_mm = np.array([*rng.normal(0, 0.1, 2), rng.uniform(0.92, 1.08)]) * self.distance_mm
        expression = random_expression([*heads.expression_names], rng) if expressive else {}
        scene = face_scene(person, nose_mm, tuple(angles_deg), expression, rng, hand_chance=0)
        intrinsics = Intrinsics.centred(1, 1, min(self.sensor.lens.fx, self.distance_mm / FINEST_PIXEL_MM))
        frame = capture(replace(scene, sensor=self.sensor), window(intrinsics, nose_mm, 125), rng)
        return Portrait(frame, nose_mm, scene.rotation)
