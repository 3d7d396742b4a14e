"""Whether the views for one name show one person."""

import math
from collections.abc import Sequence

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer

MAX_LISTED = 5


def mismatches(recognizer: Recognizer, faces: Sequence[Face], embeddings: np.ndarray) -> bool:
    """Whether these faces are clearly of someone other than the person of those views."""
    return bool(recognizer.matcher([embeddings]).scores(faces)[0] < recognizer.mismatch_score)


def other_person(recognizer: Recognizer, faces: Sequence[Face]) -> list[int]:
    """The indices of the faces, at most half, that are clearly not of the person whom the rest show.

    The best face and the one least like it each gather those that are closer to them. The two groups are then
    compared as wholes, since two single frames of one person can differ widely.
    """
    if len(faces) < 2:
        return []

    def likeness_to(seed: int) -> np.ndarray:
        matcher = recognizer.matcher([faces[seed].embedding[None]])
        scores = np.array([matcher.scores([face])[0] for face in faces])
        scores[seed] = math.inf
        return scores

    to_best = likeness_to(int(np.argmax([face.quality for face in faces])))
    apart = likeness_to(int(to_best.argmin())) > to_best
    few, many = sorted((np.flatnonzero(side).tolist() for side in (apart, ~apart)), key=len)
    views = np.stack([faces[index].embedding for index in many])
    return few if mismatches(recognizer, [faces[index] for index in few], views) else []


def listed(origins: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(origins))
    rest = len(distinct) - MAX_LISTED
    return ", ".join(distinct[:MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
