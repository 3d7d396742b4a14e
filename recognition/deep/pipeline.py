"""The deep method as a Recognizer: it hands frames to the Reconstructor, and makes Faces of the fits."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

import cv2
import numpy as np

from recognition.deep.detection import DETECTION
from recognition.deep.embedding import Normalized, normalize
from recognition.deep.measurement import Measurement
from recognition.deep.normalization import Normalization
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
from recognition.scoring.observations import MIN_WEIGHT
from recognition.scoring.pooling import pooled
from recognition.scoring.scorer import PldaEvidence, Scorer
from recognition.threads import one_thread
from recognition.tracking_settings import TRACKING
from sensors.errors import one_line
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 5

# A frame that hides more of the inner face than this, of what a keyframe showed, cannot be held against it.
_MAX_LOST_SHARE = 0.1

Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


class WarmStart(NamedTuple):
    fit: Fit
    keyframe: Normalized


class DeepRecognizer(Recognizer):
    mismatch_score = -5.0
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
        self.normalization = Normalization(self.reconstructor.model, sites)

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
            seen, last = self._measured(frame, fit), previous[fit.place]
            key, normalized = last.face.keyframe or last.face, last.warm_start.keyframe
            if not seen.is_face or (seen.problem(), seen.cover) != (key.problem, key.cover):
                continue
            (heights_mm,), (weights,) = self.normalization.site_heights(seen.surface)
            is_seen, was_seen = weights >= MIN_WEIGHT, normalized.at_sites[1] >= MIN_WEIGHT
            if self.scorer.sites.inner_share @ (was_seen & ~is_seen) <= _MAX_LOST_SHARE:
                # The keyframe lends its corrections and errors, which saves NetF and a solve.
                change_mm = (heights_mm - normalized.at_sites[0]) * (is_seen & was_seen)
                evidence = cast(PldaEvidence, key.evidence).changed_by(change_mm)
                found[fit.place] = self._detection(seen, normalized, evidence, key)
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
        heights_mm, on_face = (
            pooled(faces, [of(face.normalized_mm) for face in faces]) for of in (abs, np.sign)
        )
        normalized_mm = heights_mm / on_face.clip(0.5) * (on_face > 0.5)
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
        return Measurement(frame, fit, self.reconstructor.model, self.scorer.sites)

    def _fitted(self, frame: DepthFrame, fit: Callable[[], list[Fit]]) -> dict[int, Detection]:
        """Those of the fits that are faces, by their places."""
        measured = [seen for one in self._falling_back(fit) if (seen := self._measured(frame, one)).is_face]
        return {seen.fit.place: self._recognized(seen) for seen in measured}

    def _recognized(self, seen: Measurement) -> Detection:
        normalized = self._falling_back(
            lambda: normalize(self.reconstructor.runtime, self.normalization, seen.surface)
        )
        return self._detection(seen, normalized[0], self.scorer.measure(normalized.embedding))

    def _detection(
        self, seen: Measurement, normalized: Normalized, evidence: PldaEvidence, keyframe: Face | None = None
    ) -> Detection:
        shape = np.zeros(self.model.shape_modes, np.float32)
        shape[: len(seen.mesh.shape)] = seen.mesh.shape
        nose_mm, information = seen.points_mm[0], evidence.information
        limit = seen.limit(information)
        face = Face(
            box=seen.box,
            nose_px=tuple(np.array(seen.frame.intrinsics.project(nose_mm)).tolist()),
            nose_mm=tuple(nose_mm.tolist()),
            pose=seen.pose,
            problem=seen.problem() or (limit if information < QUALITY.min_information else None),
            quality=1 - math.exp(-information / QUALITY.good_information),
            embedding=normalized.embedding,
            evidence=evidence,
            features=keyframe.features if keyframe else evidence.features,
            hha=cv2.merge([*seen.fit.hha]),
            normalized_mm=normalized.pen_mm,
            reconstruction=replace(seen.mesh, shape=shape),
            limit=limit,
            cover=seen.cover,
            keyframe=keyframe,
        )
        return Detection(face, WarmStart(seen.fit, normalized))
