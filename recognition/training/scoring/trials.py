"""Scores of rendered people against the galleries of their venues, through the product's matcher."""

from dataclasses import dataclass

import numpy as np

from recognition.deep.batch import Batch
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.scorer import Scorer
from recognition.training.deep.fits import CLIP, ENROLLMENT, STILLS
from recognition.training.scoring.readings import ReadPeople

OCCASIONS = (ENROLLMENT, *STILLS, CLIP)


@dataclass(frozen=True, eq=False)
class Trials(Batch):
    """One row for each probe."""

    person: np.ndarray
    occasion: np.ndarray
    """Its place in OCCASIONS."""
    others: np.ndarray
    """How many other people the gallery holds."""
    information: np.ndarray
    sharp_information: np.ndarray
    """The less of the probe's and the gallery's."""
    genuine: np.ndarray
    """NaN for the enrollment itself."""
    impostor: np.ndarray
    """The best of those others' scores."""

    @property
    def is_at_venue(self) -> np.ndarray:
        """Whether the probe comes from the gallery's own camera."""
        return self.occasion < 2


def trials_of(scorer: Scorer, read: ReadPeople) -> Trials:
    rows = []
    for venue in np.unique(read.people.venues):
        members = np.flatnonzero(read.people.venues == venue).tolist()
        matcher = PldaMatcher(scorer, [read.occasion(person, ENROLLMENT) for person in members])
        for own, person in enumerate(members if len(members) > 1 else ()):
            for number, frames in enumerate(OCCASIONS):
                if len(embeddings := read.occasion(person, frames)):
                    probe = scorer.measure(embeddings)
                    scores = matcher.scores(probe, top=2)
                    genuine = scores[own] if np.isfinite(scores[own]) else matcher.exact_score(probe, own)
                    scored = genuine if number else np.nan, np.delete(scores, own).max()
                    seen = probe.information, min(probe.sharp_information, matcher.enrolled_information)
                    rows.append((person, number, len(members) - 1, *seen, *scored))
    return Trials(*map(np.array, zip(*rows, strict=True)))
