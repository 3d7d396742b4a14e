"""The log-likelihood ratio that wins a name, for a false positive identification rate (FPIR)."""

import math
from dataclasses import dataclass

from recognition.recognizer import VISIT_ATTEMPTS

MARGIN_PEOPLE = 150
"""A small gallery cannot show how its own population differs from the trained one, so every gallery gets the
threshold of one that is this much larger."""


@dataclass(frozen=True)
class Thresholds:
    """A stranger reaches a likelihood ratio of L against any of N people with a chance of at most N / L.

    That bound is loose by a factor, whose logarithm training measures.
    """

    still_offset: float
    visit_offset: float
    """For a face that has gone unnamed for a whole visit, in which every new pose is another chance."""
    blur_discount: float = 0.0
    """Nats off a score, times the blurs of both faces. In their coarse shape, which is all that a blur
    leaves, real people are more alike than rendered ones."""
    genuine_sigmas: float = math.inf
    """An enrolled person scores about their frames' information, with twice that as the variance. Few fall
    short by more than so many sigmas."""

    def rules_out(self, people: int, information: float, best_score: float) -> bool:
        """Whether an enrolled person would have scored more, and the odds are against all of these."""
        least_genuine = information - self.genuine_sigmas * math.sqrt(2 * information)
        return best_score < min(least_genuine, math.log(people))

    def score(self, people: int, stranger_rate: float, attempts: int, margin: int = MARGIN_PEOPLE) -> float:
        # Most people are named in their first seconds, so most of the rise comes later.
        elapsed = min(math.log(attempts, VISIT_ATTEMPTS), 1) ** 4
        offset = self.still_offset + elapsed * (self.visit_offset - self.still_offset)
        return math.log((people + margin) / stranger_rate) + offset
