"""Seeded test people, and the conditions under which they sit for a camera."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.portraits import EXPRESSIONS, FIRST_TEST_SEED, Portrait, portrait

ENROLLMENT_POSES_DEG = ((0, 0, 0), (18, 0, 0), (-18, 0, 0), (0, 10, 0), (0, -10, 0))
TAKES = {
    "enroll": len(ENROLLMENT_POSES_DEG),
    "neutral": 2,
    "expression": len(EXPRESSIONS),
    "yaw": 2,
    "covered": 2,
}
"""How many frames of each condition make a full sitting."""
SMALL_POSE_DEG = 4.0
EXPRESSION_WEIGHTS = (0.4, 0.9)
YAW_RANGE_DEG = (30.0, 60.0)


@dataclass(frozen=True, eq=False)
class Subject:
    """The face depends on the seed and the index alone, so the same person can sit for any camera."""

    heads: HeadModel
    seed: int
    index: int

    @property
    def name(self) -> str:
        return f"sim-{self.seed}-{self.index + 1:04d}"

    def rng(self, occasion: str) -> np.random.Generator:
        """Training draws from no generator whose seed begins like this."""
        return np.random.default_rng([FIRST_TEST_SEED, *f"{self.name} {occasion}".encode()])

    @cached_property
    def coefficients(self) -> np.ndarray:
        return self.rng("face").standard_normal(len(self.heads.identity_basis))

    def dressed(self, rng: np.random.Generator) -> Person:
        return Person.dressed(self.heads, self.coefficients, rng)

    def sit(
        self, sensor: Camera, distance_mm: float, condition: str, take: int, whole_image: bool = False
    ) -> Portrait:
        """One frame, with its own hair, clothes, noise and small pose. Takes count from 0."""
        rng = self.rng(f"{sensor.name} {distance_mm:g} {condition} {take}")
        angles_deg, expression = rng.normal(0, SMALL_POSE_DEG, 3), {}
        if condition == "enroll":
            angles_deg += ENROLLMENT_POSES_DEG[take]
        elif condition == "expression":
            expression[EXPRESSIONS[take % len(EXPRESSIONS)]] = rng.uniform(*EXPRESSION_WEIGHTS)
        elif condition == "yaw":
            angles_deg[0] += (-1) ** take * rng.uniform(*YAW_RANGE_DEG)
        yaw, pitch, roll = angles_deg.tolist()
        person, covered = self.dressed(rng), condition == "covered"
        return portrait(
            person, sensor, rng, distance_mm, (yaw, pitch, roll), expression, whole_image, covered
        )
