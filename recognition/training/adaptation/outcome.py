"""How a bundle does on people who took no part in adapting it."""

from collections.abc import Sequence
from dataclasses import dataclass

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

    def names_better_than(self, other: "Outcome") -> bool:
        return self._excess_strangers <= other._excess_strangers and self._cost < other._cost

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
    return Outcome(probes, probes - named, strangers)
