"""The deep method as a Recognizer: it hands frames to the stages, and makes Faces of their fits."""

import hashlib
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from recognition.deep.crop import ANCHOR_MM
from recognition.deep.networks.detector import SAME_FACE_MM
from recognition.deep.quality import Observation
from recognition.deep.scoring import DeepMatcher
from recognition.deep.stages import Fits, Stages
from recognition.device import device_name, pick_device
from recognition.face import Face, HeadPose, Reconstruction, box_around
from recognition.models.files import FACE_MODEL, MODELS_DIR, NET_F, NET_N, REAL_FACES, RENDERED_FACES
from recognition.morphable.face_model import EXPRESSION_MODES, SHAPE_MODES
from recognition.recognizer import MAX_FACES
from recognition.scoring import reach
from recognition.scoring.face_space import FaceSpace
from recognition.scoring.face_statistics import RealFaces, RenderedFaces
from recognition.scoring.pooling import cosine_similarity, pooled
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, head_angles_deg

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 2
# The crop's centre lies on the skin, about this far in front of the anchor.
ANCHOR_DEPTH_MM = 30.0
# A frame joins a run only if their signatures are as alike as those of one stranger in a few hundred.
SAME_PERSON_LIKENESS = 0.5

Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class DeepRecognizer:
    # Most strangers score below this, and few pairs of frames of one person do.
    change_score = 0.2

    def __init__(
        self, device: str = "auto", models: Path = MODELS_DIR, real: RealFaces | None = None
    ) -> None:
        """`real` takes the place of the shipped calibration."""
        self._models = models
        self.spaces = RenderedFaces.load(models / RENDERED_FACES).spaces(
            real or RealFaces.load(models / REAL_FACES)
        )
        self.device = pick_device(device)
        self._falling_back(self._load)
        digest = hashlib.sha256(b"".join((models / name).read_bytes() for name in (FACE_MODEL, NET_N, NET_F)))
        self.version = f"deep-{CODE_REVISION}-{digest.hexdigest()[:12]}"

    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        return self._falling_back(lambda: self._analyze(frame, previous, search))

    def matcher(self, people: Sequence[np.ndarray]) -> DeepMatcher:
        return DeepMatcher(self.spaces, people)

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        return (
            cosine_similarity(face.signature, pooled(run, [seen.signature for seen in run]))
            >= SAME_PERSON_LIKENESS
        )

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        shapes, weights = (
            [face.reconstruction.shape for face in faces],
            [face.quality + 1e-6 for face in faces],
        )
        shape = np.average(shapes, axis=0, weights=weights).astype(np.float32)
        vertices, normalized = self._falling_back(
            lambda: [part[0].cpu().numpy() for part in self.stages.normalize(self._upload([shape]))]
        )
        still = np.zeros(EXPRESSION_MODES, np.float32)
        triangles = self.stages.model.triangles
        return Reconstruction(
            shape, still, FACING_CAMERA, np.zeros(3), vertices, vertices, triangles
        ), normalized

    def useful_distance_mm(self, frame: DepthFrame) -> float:
        return reach.useful_distance_mm(frame)

    def _load(self) -> None:
        self.stages, self.device_name = Stages(self._models, self.device), device_name(self.device)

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
        z_mm, lens = torch.from_numpy(frame.millimetres()).to(self.device), frame.intrinsics
        faces: list[Face] = []
        if previous:
            meshes = [face.reconstruction for face in previous]
            fits = self.stages.follow(
                z_mm,
                lens,
                self._upload([_centre_mm(face) for face in previous]),
                self._upload([face.guessed_shape for face in previous]),
                self._upload([np.concatenate([mesh.shape, mesh.expression]) for mesh in meshes]),
                self._upload([mesh.rotation for mesh in meshes]),
                self._upload([mesh.translation_mm for mesh in meshes]),
                search,
            )
            faces = _distinct(self._faces(frame, fits, followed=True))
        if search or len(faces) < len(previous):
            taken_mm = self._upload([_centre_mm(face) for face in faces]).view(-1, 3)
            faces = _distinct(faces + self._faces(frame, self.stages.search(z_mm, lens, taken_mm)))
        return sorted(faces, key=lambda face: face.nose_mm[2])[:MAX_FACES]

    def _upload(self, rows: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.array(rows, np.float32)).to(self.device)

    def _faces(self, frame: DepthFrame, fits: Fits | None, followed: bool = False) -> list[Face]:
        if fits is None:
            return []
        fits = Fits(*(column.cpu() for column in vars(fits).values()))
        faces = []
        for row, (place, seen) in enumerate(zip(fits.place.tolist(), fits.observation.tolist(), strict=True)):
            if (observation := Observation(*seen)).is_face:
                triangles, continues = self.stages.model.triangles, place if followed else None
                faces.append(_face(frame, observation, fits, row, triangles, self.spaces[0], continues))
        return faces


def _face(
    frame: DepthFrame,
    observation: Observation,
    fits: Fits,
    row: int,
    triangles: np.ndarray,
    space: FaceSpace,
    continues: int | None,
) -> Face:
    def own(column: Tensor) -> np.ndarray:
        """A copy, so that a kept face does not hold on to its whole batch."""
        return column.numpy()[row].copy()

    coefficients, embedding, lens = own(fits.coefficients), own(fits.embedding), frame.intrinsics
    mesh = Reconstruction(
        coefficients[:SHAPE_MODES],
        coefficients[SHAPE_MODES:],
        own(fits.rotation),
        own(fits.translation_mm),
        own(fits.vertices_mm),
        own(fits.neutral_mm),
        triangles,
    )
    points = (mesh.rotation @ mesh.vertices_mm.T + mesh.translation_mm[:, None]).T
    pose = HeadPose(*head_angles_deg(points[0], mesh.rotation))
    return Face(
        box=box_around(points, lens),
        nose_px=tuple(np.array(lens.project(points[0])).tolist()),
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
    anchor = face.nose_mm + face.reconstruction.rotation @ ANCHOR_MM
    return anchor * (1 - ANCHOR_DEPTH_MM / np.linalg.norm(anchor))


def _distinct(faces: list[Face]) -> list[Face]:
    """Where two fits have settled on one head, the first stands."""
    kept: list[Face] = []
    for face in faces:
        if all(math.dist(_centre_mm(face), _centre_mm(other)) > SAME_FACE_MM for other in kept):
            kept.append(face)
    return kept
