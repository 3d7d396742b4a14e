"""The deep method as a Recognizer: it hands frames to the Reconstructor, and makes Faces of the fits."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import cv2
import numpy as np

from recognition.deep.detection import DETECTION
from recognition.deep.measurement import Measurement
from recognition.deep.quality import QUALITY
from recognition.deep.reconstruction import Fit, Reconstructor, crop_centre_mm
from recognition.deep.runtimes.choice import open_runtime
from recognition.face import Detection, Face, Reconstruction
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import EMBEDDING_PARTS, STAGES, Part
from recognition.morphable.face_arrays import FaceArrays
from recognition.recognizer import MAX_FACES, Recognizer, Sufficiency
from recognition.scoring.files import load_scorer
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.pooling import pooled
from recognition.scoring.scorer import PldaEvidence, Scorer
from recognition.threads import one_thread
from recognition.tracking_settings import TRACKING
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 4

Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class DeepRecognizer(Recognizer):
    mismatch_score = -1.0
    sufficiency = Sufficiency()
    tracking = TRACKING

    @one_thread()
    def __init__(
        self, device: str = "auto", bundle: ModelBundle = SHIPPED, scorer: Scorer | None = None
    ) -> None:
        """`scorer` takes the place of the bundle's, and must have the same error model."""
        self.bundle, self.model = bundle, FaceArrays.load(bundle)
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

    @one_thread()
    def detect(self, frame: DepthFrame, taken: Sequence[Face] = ()) -> list[Detection]:
        taken_mm, distinct = [*map(crop_centre_mm, taken)], []
        for found in self._fitted(frame, lambda: self.reconstructor.search(frame, taken_mm)).values():
            # Two fits may settle on one head.
            centre_mm = crop_centre_mm(found.face)
            if all(math.dist(centre_mm, other) > DETECTION.same_face_mm for other in taken_mm):
                taken_mm.append(centre_mm)
                distinct.append(found)
        return sorted(distinct, key=lambda found: found.face.nose_mm[2])[:MAX_FACES]

    def follow(
        self, frame: DepthFrame, previous: Sequence[Detection], recheck: bool = False
    ) -> list[Detection | None]:
        recheck = recheck or any(detection.face.keyframe for detection in previous)
        found = self._fitted(frame, lambda: self.reconstructor.follow(frame, previous, recheck))
        return [*map(found.get, range(len(previous)))]

    def follow_motion(self, frame: DepthFrame, previous: Sequence[Detection]) -> list[Detection | None]:
        found: list[Detection | None] = [None] * len(previous)
        for fit in self._falling_back(lambda: self.reconstructor.follow_motion(frame, previous)):
            seen, face = self._measured(frame, fit), previous[fit.place].face
            key = face.keyframe or face
            evidence = self.scorer.measure_like(
                seen.embedding, key.embedding, cast(PldaEvidence, key.evidence)
            )
            if evidence and seen.is_face and (seen.problem(), seen.cover) == (key.problem, key.cover):
                features = key.embedding[len(seen.embedding) :]
                found[fit.place] = self._detection(seen, evidence, key.normalized_mm, features, key)
        return found

    @one_thread()
    def pool(self, faces: Sequence[Face]) -> PldaEvidence:
        return self.scorer.measure(np.array([face.embedding for face in faces]))

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> PldaMatcher:
        return PldaMatcher(self.scorer, people)

    @one_thread()
    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        shape = pooled(faces, [face.reconstruction.shape for face in faces]).astype(np.float32)
        (neutral_mm,) = self.model.neutral_mm(shape[None])
        ((normalized_mm, _),) = self._normalized([neutral_mm])
        expression, vertices_mm = np.zeros(self.model.expression_modes, np.float32), neutral_mm.T
        posed = FACING_CAMERA, np.zeros(3), vertices_mm, vertices_mm, self.model.triangles
        return Reconstruction(shape, expression, *posed), normalized_mm

    def _load(self, device: str) -> None:
        self.reconstructor = Reconstructor(open_runtime(device, self.bundle), self.model)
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

    def _measured(self, frame: DepthFrame, fit: Fit) -> Measurement:
        return Measurement(frame, fit, self.model, self.scorer.sites)

    def _normalized(self, neutrals_mm: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """The PEN image of each neutral face (3, V), and NetF's features of it."""
        batch = np.array(neutrals_mm)
        results = self._falling_back(lambda: self.reconstructor.runtime.run(Part.NORMALIZE, batch))
        return [*zip(*results, strict=True)]

    def _fitted(self, frame: DepthFrame, fit: Callable[[], list[Fit]]) -> dict[int, Detection]:
        """Those of the fits that are faces, by their places."""
        measured = [seen for one in self._falling_back(fit) if (seen := self._measured(frame, one)).is_face]
        normalized = self._normalized([seen.fit.neutral_mm for seen in measured]) if measured else []
        return {
            seen.fit.place: self._detection(seen, self.scorer.measure(seen.embedding[None]), *pen)
            for seen, pen in zip(measured, normalized, strict=True)
        }

    def _detection(
        self,
        seen: Measurement,
        evidence: PldaEvidence,
        normalized_mm: np.ndarray,
        features: np.ndarray,
        keyframe: Face | None = None,
    ) -> Detection:
        nose_mm, information = seen.points_mm[0], evidence.information
        face = Face(
            box=seen.box,
            nose_px=tuple(np.array(seen.frame.intrinsics.project(nose_mm)).tolist()),
            nose_mm=tuple(nose_mm.tolist()),
            pose=seen.pose,
            problem=seen.problem(information),
            quality=1 - math.exp(-information / QUALITY.good_information),
            embedding=np.concatenate([seen.embedding, features]),
            evidence=evidence,
            features=features / np.linalg.norm(features),
            hha=cv2.merge([*seen.fit.hha]),
            normalized_mm=normalized_mm,
            reconstruction=seen.mesh,
            limit=seen.limit,
            cover=seen.cover,
            keyframe=keyframe,
        )
        return Detection(face, seen.fit.beliefs)
