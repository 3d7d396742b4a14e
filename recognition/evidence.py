"""What the recent frames of one face add up to."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from recognition.face import Face

# Half a second of video. More gains little, since much of a sensor's error stays while the head is still.
POOLED_FRAMES = 15
# With fewer frames than this there is no telling how much a face varies, so a swap could go unseen.
STEADY_FRAMES = 4
# A frame this many times further from the pool than is usual may show someone else.
JUMP_RATIO = 3.0
# Keeps a frame of no quality from dividing by zero, and identical frames from making any change a jump.
_MIN_WEIGHT = 1e-3
_MIN_SPREAD = 0.01


def pool(faces: Iterable[Face]) -> np.ndarray:
    """The quality-weighted mean (D,) of the faces' embeddings."""
    embeddings, weights = zip(*((f.embedding, max(f.quality, _MIN_WEIGHT)) for f in faces), strict=True)
    return np.average(embeddings, axis=0, weights=weights).astype(np.float32)


def likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The cosine between two embeddings or pooled means."""
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


class Evidence:
    """An unbroken run of usable frames of one face."""

    def __init__(self, first: Face) -> None:
        self._faces = deque([first], maxlen=POOLED_FRAMES)
        self._distances: deque[float] = deque(maxlen=POOLED_FRAMES)
        self.mean = first.embedding
        self.frames = 1

    @property
    def steady(self) -> bool:
        """Whether the pool may speak for a frame that is too weak to speak for itself."""
        return self.frames >= STEADY_FRAMES

    def admits(self, face: Face) -> bool:
        """Whether the face is as near to the pool as this run's frames usually are."""
        if len(self._distances) < 2:
            return True
        usual = max(float(np.median(self._distances)), _MIN_SPREAD)
        return 1 - likeness(face.embedding, self.mean) <= JUMP_RATIO * usual

    def add(self, face: Face) -> None:
        self._distances.append(1 - likeness(face.embedding, self.mean))
        self._faces.append(face)
        self.mean = pool(self._faces)
        self.frames += 1
