"""What the recent frames of one face add up to."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer

# Half a second of video. More gains little, since much of a sensor's error stays while the head is still.
POOLED_FRAMES = 15
# With fewer frames than this there is no telling how much a face varies, so a swap could go unseen.
STEADY_FRAMES = 4
# A frame this many times further from the pool than is usual may show someone else.
JUMP_RATIO = 3.0
# Keeps a frame of no quality from dividing by zero, and identical frames from making any change a jump.
_MIN_WEIGHT = 1e-3
_MIN_SPREAD = 0.01


def pooled(faces: Sequence[Face], values: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of one array for each face, weighted by the faces' quality."""
    weights = np.array([max(face.quality, _MIN_WEIGHT) for face in faces], np.float32)
    return np.tensordot(weights / weights.sum(), np.array(values), 1)


def likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The cosine between two signatures or their means."""
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


class Evidence:
    """An unbroken run of usable frames of one face."""

    def __init__(self, recognizer: Recognizer, first: Face) -> None:
        self._recognizer = recognizer
        self.faces = deque([first], maxlen=POOLED_FRAMES)
        self._distances: deque[float] = deque(maxlen=POOLED_FRAMES)
        self.mean = first.signature
        self.frames = 1

    @property
    def steady(self) -> bool:
        """Whether the pool may speak for a frame that is too weak to speak for itself."""
        return self.frames >= STEADY_FRAMES

    def admits(self, face: Face) -> bool:
        """Whether the face matches the run, and as closely as the run's own frames usually do."""
        if not self._recognizer.belongs(face, self.faces):
            return False
        if len(self._distances) < 2:
            return True
        usual = max(float(np.median(self._distances)), _MIN_SPREAD)
        return 1 - likeness(face.signature, self.mean) <= JUMP_RATIO * usual

    def add(self, face: Face) -> None:
        self._distances.append(1 - likeness(face.signature, self.mean))
        self.faces.append(face)
        self.mean = pooled(self.faces, [seen.signature for seen in self.faces])
        self.frames += 1
