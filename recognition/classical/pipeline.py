"""The classical method from a frame to faces that HMMs can score."""

import hashlib
import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from recognition.classical.detection.classifier import FaceClassifier
from recognition.classical.detection.nose_search import GOOD_SCORE, SAME_HEAD_MM, nose_candidates_mm
from recognition.classical.features import patch
from recognition.classical.features.compensation import Compensation
from recognition.classical.features.located import Located
from recognition.classical.features.surface import mesh_of
from recognition.classical.geometry.grid import FRONT
from recognition.classical.geometry.range_image import RangeImage, despeckled_mm
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.matcher import HmmEvidence, HmmMatcher
from recognition.classical.matching.ubm import AdaptedHmm
from recognition.classical.model import ClassicalModel
from recognition.classical.quality import QualityMeasures
from recognition.face import CurvatureMap, Detection, Face, Reconstruction, box_around
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from recognition.recognizer import MAX_FACES, Recognizer, Sufficiency
from recognition.scoring.pooling import pooled
from recognition.threads import one_thread
from recognition.tracking_settings import TRACKING
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones.
CODE_REVISION = 3


class ClassicalRecognizer(Recognizer):
    device_name = "CPU"
    # This method gets a fraction of the deep one's information. Any frame that counts may be enrolled.
    sufficiency = Sufficiency(min_enrolled=0, wanted_enrolled=0)

    def __init__(
        self,
        bundle: ModelBundle = SHIPPED,
        calibration: Calibration | None = None,
        compensation: Compensation | None = None,
    ) -> None:
        """A `calibration` or a `compensation` that is given replaces the bundle's."""
        with bundle.reading(Part.CLASSICAL) as path:
            self.model = model = ClassicalModel.load(path)
        with bundle.reading(Part.CLASSICAL_CLASSIFIER) as path:
            self.classifier = FaceClassifier.load(path)
        if calibration is None:
            with bundle.reading(Part.CLASSICAL_THRESHOLDS) as path:
                calibration = Calibration.load(path)
        if compensation is None:
            with bundle.reading(Part.CLASSICAL_COMPENSATION) as path:
                compensation = Compensation.load(path, model.variation)
        self.calibration, self.compensation = calibration, compensation
        self.mismatch_score = calibration.mismatch_score
        # Its thresholds are measured on half a second of video, and training fits its gate.
        another_llr = calibration.same_person_llr(calibration.change_similarity)
        self.tracking = replace(
            TRACKING, earlier_frames=0, keyframe_period=1, gate_share=0, min_genuine_llr=another_llr
        )
        self.locator = model.locator()
        self.version = f"hmm-{CODE_REVISION}-{bundle.fingerprint(Part.CLASSICAL)}"
        self._compensation_digest = hashlib.sha256(
            compensation.whitening.tobytes() + compensation.mahalanobis.tobytes()
        ).digest()
        self._adapted: dict[int, AdaptedHmm] = {}
        """By the `id` of a person's views. Every change to a gallery asks for a new matcher, which should not
        adapt everyone again."""

    @one_thread()
    def detect(self, frame: DepthFrame, taken: Sequence[Face] = ()) -> list[Detection]:
        return [Detection(face) for face in sorted(self.find(frame, taken), key=lambda face: face.nose_mm[2])]

    def find(self, frame: DepthFrame, taken: Sequence[Face] = ()) -> dict[Face, Located]:
        """The faces, each with the steps of its alignment."""
        z_mm = despeckled_mm(frame)
        faces: dict[Face, Located] = {}
        for place_mm, score in zip(*nose_candidates_mm(z_mm, frame.intrinsics), strict=True):
            known = [*taken, *faces]
            is_promising = len(known) < MAX_FACES and (score >= GOOD_SCORE or not known)
            if is_promising and _is_free(place_mm, known):
                found = self._located(frame, z_mm, place_mm)
                if found and _is_free(found.in_camera[1], known):
                    faces[self._face(frame, found)] = found
        return faces

    def follow(
        self, frame: DepthFrame, previous: Sequence[Detection], recheck: bool = False
    ) -> list[Detection | None]:
        z_mm = despeckled_mm(frame)
        located = (self._located(frame, z_mm, np.array(detection.face.nose_mm)) for detection in previous)
        return [Detection(self._face(frame, found)) if found else None for found in located]

    def pool(self, faces: Sequence[Face]) -> HmmEvidence:
        embedding = pooled(faces, [face.embedding for face in faces])
        signature = pooled(faces, [face.features for face in faces])
        quality = float(np.mean([face.quality for face in faces]))
        return HmmEvidence(self.calibration, embedding, signature, quality, len(faces))

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> HmmMatcher:
        hmms = [*map(self._hmm_of, people)]
        return HmmMatcher(self.model.ubm, self.compensation, hmms, people, self.calibration)

    @one_thread()
    def person_model(self, views: np.ndarray, stored: np.ndarray | None) -> np.ndarray:
        """The digest of the views, a byte to a number, and then their HMM."""
        digest = self._digest(views)
        head = np.frombuffer(digest, np.uint8).astype(np.float32)
        size = len(head) + self.model.ubm.person_size
        if stored is None or len(stored) != size or not np.array_equal(stored[: len(head)], head):
            return np.concatenate([head, self._hmm_of(views).flattened()])
        self._keep(views, AdaptedHmm.of(stored[len(head) :]))
        return stored

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        normalized_mm = pooled(faces, [face.normalized_mm for face in faces])
        return mesh_of(normalized_mm, FACING_CAMERA, np.zeros(3)), normalized_mm

    def _hmm_of(self, views: np.ndarray) -> AdaptedHmm:
        if id(views) not in self._adapted:
            self._keep(views, self.model.ubm.person(views, self.compensation))
        return self._adapted[id(views)]

    def _keep(self, views: np.ndarray, hmm: AdaptedHmm) -> None:
        """For as long as the views exist, so that a stranger or a removed person is forgotten with them."""
        self._adapted[id(views)] = hmm
        weakref.finalize(views, self._adapted.pop, id(views), None)

    def _digest(self, views: np.ndarray) -> bytes:
        """Embeddings outlast a new compensation, but an HMM does not."""
        return hashlib.sha256(self._compensation_digest + views.tobytes()).digest()

    def _located(self, frame: DepthFrame, z_mm: np.ndarray, place_mm: np.ndarray) -> Located | None:
        image = RangeImage.around(z_mm, frame.intrinsics, place_mm)
        return self.locator(image, self.classifier)

    def _face(self, frame: DepthFrame, found: Located) -> Face:
        surface, (rotation, nose_mm) = found.surface, found.in_camera
        symmetric_mm = patch.symmetric_mm(surface.height_mm)
        embedding = patch.embedding_of(symmetric_mm)
        signature = self.compensation.signatures(embedding)
        measures = QualityMeasures.of(frame, found, float(self.model.variation.lost_detail(embedding)))
        quality = self.calibration.quality(measures.conditions)
        normalized_mm = surface.normalized_mm()
        mesh, intrinsics = mesh_of(normalized_mm, rotation, nose_mm), frame.intrinsics
        column, row = intrinsics.project(nose_mm)
        return Face(
            box=box_around(mesh.vertices_mm @ rotation.T + nose_mm, intrinsics),
            nose_px=(float(column), float(row)),
            nose_mm=tuple(nose_mm.tolist()),
            pose=measures.pose,
            problem=measures.problem(self.calibration.information(quality, math.inf)),
            quality=quality,
            limit=measures.limit(),
            embedding=embedding,
            evidence=HmmEvidence(self.calibration, embedding, signature, quality),
            features=signature,
            normalized_mm=normalized_mm,
            reconstruction=mesh,
            curvature=_curvature_map(found),
            patch_mm=(FRONT.resampled(symmetric_mm, patch.GRID) + np.float32(PEN.floor_mm)).clip(0),
        )


def _is_free(place_mm: np.ndarray, faces: Iterable[Face]) -> bool:
    return all(math.dist(place_mm, face.nose_mm) > SAME_HEAD_MM for face in faces)


def _curvature_map(found: Located) -> CurvatureMap:
    coarse = found.coarse
    curvature, measured = coarse.hypotheses.curvature, coarse.image.measured
    return CurvatureMap(
        np.where(measured, curvature.mean_per_mm, np.nan),
        np.where(measured, curvature.gaussian_per_mm2, np.nan),
        curvature.regions * measured,
        coarse.hypotheses.nearest_px(coarse.rotation, coarse.nose_mm),
    )
