"""The best frame of a source, and the head of the person in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.face import Detection, Face
from recognition.fusion.head_fusion import HeadFusion
from recognition.fusion.solid import solid
from recognition.methods import open_bundle
from recognition.morphable.head import load_head
from recognition.recognizer import Recognizer
from recognition.tracking.track import Track
from sensors.frame import DepthFrame


@dataclass(frozen=True, eq=False)
class Sighting:
    index: int
    frame: DepthFrame
    face: Face | None
    """The nearest, in the axes of `frame`."""
    upright: DepthFrame
    upright_faces: Sequence[Face]

    @property
    def rank(self) -> tuple[bool, float]:
        return (self.face.problem is None, self.face.quality) if self.face else (False, -1.0)

    def fuse_into(self, fusion: HeadFusion) -> None:
        fusion.add(self.upright, self.upright_faces[0], self.upright_faces[1:])


class Sitting:
    """The nearest faces make one track, whose template tells where one person's run of frames ends."""

    def __init__(self, recognizer: Recognizer, models: str | None) -> None:
        self._recognizer, self._models = recognizer, models
        self.best: Sighting | None = None
        self._track: Track | None = None
        self._run: HeadFusion | None = None
        self._best_run: HeadFusion | None = None

    def add(self, sighting: Sighting) -> None:
        run = self._join_run(sighting)
        if sighting.face and (self.best is None or sighting.rank > self.best.rank):
            self.best, self._best_run = sighting, run

    def head(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Vertices and triangles; None if the method has no model."""
        if not (self.best and _has_model(self.best)):
            return None
        fusion = self._best_run
        # A shorter run may consist of unrelated stills.
        if fusion is None or fusion.frames < self._recognizer.tracking.steady_frames:
            self.best.fuse_into(fusion := self._new_fusion())
        return solid(fusion.fused().vertices_mm, fusion.model.triangles)

    def _join_run(self, sighting: Sighting) -> HeadFusion | None:
        """Returns the run, if the sighting has joined one."""
        track = self._track
        if not _has_model(sighting):
            if track:
                track.miss()
            return None
        detection = Detection(sighting.upright_faces[0])
        if track is None or (comparison := track.compare(detection)).is_another:
            track = self._track = Track(0, self._recognizer, detection)
            comparison = track.compare(detection)
        track.hit(comparison)
        if not track.pooled_frames:
            return None
        if self._run is None or track.pooled_frames == 1:
            self._run = self._new_fusion()
        sighting.fuse_into(self._run)
        return self._run

    def _new_fusion(self) -> HeadFusion:
        return HeadFusion(load_head(open_bundle(self._models)))


def _has_model(sighting: Sighting) -> bool:
    return bool(sighting.face and sighting.face.reconstruction.shape.size)
