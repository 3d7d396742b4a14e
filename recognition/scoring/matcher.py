"""Log-likelihood ratios of "this enrolled person" to "someone else", for everyone in a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from recognition.recognizer import VISIT_ATTEMPTS
from recognition.scoring.observations import heights_and_seen
from recognition.scoring.plda import Gaussian, predictive
from recognition.scoring.scorer import PldaEvidence, Scorer
from recognition.threads import one_thread

PRIOR_PEOPLE = 60
"""The trained covariance counts as this many people beside those who are enrolled."""
_SAMPLED_PEOPLE = 8


@dataclass(frozen=True)
class MatcherSettings:
    shortlist: int = 3
    """At least so many people are scored: the best, were everyone enrolled as usual."""
    mean_prior_people: float = 5.0
    """One camera or one family moves a whole gallery, so its own mean soon outweighs the trained one."""
    relative_kinship: float = 0.5
    relatives_per_stranger: float = 0.05
    """Someone else may be a relative of an enrolled person. This is the prior for that."""
    change_odds: float = 0.1
    """That a face or its calibration has changed much since it was enrolled."""
    covered_below: float = 0.75
    """A view that shows less than this share of what the person's best view shows is another look."""
    prepared_people: int = 200
    """The densities of so many people are kept, or of all that were last asked for. Each takes 0.4 MB."""


class _Looks(NamedTuple):
    densities: Gaussian
    """(looks, hypotheses): of a probe."""
    log_integrals: np.ndarray
    """What to divide them by."""
    blurs: np.ndarray


class PldaMatcher:
    """The population that strangers come from is adapted to the gallery, less the person who is scored."""

    def __init__(
        self, scorer: Scorer, people: Sequence[np.ndarray], settings: MatcherSettings = MatcherSettings()
    ) -> None:
        self._scorer, self._people, self._settings = scorer, people, settings
        plda = scorer.plda
        estimates = (np.array([*map(self._bare_heights_mm, people)]) - plda.mean_mm) @ plda.typical_gain
        # A noisy enrollment's estimate is too long, and would make the gallery seem more varied than it is.
        usual_length = np.sqrt(len(plda.shared) - plda.typical_covariance.trace())
        self._estimates = estimates / np.maximum(
            np.linalg.norm(estimates, axis=1, keepdims=True) / usual_length, 1
        )
        self._sum = self._estimates.sum(axis=0, dtype=float)
        self._scatter = (self._estimates.T @ self._estimates).astype(float)
        # The hypotheses: the same person, unchanged or changed; a stranger, likewise; a relative.
        self._kinships = np.array([1.0, 1.0, 0.0, 0.0, settings.relative_kinship])
        self._changes = np.multiply.outer([0, 1, 0, 1, 0], plda.change_covariance)
        relatives = settings.relatives_per_stranger / (len(people) + PRIOR_PEOPLE)
        self._log_priors = np.log([1, settings.change_odds, 1, settings.change_odds, relatives])
        self._prepared: dict[int, _Looks] = {}

        self._mean, between = self._population(self._sum, self._scatter, len(people))
        total = between + np.diag(plda.shared)
        gain = plda.shared[:, None] * np.linalg.inv(total)
        covariances = [plda.typical_covariance, total - gain @ (total - plda.typical_covariance) @ gain.T]
        self._typical = Gaussian.from_moments(
            self._mean, np.array(covariances) + settings.change_odds * plda.change_covariance
        )
        self._typical_gains = self._typical.precision @ np.array([np.eye(len(gain)), gain])
        own, other = self._typical_gains
        self._typical_quadratic = (own - gain.T @ other).astype(np.float32)
        self._typical_linear = (self._mean @ (own - other)).astype(np.float32)
        self._offsets = estimates - self._mean.astype(np.float32)

    @one_thread()
    def scores(self, probe: PldaEvidence, top: int | None = None) -> np.ndarray:
        scores, settings = np.full(len(self._people), -np.inf), self._settings
        rows, count = np.arange(len(scores)), max(top or len(scores), settings.shortlist)
        if count < len(scores):
            rows = np.argpartition(-self._approximate_scores(probe), count)[:count]
        if len(self._prepared) > max(settings.prepared_people, count):
            self._prepared = {}
        scores[rows] = [self.exact_score(probe, row) for row in rows.tolist()]
        return scores

    def exact_score(self, probe: PldaEvidence, row: int) -> float:
        """That of the person's best look."""
        looks = self._prepared[row] = self._prepared.get(row) or self._predict_looks(row)
        logs = (looks.densities * probe.likelihood).log_integral() - looks.log_integrals
        ratios = np.logaddexp.reduce(logs[:, :2], axis=1) - np.logaddexp.reduce(logs[:, 2:], axis=1)
        return float((ratios - self._scorer.thresholds.blur_discount * probe.blur * looks.blurs).max())

    def threshold(self, stranger_rate: float, *, attempts: int = VISIT_ATTEMPTS) -> float:
        return self._scorer.thresholds.score(len(self._people), stranger_rate, attempts)

    def rules_out(self, probe: PldaEvidence, best_score: float, threshold: float) -> bool:
        """The discount for blur guards against wrong names. It is no evidence of a stranger."""
        thresholds = self._scorer.thresholds
        discount = thresholds.blur_discount * probe.blur * self._enrolled_blur
        information = min(probe.sharp_information, self.enrolled_information)
        return thresholds.rules_out(len(self._people), information, best_score + discount)

    @cached_property
    def enrolled_information(self) -> float:
        """No probe can be expected to score more against the usual enrollment."""
        return median(one.sharp_information for one in self._few_enrollments)

    @cached_property
    def _enrolled_blur(self) -> float:
        return median(one.blur for one in self._few_enrollments)

    @cached_property
    def _few_enrollments(self) -> list[PldaEvidence]:
        return [*map(self._scorer.measure, self._people[:: len(self._people) // _SAMPLED_PEOPLE + 1])]

    def _is_bare(self, views: np.ndarray) -> np.ndarray:
        seen = heights_and_seen(views, len(self._scorer.sites))[1] @ self._scorer.sites.inner_share
        return seen >= self._settings.covered_below * seen.max()

    def _bare_heights_mm(self, views: np.ndarray) -> np.ndarray:
        """(P,): the mean of the bare views. A hidden site holds its cover, and counts only if all hide it."""
        heights_mm, seen = heights_and_seen(views[self._is_bare(views)], len(self._scorer.sites))
        shares = seen + np.float32(1e-3)
        return (shares * heights_mm).sum(0) / shares.sum(0)

    def _population(
        self, total: np.ndarray, scatter: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The MAP mean and between-person covariance, from the sum and scatter of so many estimates."""
        plda = self._scorer.plda
        mean = total / (count + self._settings.mean_prior_people)
        scatter = scatter - np.outer(mean, total) - np.outer(total - count * mean, mean)
        spread = PRIOR_PEOPLE * np.eye(len(mean)) + scatter + count * plda.typical_covariance
        own = np.sqrt(1 - plda.shared)
        return mean, own[:, None] * spread * own / (PRIOR_PEOPLE + count)

    def _predict_looks(self, row: int) -> _Looks:
        scorer, views, own = self._scorer, self._people[row], self._estimates[row].astype(float)
        population = self._population(
            self._sum - own, self._scatter - np.outer(own, own), len(self._people) - 1
        )
        # The bare views also stand on their own, so that adding a covered look cannot lower their score.
        bare = self._is_bare(views)
        looks = [scorer.measure(look) for look in ([views] if bare.all() else [views[bare], views[~bare]])]
        each = [
            predictive(*population, scorer.plda.shared, look.likelihood, self._kinships, self._changes)
            for look in looks
        ]
        densities = Gaussian(np.array([one.precision for one in each]), np.array([one.shift for one in each]))
        blurs = np.array([look.blur for look in looks])
        return _Looks(densities, densities.log_integral() - self._log_priors, blurs)

    def _approximate_scores(self, probe: PldaEvidence) -> np.ndarray:
        """With one covariance for everyone, the score is a quadratic form in a person's estimate, plus a
        constant that ranks nobody."""
        joint = self._typical * probe.likelihood
        # For "this person" and for "someone else": the Gram matrix of the whitened gains and shift.
        columns = np.concatenate([self._typical_gains, joint.shift[..., None]], axis=2, dtype=np.float32)
        lowers = [lapack.spotrf(precision, lower=True)[0] for precision in joint.precision]
        own, other = (blas.strsm(1, *system, lower=True) for system in zip(lowers, columns, strict=True))
        gram = own.T @ own - other.T @ other
        pulled = self._offsets @ ((gram[:-1, :-1] - self._typical_quadratic) / 2)
        pulled += gram[-1, :-1] - self._typical_linear
        return np.einsum("nd,nd->n", pulled, self._offsets)
