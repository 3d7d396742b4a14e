"""NetF: a LightCNN that embeds the PEN image."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.morphable.pen import PEN


class MaxFeatureMap(nn.Module):
    """LightCNN's activation: the greater of each pair of channels."""

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, dim=1)
        # They are equal, but torch.maximum's gradient is several times slower on a CPU.
        return first + (second - first).relu() if self.training else torch.maximum(first, second)


class NetF(nn.Module):
    mean_mm: Tensor

    def __init__(
        self, widths: Sequence[int] = (24, 32, 32, 40), hidden: int = 256, features: int = 128
    ) -> None:
        super().__init__()
        self.register_buffer("mean_mm", torch.zeros(PEN.size * PEN.size))
        layers: list[nn.Module] = []
        for inputs, outputs, size, stride in zip(
            (3, *widths[:-1]), widths, (4, 3, 3, 3), (4, 2, 1, 2), strict=True
        ):
            layers += [
                nn.Conv2d(inputs, 2 * outputs, size, stride, (size - stride + 1) // 2),
                MaxFeatureMap(),
            ]
        self.body = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(widths[-1] * (PEN.size // 16) ** 2, 2 * hidden),
            MaxFeatureMap(),
            nn.Linear(hidden, features),
        )

    @classmethod
    def sized_for(cls, weights: Mapping[str, Tensor]) -> Self:
        features, hidden = weights["body.11.weight"].shape
        return cls([len(weights[f"body.{layer}.weight"]) // 2 for layer in (0, 2, 4, 6)], hidden, features)

    def forward(self, pen_mm: Tensor) -> Tensor:
        """Features (B, F) from PEN images (B, 128, 128)."""
        mean = self.mean_mm.view(PEN.size, PEN.size)
        on_face, on_mean = pen_mm.sign(), mean.sign()
        # People differ by a millimetre or two on a relief of sixty, so the network sees the difference.
        offset = (pen_mm - mean) * on_face * on_mean
        smooth = functional.interpolate(functional.avg_pool2d(offset[:, None], 8), PEN.size, mode="bilinear")
        detail = offset - smooth[:, 0]
        channels = [
            3 * functional.softsign(offset / 8),
            3 * functional.softsign(detail / 2),
            on_face - on_mean,
        ]
        return self.body(torch.stack(channels, dim=-1).permute(0, 3, 1, 2))
