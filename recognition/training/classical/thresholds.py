"""Calibrates the classical method's scores and thresholds, on people whom its model has not seen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress

import numpy as np
from scipy.optimize import nnls
from scipy.stats import norm
from tqdm import trange

from recognition.classical.features.compensation import Compensation, unit
from recognition.classical.matching.calibration import USUAL_VIEWS, Calibration
from recognition.classical.model import ClassicalModel
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.models.parts import Part
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.training.classical.compensation import COMPENSATION, fit_compensation
from recognition.training.classical.sittings import (
    Sitting,
    conditions_of,
    embeddings_of,
    real_sitting,
    rendered_sitting,
)
from recognition.training.classical.trials import Trials
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError

# The part of the impostors' scores, in sigmas of a normal distribution, to which the tail is fitted.
_TAIL_SIGMAS = np.linspace(1.5, 3, 7)
_UNFITTED = Calibration()


@dataclass(frozen=True)
class ThresholdTraining:
    rendered_people: int = 400
    near_match: float = 2.0
    """In nats. The ratio is not quite linear in the similarity, and is fitted where names are decided."""
    min_near_matches: int = 50
    blurred_share: float = 0.02
    """Of the pairs of strangers: those who stand for two faces through one smoothing camera."""
    tail: float = 0.05
    """The FPIR at which rendered strangers' scores are read."""
    aim: float = 0.3
    """The first look and the rest of a visit each get this share of the stranger rate."""
    real_aim: float = 0.15
    """The same for real people. It is lower, since a few of them may well hold no two who are alike."""
    refusals: float = 0.01
    """The share of a person's better stills that may fall below `mismatch_score` against a better view."""
    same_person_misses: float = 0.05
    """The share of one person's frames that may fall below `same_person_similarity`."""
    change_misses: float = 0.005
    """The share of the pairs of one person's frames that may fall below `change_similarity`."""


THRESHOLDS = ThresholdTraining()


def fit_thresholds(recipe: Recipe) -> None:
    model, rendered, real = sittings(recipe)
    compensation, calibration = fitted(model, rendered, real)
    with recipe.writing(
        Part.CLASSICAL_COMPENSATION, real_people=len(real), settings=asdict(COMPENSATION)
    ) as file:
        compensation.save(file)
    settings = asdict(THRESHOLDS) | {"compensation": asdict(COMPENSATION)}
    with recipe.writing(Part.CLASSICAL_THRESHOLDS, real_people=len(real), settings=settings) as file:
        calibration.save(file)


def sittings(recipe: Recipe) -> tuple[ClassicalModel, list[Sitting], list[Sitting]]:
    """The model, and the rendered and the real people as it sees them."""
    with recipe.bundle.reading(Part.CLASSICAL) as path:
        model = ClassicalModel.load(path)
    # Until its losses are fitted every frame counts as perfect, so none is left out for its quality.
    compensation = fit_compensation(model.variation, [])
    recognizer = ClassicalRecognizer(recipe.bundle, calibration=_UNFITTED, compensation=compensation)
    return model, _rendered(recipe, recognizer), _real(recipe, recognizer)


def fitted(
    model: ClassicalModel, rendered: Sequence[Sitting], real: Sequence[Sitting]
) -> tuple[Compensation, Calibration]:
    compensation = fit_compensation(model.variation, [one.embeddings for one in real])
    numbers = sorted({one.population for one in rendered})
    populations = ([one for one in rendered if one.population == number] for number in numbers)
    trials = [Trials.of(model, compensation, people) for people in populations if len(people) > 1]
    cost = max(0, *map(_blur_cost, trials))
    calibration = _calibrated(
        [each.less_blur(cost) for each in trials],
        Trials.cross_fitted(model, real).less_blur(cost) if real else None,
    )
    better = compress(rendered, _are_better(calibration, (conditions_of(one.views) for one in rendered)))
    return compensation, replace(calibration, blur_cost=cost, **_signature_thresholds(compensation, better))


def _blur_cost(trials: Trials) -> float:
    """One threshold serves all, so the most blurred pairs of strangers must score no higher than the rest."""
    blur, similarities = trials.blur[~trials.genuine], trials.similarities[~trials.genuine]
    most = blur >= np.quantile(blur, 1 - THRESHOLDS.blurred_share)
    if most.all():
        return 0.0
    theirs, usual = (np.quantile(similarities[pairs], 1 - DEFAULT_STRANGER_RATE) for pairs in (most, ~most))
    return float((theirs - usual) / (blur[most].mean() - blur[~most].mean()))


def _calibrated(rendered: Sequence[Trials], real: Trials | None) -> Calibration:
    """All but the thresholds on signatures. The condition with the highest strangers decides the offsets."""
    everyone = [*rendered, *filter(None, [real])]
    calibration = _with_losses(_levelled(_logistic(everyone), rendered), everyone)
    first, whole = np.max([_offsets(trials, calibration) for trials in rendered], axis=0).tolist()
    if real:
        real_offset = _real_offset(real, calibration)
        first, whole = max(first, real_offset), max(whole, real_offset + whole - first)
    genuine = []
    for trials in everyone:
        stills = (trials.frames == 1) & _are_better(calibration, trials.conditions)
        views = trials.single & _are_better(calibration, trials.view_conditions)
        genuine.append(trials.scores(calibration)[trials.genuine & stills[:, None] & views])
    mismatch = float(np.quantile(np.concatenate(genuine), THRESHOLDS.refusals))
    resemblances = (np.mean(trials.similarities, axis=1, where=~trials.genuine) for trials in everyone)
    usual = max(float(np.quantile(each, 1 - THRESHOLDS.tail)) for each in resemblances)
    return replace(
        calibration,
        still_offset=first,
        visit_offset=whole,
        mismatch_score=min(mismatch, 0),
        usual_resemblance=usual,
    )


def _are_better(calibration: Calibration, conditions: Iterable[np.ndarray]) -> np.ndarray:
    """The better half by quality. A limit that suited the worst cameras would let other people through."""
    quality = np.array([*map(calibration.quality, conditions)])
    return quality >= np.median(quality)


def fitted_tail(impostor_scores: np.ndarray) -> tuple[float, float]:
    """The mean and sigma of the normal distribution whose upper quantiles fit those of the scores."""
    sigma, mean = np.polyfit(_TAIL_SIGMAS, np.quantile(impostor_scores, norm.cdf(_TAIL_SIGMAS)), 1).tolist()
    return mean, sigma


def _rendered(recipe: Recipe, recognizer: ClassicalRecognizer) -> list[Sitting]:
    rng = np.random.default_rng([recipe.seed, *b"classical thresholds"])
    # Each population needs a few people, whatever the budget.
    count = max(recipe.scaled(THRESHOLDS.rendered_people), 6 * len(recipe.populations))
    people = [
        rendered_sitting(recognizer, recipe.populations, n, rng) for n in trange(count, desc="sittings")
    ]
    return _usable(people, "the rendered people", "raise --budget")


def _real(recipe: Recipe, recognizer: ClassicalRecognizer) -> list[Sitting]:
    if recipe.real_people is None:
        return []
    folders = sorted(path for path in recipe.real_people.iterdir() if path.is_dir())
    people = [real_sitting(recognizer, folder, recipe.intrinsics) for folder in folders]
    return _usable(people, str(recipe.real_people), "give over five frames of each, and check --intrinsics")


def _usable(people: Sequence[Sitting], origin: str, remedy: str) -> list[Sitting]:
    usable = [one for one in people if len(one.views) > 1 and one.stills]
    if len(usable) < 3:
        raise DepthFaceError(f"The classical method can use fewer than three people of {origin}: {remedy}")
    return usable


def _logistic(everyone: Sequence[Trials]) -> Calibration:
    """Logistic regression gives log odds. Less the log odds of the trials themselves, that is the ratio."""
    from sklearn.linear_model import LogisticRegression

    rows, labels = [], []
    for trials in everyone:
        columns = np.broadcast_arrays(trials.similarities, 1 / trials.views, 1 - 1 / trials.frames[:, None])
        rows.append(np.stack(columns, axis=-1).reshape(-1, 3))
        labels.append(trials.genuine.ravel())
    inputs, genuine = np.concatenate(rows), np.concatenate(labels)
    prior = math.log(genuine.sum() / (~genuine).sum())
    fit = LogisticRegression(C=1000, solver="newton-cholesky").fit(inputs, genuine)
    near = fit.decision_function(inputs) - prior > THRESHOLDS.near_match
    if np.bincount(genuine[near], minlength=2).min() >= THRESHOLDS.min_near_matches:
        fit.fit(inputs[near], genuine[near])
    slope, gain, pooling = fit.coef_[0].tolist()
    intercept = float(fit.intercept_[0]) - prior
    return Calibration(slope, -intercept / slope, gain, -pooling)


def _levelled(calibration: Calibration, rendered: Sequence[Trials]) -> Calibration:
    """One threshold serves all, so strangers must score as high against one view as against the usual."""
    gaps = []
    for trials in rendered:
        scores = np.where(trials.genuine, -np.inf, trials.scores(calibration))
        one, usual = (scores[:, gallery].max(axis=1) for gallery in (trials.single, ~trials.single))
        gaps.append(np.quantile(one, 1 - THRESHOLDS.tail) - np.quantile(usual, 1 - THRESHOLDS.tail))
    excess = float(np.mean(gaps)) / (1 - 1 / USUAL_VIEWS)
    return replace(
        calibration,
        single_view_gain=calibration.single_view_gain - excess,
        even_similarity=calibration.even_similarity - excess / USUAL_VIEWS / calibration.slope,
    )


def _with_losses(calibration: Calibration, everyone: Sequence[Trials]) -> Calibration:
    own = np.concatenate([trials.similarities[trials.genuine & ~trials.single] for trials in everyone])
    conditions = np.concatenate([trials.conditions for trials in everyone])
    frames = np.concatenate([trials.frames for trials in everyone])
    still = frames == 1
    best, *losses = nnls(np.column_stack([np.ones(still.sum()), -conditions[still]]), own[still])[0].tolist()
    # Of a clip's loss as a still, 1 / frames stays in any case, and the lasting share of the rest.
    loss, frames = conditions[~still] @ losses, frames[~still]
    removable = loss * (1 - 1 / frames)
    lasting = (best - own[~still] - loss / frames) @ removable / max(removable @ removable, 1e-9)
    return replace(
        calibration, best_similarity=best, losses=tuple(losses), lasting_share=float(np.clip(lasting, 0, 1))
    )


def _offsets(trials: Trials, calibration: Calibration) -> tuple[float, float]:
    """For a first look and for a visit. Each person is a stranger to a gallery of all the others."""
    scores = np.where(trials.genuine, -np.inf, trials.scores(calibration))
    bound = _UNFITTED.threshold(trials.people - 1, THRESHOLDS.tail / THRESHOLDS.aim, attempts=1)
    looks, visits = [], []
    for gallery in (trials.single, ~trials.single):
        best = scores[:, gallery].max(axis=1) - bound
        looks += [best[trials.frames == 1], best[trials.frames > 1]]
        visits.append(np.array([best[trials.probed == row].max() for row in np.unique(trials.probed)]))
    first, whole = (
        max(float(np.quantile(group, 1 - THRESHOLDS.tail)) for group in groups if len(group))
        for groups in (looks, visits)
    )
    return first, max(first, whole)


def _real_offset(trials: Trials, calibration: Calibration) -> float:
    """Real people are too few to read the rate off, so their tail is extrapolated."""
    scores, others = trials.scores(calibration), trials.people - 1
    sigmas = norm.isf(THRESHOLDS.real_aim * DEFAULT_STRANGER_RATE / others)
    groups = (
        scores[~trials.genuine & gallery & probes[:, None]]
        for gallery in (trials.single, ~trials.single)
        for probes in (trials.frames == 1, trials.frames > 1)
    )
    highest = max(mean + sigma * sigmas for mean, sigma in (fitted_tail(g) for g in groups if len(g)))
    return float(highest - _UNFITTED.threshold(others, DEFAULT_STRANGER_RATE, attempts=1))


def _signature_thresholds(compensation: Compensation, people: Iterable[Sitting]) -> dict:
    """Low quantiles of a frame's cosine with the same person's other frames: pooled, and one by one."""
    to_pooled, to_single = [], []
    for person in people:
        signatures = compensation.signatures(embeddings_of(person.views))
        for index, signature in enumerate(signatures):
            others = np.delete(signatures, index, axis=0)
            to_pooled.append(signature @ unit(others.mean(axis=0)))
            to_single.extend(others @ signature)
    return {
        "same_person_similarity": float(np.quantile(to_pooled, THRESHOLDS.same_person_misses)),
        "change_similarity": float(np.quantile(to_single, THRESHOLDS.change_misses)),
    }
