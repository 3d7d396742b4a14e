"""One enrolled view of a person: raw pixels, from which any method can make its embedding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recognition.face import Face, Reconstruction
from recognition.recognizer import Recognizer
from sensors.frame import DepthFrame

# Around the nose tip this takes in hair, ears and neck at any pose, and the context that a detector needs.
HEAD_RADIUS_MM = 200
# Two methods agree on a nose tip far better than this, and two people's noses are never this close.
SAME_NOSE_MM = 50


@dataclass(frozen=True, eq=False)
class View:
    head: DepthFrame
    """The sensor's own pixels around the whole head."""
    nose_mm: tuple[float, float, float]
    """Says which face is meant, should a neighbour reach into the crop."""
    embeddings: dict[str, np.ndarray]
    """By `Recognizer.version`; empty of values where that version finds no usable face."""
    learned: bool = False
    """Whether a kiosk added it, as opposed to an enrollment."""

    @classmethod
    def of(cls, frame: DepthFrame, face: Face, version: str) -> "View":
        radius_px = math.ceil(HEAD_RADIUS_MM * frame.intrinsics.fx / face.nose_mm[2])
        left, top = (round(centre) - radius_px for centre in face.nose_px)
        head = frame.cropped(left, top, 2 * radius_px + 1, 2 * radius_px + 1)
        return cls(replace(head, origin="", timestamp_s=0.0), face.nose_mm, {version: face.embedding})

    def measure(self, recognizer: Recognizer) -> Face | None:
        """The face as this recognizer sees it, if it can judge it."""
        usable = (face for face in recognizer.analyze(self.head) if face.problem is None)
        return next((face for face in usable if math.dist(face.nose_mm, self.nose_mm) < SAME_NOSE_MM), None)

    def embedding(self, recognizer: Recognizer) -> np.ndarray:
        """The stored one, or else a fresh one. Empty if this recognizer cannot use the view."""
        if recognizer.version in self.embeddings:
            return self.embeddings[recognizer.version]
        return face.embedding if (face := self.measure(recognizer)) else np.empty(0)


def fused(recognizer: Recognizer, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
    """A person's 3D face and portrait, from their bare views if they have any."""
    return recognizer.fuse([face for face in faces if face.cover is None] or faces)


def is_classical(recognizer: Recognizer) -> bool:
    return recognizer.version.startswith("hmm-")
