"""The path from measured surfaces to a likelihood, in torch, for training NetF."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from recognition.deep.networks.net_f import NetF
from recognition.deep.normalization import MeasuredSurface, Normalization
from recognition.deep.stages.normalization import Normalizer
from recognition.morphable.pen import PEN
from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel, detail_of, likelihood, rigid_modes_mm
from recognition.scoring.observations import observations

# These are trained in larger units, and so move further, since few samples inform them.
_RATES = {"share_logits": 8.0, "log_reach": 4.0}


class Frames(NamedTuple):
    """What NetF is given of many frames, and what the error model needs beside its readings."""

    images: Tensor
    at_sites: Tensor
    conditions: Tensor
    nose_mm: Tensor

    @classmethod
    @torch.no_grad()
    def of(
        cls, surfaces: MeasuredSurface, normalization: Normalization, normalizer: Normalizer, net_f: NetF
    ) -> "Frames":
        count, side = len(surfaces.shape), PEN.size // 2
        images, parts = torch.empty(count, 6, side, side, dtype=torch.bfloat16), []
        for rows in np.array_split(np.arange(count), count // 32 + 1):
            neutral_mm, at_vertices, *rest = map(torch.from_numpy, normalization(surfaces[rows].widened()))
            images[rows] = net_f.encode(*normalizer(neutral_mm, at_vertices)).bfloat16()
            parts.append(rest)
        at_sites, conditions = map(torch.cat, zip(*parts, strict=True))
        return cls(images, at_sites, conditions, torch.from_numpy(surfaces.nose_mm))


class Reader(nn.Module):
    """NetF with the error model: from the frames of an occasion to the likelihood of a latent."""

    columns_mm: Tensor
    detail_mm: Tensor
    rigid_mm: Tensor

    def __init__(self, net_f: NetF, errors: ErrorModel, sites: Sites, columns_mm: np.ndarray) -> None:
        """`columns_mm` (P, D + 1) are the latent's loadings, then the mean."""
        super().__init__()
        # They are kept flat, since the optimizer takes a matrix for a hidden layer.
        self._shapes = {name: np.shape(array) for name, array in vars(errors).items()}
        self.errors = nn.ParameterDict(
            {k: torch.tensor(v).float().flatten() / _RATES.get(k, 1) for k, v in vars(errors).items()}
        )
        self.errors["bias_mm"].requires_grad = self.errors["log_noise_factors"].requires_grad = False
        self.net_f = net_f
        self.register_buffer("columns_mm", torch.tensor(columns_mm).float())
        self.register_buffer("detail_mm", torch.from_numpy(detail_of(columns_mm, sites)))
        self.register_buffer("rigid_mm", torch.from_numpy(rigid_modes_mm(sites)))

    def error_model(self) -> ErrorModel:
        shapes = self._shapes.items()
        return ErrorModel(
            **{name: self.errors[name].view(shape) * _RATES.get(name, 1) for name, shape in shapes}
        )

    def forward(self, frames: Frames, rows: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """The latent's precisions (B, D, D) and shifts (B, D), for occasions that are given as rows (B, N),
        in which -1 is no frame. Only the `known` sites (B, P) count."""
        device, errors = known.device, self.error_model()
        images, at_sites, conditions, nose_mm = (array[rows.flatten()].to(device).float() for array in frames)
        readings = self.net_f(images, at_sites, conditions)
        with torch.autocast(device.type, enabled=False):
            embeddings = torch.cat([readings, conditions, nose_mm], dim=1).unflatten(0, rows.shape)
            seen = observations(embeddings, *errors.patterns_mm.shape)
            precisions = seen.precisions * (rows >= 0).to(device)[..., None] * known[:, None]
            pool = errors.pool(replace(seen, precisions=precisions), torch)
            rigid_mm = self.rigid_mm.expand(len(rows), -1, -1)
            factors_mm = torch.cat([errors.factors_mm(pool, torch), rigid_mm], dim=2)
            shown_mm = self.columns_mm - torch.tensordot(pool.lost_detail, self.detail_mm, 1)
            precision, projection = likelihood(pool.precisions, factors_mm, shown_mm[..., :-1], torch)
            return precision, (projection @ (pool.heights_mm - shown_mm[..., -1])[..., None])[..., 0]
