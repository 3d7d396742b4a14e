"""Whether the views for one name show one person. Every way of adding views is checked here."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from recognition.face import Face
from recognition.gallery.view import View, is_classical
from recognition.methods import load_recognizer
from recognition.recognizer import Recognizer


def misfits(
    recognizer: Recognizer, views: Sequence[View], earlier: Sequence[View], faces: Sequence[Face] = ()
) -> list[int]:
    """The indices of the views that clearly show someone else: all, if they differ from the `earlier` ones.

    `faces` are the views as this recognizer has measured them, if it has.
    """
    if len(views) + len(earlier) < 2:
        return []
    # A gallery serves both methods, and the deep one tells two people apart more surely.
    for judge in (_deep_method(), recognizer) if is_classical(recognizer) else (recognizer,):
        measured = faces if faces and judge is recognizer else [view.measure(judge) for view in views]
        usable = {index: face for index, face in enumerate(measured) if face}
        indices, seen = list(usable), list(usable.values())
        if odd := other_person(judge, seen):
            return [indices[index] for index in odd]
        known = [one for view in earlier if (one := view.embedding(judge)).size]
        if seen and known and _mismatches(judge, seen, np.stack(known)):
            return list(range(len(views)))
    return []


@cache
def _deep_method() -> Recognizer:
    return load_recognizer(device="cpu")


def _mismatches(recognizer: Recognizer, faces: Sequence[Face], embeddings: np.ndarray) -> bool:
    """Whether these faces are clearly of someone other than the person of those views."""
    (score,) = recognizer.matcher([embeddings]).scores(recognizer.pool(faces))
    return bool(score < recognizer.mismatch_score)


def other_person(recognizer: Recognizer, faces: Sequence[Face]) -> list[int]:
    """The indices of the faces, at most half, that are clearly not of the person whom the rest show.

    The best face and the one least like it each gather those that are closer to them. The two groups are then
    compared as wholes, since two single frames of one person can differ widely.
    """
    if len(faces) < 2:
        return []

    def likeness_to(seed: int) -> np.ndarray:
        matcher = recognizer.matcher([faces[seed].embedding[None]])
        scores = np.array([matcher.scores(face.evidence)[0] for face in faces])
        scores[seed] = math.inf
        return scores

    to_best = likeness_to(int(np.argmax([face.quality for face in faces])))
    apart = likeness_to(int(to_best.argmin())) > to_best
    few, many = sorted((np.flatnonzero(side).tolist() for side in (apart, ~apart)), key=len)
    views = np.stack([faces[index].embedding for index in many])
    return few if _mismatches(recognizer, [faces[index] for index in few], views) else []
