"""A recognizer that reads what a test wrote into the pixels, for testing the rules around recognition."""

from dataclasses import dataclass, replace

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.face import Cover, Detection, Face, HeadPose, Reconstruction, Status
from recognition.recognizer import Matcher, Recognizer, Sufficiency
from recognition.scoring.pooling import pooled
from recognition.tracking_settings import TRACKING
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics

LENS = Intrinsics.centred(160, 64, 100)
SIZE = 16
MARKER, ZERO, SCALE = 60_000, 20_000, 10_000
PROBLEMS, COVERS = [None, *Status], [None, *Cover]
ANN, BOB, CAT, STRANGER = np.eye(SIZE)[:4]


def blend(look, likeness, other=STRANGER):
    """An embedding whose cosine with `look` is `likeness`."""
    return likeness * look + np.sqrt(1 - likeness**2) * other


@dataclass(frozen=True, eq=False)
class Seen:
    look: np.ndarray
    x: int = 80
    yaw: float = 0
    pitch: float = 0
    quality: float = 0.9
    problem: Status | None = None
    z: int = 700
    cover: Cover | None = None


def frame_of(*faces, time_s=0.0):
    depth = np.full((LENS.height, LENS.width), 1500, np.uint16)
    for row, face in enumerate(faces, 30):
        values = np.array([face.yaw / 100, face.pitch / 100, face.quality, *face.look])
        code = [
            MARKER,
            face.z,
            PROBLEMS.index(face.problem) + 100 * COVERS.index(face.cover),
            *np.rint(ZERO + SCALE * values),
        ]
        depth[row, face.x : face.x + len(code)] = code
        depth[36:42, face.x - 4 : face.x + 4] = face.z  # a neck, or the room would pass for unchanged
    return DepthFrame(depth, LENS, timestamp_s=time_s, camera="Scripted", rotation_deg=0)


def video(*shots):
    """Frames at 30 fps from shots, each a face or a tuple of faces."""
    return [
        frame_of(*(shot if isinstance(shot, tuple) else (shot,)), time_s=index / 30)
        for index, shot in enumerate(shots)
    ]


def enroll(gallery, **looks):
    for name, look in looks.items():
        enroll_from_frames(ScriptedRecognizer(), gallery, name, [frame_of(Seen(look))]).save(gallery)


@dataclass(frozen=True, eq=False)
class CosineEvidence:
    embedding: np.ndarray
    information: float

    def same_person_llr(self, other):
        return 100 * (self.embedding @ other.embedding / np.linalg.norm(self.embedding) - 0.8)


class CosineMatcher(Matcher):
    def __init__(self, people):
        means = np.stack([views.mean(axis=0) for views in people])
        self.people = means / np.linalg.norm(means, axis=1, keepdims=True)

    def scores(self, probe, top=None):
        return self.people @ probe.embedding

    def threshold(self, stranger_rate, *, attempts=1):
        """0.8 at the default rate."""
        return 0.6 - 0.1 * np.log10(stranger_rate)


class ScriptedRecognizer(Recognizer):
    """Like a real one, it follows whatever face is near a previous one. Each version has other embeddings."""

    device_name = "script"
    mismatch_score = -0.5
    sufficiency = Sufficiency()
    tracking = replace(TRACKING, earlier_frames=0, keyframe_period=1, gate_share=0, min_genuine_llr=-30)

    def __init__(self, version=0):
        self.version, self._shift = f"scripted-{version}", version
        self.calls = []

    def detect(self, frame, taken=()):
        self.calls.append("detect")
        places = [face.nose_px for face in taken]
        faces = sorted(self._faces(frame), key=lambda face: face.nose_mm[2])
        return [Detection(face) for face in faces if face.nose_px not in places]

    def follow(self, frame, previous, recheck=False):
        self.calls.append("follow")
        faces, followed = self._faces(frame), []
        for before in (detection.face for detection in previous):
            near = (face for face in faces if abs(face.nose_px[0] - before.nose_px[0]) < 12)
            face = min(near, key=lambda face: abs(face.nose_mm[2] - before.nose_mm[2]), default=None)
            followed.append(face and Detection(face))
        return followed

    def _faces(self, frame):
        # In a turned frame, the code does not follow the marker.
        return [
            self._read(frame, row, column)
            for row, column in np.argwhere(frame.depth == MARKER).tolist()
            if (frame.depth[row, column + 3 : column + 4] > 1500).any()
        ]

    def _read(self, frame, row, column):
        z, problem, *code = frame.depth[row, column + 1 : column + 6 + SIZE].tolist()
        yaw, pitch, quality, *look = (np.array(code) - ZERO) / SCALE
        embedding = np.roll(look / np.linalg.norm(look), self._shift).astype(np.float32)
        corners = np.eye(3, dtype=np.float32)
        fit = Reconstruction(
            np.zeros(199), np.zeros(29), np.eye(3), np.zeros(3), 2 * corners, corners, np.array([[0, 1, 2]])
        )
        return Face(
            box=(column - 10, row - 12, 20, 24),
            nose_px=(column, row),
            nose_mm=tuple((frame.intrinsics.rays([column, row]) * z).tolist()),
            pose=HeadPose(100 * yaw, 100 * pitch, 0),
            problem=PROBLEMS[problem % 100],
            cover=COVERS[problem // 100],
            quality=quality,
            embedding=embedding,
            # One face of quality 0.1 shows too little to enroll or to decide on.
            evidence=CosineEvidence(embedding, 150 * max(quality - 0.1, 0)),
            features=embedding,
            hha=np.full((128, 128, 3), (1, 2, 3), np.uint8),
            normalized_mm=np.resize(50 + 20 * embedding, (128, 128)),
            reconstruction=fit,
        )

    def matcher(self, people):
        return CosineMatcher(people)

    def pool(self, faces):
        information = sum(face.evidence.information for face in faces)
        return CosineEvidence(pooled(faces, [face.embedding for face in faces]), information)

    def fuse(self, faces):
        return faces[0].reconstruction, np.mean([face.normalized_mm for face in faces], axis=0)
