"""The classical method from a frame to faces that HMMs can score."""

import hashlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from recognition.classical.detection.classifier import FaceClassifier
from recognition.classical.detection.nose_search import nose_candidates_mm
from recognition.classical.features import patch
from recognition.classical.features.compensation import Compensation
from recognition.classical.features.located import Located
from recognition.classical.features.surface import mesh_of
from recognition.classical.geometry.grid import FRONT
from recognition.classical.geometry.range_image import RangeImage, despeckled_mm
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.matcher import HmmMatcher
from recognition.classical.matching.ubm import AdaptedHmm
from recognition.classical.model import ClassicalModel
from recognition.classical.quality import QualityMeasures
from recognition.classical.settings import DEFAULTS, ClassicalSettings
from recognition.face import CurvatureMap, Face, Reconstruction, box_around
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from recognition.recognizer import MAX_FACES, Sufficiency
from recognition.scoring.pooling import cosine_similarity, pooled
from recognition.threads import one_thread
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA

# Raise this when a change to the code makes new embeddings unlike stored ones.
CODE_REVISION = 3


class ClassicalRecognizer:
    device_name = "CPU"
    # This method gets a fraction of the deep one's information. Any frame that counts may be enrolled.
    sufficiency = Sufficiency(min_enrolled=0, wanted_enrolled=0, decisive_sigmas=0, clear_thresholds=0)
    earlier_frames, pooling_stride = 0, 1

    def __init__(
        self,
        bundle: ModelBundle = SHIPPED,
        settings: ClassicalSettings = DEFAULTS,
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
        self.settings, self.calibration, self.compensation = settings, calibration, compensation
        self.change_score, self.mismatch_score = calibration.change_similarity, calibration.mismatch_score
        self.locator = model.locator(settings)
        self.version = f"hmm-{CODE_REVISION}-{bundle.fingerprint(Part.CLASSICAL)}"
        self._compensation_digest = hashlib.sha256(
            compensation.whitening.tobytes() + compensation.mahalanobis.tobytes()
        ).digest()
        # Every change to a gallery asks for a new matcher, which should not adapt everyone again.
        self._adapted: dict[bytes, AdaptedHmm] = {}

    @one_thread()
    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        return sorted(self.find(frame, previous, search), key=lambda face: face.nose_mm[2])

    def find(
        self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True
    ) -> dict[Face, Located]:
        """The faces, each with the steps of its alignment."""
        settings, z_mm = self.settings, despeckled_mm(frame, self.settings.range_image)
        faces: dict[Face, Located] = {}

        def try_at(place_mm: np.ndarray, continues: int | None) -> None:
            if len(faces) == MAX_FACES or not self._is_free(place_mm, faces):
                return
            image = RangeImage.around(z_mm, frame.intrinsics, place_mm, settings.range_image)
            if (found := self.locator(image, self.classifier)) and self._is_free(found.in_camera[1], faces):
                faces[self._face(frame, found, continues)] = found

        for index, face in enumerate(previous):
            try_at(np.array(face.nose_mm), index)
        if search or len(faces) < len(previous):
            candidates = nose_candidates_mm(z_mm, frame.intrinsics, settings.search)
            for place_mm, score in zip(*candidates, strict=True):
                if score >= settings.search.good_score or not faces:
                    try_at(place_mm, None)
        return faces

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> HmmMatcher:
        hmms, counts = [*map(self._hmm_of, people)], [*map(len, people)]
        return HmmMatcher(
            self.model.ubm, self.compensation, hmms, counts, self.calibration, self.settings.normalization
        )

    @one_thread()
    def person_model(self, views: np.ndarray, stored: np.ndarray | None) -> np.ndarray:
        """The digest of the views, a byte to a number, and then their HMM."""
        digest = self._digest(views)
        head = np.frombuffer(digest, np.uint8).astype(np.float32)
        size = len(head) + self.model.ubm.person_size
        if stored is None or len(stored) != size or not np.array_equal(stored[: len(head)], head):
            return np.concatenate([head, self._hmm_of(views).flattened()])
        self._adapted[digest] = AdaptedHmm.of(stored[len(head) :])
        return stored

    def information(self, faces: Sequence[Face]) -> float:
        return self.calibration.information(float(np.mean([face.quality for face in faces])), len(faces))

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        template = pooled(run, [seen.signature for seen in run])
        return cosine_similarity(face.signature, template) >= self.calibration.same_person_similarity

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        normalized_mm = pooled(faces, [face.normalized_mm for face in faces])
        return mesh_of(normalized_mm, FACING_CAMERA, np.zeros(3)), normalized_mm

    def _hmm_of(self, views: np.ndarray) -> AdaptedHmm:
        digest = self._digest(views)
        if digest not in self._adapted:
            self._adapted[digest] = self.model.ubm.person(views, self.compensation, self.settings.adaptation)
        return self._adapted[digest]

    def _digest(self, views: np.ndarray) -> bytes:
        """Embeddings outlast a new compensation, but an HMM does not."""
        return hashlib.sha256(self._compensation_digest + views.tobytes()).digest()

    def _face(self, frame: DepthFrame, found: Located, continues: int | None) -> Face:
        settings, surface, (rotation, nose_mm) = self.settings, found.surface, found.in_camera
        symmetric_mm = patch.symmetric_mm(surface.height_mm, settings.patch)
        embedding = patch.embedding_of(symmetric_mm)
        measures = QualityMeasures.of(frame, found)
        quality = self.calibration.quality(measures.conditions)
        normalized_mm = surface.normalized_mm(settings.surface)
        mesh, intrinsics = mesh_of(normalized_mm, rotation, nose_mm), frame.intrinsics
        column, row = intrinsics.project(nose_mm)
        return Face(
            box=box_around(mesh.vertices_mm @ rotation.T + nose_mm, intrinsics),
            nose_px=(float(column), float(row)),
            nose_mm=tuple(nose_mm.tolist()),
            pose=measures.pose,
            problem=measures.problem(settings.quality, self.calibration.information(quality, math.inf)),
            quality=quality,
            limit=measures.limit(settings.quality),
            embedding=embedding,
            signature=self.compensation.signatures(embedding),
            normalized_mm=normalized_mm,
            reconstruction=mesh,
            curvature=_curvature_map(found),
            patch_mm=(FRONT.resampled(symmetric_mm, patch.GRID) + np.float32(PEN.floor_mm)).clip(0),
            continues=continues,
        )

    def _is_free(self, place_mm: np.ndarray, faces: Iterable[Face]) -> bool:
        return all(math.dist(place_mm, face.nose_mm) > self.settings.search.same_head_mm for face in faces)


def _curvature_map(found: Located) -> CurvatureMap:
    coarse = found.coarse
    curvature, measured = coarse.hypotheses.curvature, coarse.image.measured
    return CurvatureMap(
        np.where(measured, curvature.mean_per_mm, np.nan),
        np.where(measured, curvature.gaussian_per_mm2, np.nan),
        curvature.regions * measured,
        coarse.hypotheses.nearest_px(coarse.rotation, coarse.nose_mm),
    )
