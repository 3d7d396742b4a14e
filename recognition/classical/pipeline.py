"""The classical method from a frame to faces that HMMs can score."""

import hashlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from recognition.classical import patch
from recognition.classical.judgement import Observation
from recognition.classical.locator import Located, Locator
from recognition.classical.model import ClassicalModel
from recognition.classical.range_image import RangeImage, despeckled_mm
from recognition.classical.scoring import FaceHmm, HmmMatcher
from recognition.classical.search import nose_candidates_mm
from recognition.classical.surface import FLOOR_MM, Surface, mesh_of
from recognition.face import CurvatureMap, Face, HeadPose, Reconstruction, box_around
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.recognizer import MAX_FACES
from recognition.scoring import reach
from recognition.scoring.pooling import cosine_similarity, pooled
from recognition.threads import one_thread
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, head_angles_deg

# Raise this when a change to the code makes new embeddings unlike stored ones.
CODE_REVISION = 1
# Peaks this near a nose tip belong to the same head.
SAME_HEAD_MM = 120.0
# Most noses have this much merit. Lesser peaks cost as much to try, for which only an empty frame has time.
GOOD_MERIT = 0.45
# Faces are sought this much further than they can be named, so that people are asked to come closer.
SEARCH_BEYOND = 1.4
# Most frames of one person are this like the mean of their last ones, and few of anyone else.
SAME_PERSON_LIKENESS = 0.72


class ClassicalRecognizer:
    device_name = "CPU"
    # Two frames of one person hardly ever fall below this, whatever their pose and expression.
    change_score = 0.35

    def __init__(self, bundle: ModelBundle = SHIPPED) -> None:
        with bundle.reading(Part.CLASSICAL) as path:
            self.model = model = ClassicalModel.load(path)
        self.locator = Locator(model.reference_mm, model.regressions, model.eigenspace, model.bends_mm)
        self.version = f"hmm-{CODE_REVISION}-{bundle.fingerprint(Part.CLASSICAL)}"
        self._usual_embedding = patch.embedding_of(model.reference_mm)
        # Every change to a gallery asks for a new matcher, which should not train everyone again.
        self._trained: dict[bytes, FaceHmm] = {}

    @one_thread()
    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        return sorted(self.find(frame, previous, search), key=lambda face: face.nose_mm[2])

    def find(
        self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True
    ) -> dict[Face, Located]:
        """The faces, each with the steps of its alignment."""
        z_mm = despeckled_mm(frame)
        faces: dict[Face, Located] = {}

        def look(place_mm: np.ndarray, continues: int | None) -> None:
            if len(faces) == MAX_FACES or not _is_free(place_mm, faces):
                return
            if found := self.locator(RangeImage.around(z_mm, frame.intrinsics, place_mm)):
                face = self._face(frame, found, continues)
                if face and _is_free(np.array(face.nose_mm), faces):
                    faces[face] = found

        for index, face in enumerate(previous):
            look(np.array(face.nose_mm), index)
        if search or len(faces) < len(previous):
            furthest_mm = SEARCH_BEYOND * reach.useful_distance_mm(frame)
            for place_mm, merit in zip(*nose_candidates_mm(z_mm, frame.intrinsics, furthest_mm), strict=True):
                if merit >= GOOD_MERIT or not faces:
                    look(place_mm, None)
        return faces

    @one_thread()
    def matcher(self, people: Sequence[np.ndarray]) -> HmmMatcher:
        return HmmMatcher(self.model.background, [self._hmm_of(views) for views in people])

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        return (
            cosine_similarity(face.signature, pooled(run, [seen.signature for seen in run]))
            >= SAME_PERSON_LIKENESS
        )

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        normalized_mm = pooled(faces, [face.normalized_mm for face in faces])
        return mesh_of(normalized_mm, FACING_CAMERA, np.zeros(3)), normalized_mm

    def useful_distance_mm(self, frame: DepthFrame) -> float:
        return reach.useful_distance_mm(frame)

    def _hmm_of(self, views: np.ndarray) -> FaceHmm:
        digest = hashlib.sha256(views.tobytes()).digest()
        if digest not in self._trained:
            self._trained[digest] = self.model.background.person(views)
        return self._trained[digest]

    def _face(self, frame: DepthFrame, found: Located, continues: int | None) -> Face | None:
        surface = Surface.of(found.image, found.fine, self.model.reference_mm)
        embedding = patch.embedding_of(surface.height_mm)
        observation = Observation.of(found.fine, surface, embedding)
        if not observation.is_face:
            return None
        rotation, nose_mm = found.image.in_camera(found.fine.rotation, found.fine.translation_mm)
        normalized_mm, pose = surface.normalized_mm(), HeadPose(*head_angles_deg(nose_mm, rotation))
        mesh, lens = mesh_of(normalized_mm, rotation, nose_mm), frame.intrinsics
        column, row = lens.project(nose_mm)
        return Face(
            box=box_around(mesh.vertices_mm @ rotation.T + nose_mm, lens),
            nose_px=(float(column), float(row)),
            nose_mm=tuple(nose_mm.tolist()),
            pose=pose,
            problem=reach.out_of_reach(frame, nose_mm[2]) or observation.problem(pose),
            quality=observation.quality(pose),
            embedding=embedding,
            signature=patch.signature_of(embedding - self._usual_embedding),
            normalized_mm=normalized_mm,
            reconstruction=mesh,
            curvature=_curvature_map(found),
            patch_mm=patch.patch_of(embedding) + np.float32(FLOOR_MM),
            continues=continues,
        )


def _is_free(place_mm: np.ndarray, faces: Iterable[Face]) -> bool:
    return all(math.dist(place_mm, face.nose_mm) > SAME_HEAD_MM for face in faces)


def _curvature_map(found: Located) -> CurvatureMap:
    curvature, measured = found.curvature, found.image.measured
    return CurvatureMap(
        np.where(measured, curvature.mean_per_mm, np.nan),
        np.where(measured, curvature.gaussian_per_mm2, np.nan),
        curvature.regions * measured,
        found.landmarks_px,
    )
