"""The template of a track: the pooled signature of its recent frames."""

from collections import deque

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer
from recognition.scoring.pooling import cosine_similarity, pooled

# Half a second of video. More gains little, since much of a sensor's error stays while the head is still.
POOLED_FRAMES = 15
# With fewer frames than this there is no telling how much a face varies, so a swap could go unseen.
STEADY_FRAMES = 4
# A frame this many times further from the pool than is usual may show someone else.
JUMP_RATIO = 3.0
# Without a floor, any change after identical frames would count as a jump.
_MIN_SPREAD = 0.01


class TrackTemplate:
    """An unbroken run of usable frames of one face."""

    def __init__(self, recognizer: Recognizer, first: Face) -> None:
        self._recognizer = recognizer
        self.faces = deque([first], maxlen=POOLED_FRAMES)
        self._distances: deque[float] = deque(maxlen=POOLED_FRAMES)
        self.mean = first.signature
        self.frames = 1

    @property
    def steady(self) -> bool:
        """Whether there are enough frames to name the face on their pooled score alone."""
        return self.frames >= STEADY_FRAMES

    def admits(self, face: Face) -> bool:
        """Whether the face matches the run, and as closely as the run's own frames usually do."""
        if not self._recognizer.belongs(face, self.faces):
            return False
        if len(self._distances) < 2:
            return True
        usual = max(float(np.median(self._distances)), _MIN_SPREAD)
        return 1 - cosine_similarity(face.signature, self.mean) <= JUMP_RATIO * usual

    def add(self, face: Face) -> None:
        self._distances.append(1 - cosine_similarity(face.signature, self.mean))
        self.faces.append(face)
        self.mean = pooled(self.faces, [seen.signature for seen in self.faces])
        self.frames += 1
