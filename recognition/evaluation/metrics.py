"""From trials to the usual metrics of identification and verification."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.evaluation.rates import Bootstrap, Rate
from recognition.evaluation.trials import NO_FACE, Trial
from recognition.face import Status

MAX_RANK = 20
# False accept rates from 0.0001% to 100%, fine enough for a resample to find its own threshold among them.
_STEPS_PER_DECADE = 40
_FARS = 10 ** (np.arange(-6 * _STEPS_PER_DECADE, 1) / _STEPS_PER_DECADE)
REPORTED_FARS = {"tar_at_far_0.01": 0.01, "tar_at_far_0.001": 0.001, "tar_at_far_0.0001": 0.0001}
LABELS = {
    "rank_1": "Rank-1",
    **{key: f"TAR at {100 * far:g}% FAR" for key, far in REPORTED_FARS.items()},
    "named_rightly": "Named rightly",
    "named_wrongly": "Named wrongly",
    "strangers_named": "Strangers named, the others enrolled",
    "strangers_named_one_enrolled": "Strangers named, one other enrolled",
    "not_detected": "No face found",
    "not_judged": "Found, but not fit to judge",
}
SCORER_LABELS = {"cosine": "cosine", "plda": "PLDA", "hmm": "HMM"}


@dataclass(frozen=True)
class ReconstructionError:
    """Means over the probes that show a face and have a true one to compare with."""

    probes: int
    rms_mm: float
    paper_rmse_mm: float
    """The deep paper's equation 2, which is the RMS over the square root of the number of vertices."""

    def __str__(self) -> str:
        return f"{self.rms_mm:.2f} mm RMS, or {self.paper_rmse_mm:.4f} mm by the paper's formula"


@dataclass(frozen=True)
class Metrics:
    people: int
    probes: int
    rates: dict[str, Rate | None]
    """By the keys of LABELS. None where there are too few pairs or people, or the scorer gives no names."""
    statuses: dict[str, int]
    cmc: list[Rate]
    """The share of probes whose person is among the best 1, 2, ... candidates."""
    roc: list[tuple[float, Rate]]
    """False accept rates, and the true accept rate at each."""
    reconstruction: ReconstructionError | None


def metrics_of(trials: Sequence[Trial]) -> Metrics:
    bootstrap = Bootstrap([trial.person for trial in trials])
    ranks = np.array([trial.rank for trial in trials])
    longest = min(1 + max(len(trial.impostor_scores) for trial in trials), MAX_RANK)
    cmc = [rate for rank in range(longest) if (rate := bootstrap.rate(ranks <= rank + 1))]
    roc = _roc(trials, bootstrap)
    judged = (Status.IDENTIFIED, Status.UNKNOWN, NO_FACE)
    naming = [trial.naming_tries for trial in trials]
    rates = {
        "rank_1": cmc[0],
        **{
            key: next((tar for at, tar in roc if np.isclose(at, far)), None)
            for key, far in REPORTED_FARS.items()
        },
        "named_rightly": bootstrap.rate([trial.name == trial.person for trial in trials], naming),
        "named_wrongly": bootstrap.rate([trial.name not in (None, trial.person) for trial in trials], naming),
        "strangers_named": bootstrap.rate(
            [trial.named_when_left_out for trial in trials], [trial.left_out_tries for trial in trials]
        ),
        "strangers_named_one_enrolled": bootstrap.rate(
            [trial.named_in_single_galleries for trial in trials],
            [trial.single_gallery_tries for trial in trials],
        ),
        "not_detected": bootstrap.rate([trial.status == NO_FACE for trial in trials]),
        "not_judged": bootstrap.rate([trial.status not in judged for trial in trials], naming),
    }
    statuses = dict(Counter(trial.status for trial in trials).most_common())
    errors_mm = [trial.errors_mm for trial in trials if trial.errors_mm]
    error = ReconstructionError(len(errors_mm), *np.mean(errors_mm, axis=0).tolist()) if errors_mm else None
    return Metrics(len({trial.person for trial in trials}), len(trials), rates, statuses, cmc, roc, error)


def _roc(trials: Sequence[Trial], bootstrap: Bootstrap) -> list[tuple[float, Rate]]:
    """At each FAR that allows at least one false accept. A pair is accepted above the threshold."""
    impostors = np.sort(np.concatenate([trial.impostor_scores for trial in trials]))[::-1]
    fars = _FARS[_allowed(_FARS, len(impostors)) >= 1]
    if not len(fars):
        return []
    thresholds = np.r_[np.inf, impostors, -np.inf][1 + _allowed(fars, len(impostors))]
    # The best impostor score lets no false accept through, so every resample finds a threshold.
    thresholds = np.r_[impostors[0], thresholds]
    accepted = np.array([trial.genuine_score for trial in trials])[:, None] > thresholds
    pairs = np.array([len(trial.impostor_scores) for trial in trials])
    rejected = [np.searchsorted(np.sort(trial.impostor_scores), thresholds, "right") for trial in trials]

    false_accepts, pair_counts = bootstrap.sums(pairs[:, None] - rejected), bootstrap.sums(pairs)
    tars = bootstrap.sums(accepted) / bootstrap.sums(np.ones(len(trials)))[:, None]
    roc = []
    # A quarter of the steps make a smooth curve.
    for column in range(len(fars), 0, -4):
        far = float(fars[column - 1])
        own = (false_accepts <= _allowed(far, pair_counts)[:, None]).sum(axis=1) - 1
        resampled = tars[np.arange(len(tars)), own]
        roc.append((far, Rate.of(int(accepted[:, column].sum()), len(trials), resampled)))
    return roc[::-1]


def _allowed(far: float | np.ndarray, pairs: int | np.ndarray) -> np.ndarray:
    """How many false accepts a FAR allows. The margin keeps 0.001 of 1,000 from rounding down to none."""
    return np.floor(np.multiply(far, pairs) + 1e-6).astype(int)
