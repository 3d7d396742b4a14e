"""The interface that every recognition method offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Protocol, runtime_checkable

import numpy as np

from recognition.errors import ArgumentError
from recognition.face import Face, Reconstruction
from sensors.frame import DepthFrame

DEFAULT_STRANGER_RATE = 0.01
VISIT_LOOKS = 900
"""The frames of the visit that a stranger rate refers to: 30 s at 30 fps."""
MAX_FACES = 4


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
    decisive_sigmas: float = 1.6
    """For "Unknown", an enrolled person would have to pass the threshold by this many sigmas."""
    clear_thresholds: float = 2.3
    """A frame that is expected to score this many times the threshold is clear enough to trust a 0."""


class Matcher(Protocol):
    """Compares faces with a fixed list of people."""

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        """(people,) scores of one or more frames of one face; higher is more alike.

        Each method pools frames in its own way. That must not lift strangers over the threshold, which is
        the same for any number of frames.
        """
        ...

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        """The score that the best of these people must reach to be named, on a face's `looks`-th frame.

        Every frame is another chance for a stranger, so it may rise from the first, which is all that a still
        gets. The rate is that of a whole visit.
        """
        ...

    def refutes(self, face: Face, row: int, stranger_rate: float) -> bool:
        """Whether this one frame speaks against the person at `row`, whose name its track holds."""
        ...


class Recognizer(Protocol):
    """Finds and measures faces. It keeps no state between frames."""

    version: str
    """Changes whenever stored embeddings stop being comparable with fresh ones."""
    device_name: str
    change_score: float
    """Two usable faces whose signatures have a smaller dot product are taken for different people."""
    mismatch_score: float
    """Views that score lower against each other cannot be enrolled as one person."""
    sufficiency: Sufficiency
    earlier_frames: int
    """How many frames from before the last half second are worth pooling."""
    pooling_stride: int
    """A long run's pool changes little, and is scored anew only every so many frames."""

    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        """Up to MAX_FACES faces, nearest first.

        Faces in `previous` are followed from where they were, which is faster than finding them anew.
        The frame is searched for others if `search` is set, or if one of them is lost.
        """
        ...

    def matcher(self, people: Sequence[np.ndarray]) -> Matcher:
        """A matcher for people given as the embeddings (views, D) of each."""
        ...

    def information(self, faces: Sequence[Face]) -> float:
        """The score that these frames of one face should get if it is enrolled: how much was seen of it."""
        ...

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        """Whether a face would be taken for the person of these earlier frames. Asked on every frame."""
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
