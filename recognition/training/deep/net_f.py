"""Trains NetF and the error model together, on the fitted people."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from recognition.deep.networks.net_f import NetF
from recognition.deep.normalization import Normalization
from recognition.deep.stages.normalization import Normalizer
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel, gaussian_kernel, rigid_modes_mm
from recognition.scoring.files import save_records
from recognition.scoring.observations import CONDITIONS
from recognition.training.deep.fits import CLIP, ENROLLMENT, STILLS, People, fitted_people, make_sites
from recognition.training.deep.loop import Schedule, train
from recognition.training.deep.posterior_loss import Truths, posterior_loss
from recognition.training.deep.reader import Frames, Reader
from recognition.training.deep.references import reference_heights_mm
from recognition.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class NetFTraining(Schedule):
    steps: int = 800
    """With more, NetF does better on rendered faces and worse on real ones."""
    learning_rate: float = 2.5e-3
    stills: int = 40
    """In a batch, like the next."""
    enrollments: int = 6
    clips: int = 8
    latents: int = 96
    patterns: int = 48
    smooth: int = 48
    smooth_width_mm: float = 14.0
    """Of the kernel whose eigenvectors the local error's basis starts as."""
    outlier_ratio: float = 1.6
    """An occasion whose squared error is more than this times the expected counts for less."""


def train_net_f(recipe: Recipe, settings: NetFTraining = NetFTraining()) -> None:
    people, surfaces = fitted_people(recipe)
    model, sites = recipe.reconstructor().model, make_sites(recipe.face_model)
    people = people[~people.is_held_out & ~people.is_miscalibrated]
    normalization, normalizer = Normalization(model, sites), Normalizer(recipe.face_model)
    true_mm, known = reference_heights_mm(people, surfaces, normalization)

    torch.manual_seed(recipe.seed)
    net_f = untrained_net_f(normalizer, sites, settings.patterns)
    frames = Frames.of(surfaces, normalization, normalizer, net_f)
    columns_mm, latents = _principal_components(true_mm, known, sites, settings.latents)
    reader = Reader(net_f, _first_errors(people, frames, true_mm, sites, settings), sites, columns_mm)

    truths = Truths.of_people(people, known, latents)
    losses = _losses(reader, frames, people, truths, recipe.device, settings)
    train(reader, losses, Part.NET_F, recipe, settings, kept=net_f)
    errors = ErrorModel(*(array.detach().cpu().numpy() for array in vars(reader.error_model()).values()))
    with recipe.writing(Part.ERROR_MODEL, people=len(people)) as file:
        save_records(file, sites, errors)


def untrained_net_f(normalizer: Normalizer, sites: Sites, patterns: int) -> NetF:
    """It corrects nothing, and gives every frame the same errors."""
    net_f, mean_mm = NetF(len(sites), patterns), normalizer.mean_mm[None]
    net_f.mean_mm.copy_(normalizer(mean_mm, torch.zeros_like(mean_mm))[0].flatten())
    net_f.places.copy_(torch.from_numpy(sites.places_mm[:, :2] * (2, -2) / PEN.width_mm).flatten())
    for parameter in (*net_f.output.parameters(), *net_f.site_output.parameters(), net_f.biases.bias):
        nn.init.zeros_(parameter)
    return net_f


def _losses(
    reader: Reader,
    frames: Frames,
    people: People,
    truths: Truths,
    device: torch.device,
    settings: NetFTraining,
) -> Callable[[], dict[str, Tensor]]:
    kinds = [
        ((*STILLS, slice(ENROLLMENT.start, ENROLLMENT.start + 1)), settings.stills),
        ((ENROLLMENT,), settings.enrollments),
        ((CLIP,), settings.clips),
    ]
    occasions = [
        (rows, filled, count)
        for slices, count in kinds
        for rows in [torch.from_numpy(np.concatenate([people.rows[:, one] for one in slices]))]
        if len(filled := (rows >= 0).any(1).nonzero()[:, 0])
    ]

    def losses() -> dict[str, Tensor]:
        terms = []
        for rows, filled, count in occasions:
            chosen = filled[torch.randint(len(filled), (count,))]
            truth = truths.take(chosen % len(people), device)
            precision, shift = reader(frames, rows[chosen], truth.known)
            with torch.autocast(device.type, enabled=False):
                terms.append(posterior_loss(precision, shift, truth, settings.outlier_ratio))
        return {"posterior": torch.cat(terms).mean()}

    return losses


def _principal_components(
    true_mm: np.ndarray, known: np.ndarray, sites: Sites, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The loadings and mean (P, D + 1), and the people's latents. Sites count by how often they are seen."""
    weights, mean_mm = np.sqrt(known.mean(axis=0) + 0.01), true_mm.mean(axis=0)
    rigid = np.linalg.qr(rigid_modes_mm(sites) * weights[:, None]).Q
    weighted = (true_mm - mean_mm) * weights
    scores = np.linalg.svd(weighted - weighted @ rigid @ rigid.T, full_matrices=False).U
    latents = scores[:, : min(count, len(scores) - 1)] * len(scores) ** 0.5
    return np.column_stack([(true_mm - mean_mm).T @ latents / len(latents), mean_mm]), latents


def _first_errors(
    people: People, frames: Frames, true_mm: np.ndarray, sites: Sites, settings: NetFTraining
) -> ErrorModel:
    """The patterns start as the principal components of the errors that the pose does not explain."""
    who, columns = np.nonzero(people.rows[:, ENROLLMENT.start : CLIP.start] >= 0)
    heights_mm, weights = frames.at_sites[people.rows[who, ENROLLMENT.start + columns]].numpy().swapaxes(0, 1)
    rigid, errors_mm = np.linalg.qr(rigid_modes_mm(sites)).Q, (heights_mm - true_mm[who]) * weights
    errors_mm -= errors_mm @ rigid @ rigid.T
    errors_mm /= (errors_mm.std(axis=1, keepdims=True) / 0.5).clip(1)
    return ErrorModel(
        patterns_mm=leading_factors(errors_mm.T @ errors_mm / len(errors_mm), settings.patterns),
        smooth=leading_factors(gaussian_kernel(sites, settings.smooth_width_mm), settings.smooth),
        share_logits=np.zeros((2 + settings.patterns, 3)),
        log_reach=np.full(2, 2.5),
        bias_mm=np.zeros((CONDITIONS + 1, len(sites))),
        log_noise_factors=np.zeros(2),
    )


def leading_factors(covariance: np.ndarray, rank: int) -> np.ndarray:
    """(P, rank): F, where F F' is nearest to the covariance."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(variances.clip(1e-6)))[:, -rank:]
