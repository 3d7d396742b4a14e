"""Chooses how far to distrust skin that an expression has moved, so that scores are best at the threshold.

Real expressions fit the 3DMM's far worse than rendered ones do. Maximum likelihood misses that, since the
many sites that hardly move outvote the few that decide a score.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recognition.scoring.error_model import ErrorModel
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.observations import Observations
from recognition.scoring.scorer import ExtraError, Scorer
from recognition.scoring.thresholds import Thresholds
from recognition.training.deep.fits import ENROLLMENT, STILLS, FittedPeople
from recognition.training.scoring.plda import fit_plda
from recognition.training.scoring.real_faces import RealFaces

Trial = tuple[int, np.ndarray]
"""The row of a probe's own person, and its embeddings."""
_LOG_ODDS = 7.5
"""About the default threshold."""
_MOTION_VARIANCES = (0.0, 0.5, 1.5, 4.0)
_RENDERED_PEOPLE = 120
_REAL_PROBES = 60
"""At most, of each person."""


def tuned(
    real: RealFaces, real_people: Sequence[np.ndarray], rendered: FittedPeople, errors: ErrorModel
) -> RealFaces:
    """With the motion variance that has the least prior-weighted cross-entropy, real and rendered."""
    few = rendered[:_RENDERED_PEOPLE]
    stills = ((row, few.occasion(row, frames)) for row in range(len(few)) for frames in STILLS)
    protocols = [
        ([few.occasion(row, ENROLLMENT) for row in range(len(few))], [one for one in stills if len(one[1])]),
        _one_shot(real_people, rendered),
    ]

    def loss(extra: ExtraError) -> float:
        # The pooled covariances were measured on these very frames, and would excuse any of them.
        unseen = replace(extra, constant_mm2=0 * extra.constant_mm2, per_expression=0 * extra.per_expression)
        plda, unseen = fit_plda(rendered, errors, replace(real, extra=unseen))
        scorer = Scorer(rendered.sites, errors, unseen, plda, Thresholds(0, 0))
        scores = [_scores(scorer, *protocol) for protocol in protocols]
        # The thresholds are fitted afterwards, so each candidate is judged at the one that suits it.
        shifts = np.linspace(-3, 3, 13)
        return min(sum(_cross_entropy(*each, shift) for each in scores) for shift in shifts)

    extra = min((replace(real.extra, per_motion=each) for each in _MOTION_VARIANCES), key=loss)
    return replace(real, extra=extra)


def _one_shot(people: Sequence[np.ndarray], rendered: FittedPeople) -> tuple[list[np.ndarray], list[Trial]]:
    """Each person is enrolled from their most frontal and neutral frame."""
    gallery, trials = [], []
    for row, frames in enumerate(people):
        seen = Observations.of(frames, rendered.sites)
        best = int(np.argmin(seen.expression_mm + np.linalg.norm(seen.angles_deg, axis=1) / 10))
        gallery.append(frames[best, None])
        probes = np.random.default_rng(row).permutation(np.delete(frames, best, axis=0))[:_REAL_PROBES]
        trials += [(row, frame[None]) for frame in probes]
    return gallery, trials


def _scores(scorer: Scorer, gallery: list[np.ndarray], trials: list[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and impostor scores."""
    matcher, genuine, impostor = PldaMatcher(scorer, gallery), [], []
    for row, embeddings in trials:
        probe = scorer.measure(embeddings)
        genuine.append(matcher.exact_score(probe, row))
        impostor.append(np.delete(matcher.scores(probe, top=1), row))
    return np.array(genuine), np.array(impostor)


def _cross_entropy(genuine: np.ndarray, impostor: np.ndarray, shift: float) -> float:
    # Capped, so that a few failed fits do not decide.
    misses = np.logaddexp(0, _LOG_ODDS - genuine - shift).clip(max=_LOG_ODDS)
    return float(misses.mean() + np.exp(_LOG_ODDS) * np.logaddexp(0, impostor + shift - _LOG_ODDS).mean())
