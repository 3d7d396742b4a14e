"""The classical method from a frame to faces that HMMs can score."""

import hashlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from recognition.classical import reach
from recognition.classical.detection.nose_search import nose_candidates_mm
from recognition.classical.features import patch
from recognition.classical.features.surface import Surface, mesh_of
from recognition.classical.geometry.range_image import RangeImage, despeckled_mm
from recognition.classical.locator import Located, Locator
from recognition.classical.matching.matcher import HmmMatcher
from recognition.classical.matching.thresholds import Calibration
from recognition.classical.matching.ubm import AdaptedHmm
from recognition.classical.model import ClassicalModel
from recognition.classical.quality import QualityMeasures
from recognition.classical.settings import DEFAULTS, ClassicalSettings
from recognition.face import CurvatureMap, Face, HeadPose, Reconstruction, box_around
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from recognition.recognizer import MAX_FACES
from recognition.scoring.pooling import cosine_similarity, pooled
from recognition.threads import one_thread
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, head_angles_deg

# Raise this when a change to the code makes new embeddings unlike stored ones.
CODE_REVISION = 1


class ClassicalRecognizer:
    device_name = "CPU"
    mismatch_score = -math.inf
    earlier_frames, pooling_stride = 0, 1

    def __init__(
        self,
        bundle: ModelBundle = SHIPPED,
        settings: ClassicalSettings = DEFAULTS,
        calibration: Calibration | None = None,
    ) -> None:
        """A `calibration` that is given replaces the bundle's."""
        with bundle.reading(Part.CLASSICAL) as path:
            self.model = model = ClassicalModel.load(path)
        if calibration is None:
            with bundle.reading(Part.CLASSICAL_THRESHOLDS) as path:
                calibration = Calibration.load(path)
        self.settings, self.calibration = settings, calibration
        self.change_score = calibration.change_similarity
        self.locator = Locator(
            model.reference_mm, model.regressions, model.eigenspace, model.shape_modes_mm, settings
        )
        self.version = f"hmm-{CODE_REVISION}-{bundle.fingerprint(Part.CLASSICAL)}"
        self._reference_embedding = patch.embedding_of(model.reference_mm, settings.patch)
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
            if found := self.locator(
                RangeImage.around(z_mm, frame.intrinsics, place_mm, settings.range_image)
            ):
                face = self._face(frame, found, continues)
                if face and self._is_free(np.array(face.nose_mm), faces):
                    faces[face] = found

        for index, face in enumerate(previous):
            try_at(np.array(face.nose_mm), index)
        if search or len(faces) < len(previous):
            furthest_mm = settings.search.beyond_reach * reach.useful_distance_mm(frame)
            candidates = nose_candidates_mm(z_mm, frame.intrinsics, furthest_mm, settings.search)
            for place_mm, score in zip(*candidates, strict=True):
                if score >= settings.search.good_score or not faces:
                    try_at(place_mm, None)
        return faces

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> HmmMatcher:
        hmms = [self._hmm_of(views) for views in people]
        return HmmMatcher(self.model.ubm, hmms, self.calibration, self.settings.matching)

    def information(self, faces: Sequence[Face]) -> float:
        return math.inf

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        template = pooled(run, [seen.signature for seen in run])
        return cosine_similarity(face.signature, template) >= self.calibration.same_person_similarity

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        normalized_mm = pooled(faces, [face.normalized_mm for face in faces])
        return mesh_of(normalized_mm, FACING_CAMERA, np.zeros(3)), normalized_mm

    def _hmm_of(self, views: np.ndarray) -> AdaptedHmm:
        digest = hashlib.sha256(views.tobytes()).digest()
        if digest not in self._adapted:
            adaptation = self.settings.matching.adaptation
            self._adapted[digest] = self.model.ubm.person(views, adaptation, self.settings.patch)
        return self._adapted[digest]

    def _face(self, frame: DepthFrame, found: Located, continues: int | None) -> Face | None:
        settings = self.settings
        surface = Surface.of(found.image, found.fine, self.model.reference_mm, settings.surface)
        embedding = patch.embedding_of(surface.height_mm, settings.patch)
        measures = QualityMeasures.of(found.fine, surface, embedding)
        if not measures.is_face(settings.quality):
            return None
        rotation, nose_mm = found.image.in_camera(found.fine.rotation, found.fine.translation_mm)
        normalized_mm = surface.normalized_mm(settings.surface)
        pose = HeadPose(*head_angles_deg(nose_mm, rotation))
        mesh, intrinsics = mesh_of(normalized_mm, rotation, nose_mm), frame.intrinsics
        column, row = intrinsics.project(nose_mm)
        return Face(
            box=box_around(mesh.vertices_mm @ rotation.T + nose_mm, intrinsics),
            nose_px=(float(column), float(row)),
            nose_mm=tuple(nose_mm.tolist()),
            pose=pose,
            problem=reach.out_of_reach(frame, nose_mm[2]) or measures.problem(pose, settings.quality),
            quality=measures.quality(pose, settings.quality),
            embedding=embedding,
            signature=patch.signature_of(embedding - self._reference_embedding, settings.patch),
            normalized_mm=normalized_mm,
            reconstruction=mesh,
            curvature=_curvature_map(found),
            patch_mm=patch.patch_of(embedding) + np.float32(PEN.floor_mm),
            continues=continues,
        )

    def _is_free(self, place_mm: np.ndarray, faces: Iterable[Face]) -> bool:
        return all(math.dist(place_mm, face.nose_mm) > self.settings.search.same_head_mm for face in faces)


def _curvature_map(found: Located) -> CurvatureMap:
    curvature, measured = found.curvature, found.image.measured
    return CurvatureMap(
        np.where(measured, curvature.mean_per_mm, np.nan),
        np.where(measured, curvature.gaussian_per_mm2, np.nan),
        curvature.regions * measured,
        found.landmarks_px,
    )
