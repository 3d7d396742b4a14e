"""The fused head of each face in view."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from recognition.face import Status
from recognition.fusion.fused_head import FusedHead
from recognition.recognizer import Recognizer
from recognition.tracking.identifier import FaceResult, FrameResult

if TYPE_CHECKING:
    from recognition.fusion.head_fusion import HeadFusion
    from recognition.morphable.head import WholeHead

# One frame in so many is fused, however many faces share them, which leaves time to recognize and to draw.
FUSION_STRIDE = 4


@dataclass(eq=False)
class _Run:
    """Frames that the tracker vouches to be of one person."""

    fusion: "HeadFusion | None" = None
    head: FusedHead | None = None
    judged: bool = False
    """Whether any of them showed enough to be named or called unknown."""
    frames_since_pooled: int = 0
    frames_since_fused: int = 0


class LiveHeads:
    """Give it every result of one sequence. It only reads them."""

    def __init__(self, model: "WholeHead", recognizer: Recognizer, stored: bool) -> None:
        self._model, self._settings, self._stored = model, recognizer.tracking, stored
        self._min_information = recognizer.sufficiency.min_enrolled
        self._runs: dict[int, _Run] = {}
        self._average = self._new_fusion().fused()

    def update(self, result: FrameResult) -> dict[FaceResult, FusedHead]:
        """Until a face has been judged, it gets the average head."""
        faces = [seen for seen in result.faces if self._model.fits(seen.face.reconstruction)]
        if not result.repeated:
            self._advance(result, faces)
        heads = dict.fromkeys(faces, self._average)
        for seen in faces:
            # A camera's head outlasts a few frames that do not join its run, but a still may be of anyone.
            if (run := self._runs.get(seen.track)) and (seen.pooled_frames or seen.name or not self._stored):
                run.judged |= self._is_judged(seen)
                if run.judged and run.head:
                    heads[seen] = run.head
        return heads

    def _is_judged(self, seen: FaceResult) -> bool:
        """While nobody is enrolled, any face is unknown. Then it must show enough to be enrolled."""
        is_enough = bool(seen.candidates) or seen.face.evidence.information >= self._min_information
        return is_enough and seen.status in (Status.IDENTIFIED, Status.UNKNOWN)

    def _advance(self, result: FrameResult, faces: list[FaceResult]) -> None:
        for run in self._runs.values():
            run.frames_since_pooled += 1
            run.frames_since_fused += 1
        for seen in (seen for seen in faces if seen.pooled_frames):
            # A young run of stored frames may consist of unrelated stills, each of which gets its own head.
            is_young = seen.pooled_frames < self._settings.steady_frames
            if seen.pooled_frames == 1 or (is_young and self._stored) or seen.track not in self._runs:
                self._runs[seen.track] = _Run()
            run = self._runs[seen.track]
            run.frames_since_pooled = 0
            if run.fusion is None or run.frames_since_fused >= FUSION_STRIDE * len(faces):
                run.fusion = run.fusion or self._new_fusion()
                run.fusion.add(result.frame, seen.face, [one.face for one in faces if one is not seen])
                run.head, run.frames_since_fused = run.fusion.fused(), 0
        gap = self._settings.max_gap_frames
        self._runs = {track: run for track, run in self._runs.items() if run.frames_since_pooled <= gap}

    def _new_fusion(self) -> "HeadFusion":
        from recognition.fusion.head_fusion import HeadFusion  # numba would delay the window's first paint

        return HeadFusion(self._model)
