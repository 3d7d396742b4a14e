"""One rendered person on several occasions, from which the scorer learns what stays and what changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognition.training.data.capture import capture, lens_around, training_camera
from recognition.training.data.hardships import randomly_covered
from recognition.training.data.scenes import Scene, face_scene, random_expression, random_place
from sensors.frame import DepthFrame
from sensors.geometry.pose import head_rotation
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person, with_fuller_cheeks
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from sensors.simulated.subjects import ENROLLMENT_POSES_DEG

# Better than any camera, so that its frames can stand for the true face.
STUDIO = replace(SENSORS["azure-kinect"].noisier(0.2), shape_blur_px=0.4)
CLIP_FRAMES = 10
# Noisier frames tell nobody apart, so the scorer need not learn them.
MAX_NOISE_MM = 7.0
# From one day to the next, and from one camera to the next.
CHEEK_SIGMA_MM, FOCAL_SIGMA, UNIT_SIGMA = 1.4, 0.01, 0.003


@dataclass(frozen=True, eq=False)
class Sitter:
    heads: HeadModel
    coefficients: np.ndarray
    expression_units: Sequence[str]
    rng: np.random.Generator

    def reference(self) -> list[DepthFrame]:
        """Bare and neutral in the studio, from either side."""
        person = Person.dressed(self.heads, self.coefficients, self.rng)
        person = replace(person, scalp=replace(person.scalp, vertices_mm=person.neutral_mm), worn=[])
        return [portrait(person, STUDIO, self.rng, 700, (yaw, 0, 0)).frame for yaw in (-14, 14)]

    def still(self) -> list[DepthFrame]:
        """In any pose, expression and cover, on any camera."""
        rng = self.rng
        angles_deg = rng.normal(0, (22, 13, 8)) * rng.choice([0.35, 1])
        expression = random_expression([*self.expression_units], rng)
        return self._filmed(self._today(0.8), 2200, [(np.zeros(3), angles_deg, expression)])

    def miscalibrated_still(self) -> tuple[DepthFrame, np.ndarray]:
        """With a focal length and a unit that are far off, and the logarithms of the factors on them."""
        rng = self.rng
        errors = rng.uniform(*np.log([(0.72, 0.78), (1.45, 1.28)])) * rng.choice([(1, 0), (0, 1), (1, 1)])
        moment = np.zeros(3), rng.normal(0, (14, 8, 4)), dict[str, float]()
        (frame,) = self._filmed(self._today(0), 900, [moment], max_noise_mm=1.5)
        return miscalibrated(frame, *np.exp(errors)), errors

    def enrollment(self) -> list[DepthFrame]:
        """The five poses of a guided enrollment."""
        rng = self.rng
        moments = [
            (rng.normal(0, 12, 3), pose + rng.normal(0, 4, 3), dict[str, float]())
            for pose in ENROLLMENT_POSES_DEG
        ]
        return self._filmed(self._today(0.2), 1000, moments, max_noise_mm=2.2)

    def clip(self) -> list[DepthFrame]:
        """Frames spread over a second or a few, from keeping still to swaying and talking."""
        rng = self.rng
        rest_deg, liveliness, talks = rng.normal(0, (9, 7, 4)), rng.exponential(1), rng.random() < 0.5
        sway = np.sin(np.linspace(0, 3, CLIP_FRAMES)[:, None] * rng.uniform(0.4, 2, 6) + rng.uniform(0, 7, 6))
        sway *= min(liveliness, 2.5) * np.array([6, 4, 6, 6, 3, 2])
        moments = [
            (row[:3], rest_deg + row[3:], {"jawOpen": jaw, "mouthSmile": smile} if talks else {})
            for row, (jaw, smile) in zip(sway, rng.uniform(0, (0.25, 0.6), (CLIP_FRAMES, 2)), strict=True)
        ]
        return self._filmed(self._today(0.3), 2200, moments)

    def _today(self, cover_chance: float) -> Person:
        person = Person.dressed(self.heads, self.coefficients, self.rng)
        person = with_fuller_cheeks(person, self.rng.normal(0, CHEEK_SIGMA_MM), self.rng)
        return randomly_covered(person, self.rng) if self.rng.random() < cover_chance else person

    def _filmed(
        self,
        person: Person,
        furthest_mm: float,
        moments: Sequence[tuple[np.ndarray, np.ndarray, dict[str, float]]],
        max_noise_mm: float = MAX_NOISE_MM,
    ) -> list[DepthFrame]:
        """A moment is the nose's shift, the head's angles and the expression."""
        rng = self.rng
        distance_mm = rng.uniform(400, 1000) if rng.random() < 0.8 else rng.uniform(400, furthest_mm)
        place_mm = random_place(distance_mm, rng) * (0.6, 0.6, 1)
        camera = training_camera(distance_mm, max_noise_mm, rng)
        lens = lens_around(camera, place_mm, 150)
        still_seed, focal, unit = int(rng.integers(1 << 30)), *rng.normal(1, (FOCAL_SIGMA, UNIT_SIGMA))
        frames = []
        for shift_mm, (yaw, pitch, roll), expression in moments:
            nose_mm, angles_deg = place_mm + shift_mm, (yaw, pitch, roll)
            if len(moments) == 1:
                scene = face_scene(person, nose_mm, angles_deg, expression, rng, hand_chance=0.05)
            else:
                meshes = person.meshes(nose_mm, angles_deg, expression, yaw / 3)
                scene = Scene(meshes, None, nose_mm, head_rotation(nose_mm, *angles_deg), expression)
            frames.append(miscalibrated(capture(scene, camera, lens, rng, still_seed), focal, unit))
        return frames


def miscalibrated(frame: DepthFrame, focal_factor: float, unit_factor: float) -> DepthFrame:
    """The same pixels, believed to come from another focal length and depth unit."""
    lens = frame.intrinsics
    wrong = replace(lens, fx=focal_factor * lens.fx, fy=focal_factor * lens.fy)
    return replace(frame, intrinsics=wrong, unit_mm=unit_factor * frame.unit_mm)
