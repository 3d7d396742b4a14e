"""How a bundle does on people who took no part in adapting it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from recognition.training.adaptation.people import MeasuredPerson

_STRANGER_COST = 10
"""A stranger who is named beyond the stranger rate is as bad as so many misses."""


@dataclass(frozen=True)
class Outcome:
    probes: int
    missed: int
    """Probes that did not get their own name."""
    strangers_named: int
    """Probes that got a name with their own person left out of the gallery."""
    cosine_errors: float
    """How often NetF's cosine puts a pair of two people above a pair of one person's frames: 1 - AUC."""

    def names_better_than(self, other: "Outcome") -> bool:
        return self._excess_strangers <= other._excess_strangers and self._cost < other._cost

    def has_better_features_than(self, other: "Outcome") -> bool:
        return self.cosine_errors < other.cosine_errors and self._cost <= other._cost

    @property
    def _excess_strangers(self) -> float:
        return max(self.strangers_named - DEFAULT_STRANGER_RATE * self.probes, 0)

    @property
    def _cost(self) -> float:
        return self.missed + _STRANGER_COST * self._excess_strangers


def outcome_of(
    recognizer: Recognizer, held_out: Sequence[MeasuredPerson], others: Sequence[MeasuredPerson]
) -> Outcome:
    """Everyone is enrolled from one frame. Each other frame of the held-out people is a probe on its own."""
    gallery = {person: person.embeddings[:1] for person in (*held_out, *others) if person.usable}
    rows, everyone = list(gallery), recognizer.matcher(list(gallery.values()))
    named = strangers = 0
    for person in held_out:
        rest = recognizer.matcher([views for other, views in gallery.items() if other is not person])
        for _, face in person.usable[1:]:
            scores = everyone.scores(face.evidence, top=1)
            is_own = rows[scores.argmax()] is person
            named += bool(is_own and scores.max() >= everyone.threshold(DEFAULT_STRANGER_RATE, attempts=1))
            strangers += bool(
                rest.scores(face.evidence, top=1).max() >= rest.threshold(DEFAULT_STRANGER_RATE, attempts=1)
            )
    probes = sum(len(person.views) - 1 for person in held_out)
    return Outcome(probes, probes - named, strangers, _cosine_errors(held_out))


def _cosine_errors(people: Sequence[MeasuredPerson]) -> float:
    owners = np.array([number for number, person in enumerate(people) for _ in person.usable])
    if len(set(owners)) in (0, 1, len(owners)):
        return 1.0
    signatures = np.array([face.features for person in people for _, face in person.usable])
    first, second = np.triu_indices(len(owners), 1)
    cosines, same = (signatures @ signatures.T)[first, second], owners[first] == owners[second]
    return 1 - float(np.searchsorted(np.sort(cosines[~same]), cosines[same]).mean() / (~same).sum())
