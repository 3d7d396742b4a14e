"""The template of a track: the pooled evidence of a run of frames of one face."""

from collections import deque
from statistics import median

from recognition.face import Face
from recognition.recognizer import Recognizer


class Template:
    def __init__(self, recognizer: Recognizer, first: Face) -> None:
        self._pool, self._settings = recognizer.pool, recognizer.tracking
        self._recent = deque([first], maxlen=self._settings.recent_frames)
        self._earlier: deque[Face] = deque(maxlen=self._settings.earlier_frames)
        self._likenesses = deque([self._settings.usual_likeness[0]], maxlen=self._settings.recent_frames)
        self._measured = self._frames_when_pooled = 1
        self.frames = 1
        """Also counts those between keyframes, which add no evidence."""
        self.evidence = first.evidence

    @property
    def gate(self) -> float:
        """The likeness that a frame needs to join."""
        least, most = self._settings.usual_likeness
        return self._settings.gate_share * min(max(median(self._likenesses), least), most)

    def add(self, face: Face, likeness: float) -> None:
        settings = self._settings
        self._likenesses.append(likeness)
        self.frames += 1
        if face.keyframe:
            return
        if self._measured >= settings.recent_frames and self._measured % settings.earlier_stride == 0:
            self._earlier.append(self._recent[0])
        self._recent.append(face)
        self._measured += 1
        is_due = self.frames >= self._frames_when_pooled + settings.keyframe_period
        if is_due or self.frames <= 2 * settings.steady_frames:
            self.evidence, self._frames_when_pooled = self._pool([*self._earlier, *self._recent]), self.frames
