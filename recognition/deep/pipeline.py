"""The deep method as a Recognizer: it hands frames to the stages, and makes Faces of their fits."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from recognition.deep.crop import CROP
from recognition.deep.quality import Observation
from recognition.deep.scoring import DeepMatcher
from recognition.deep.settings import DEEP, DeepSettings
from recognition.deep.stages import Fits, Stages
from recognition.device import device_name, pick_device
from recognition.face import Face, HeadPose, Reconstruction, box_around
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import EMBEDDING_PARTS, Part
from recognition.morphable.face_model import FaceModel
from recognition.recognizer import MAX_FACES
from recognition.scoring import reach
from recognition.scoring.face_space import FaceSpace
from recognition.scoring.face_statistics import RealFaces, RenderedFaces
from recognition.scoring.pooling import cosine_similarity, pooled
from recognition.threads import one_thread
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, head_angles_deg

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 2

Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class DeepRecognizer:
    @one_thread()
    def __init__(
        self,
        device: str = "auto",
        bundle: ModelBundle = SHIPPED,
        real: RealFaces | None = None,
        settings: DeepSettings = DEEP,
    ) -> None:
        """`real` takes the place of the bundle's calibration."""
        self.bundle, self.settings, self.device = bundle, settings, pick_device(device)
        self.change_score = settings.tracking.change_similarity
        self._falling_back(self._load)
        self.spaces = _spaces(bundle, real, self.stages.embedding_size)
        self.version = f"deep-{CODE_REVISION}-{bundle.fingerprint(*EMBEDDING_PARTS)}"

    @one_thread()
    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        return self._falling_back(lambda: self._analyze(frame, previous, search))

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> DeepMatcher:
        return DeepMatcher(self.spaces, people)

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        return (
            cosine_similarity(face.signature, pooled(run, [seen.signature for seen in run]))
            >= self.settings.tracking.same_person_similarity
        )

    @one_thread()
    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        shape = pooled(faces, [face.reconstruction.shape for face in faces]).astype(np.float32)
        vertices, normalized = self._falling_back(
            lambda: [part[0].cpu().numpy() for part in self.stages.normalize(self._upload([shape]))]
        )
        model = self.stages.model
        neutral = np.zeros(model.expression_modes, np.float32)
        mesh = Reconstruction(shape, neutral, FACING_CAMERA, np.zeros(3), vertices, vertices, model.triangles)
        return mesh, normalized

    def useful_distance_mm(self, frame: DepthFrame) -> float:
        return reach.useful_distance_mm(frame)

    def _load(self) -> None:
        self.stages, self.device_name = (
            Stages(self.bundle, self.settings, self.device),
            device_name(self.device),
        )

    def _falling_back(self, work: Callable[[], Outcome]) -> Outcome:
        """Running out of memory, a lost device and a missing operator are all RuntimeErrors in torch."""
        try:
            return work()
        except RuntimeError as error:
            if self.device.type == "cpu":
                raise
            _log.warning("The GPU failed, so the CPU takes over: %s", one_line(error).partition(". ")[0])
        self.device = torch.device("cpu")
        self._load()
        return work()

    @torch.inference_mode()
    def _analyze(self, frame: DepthFrame, previous: Sequence[Face], search: bool) -> list[Face]:
        z_mm, intrinsics = torch.from_numpy(frame.millimetres()).to(self.device), frame.intrinsics
        faces: list[Face] = []
        if previous:
            meshes = [face.reconstruction for face in previous]
            fits = self.stages.follow(
                z_mm,
                intrinsics,
                self._upload([_centre_mm(face) for face in previous]),
                self._upload([face.guessed_shape for face in previous]),
                self._upload([np.concatenate([mesh.shape, mesh.expression]) for mesh in meshes]),
                self._upload([mesh.rotation for mesh in meshes]),
                self._upload([mesh.translation_mm for mesh in meshes]),
                search,
            )
            faces = self._distinct(self._faces(frame, fits, followed=True))
        if search or len(faces) < len(previous):
            taken_mm = self._upload([_centre_mm(face) for face in faces]).view(-1, 3)
            faces = self._distinct(faces + self._faces(frame, self.stages.search(z_mm, intrinsics, taken_mm)))
        return sorted(faces, key=lambda face: face.nose_mm[2])[:MAX_FACES]

    def _distinct(self, faces: list[Face]) -> list[Face]:
        """Where two fits have settled on one head, the first is kept."""
        kept: list[Face] = []
        for face in faces:
            distances_mm = (math.dist(_centre_mm(face), _centre_mm(other)) for other in kept)
            if all(distance > self.settings.detection.same_face_mm for distance in distances_mm):
                kept.append(face)
        return kept

    def _upload(self, rows: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.array(rows, np.float32)).to(self.device)

    def _faces(self, frame: DepthFrame, fits: Fits | None, followed: bool = False) -> list[Face]:
        if fits is None:
            return []
        fits = Fits(*(column.cpu() for column in vars(fits).values()))
        faces = []
        for row, (place, seen) in enumerate(zip(fits.place.tolist(), fits.observation.tolist(), strict=True)):
            if (observation := Observation(*seen)).is_face:
                model, continues = self.stages.model, place if followed else None
                faces.append(_face(frame, observation, fits, row, model, self.spaces[0], continues))
        return faces


def _face(
    frame: DepthFrame,
    observation: Observation,
    fits: Fits,
    row: int,
    model: FaceModel,
    space: FaceSpace,
    continues: int | None,
) -> Face:
    def own(column: Tensor) -> np.ndarray:
        """A copy, so that a kept face does not hold on to its whole batch."""
        return column.numpy()[row].copy()

    coefficients, embedding, intrinsics = own(fits.coefficients), own(fits.embedding), frame.intrinsics
    mesh = Reconstruction(
        coefficients[: model.shape_modes],
        coefficients[model.shape_modes :],
        own(fits.rotation),
        own(fits.translation_mm),
        own(fits.vertices_mm),
        own(fits.neutral_mm),
        model.triangles,
    )
    points = (mesh.rotation @ mesh.vertices_mm.T + mesh.translation_mm[:, None]).T
    pose = HeadPose(*head_angles_deg(points[0], mesh.rotation))
    return Face(
        box=box_around(points, intrinsics),
        nose_px=tuple(np.array(intrinsics.project(points[0])).tolist()),
        nose_mm=tuple(points[0].tolist()),
        pose=pose,
        problem=observation.problem(frame, float(points[0, 2]), pose),
        quality=observation.quality(pose),
        embedding=embedding,
        signature=space.direction(embedding),
        hha=own(fits.hha),
        normalized_mm=own(fits.normalized_mm),
        reconstruction=mesh,
        guessed_shape=own(fits.guessed_shape),
        continues=continues,
    )


def _centre_mm(face: Face) -> np.ndarray:
    anchor = face.nose_mm + face.reconstruction.rotation @ CROP.anchor_mm
    return anchor * (1 - CROP.anchor_depth_mm / np.linalg.norm(anchor))


def _spaces(bundle: ModelBundle, real: RealFaces | None, embedding_size: int) -> list[FaceSpace]:
    if real is None:
        with bundle.reading(Part.REAL_FACES) as path:
            real = RealFaces.load(path)
    with bundle.reading(Part.RENDERED_FACES) as path:
        rendered = RenderedFaces.load(path)
        for part, mean in ((Part.RENDERED_FACES, rendered.means[0]), (Part.REAL_FACES, real.mean)):
            if mean.shape != (embedding_size,):
                raise bundle.misfit(part, f"is for embeddings of {mean.size} numbers, not {embedding_size}")
        return rendered.spaces(real)
