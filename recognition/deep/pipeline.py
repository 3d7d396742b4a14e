"""The deep method as a Recognizer: it hands frames to the stages, and makes Faces of their fits."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from recognition.deep.crop import CROP
from recognition.deep.measurement import Measurement
from recognition.deep.settings import DEEP, DeepSettings
from recognition.deep.stages import NormalizedFits, Stages
from recognition.device import device_name, pick_device
from recognition.face import Face, Reconstruction
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import EMBEDDING_PARTS, Part
from recognition.recognizer import MAX_FACES, Sufficiency
from recognition.scoring.files import load_scorer
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.pooling import pooled
from recognition.scoring.scorer import Scorer
from recognition.threads import one_thread
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 3

Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class DeepRecognizer:
    mismatch_score = -1.0
    sufficiency = Sufficiency()

    @one_thread()
    def __init__(
        self,
        device: str = "auto",
        bundle: ModelBundle = SHIPPED,
        scorer: Scorer | None = None,
        settings: DeepSettings = DEEP,
    ) -> None:
        """`scorer` takes the place of the bundle's, and must have the same error model."""
        self.bundle, self.settings, self.device = bundle, settings, pick_device(device)
        self.change_score = settings.tracking.change_similarity
        self.earlier_frames = settings.tracking.earlier_frames
        self.pooling_stride = settings.tracking.pooling_stride
        self._falling_back(self._load)
        self.scorer = scorer or load_scorer(bundle)
        model, sites = self.stages.model, self.scorer.sites
        if (len(sites.site_of_vertex), sites.expression_basis.shape[2]) != (
            len(model.mean_mm),
            model.expression_modes,
        ):
            raise bundle.misfit(Part.ERROR_MODEL, "is for a 3DMM of other dimensions")
        self.version = f"deep-{CODE_REVISION}-{bundle.fingerprint(*EMBEDDING_PARTS)}"

    @one_thread()
    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        return self._falling_back(lambda: self._analyze(frame, previous, search))

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> PldaMatcher:
        return PldaMatcher(self.scorer, people)

    @one_thread()
    def information(self, faces: Sequence[Face]) -> float:
        return self.scorer.evidence([face.embedding for face in faces]).information

    @one_thread()
    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        new, earlier = (self.scorer.evidence([one.embedding for one in part]) for part in ([face], run))
        expected = min(new.information, earlier.information)
        return self.scorer.sameness(new, earlier) >= self.settings.tracking.same_run_share * expected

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
                self._upload([face.skin_logits for face in previous]),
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

    def _faces(self, frame: DepthFrame, fits: NormalizedFits | None, followed: bool = False) -> list[Face]:
        if fits is None:
            return []
        fits = NormalizedFits(*(column.cpu() for column in vars(fits).values()))
        faces = []
        for row, place in enumerate(fits.place.tolist()):
            measurement = Measurement(
                frame, fits, row, self.stages.model, self.scorer.sites, self.settings.quality
            )
            if measurement.is_face:
                faces.append(self._face(measurement, fits[row], place if followed else None))
        return faces

    def _face(self, measurement: Measurement, fit: NormalizedFits, continues: int | None) -> Face:
        features, points = fit.features.numpy(), measurement.points_mm
        embedding = np.concatenate([measurement.embedding, features])
        information = self.scorer.evidence([embedding]).information
        intrinsics = measurement.frame.intrinsics
        # The arrays are copied so that a kept face does not hold on to its whole batch.
        return Face(
            box=measurement.box,
            nose_px=tuple(np.array(intrinsics.project(points[0])).tolist()),
            nose_mm=tuple(points[0].tolist()),
            pose=measurement.pose,
            problem=measurement.problem(information),
            quality=1 - math.exp(-information / self.settings.quality.good_information),
            embedding=embedding,
            signature=features / np.linalg.norm(features),
            hha=fit.hha.numpy().copy(),
            normalized_mm=fit.normalized_mm.numpy().copy(),
            reconstruction=measurement.mesh,
            limit=measurement.limit,
            cover=measurement.cover,
            guessed_shape=fit.guessed_shape.numpy().copy(),
            skin_logits=fit.skin_logits.numpy().copy(),
            continues=continues,
        )


def _centre_mm(face: Face) -> np.ndarray:
    anchor = face.nose_mm + face.reconstruction.rotation @ CROP.anchor_mm
    return anchor * (1 - CROP.anchor_depth_mm / np.linalg.norm(anchor))
