"""The template of a track: the pooled signature of its recent frames."""

from collections import deque

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer
from recognition.scoring.pooling import cosine_similarity, pooled

# Half a second of video, over which the noise that is fresh in every frame averages out.
RECENT_FRAMES = 15
# Earlier frames help only as far as the head has moved since, so one in this many is kept.
EARLIER_STRIDE = 5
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
        self._recent = deque([first], maxlen=RECENT_FRAMES)
        self._earlier: deque[Face] = deque(maxlen=recognizer.earlier_frames)
        self.faces = [first]
        """Those that are pooled, oldest first. In a long run the newest few may be yet to join."""
        self._distances: deque[float] = deque(maxlen=RECENT_FRAMES)
        self.mean = first.signature
        self.frames = self._added = 1
        """The first also counts those in which a settled face was only followed, which add no evidence."""
        self._admitted: Face | None = None

    @property
    def steady(self) -> bool:
        """Whether there are enough frames to name the face on their pooled score alone."""
        return self.frames >= STEADY_FRAMES

    def admits(self, face: Face) -> bool:
        """Whether the face matches the run, and as closely as the run's own frames usually do."""
        # Tracking asks twice about each face.
        if face is not self._admitted and not self._recognizer.belongs(face, self.faces):
            return False
        self._admitted = face
        if len(self._distances) < 2:
            return True
        usual = max(float(np.median(self._distances)), _MIN_SPREAD)
        return 1 - cosine_similarity(face.signature, self.mean) <= JUMP_RATIO * usual

    def add(self, face: Face) -> None:
        self._distances.append(1 - cosine_similarity(face.signature, self.mean))
        if self._added >= RECENT_FRAMES and self._added % EARLIER_STRIDE == 0:
            self._earlier.append(self._recent[0])
        self._recent.append(face)
        self.mean = pooled(self._recent, [seen.signature for seen in self._recent])
        self.frames, self._added = self.frames + 1, self._added + 1
        if self._added <= 2 * STEADY_FRAMES or self._added % self._recognizer.pooling_stride == 0:
            self.faces = [*self._earlier, *self._recent]
