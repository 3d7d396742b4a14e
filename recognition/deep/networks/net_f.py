"""NetF: a LightCNN that reads the normalized image. It undoes what the camera did, and says how surely."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.morphable.pen import PEN
from recognition.scoring.observations import BLURS_MM, CONDITIONS, MIN_WEIGHT

_CHANNELS, _BIASES = 6, 40


class MaxFeatureMap(nn.Module):
    """LightCNN's activation: the greater of each pair of channels."""

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, dim=1)
        # They are equal, but torch.maximum's gradient is several times slower on a CPU.
        return first + (second - first).relu() if self.training else torch.maximum(first, second)


class NetF(nn.Module):
    mean_mm: Tensor
    """The mean face's image, flat."""
    places: Tensor
    """(2 P,): the sites' x and y in the image, from -1 to 1."""

    def __init__(
        self, sites: int, patterns: int, widths: Sequence[int] = (16, 32, 40), hidden: int = 128
    ) -> None:
        super().__init__()
        self.register_buffer("mean_mm", torch.zeros(PEN.size * PEN.size))
        self.register_buffer("places", torch.zeros(2 * sites))
        fine, middle, coarse = widths

        def layer(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
            return nn.Sequential(nn.Conv2d(inputs, 2 * outputs, size, stride, 1), MaxFeatureMap())

        self.local = nn.Sequential(
            layer(_CHANNELS, fine, 4, 2), layer(fine, middle, 3, 2), layer(middle, middle, 3, 1)
        )
        self.whole = nn.Sequential(layer(middle, coarse, 3, 2), layer(coarse, coarse, 3, 2), nn.Flatten())
        self.summary = nn.Sequential(
            nn.Linear(coarse * (PEN.size // 32) ** 2 + CONDITIONS, 2 * hidden), MaxFeatureMap()
        )
        self.site_codes = nn.Parameter(torch.zeros(sites * middle))
        self.context, self.site_input = nn.Linear(hidden, middle), nn.Linear(middle + 2, middle)
        self.site_output = nn.Linear(middle, 2)
        self.biases = nn.Linear(_BIASES, sites)
        self.output = nn.Linear(hidden + CONDITIONS, _BIASES + patterns + len(BLURS_MM))

    @classmethod
    def sized_for(cls, weights: Mapping[str, Tensor]) -> Self:
        widths = [len(weights[f"{layer}.0.weight"]) // 2 for layer in ("local.0", "local.1", "whole.0")]
        patterns = len(weights["output.bias"]) - _BIASES - len(BLURS_MM)
        return cls(len(weights["biases.bias"]), patterns, widths, len(weights["summary.0.bias"]) // 2)

    def encode(self, pen_mm: Tensor, layers: Tensor) -> Tensor:
        """The first layer's input (B, 6, 64, 64), from normalized images (B, 128, 128) and the images
        (B, 3, 64, 64) of the residuals, their weights and the expression's motion."""
        mean = self.mean_mm.view(PEN.size, PEN.size)
        on_face = pen_mm.sign() * mean.sign()
        # People differ by a millimetre or two on a relief of sixty, so the network sees the difference.
        offset_mm, inside = (
            functional.avg_pool2d(one[:, None], 2) for one in ((pen_mm - mean) * on_face, on_face)
        )
        smooth_mm = functional.interpolate(
            functional.avg_pool2d(offset_mm, 4), scale_factor=4, mode="bilinear"
        )
        residual_mm, weight, motion_mm = layers.split(1, dim=1)
        squashed = torch.cat(
            [offset_mm / 8, (offset_mm - smooth_mm) / 3, residual_mm * weight / 3, motion_mm / 12], 1
        )
        return torch.cat([4 * functional.softsign(squashed), weight - 0.5, inside - 0.5], dim=1) * inside

    def forward(self, image: Tensor, at_sites: Tensor, conditions: Tensor) -> Tensor:
        """The first five fields of Observations, side by side. See NormalizationInput."""
        local = self.local(image.contiguous(memory_format=torch.channels_last))
        summary = self.summary(torch.cat([self.whole(local), conditions], dim=1))
        places = self.places.view(1, 1, -1, 2).expand(image.shape[0], -1, -1, -1)
        heights_mm, weights = at_sites.unbind(1)
        sampled = functional.grid_sample(local.float(), places, align_corners=False).flatten(2)
        near = torch.cat([sampled, functional.softsign(heights_mm / 6)[:, None], weights[:, None]], dim=1)
        codes = self.site_codes.view(heights_mm.shape[1], -1)
        near = (self.site_input(near.mT) + self.context(summary)[:, None] + codes).relu()
        log_precisions, log_local = self.site_output(near).float().unbind(2)
        whole = self.output(torch.cat([summary, conditions], dim=1)).float()
        bias, log_scales, lost = whole.tensor_split([_BIASES, whole.shape[1] - len(BLURS_MM)], dim=1)
        return torch.cat(
            [
                heights_mm - self.biases(bias).float(),
                _positive(log_precisions + 1) * weights * (weights >= MIN_WEIGHT).float(),
                _positive(log_local - 1),
                _positive(log_scales),
                lost / 4,
            ],
            dim=1,
        )


def _positive(logarithm: Tensor) -> Tensor:
    """Within a factor of e^3 of 1, so that no strange input makes the scorer's solves fail."""
    return (3 * torch.tanh(logarithm / 3)).exp()
