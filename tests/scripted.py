"""A recognizer that reads what a test wrote into the pixels, for testing the rules around recognition."""

from dataclasses import dataclass

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.face import Cover, Face, HeadPose, Reconstruction, Status
from recognition.recognizer import Sufficiency
from recognition.scoring.pooling import pooled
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


class CosineMatcher:
    def __init__(self, people):
        means = np.stack([views.mean(axis=0) for views in people])
        self.people = means / np.linalg.norm(means, axis=1, keepdims=True)

    def scores(self, faces):
        return self.people @ pooled(faces, [face.embedding for face in faces])

    def threshold(self, stranger_rate, *, looks=1):
        """0.8 at the default rate."""
        return 0.6 - 0.1 * np.log10(stranger_rate)

    def refutes(self, face, row, stranger_rate):
        scores = self.scores([face])
        return scores[row] < self.threshold(stranger_rate) and (
            scores.argmax() != row or scores[row] < self.threshold(0.2)
        )


class ScriptedRecognizer:
    """Like a real one, it follows whatever face is near a previous one. Each version has other embeddings."""

    device_name = "script"
    change_score = 0.5
    mismatch_score = -0.5
    sufficiency = Sufficiency()
    earlier_frames, pooling_stride = 0, 1

    def __init__(self, version=0):
        self.version, self._shift = f"scripted-{version}", version
        self.calls = []

    def analyze(self, frame, previous=(), search=True):
        self.calls.append((len(previous), search))
        faces, free = [], dict(enumerate(previous))
        for row, column in np.argwhere(frame.depth == MARKER).tolist():
            if not (frame.depth[row, column + 3 : column + 4] > 1500).any():
                continue  # the frame is turned, so its code does not follow the marker
            near = next((i for i, face in free.items() if abs(face.nose_px[0] - column) < 12), None)
            free.pop(near, None)
            faces.append(self._read(frame, row, column, near))
        followed = [face for face in faces if face.continues is not None]
        return sorted(faces if search or free else followed, key=lambda face: face.nose_mm[2])

    def _read(self, frame, row, column, continues):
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
            signature=embedding,
            hha=np.full((128, 128, 3), (1, 2, 3), np.uint8),
            normalized_mm=np.resize(50 + 20 * embedding, (128, 128)),
            reconstruction=fit,
            continues=continues,
        )

    def matcher(self, people):
        return CosineMatcher(people)

    def belongs(self, face, run):
        matcher = self.matcher([np.stack([seen.embedding for seen in run])])
        return matcher.scores([face])[0] >= matcher.threshold(0.01)

    def fuse(self, faces):
        return faces[0].reconstruction, np.mean([face.normalized_mm for face in faces], axis=0)

    def information(self, faces):
        """One face of quality 0.1 shows too little to enroll or to decide on."""
        return 150 * sum(max(face.quality - 0.1, 0) for face in faces)
