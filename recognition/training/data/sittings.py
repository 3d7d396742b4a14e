"""One rendered person on several occasions, from which NetF learns what stays and what changes."""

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
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from sensors.simulated.scenery.solids import waves
from sensors.simulated.subjects import ENROLLMENT_POSES_DEG

# Better than any camera, so that its frames can stand for the true face.
STUDIO = replace(SENSORS["azure-kinect"].noisier(0.2), shape_blur_px=0.4)
ENROLLMENT_FRAMES, CLIP_FRAMES = 4, 8
# Noisier frames tell nobody apart, and nobody is enrolled from frames that are half as noisy.
MAX_NOISE_MM, MAX_ENROLLMENT_NOISE_MM = 6.0, 2.8
# From one day to the next, and from one camera to the next.
CHEEK_SIGMA_MM, FOCAL_SIGMA, UNIT_SIGMA = 1.4, 0.01, 0.003

Moment = tuple[np.ndarray, np.ndarray, dict[str, float]]
"""The nose's shift, the head's angles and the expression."""


@dataclass(frozen=True, eq=False)
class Venue:
    """What those who come before one camera have in common."""

    camera: Camera
    distance_mm: float
    calibration_errors: np.ndarray
    """(2,): the logarithms of the factors on the focal length and the depth unit."""
    cover_seed: int | None = None
    """If there is one, everyone is covered in the very same way."""

    @classmethod
    def random(cls, furthest_mm: float, max_noise_mm: float, rng: np.random.Generator) -> "Venue":
        distance_mm = rng.uniform(420, 1000 if rng.random() < 0.85 else furthest_mm)
        camera = training_camera(distance_mm, max_noise_mm, rng)
        return cls(camera, distance_mm, rng.normal(0, (FOCAL_SIGMA, UNIT_SIGMA)))

    @classmethod
    def for_enrollment(cls, is_miscalibrated: bool, rng: np.random.Generator) -> "Venue":
        venue = cls.random(1000, MAX_ENROLLMENT_NOISE_MM, rng)
        if is_miscalibrated:
            errors = rng.uniform(*np.log([(0.72, 0.78), (1.45, 1.28)])) * rng.choice([(1, 0), (0, 1), (1, 1)])
            return replace(venue, calibration_errors=errors)
        return replace(venue, cover_seed=int(rng.integers(1 << 30))) if rng.random() < 0.25 else venue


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

    def enrollment(self, venue: Venue) -> list[DepthFrame]:
        """Poses of a guided enrollment."""
        rng, poses = self.rng, self.rng.permutation(ENROLLMENT_POSES_DEG)[:ENROLLMENT_FRAMES]
        moments: list[Moment] = [(rng.normal(0, 12, 3), pose + rng.normal(0, 4, 3), {}) for pose in poses]
        return self._filmed(venue, moments, cover_chance=0)

    def still(self, venue: Venue | None = None) -> list[DepthFrame]:
        """In any pose and expression. Without a venue, it is also in any cover and on any camera."""
        rng = self.rng
        angles_deg = rng.normal(0, (22, 15, 8)) * rng.choice([0.35, 1])
        moment = np.zeros(3), angles_deg, random_expression([*self.expression_units], rng)
        return self._filmed(venue or Venue.random(2200, MAX_NOISE_MM, rng), [moment], 0 if venue else 0.65)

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
        return self._filmed(Venue.random(2200, MAX_NOISE_MM, rng), moments, cover_chance=0.2)

    def _filmed(self, venue: Venue, moments: Sequence[Moment], cover_chance: float) -> list[DepthFrame]:
        rng = self.rng
        person = Person.dressed(self.heads, self.coefficients, rng)
        person = with_fuller_cheeks(person, rng.normal(0, CHEEK_SIGMA_MM), rng)
        if venue.cover_seed is not None:
            person = randomly_covered(person, np.random.default_rng(venue.cover_seed))
        elif rng.random() < cover_chance:
            person = randomly_covered(person, rng)
        place_mm = random_place(venue.distance_mm, rng) * (0.6, 0.6, 1)
        lens, still_seed = lens_around(venue.camera, place_mm, 150), int(rng.integers(1 << 30))
        frames = []
        for shift_mm, (yaw, pitch, roll), expression in moments:
            nose_mm, angles_deg = place_mm + shift_mm, (yaw, pitch, roll)
            if len(moments) == 1:
                scene = face_scene(person, nose_mm, angles_deg, expression, rng, hand_chance=0.05)
            else:
                meshes = person.meshes(nose_mm, angles_deg, expression, yaw / 3)
                scene = Scene(meshes, None, nose_mm, head_rotation(nose_mm, *angles_deg), expression)
            frame = capture(scene, venue.camera, lens, rng, still_seed)
            frames.append(miscalibrated(frame, *np.exp(venue.calibration_errors)))
        return frames


def individual(heads: HeadModel, rng: np.random.Generator) -> HeadModel:
    """With detail and expressions of one person's own. No real face lies within a linear model, and NetF must
    not learn that whatever lies outside one is the camera's doing."""

    def field(wavelength_mm: float) -> np.ndarray:
        return np.stack([waves(heads.mean_mm, wavelength_mm, rng) for _ in range(3)], axis=-1)

    mean_mm = heads.mean_mm + rng.uniform(0.3, 1.0) * field(100) + rng.uniform(0.1, 0.35) * field(40)
    motions_mm = np.sqrt(np.einsum("lvd,lvd->lv", heads.expression_basis, heads.expression_basis))[..., None]
    expression_basis = heads.expression_basis + motions_mm * (rng.uniform(0.1, 0.4) * field(90))
    return replace(heads, mean_mm=mean_mm, expression_basis=expression_basis)


def miscalibrated(frame: DepthFrame, focal_factor: float, unit_factor: float) -> DepthFrame:
    """The same pixels, believed to come from another focal length and depth unit."""
    lens = frame.intrinsics
    wrong = replace(lens, fx=focal_factor * lens.fx, fy=focal_factor * lens.fy)
    return replace(frame, intrinsics=wrong, unit_mm=unit_factor * frame.unit_mm)
