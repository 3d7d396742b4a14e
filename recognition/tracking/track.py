"""One face through a sequence, and all that is known of it."""

from dataclasses import dataclass, replace

import numpy as np

from recognition.face import Detection, Evidence, Face, Status
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import Candidate, GalleryIndex
from recognition.tracking.template import Template


@dataclass(frozen=True, eq=False)
class Comparison:
    """A detection, held against a track's template."""

    detection: Detection
    likeness: float = 0.0
    """The `same_person_llr` over the information."""
    shortfall: float = 0.0
    """In nats: by how much this frame, and those just before it, fell short of the gate."""
    is_another: bool = False

    @property
    def passes_gate(self) -> bool:
        return self.shortfall == 0


class Track:
    def __init__(self, number: int, recognizer: Recognizer, detection: Detection) -> None:
        self.number, self._comparison = number, Comparison(detection)
        self._recognizer, self._settings = recognizer, recognizer.tracking
        self.template: Template | None = None
        """None until the face has been usable."""
        self.hit_streak = 0
        """Frames in a row in which the face was seen, since its template began."""
        self.attempts = 0
        """Usable frames since it last had a name. Each was a chance for a stranger."""
        self.frames_since_seen = self._frames_since_pooled = self._frames_since_keyframe = 0
        self.held_name: str | None = None
        """The name that the template had won before this frame."""
        self._won_name: str | None = None
        """And in this one. They are kept apart so that the frame can be judged again."""
        self.is_named = False
        self._settled, self._shortfall, self._step_mm = False, 0.0, np.zeros(3)
        self._ranked: tuple[tuple[GalleryIndex, Evidence, int], tuple[Candidate, ...]] | None = None

    @property
    def face(self) -> Face:
        return self._comparison.detection.face

    @property
    def pooled_frames(self) -> int:
        """0 if this frame did not join the template."""
        return self.template.frames if self.template and not self._frames_since_pooled else 0

    @property
    def is_steady(self) -> bool:
        """Whether the template is old and fresh enough to speak for the face."""
        is_old = self.template is not None and self.template.frames >= self._settings.steady_frames
        return is_old and self._frames_since_pooled <= self._settings.max_gap_frames

    @property
    def is_vouched_for(self) -> bool:
        """Whether the template decides this frame. A name outlasts a few that cannot be judged alone."""
        rides_out = self.held_name is not None and self.is_steady and self._comparison.passes_gate
        return self.pooled_frames > 0 or rides_out

    @property
    def can_be_named(self) -> bool:
        """A lone frame may win a name, as a still must, but not once the face has long gone without."""
        if self.is_vouched_for and self.is_steady:
            return True
        return self.face.problem is None and self.attempts <= self._settings.lone_attempts

    @property
    def evidence(self) -> Evidence:
        return self.template.evidence if self.template and self.is_vouched_for else self.face.evidence

    @property
    def needs_keyframe(self) -> bool:
        """Whether the next frame needs more than a new pose and expression."""
        settings = self._settings
        if not self._settled and self.pooled_frames < settings.recent_frames:
            return True
        period = settings.settled_keyframe_period if self._settled else settings.keyframe_period
        return self._frames_since_keyframe + 1 >= period

    def predicted(self, steps: float) -> Detection:
        """The face moved on at constant velocity, from where the next fit converges sooner."""
        shift_mm = steps * self._step_mm * (np.linalg.norm(self._step_mm) > self._settings.jitter_mm)
        face, mesh = self.face, self.face.reconstruction
        mesh = replace(mesh, translation_mm=mesh.translation_mm + shift_mm)
        face = replace(face, nose_mm=tuple(face.nose_mm + shift_mm), reconstruction=mesh)
        return replace(self._comparison.detection, face=face)

    def compare(self, detection: Detection) -> Comparison:
        """The one test of whether this is still the same face.

        Shortfalls add up, as in Page's CUSUM test, so that a look-alike cannot slip in on one lucky frame.
        """
        if self.template is None:
            return Comparison(detection)
        face, pooled, settings = detection.face, self.template.evidence, self._settings
        llr = pooled.same_person_llr(face.evidence)
        information = max(min(face.evidence.information, pooled.information), 1)
        gate = self.template.gate * information
        if not (self.is_named or self._won_name):
            gate = min(gate, max(information - settings.gate_slack, 0))
        elif face.keyframe:
            gate = max(gate, settings.min_inheriting_llr)
        is_another = face.problem is None and llr < settings.min_genuine_llr
        return Comparison(detection, llr / information, max(self._shortfall + gate - llr, 0), is_another)

    def is_followed_by(self, comparison: Comparison) -> bool:
        """A fit that started from someone else's face or an outdated pose is not trusted."""
        return self.face.problem is not None if comparison.detection.face.problem else comparison.passes_gate

    def hit(self, comparison: Comparison) -> None:
        face = comparison.detection.face
        self._step_mm, self._comparison = np.subtract(face.nose_mm, self.face.nose_mm), comparison
        self._frames_since_keyframe = self._frames_since_keyframe + 1 if face.keyframe else 0
        self.hit_streak, self.frames_since_seen = self.hit_streak + 1, 0
        self.held_name = self._won_name
        self.attempts = (0 if self.is_named or self.held_name else self.attempts) + (face.problem is None)
        is_fresh = self._frames_since_pooled <= self._settings.max_gap_frames
        self._frames_since_pooled += 1
        if face.problem:
            return
        if self.template and is_fresh and comparison.passes_gate:
            self.template.add(face, comparison.likeness)
        elif self.is_steady:
            self._shortfall = comparison.shortfall
            return
        else:
            self.template, self.hit_streak, self.held_name = Template(self._recognizer, face), 1, None
        self._frames_since_pooled, self._shortfall = 0, 0.0

    def miss(self) -> None:
        self.hit_streak, self._won_name = 0, None
        self._frames_since_pooled += 1
        self.frames_since_seen += 1

    def candidates(self, index: GalleryIndex, top: int) -> tuple[Candidate, ...]:
        """In most frames neither the evidence nor the gallery has changed, and so the ranking stands."""
        if self._ranked is None or self._ranked[0] != (index, self.evidence, top):
            self._ranked = (index, self.evidence, top), index.rank(self.evidence, top)
        return self._ranked[1]

    def conclude(self, name: str | None, status: Status) -> None:
        """Take this frame's verdict. A face is settled once it has won a name, or has long been nobody's."""
        self.is_named = name is not None
        verdict = name if self.is_vouched_for else self.held_name
        self._won_name = verdict if self.is_steady else None
        is_nobody = status is Status.UNKNOWN and self.pooled_frames >= self._settings.settled_unknown_frames
        self._settled = self.pooled_frames > 0 and (self._won_name is not None or is_nobody)
