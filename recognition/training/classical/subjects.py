"""Rendered people before cameras, for the classical method to learn from."""

from collections.abc import Sequence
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
# People sit no further away than where pixels or noise grow to this.
COARSEST_PIXEL_MM, MOST_NOISE_MM = 2.8, 1.8


@dataclass(frozen=True, eq=False)
class Sitter:
    """One person at one camera."""

    population: Population
    coefficients: np.ndarray
    sensor: Sensor
    distance_mm: float

    @classmethod
    def random(cls, populations: Sequence[Population], rng: np.random.Generator) -> "Sitter":
        population = populations[int(rng.integers(len(populations)))]
        while True:
            sensor, distance_mm = random_sensor(rng), rng.uniform(350, 1100)
            noise_mm = np.interp(distance_mm, (400, 700, 1000, 1500), sensor.noise_mm[:4])
            if distance_mm / sensor.lens.fx <= COARSEST_PIXEL_MM and noise_mm <= MOST_NOISE_MM:
                return cls(population, random_coefficients(population, rng), sensor, distance_mm)

    def sit(self, angles_deg: np.ndarray, expressive: bool, rng: np.random.Generator) -> Portrait:
        """One frame, in fresh hair and clothes."""
        heads = self.population.heads
        person = Person.dressed(heads, self.coefficients, rng)
        nose_mm = np.array([*rng.normal(0, 0.1, 2), rng.uniform(0.92, 1.08)]) * self.distance_mm
        expression = random_expression([*heads.expression_names], rng) if expressive else {}
        scene = face_scene(person, nose_mm, tuple(angles_deg), expression, rng, hand_chance=0)
        lens = Intrinsics.centred(1, 1, min(self.sensor.lens.fx, self.distance_mm / FINEST_PIXEL_MM))
        frame = capture(replace(scene, sensor=self.sensor), window(lens, nose_mm, 125), rng)
        return Portrait(frame, nose_mm, scene.rotation)
