"""From depth to fitted faces: detect, crop, NetN, refine, compare."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP, Crops, crop_faces
from recognition.deep.detection import DETECTION, candidates_mm
from recognition.deep.fitting import Refiner, Surface
from recognition.deep.parameters import FaceParameters, decode
from recognition.deep.quality import QUALITY
from recognition.deep.runtimes.runtime import Runtime
from recognition.deep.settings import FITTING, FOLLOWING, Step
from recognition.face import Detection, Face
from recognition.models.parts import Part
from recognition.morphable.face_arrays import FaceArrays
from sensors.frame import DepthFrame


@dataclass(frozen=True, eq=False)
class Beliefs(Batch):
    """NetN's. They carry over to the frames that it skips."""

    probability: np.ndarray
    """(B,) that this is a face."""
    shape: np.ndarray
    skin: np.ndarray
    """(B, 128, 128) over the crop."""


@dataclass(frozen=True, eq=False)
class Fit:
    """What was measured at one place, be it a face or not."""

    place: int
    """The index of the previous face, if it was followed."""
    beliefs: Beliefs
    met_share: float
    """Of the skin, by the last full fit. It is less on a noisy camera."""
    parameters: FaceParameters
    """In camera axes."""
    neutral_mm: np.ndarray
    vertices_mm: np.ndarray
    """(3, V), like the last."""
    comparison: np.ndarray
    """(5, V): the fields of a Comparison."""
    hha: np.ndarray


class _Progress(NamedTuple):
    crops: Crops
    beliefs: Beliefs
    surface: Surface
    parameters: FaceParameters
    met_share: np.ndarray


class Reconstructor:
    def __init__(self, runtime: Runtime, model: FaceArrays) -> None:
        self.runtime, self.model = runtime, model.leading(FITTING.shape_modes)
        self._regressed_modes = model.shape_modes
        self._whole = Refiner(runtime, self.model, 0)
        self._motion = Refiner(runtime, self.model, self.model.shape_modes)

    def search(self, frame: DepthFrame, taken_mm: Sequence[np.ndarray] = ()) -> list[Fit]:
        """Fit whatever looks like a face, away from the taken points."""
        centres_mm = [
            centre_mm
            for centre_mm in candidates_mm(self.runtime, frame)
            if all(math.dist(centre_mm, other) > DETECTION.same_face_mm for other in taken_mm)
        ]
        if not centres_mm:
            return []
        crops = crop_faces(frame, centres_mm)
        return self._fit(crops, *self.regress(crops), FITTING.cold_steps)

    def follow(self, frame: DepthFrame, previous: Sequence[Detection], recheck: bool) -> list[Fit]:
        """Refit faces from where they were. With `recheck`, NetN judges even those that have not moved."""
        shape_modes = self.model.shape_modes
        (crops, beliefs, _, start, _), _, moved = self._moved(frame, previous)
        shape = start.coefficients[:, :shape_modes]
        shape += FOLLOWING.prior_blend * (beliefs.shape - shape)
        if (asked := moved | recheck).any():
            guess, fresh = self.regress(crops[asked])
            beliefs.put(asked, fresh)
        if moved.any():
            rough, guess = start[moved], guess[moved[asked]]
            far = self._apart_mm(rough, guess) >= FOLLOWING.still_mm
            rough.put(far, guess[far])
            surface = Surface.of(crops[moved], beliefs.skin[moved])
            start.put(moved, self.refine(surface, rough, FITTING.catch_up_steps)[0])
        return self._fit(crops, start, beliefs, FITTING.warm_steps)

    def follow_motion(self, frame: DepthFrame, previous: Sequence[Detection]) -> list[Fit]:
        """Refit only the pose and expression, of those faces that have moved little."""
        progress, neutral_mm, moved = self._moved(frame, previous)
        return [
            fit for fit in self._compared(range(len(previous)), progress, neutral_mm) if not moved[fit.place]
        ]

    def regress(self, crops: Crops) -> tuple[FaceParameters, Beliefs]:
        output, skin = self.runtime.run(Part.REGRESS, crops.relief_mm, crops.distance_mm)
        output = np.delete(output, np.s_[self.model.shape_modes : self._regressed_modes], axis=1)
        guess, probability = decode(output, self.model.shape_modes)
        return guess, Beliefs(probability, guess.coefficients[:, : self.model.shape_modes], skin)

    def refine(
        self, surface: Surface, start: FaceParameters, steps: tuple[Step, ...]
    ) -> tuple[FaceParameters, np.ndarray]:
        return self._whole(surface, start, self.model.mean_mm[None].repeat(len(start.rotation), 0), steps)

    def _moved(
        self, frame: DepthFrame, previous: Sequence[Detection]
    ) -> tuple[_Progress, np.ndarray, np.ndarray]:
        """Faces of the last frame after a step on their pose and expression, their neutral vertices, and
        whether each had moved too far for that to be enough."""
        faces = [detection.face for detection in previous]
        crops = crop_faces(frame, [crop_centre_mm(face) for face in faces])
        fits: list[Fit] = [detection.warm_start.fit for detection in previous]
        shape, skin = (
            np.array([fit.beliefs.shape for fit in fits]),
            np.array([fit.beliefs.skin for fit in fits]),
        )
        meshes = [face.reconstruction for face in faces]
        neutral_mm = np.array([fit.neutral_mm for fit in fits])
        rotation = np.array([mesh.rotation for mesh in meshes], np.float32)
        last = FaceParameters(
            np.array([fit.parameters.coefficients for fit in fits]),
            # One Newton step toward an orthonormal matrix, lest rounding errors add up over hours.
            1.5 * rotation - 0.5 * rotation @ rotation.mT @ rotation,
            np.array([mesh.translation_mm for mesh in meshes], np.float32),
        )
        surface, steps = Surface.of(crops, skin), FITTING.motion_steps
        fit, met_share = self._motion(surface, last.in_crop(crops), neutral_mm, steps)
        usual_share = np.array([fit.met_share for fit in fits])
        progress = _Progress(crops, Beliefs(np.ones(len(faces)), shape, skin), surface, fit, usual_share)
        return progress, neutral_mm, met_share <= FOLLOWING.unmoved_share * usual_share

    def _fit(
        self, crops: Crops, start: FaceParameters, beliefs: Beliefs, steps: tuple[Step, ...]
    ) -> list[Fit]:
        if not len(rows := np.flatnonzero(beliefs.probability >= QUALITY.min_face_probability)):
            return []
        crops, beliefs = crops[rows], beliefs[rows]
        surface = Surface.of(crops, beliefs.skin)
        fit, met_share = self.refine(surface, start[rows], steps)
        neutral_mm = self.model.neutral_mm(fit.coefficients[:, : self.model.shape_modes])
        return self._compared(rows.tolist(), _Progress(crops, beliefs, surface, fit, met_share), neutral_mm)

    def _compared(self, places: Sequence[int], progress: _Progress, neutral_mm: np.ndarray) -> list[Fit]:
        crops, beliefs, surface, fit, met_share = progress
        results = self.runtime.run(
            Part.COMPARE,
            *(surface.layers, surface.distance_mm, fit.rotation, fit.translation_mm),
            *(neutral_mm, fit.coefficients[:, self.model.shape_modes :], self._motion.modes),
        )
        columns: tuple[Any, ...] = beliefs, met_share, fit.in_camera(crops), neutral_mm, *results
        return [Fit(place, *(column[row] for column in columns)) for row, place in enumerate(places)]

    def _apart_mm(self, *fits: FaceParameters) -> np.ndarray:
        few = np.s_[..., : FOLLOWING.still_vertices]
        one, other = (
            fit.rotation
            @ (self.model.mean_mm[few] + np.tensordot(fit.coefficients, self.model.modes[few], 1))
            + fit.translation_mm[..., None]
            for fit in fits
        )
        return np.linalg.norm(one - other, axis=1).mean(1)


def crop_centre_mm(face: Face) -> np.ndarray:
    anchor = face.nose_mm + face.reconstruction.rotation @ CROP.anchor_mm
    return anchor * (1 - CROP.anchor_depth_mm / math.hypot(*anchor))
