"""The interface that every recognition method offers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np

from recognition.errors import ArgumentError
from recognition.face import Detection, Evidence, Face, Reconstruction
from recognition.tracking_settings import TrackingSettings
from sensors.frame import DepthFrame

DEFAULT_STRANGER_RATE = 0.01
VISIT_ATTEMPTS = 900
"""The frames of the visit that a stranger rate refers to: 30 s at 30 fps."""
MAX_FACES = 4
_DECISIVE_SIGMAS = 1.6
"""For "Unknown", an enrolled person would have to pass the threshold by this many sigmas."""
_CLEAR_THRESHOLDS = 2.3
"""A frame that is expected to score this many times the threshold is clear enough to trust a 0."""


def checked_stranger_rate(rate: float) -> float:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise ArgumentError(f"stranger_rate must be a number above 0 and below 1, not {rate!r}.")
    return float(rate)


def checked_frame(frame: DepthFrame) -> DepthFrame:
    if not isinstance(frame, DepthFrame):
        raise ArgumentError(
            f"A frame must be a DepthFrame, not {type(frame).__name__}; "
            "wrap an array as DepthFrame(depth, intrinsics)."
        )
    return frame


@dataclass(frozen=True)
class Sufficiency:
    """How much information is enough. A method that gets less from a face must settle for less."""

    min_enrolled: float = 14.0
    """In nats. Views that together show less would seldom get their person over a threshold."""
    wanted_enrolled: float = 19.0
    """In nats. Below this, a person who could show more by coming closer is asked to."""


class Matcher(Protocol):
    """Compares faces with a fixed list of people."""

    def scores(self, probe: Any, top: int | None = None) -> np.ndarray:
        """(people,) scores of the method's own `Evidence`; higher is more alike.

        Given `top`, people who will not be among so many best may be left unscored, at minus infinity.
        """
        ...

    def threshold(self, stranger_rate: float, *, attempts: int = VISIT_ATTEMPTS) -> float:
        """The score that the best of these people must reach to be named, after so many unnamed frames.

        Every frame is another chance for a stranger, so it may rise from the first, which is all that a still
        gets. The rate is that of a whole visit.
        """
        ...

    def rules_out(self, probe: Any, best_score: float, threshold: float) -> bool:
        """Whether a probe that got no name is none of these people, rather than too poor to tell."""
        expected = probe.information
        would_pass = expected - _DECISIVE_SIGMAS * math.sqrt(2 * expected) >= threshold
        # A better look might settle a near match. The clearer this one is, the nearer the match must be.
        return bool(would_pass and best_score <= expected - _CLEAR_THRESHOLDS * threshold)


class Recognizer(Protocol):
    """Finds and measures faces. It keeps no state between frames."""

    version: str
    """Changes whenever stored embeddings stop being comparable with fresh ones."""
    device_name: str
    mismatch_score: float
    """Views that score lower against each other cannot be enrolled as one person."""
    sufficiency: Sufficiency
    tracking: TrackingSettings

    def analyze(self, frame: DepthFrame) -> list[Face]:
        """The faces of a frame on its own, nearest first."""
        return [detection.face for detection in self.detect(frame)]

    def detect(self, frame: DepthFrame, taken: Sequence[Face] = ()) -> list[Detection]:
        """Up to MAX_FACES faces other than those taken, nearest first."""
        ...

    def follow(
        self, frame: DepthFrame, previous: Sequence[Detection], recheck: bool = False
    ) -> Sequence[Detection | None]:
        """Each face, fitted from where it was, or None if it is lost. This is faster than finding it anew.

        With `recheck`, even one that has not moved must prove to be a face again.
        """
        ...

    def follow_motion(self, frame: DepthFrame, previous: Sequence[Detection]) -> Sequence[Detection | None]:
        """As `follow`, for the pose and expression alone. A method without that shortcut gives None."""
        return [None] * len(previous)

    def pool(self, faces: Sequence[Face]) -> Evidence:
        """Of frames of one face. Pooling must not lift strangers over the threshold."""
        ...

    def matcher(self, people: Sequence[np.ndarray]) -> Matcher:
        """A matcher for people given as the embeddings (views, D) of each."""
        ...

    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        """One person's frontal 3D face and normalized image, from several views."""
        ...


@runtime_checkable
class TrainsPersonModels(Protocol):
    """A recognizer that trains a model for each person, which is worth keeping in the gallery."""

    def person_model(self, views: np.ndarray, stored: np.ndarray | None) -> np.ndarray:
        """The model (M,) that matchers use for these embeddings: `stored` itself if it is theirs."""
        ...
