"""NetF: a LightCNN that embeds the PEN image."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.normalization import PEN_SIZE

EMBEDDING_SIZE = 128


class MaxFeatureMap(nn.Module):
    """LightCNN's activation: the greater of each pair of channels."""

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, dim=1)
        # Equal to torch.maximum, whose gradient is several times slower on a CPU.
        return first + (second - first).relu()


class NetF(nn.Module):
    mean_mm: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_mm", torch.zeros(PEN_SIZE * PEN_SIZE))
        layers: list[nn.Module] = []
        for inputs, outputs, size, stride in ((3, 24, 4, 4), (24, 32, 3, 2), (32, 32, 3, 1), (32, 40, 3, 2)):
            layers += [
                nn.Conv2d(inputs, 2 * outputs, size, stride, (size - stride + 1) // 2),
                MaxFeatureMap(),
            ]
        self.body = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(40 * 64, 2 * 256),
            MaxFeatureMap(),
            nn.Linear(256, EMBEDDING_SIZE),
        )

    def forward(self, pen_mm: Tensor) -> Tensor:
        """Features (B, 128), to be compared by cosine, from PEN images (B, 128, 128)."""
        mean = self.mean_mm.view(PEN_SIZE, PEN_SIZE)
        on_face, on_mean = pen_mm.sign(), mean.sign()
        # People differ by a millimetre or two on a relief of sixty, so the network sees the difference.
        offset = (pen_mm - mean) * on_face * on_mean
        detail = (
            offset
            - functional.interpolate(functional.avg_pool2d(offset[:, None], 8), PEN_SIZE, mode="bilinear")[
                :, 0
            ]
        )
        channels = [
            3 * functional.softsign(offset / 8),
            3 * functional.softsign(detail / 2),
            on_face - on_mean,
        ]
        return self.body(torch.stack(channels, dim=-1).permute(0, 3, 1, 2))
