"""Whom newly enrolled people would be taken for."""

from collections.abc import Container, Mapping

import numpy as np

from recognition.face import Evidence
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex


def look_alikes(
    recognizer: Recognizer,
    enrolled: Mapping[str, np.ndarray],
    newcomers: Mapping[str, Evidence],
    stranger_rate: float,
) -> dict[str, str]:
    """For each newcomer who would be given a name, that name. One index serves them all.

    `enrolled` may hold the newcomers too. Each is compared with all but themselves and the later newcomers.
    """
    *_, last = newcomers
    index = GalleryIndex(recognizer, {name: views for name, views in enrolled.items() if name != last})
    waiting, found = set(newcomers), {}
    for name, evidence in newcomers.items():
        if other := _best_but(waiting, index, evidence, stranger_rate):
            found[name] = other
        waiting.remove(name)
    return found


def look_alike_warning(name: str, other: str) -> str:
    return f"The face of '{name}' resembles '{other}', who is already enrolled."


def _best_but(ignored: Container[str], index: GalleryIndex, probe: Evidence, rate: float) -> str | None:
    """Scoring everyone is slow, so the list grows only while it holds nothing but ignored matches."""
    top = 2
    while True:
        matches = [one.name for one in index.rank(probe, top) if index.accepts(one, rate)]
        best = next((name for name in matches if name not in ignored), None)
        if best or len(matches) < top:
            return best
        top *= 2
