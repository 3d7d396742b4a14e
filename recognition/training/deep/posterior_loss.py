"""NetF's loss: how improbable the true face is, given what it has read in the frames."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recognition.training.deep.fits import People

# Added to each population's variance, since a few hundred people cannot show where it is 0.
_PRIOR_FLOOR = 0.02


class Truths(NamedTuple):
    """One row for each person."""

    known: Tensor
    """Which sites the reference saw."""
    latents: Tensor
    offsets: Tensor
    """The latents less their population's mean."""
    priors: Tensor
    """(people, D, D): their population's precision. With that given, NetF has nothing to gain by guessing
    what rendered faces look like."""

    @classmethod
    def of_people(cls, people: People, known: np.ndarray, latents: np.ndarray) -> "Truths":
        _, kinds = np.unique(2 * people.populations + people.is_individual, return_inverse=True)
        groups = [latents[kinds == kind] for kind in range(kinds.max() + 1)]
        floor = np.eye(latents.shape[1]) * (_PRIOR_FLOOR + 1 / min(map(len, groups)))
        priors = np.array([np.linalg.inv(np.cov(group.T, bias=True) + floor) for group in groups], np.float32)
        offsets = latents - np.array([group.mean(axis=0) for group in groups])[kinds]
        return cls(*(torch.from_numpy(array).float() for array in (known, latents, offsets, priors[kinds])))

    def take(self, rows: Tensor, device: torch.device) -> "Truths":
        return Truths(*(column[rows].to(device) for column in self))


def posterior_loss(precision: Tensor, shift: Tensor, truth: Truths, outlier_ratio: float) -> Tensor:
    """(B,): the negative log posterior of the true latent, less its negative log prior."""
    lower = torch.linalg.cholesky(truth.priors + (precision + precision.mT) / 2)
    prior_pull = truth.priors @ truth.offsets[..., None]
    pull = shift[..., None] - precision @ truth.latents[..., None] - prior_pull
    squared = torch.linalg.solve_triangular(lower, pull, upper=False).square().sum((1, 2))
    before = (truth.offsets * prior_pull[..., 0]).sum(1) / 2 - _log_root(torch.linalg.cholesky(truth.priors))
    return _robust(squared, outlier_ratio * shift.shape[1]) / 2 - _log_root(lower) - before


def _robust(squared: Tensor, limit: Tensor | float) -> Tensor:
    """Beyond the limit it grows as a logarithm, so that a few failed fits do not decide."""
    return torch.where(squared > limit, limit * (1 + (squared / limit).clamp_min(1).log()), squared)


def _log_root(lower: Tensor) -> Tensor:
    return lower.diagonal(dim1=1, dim2=2).log().sum(1)
