"""Shares with confidence intervals over people, whose frames are far from independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

CONFIDENCE = 0.95
RESAMPLES = 1000


@dataclass(frozen=True)
class Rate:
    value: float
    low: float
    high: float
    count: int
    total: int

    @classmethod
    def of(cls, count: int, total: int, resampled: np.ndarray) -> "Rate":
        """The bootstrap gives no width where all people agree, so the binomial interval is its minimum."""
        low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
        binomial = binomtest(count, total).proportion_ci(CONFIDENCE, "wilson")
        return cls(
            count / total, min(low, float(binomial.low)), max(high, float(binomial.high)), count, total
        )

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%}; {self.count} of {self.total})"


class Bootstrap:
    """Draws people with replacement, each with all their observations. The draws are the same every time."""

    def __init__(self, owners: Sequence[str]) -> None:
        """`owners` names the person of each observation."""
        people, self._owners = np.unique(owners, return_inverse=True)
        size = len(people)
        draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
        self._draws = draws.astype(float)

    def sums(self, counts: ArrayLike) -> np.ndarray:
        """(RESAMPLES, ...) totals of counts (observations, ...)."""
        counts = np.asarray(counts, float)
        by_person = np.zeros((self._draws.shape[1], *counts.shape[1:]))
        np.add.at(by_person, self._owners, counts)
        return self._draws @ by_person

    def rate(self, counts: ArrayLike, tries: ArrayLike = 1) -> Rate | None:
        """Each observation has `counts` events in `tries`. None if nothing was tried."""
        tries = np.broadcast_to(tries, self._owners.shape)
        if not tries.any():
            return None
        events, totals = self.sums(counts), self.sums(tries)
        return Rate.of(int(np.sum(counts)), int(tries.sum()), events[totals > 0] / totals[totals > 0])
