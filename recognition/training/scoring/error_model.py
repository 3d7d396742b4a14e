"""Fits the error model by maximum likelihood, to how each occasion differs from the person's reference."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from recognition.models.parts import Part
from recognition.morphable.sites import Sites
from recognition.scoring import error_model as kinds
from recognition.scoring.error_model import ErrorModel, Pool
from recognition.scoring.files import save_records
from recognition.scoring.observations import CONDITIONS, Observations
from recognition.training.deep.fits import CLIP, ENROLLMENT, REFERENCE, STILLS, FittedPeople, fitted_people
from recognition.training.recipe import Recipe


@dataclass(frozen=True)
class ErrorTraining:
    steps: int = 2000
    batch: int = 16
    hidden: int = 16
    pattern_groups: int = 3
    pattern_rank: int = 32
    learning_rate: float = 0.01
    outlier_ratio: float = 1.4
    """An occasion whose squared error is more than this times the expected counts for less."""


# Factors on the learning rate, for the parameters that are in millimetres or that few samples inform.
_RATES = {"patterns_mm": 0.2, "bias_mm": 0.15, "share_logits": 4.0, "log_reach": 3.0}
_FIXED = ("condition_mean", "condition_sigma")


@dataclass(frozen=True, eq=False)
class _Occasion:
    seen: Observations
    true_mm: Tensor
    known: Tensor
    """(P,): whether the reference saw the site."""


def train_error_model(recipe: Recipe, settings: ErrorTraining = ErrorTraining()) -> None:
    people = fitted_people(recipe)
    model = fit_error_model(people, recipe.scaled(settings.steps), recipe.seed, settings)
    with recipe.writing(Part.ERROR_MODEL, people=len(people), settings=asdict(settings)) as file:
        save_records(file, people.sites, model)


def reference_heights_mm(people: FittedPeople) -> tuple[np.ndarray, np.ndarray]:
    """Each person's true heights (people, P), and the best weight that each site had."""
    views = [Observations.of(frames, people.sites) for frames in people.embeddings[:, REFERENCE]]
    heights_mm = [np.average(seen.heights_mm, axis=0, weights=seen.weights + 0.02) for seen in views]
    return np.array(heights_mm), np.array([seen.weights.max(axis=0) for seen in views])


def fit_error_model(
    people: FittedPeople, steps: int, seed: int, settings: ErrorTraining = ErrorTraining()
) -> ErrorModel:
    torch.manual_seed(seed)
    sites, occasions = people.sites, _occasions(people)
    model = _initial(occasions, sites, settings)
    groups = [
        {"params": [tensor.requires_grad_()], "lr": settings.learning_rate * _RATES.get(name, 1)}
        for name, tensor in vars(model).items()
        if name not in _FIXED
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, 1.5 * (1 - step / steps)))
    smooth, rigid_mm = (
        torch.from_numpy(make(sites)) for make in (kinds.smooth_kernels, kinds.rigid_modes_mm)
    )
    for _ in trange(steps, desc="error model", disable=None):
        batch = [occasions[row] for row in torch.randint(len(occasions), (settings.batch,)).tolist()]
        optimizer.zero_grad()
        _surrogate_loss(model, batch, smooth, rigid_mm @ rigid_mm.T, settings).backward()
        optimizer.step()
        schedule.step()
    return ErrorModel(*(tensor.detach().numpy() for tensor in vars(model).values()))


def _occasions(people: FittedPeople) -> list[_Occasion]:
    true_mm, weights = map(torch.from_numpy, reference_heights_mm(people))
    occasions = []
    for person in range(len(people)):
        for frames in (ENROLLMENT, *STILLS, CLIP):
            if len(embeddings := people.occasion(person, frames)):
                seen = Observations(
                    *map(torch.tensor, vars(Observations.of(embeddings, people.sites)).values())
                )
                occasions.append(_Occasion(seen, true_mm[person], weights[person] > 0.3))
    return occasions


def _initial(occasions: list[_Occasion], sites: Sites, settings: ErrorTraining) -> ErrorModel:
    """The patterns start as the principal components of the errors that the pose does not explain."""
    conditions = torch.cat([one.seen.conditions for one in occasions])
    errors = torch.stack([(one.seen.heights_mm[0] - one.true_mm) * one.seen.weights[0] for one in occasions])
    rigid = torch.linalg.qr(torch.from_numpy(kinds.rigid_modes_mm(sites))).Q
    errors -= errors @ rigid @ rigid.T
    errors /= (errors.std(1, keepdim=True) / 0.6).clamp_min(1)
    variances, axes = torch.linalg.eigh(errors.T @ errors / len(errors))
    patterns_mm = (axes * variances.clamp_min(1e-6).sqrt())[:, -settings.pattern_rank :]
    lengths = len(kinds.CORRELATION_LENGTHS_MM)
    count = kinds.WHITE_KINDS + lengths + settings.pattern_groups + len(kinds.MOTION_LENGTHS)
    linear_weights = torch.zeros(CONDITIONS + 1, count)
    linear_weights[-1] = -1.0
    return ErrorModel(
        condition_mean=conditions.mean(0),
        condition_sigma=conditions.std(0) + 1e-3,
        hidden_weights=0.3 * torch.randn(CONDITIONS + 1, settings.hidden),
        output_weights=torch.zeros(settings.hidden, count),
        linear_weights=linear_weights,
        bias_mm=torch.zeros(CONDITIONS + 1, len(sites)),
        share_logits=torch.zeros(count, 3),
        log_reach=torch.full((count, 2), 2.5),
        log_site_scales=torch.zeros(1 + lengths, len(sites)),
        patterns_mm=patterns_mm * (1 + 0.5 * torch.randn(settings.pattern_groups, 1, patterns_mm.shape[1])),
    )


def _surrogate_loss(
    model: ErrorModel, batch: list[_Occasion], smooth: Tensor, rigid_mm2: Tensor, settings: ErrorTraining
) -> Tensor:
    """It has the Gaussian negative log-likelihood's gradient, without differentiating a factorization."""
    pools = [model.pool(one.seen, torch) for one in batch]
    pool = Pool(*map(torch.stack, zip(*(vars(one).values() for one in pools), strict=True)))
    weights = pool.weights * torch.stack([one.known for one in batch])
    seen = weights >= kinds.MIN_WEIGHT
    errors = (pool.heights_mm - torch.stack([one.true_mm for one in batch])) * seen
    _, fixed, moving = pool.variances.tensor_split([kinds.WHITE_KINDS, -len(kinds.MOTION_LENGTHS)], dim=1)
    kernels, motion_kernels = model.kernels(smooth, torch).flatten(1), smooth[kinds.MOTION_LENGTHS].flatten(1)
    white = model.white_mm2(weights, pool.variances, torch)
    with torch.no_grad():
        motions = pool.motions_mm / kinds.MOTION_UNIT_MM
        motion = (motions[:, :, None] * motions[:, None]).flatten(1)
        covariance = torch.addmm(rigid_mm2.flatten(), fixed, kernels).addcmul_(
            moving @ motion_kernels, motion
        )
        covariance = covariance.unflatten(1, rigid_mm2.shape)
        covariance.diagonal(dim1=1, dim2=2).add_(white)
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        pull = (precision @ errors[..., None])[..., 0]
        ratio = (pull * errors).sum(1, keepdim=True) / seen.sum(1, keepdim=True).clamp_min(1)
        robust_pull = pull / (ratio / settings.outlier_ratio).clamp_min(1)
        slope = torch.baddbmm(precision, pull[..., None], -robust_pull[:, None])
    flat = slope.flatten(1)
    terms = (
        flat @ kernels.T * fixed,
        (flat * motion) @ motion_kernels.T * moving,
        slope.diagonal(dim1=1, dim2=2) * white,
    )
    return (robust_pull * errors).sum() + sum(term.sum() for term in terms) / 2
