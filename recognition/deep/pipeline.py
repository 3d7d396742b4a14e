"""The deep method as a Recognizer: it hands frames to the Reconstructor, and makes Faces of the fits."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import cv2
import numpy as np

from recognition.deep.measurement import Measurement
from recognition.deep.reconstruction import Fit, Reconstructor, crop_centre_mm
from recognition.deep.runtimes.choice import open_runtime
from recognition.deep.settings import DEEP, DeepSettings
from recognition.face import Face, Reconstruction
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import EMBEDDING_PARTS, STAGES, Part
from recognition.morphable.face_arrays import FaceArrays
from recognition.recognizer import DEFAULT_STRANGER_RATE, MAX_FACES, Sufficiency
from recognition.scoring.files import load_scorer
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.pooling import pooled
from recognition.scoring.scorer import Scorer
from recognition.threads import one_thread
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 4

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
        self.bundle, self.settings, self.model = bundle, settings, FaceArrays.load(bundle)
        self.change_score = settings.tracking.change_similarity
        self.earlier_frames = settings.tracking.earlier_frames
        self.pooling_stride = settings.tracking.pooling_stride
        self.version = f"deep-{CODE_REVISION}-{bundle.fingerprint(*EMBEDDING_PARTS)}"
        # Whichever device it begins on, it may come to need either form of the networks.
        for part in (Part.DETECTOR, *STAGES):
            bundle.path(part)
        try:
            self._load(device)
        except RuntimeError as error:
            self._leave_the_gpu(error)
        self.scorer = scorer or load_scorer(bundle)
        sites = self.scorer.sites
        if (len(sites.site_of_vertex), sites.expression_basis.shape[2]) != (
            self.model.mean_mm.shape[1],
            self.model.expression_modes,
        ):
            raise bundle.misfit(Part.ERROR_MODEL, "is for a 3DMM of other dimensions")
        naming_score = self.scorer.thresholds.score(1, DEFAULT_STRANGER_RATE, looks=1)
        self._clearly_same = self.sufficiency.clear_thresholds * naming_score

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
        (neutral_mm,) = self.model.neutral_mm(shape[None])
        ((normalized_mm, _),) = self._falling_back(lambda: self._normalized([neutral_mm]))
        expression, vertices_mm = np.zeros(self.model.expression_modes, np.float32), neutral_mm.T
        posed = FACING_CAMERA, np.zeros(3), vertices_mm, vertices_mm, self.model.triangles
        return Reconstruction(shape, expression, *posed), normalized_mm

    def _load(self, device: str) -> None:
        self.reconstructor = Reconstructor(open_runtime(device, self.bundle), self.model, self.settings)
        self.device_name = self.reconstructor.runtime.name

    def _falling_back(self, work: Callable[[], Outcome]) -> Outcome:
        on_cpu = self.device_name == "CPU"
        try:
            return work()
        except RuntimeError as error:
            if on_cpu:
                raise
            self._leave_the_gpu(error)
        return work()

    def _leave_the_gpu(self, error: RuntimeError) -> None:
        """Running out of memory, a lost device and a missing operator are all RuntimeErrors in torch."""
        _log.warning("The GPU failed, so the CPU takes over: %s", one_line(error).partition(". ")[0])
        self._load("cpu")

    def _analyze(self, frame: DepthFrame, previous: Sequence[Face], search: bool) -> list[Face]:
        faces = self._settled(frame, previous)
        if places := [at for at in range(len(previous)) if all(face.continues != at for face in faces)]:
            others = [previous[place] for place in places]
            recheck = search or any(face.keyframe for face in others)
            faces += self._faces(frame, self.reconstructor.follow(frame, others, recheck), places)
            faces.sort(key=lambda face: face.continues or 0)
        faces = self._distinct(faces)
        if search or len(faces) < len(previous):
            fits = self.reconstructor.search(frame, [crop_centre_mm(face) for face in faces])
            faces = self._distinct(faces + self._faces(frame, fits))
        return sorted(faces, key=lambda face: face.nose_mm[2])[:MAX_FACES]

    def _settled(self, frame: DepthFrame, previous: Sequence[Face]) -> list[Face]:
        """The settled faces whose surface is clearly the same, each with a new pose and expression."""
        places = [
            place
            for place, face in enumerate(previous)
            if face.settled and self.information([face.keyframe or face]) > self._clearly_same
        ]
        faces = []
        for fit in self.reconstructor.follow_motion(frame, [previous[at] for at in places]) if places else ():
            place, seen = places[fit.place], self._measured(frame, fit)
            keyframe = previous[place].keyframe or previous[place]
            if (
                seen.is_face
                and (seen.problem(), seen.cover) == (keyframe.problem, keyframe.cover)
                and self.scorer.continuity(seen.embedding, keyframe.embedding) >= self._clearly_same
            ):
                features = keyframe.embedding[len(seen.embedding) :]
                faces.append(self._face(seen, keyframe.normalized_mm, features, place, keyframe))
        return faces

    def _distinct(self, faces: list[Face]) -> list[Face]:
        """Where two fits have settled on one head, the first is kept."""
        kept: list[tuple[Face, np.ndarray]] = []
        for face, centre_mm in zip(faces, map(crop_centre_mm, faces), strict=True):
            if all(math.dist(centre_mm, other) > self.settings.detection.same_face_mm for _, other in kept):
                kept.append((face, centre_mm))
        return [face for face, _ in kept]

    def _measured(self, frame: DepthFrame, fit: Fit) -> Measurement:
        return Measurement(frame, fit, self.model, self.scorer.sites, self.settings.quality)

    def _normalized(self, neutrals_mm: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The PEN image of each neutral face (3, V), and NetF's features of it."""
        return [*zip(*self.reconstructor.runtime.run(Part.NORMALIZE, np.array(neutrals_mm)), strict=True)]

    def _faces(self, frame: DepthFrame, fits: list[Fit], places: Sequence[int] = ()) -> list[Face]:
        """`places` are the indices of the previous faces that were followed, if any were."""
        if not (measured := [seen for fit in fits if (seen := self._measured(frame, fit)).is_face]):
            return []
        normalized = self._normalized([seen.fit.neutral_mm for seen in measured])
        return [
            self._face(seen, *pen, places[seen.fit.place] if places else None)
            for seen, pen in zip(measured, normalized, strict=True)
        ]

    def _face(
        self,
        seen: Measurement,
        normalized_mm: np.ndarray,
        features: np.ndarray,
        continues: int | None,
        keyframe: Face | None = None,
    ) -> Face:
        embedding, nose_mm = np.concatenate([seen.embedding, features]), seen.points_mm[0]
        information = self.scorer.evidence([keyframe.embedding if keyframe else embedding]).information
        return Face(
            box=seen.box,
            nose_px=tuple(np.array(seen.frame.intrinsics.project(nose_mm)).tolist()),
            nose_mm=tuple(nose_mm.tolist()),
            pose=seen.pose,
            problem=seen.problem(information),
            quality=1 - math.exp(-information / self.settings.quality.good_information),
            embedding=embedding,
            signature=features / np.linalg.norm(features),
            hha=cv2.merge([*seen.fit.hha]),
            normalized_mm=normalized_mm,
            reconstruction=seen.mesh,
            limit=seen.limit,
            cover=seen.cover,
            guessed_shape=seen.fit.beliefs.shape,
            skin=seen.fit.beliefs.skin,
            continues=continues,
            keyframe=keyframe,
        )
