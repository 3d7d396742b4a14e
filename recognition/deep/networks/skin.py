"""NetN's second head: which pixels of a crop are bare skin, and which are hair, cloth, glass or a hand."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.networks.layers import Convolution


class SkinDecoder(nn.Module):
    """A U-Net's upward path over NetN's four sizes of feature map."""

    def __init__(self, *channels: int) -> None:
        """`channels` are those of the maps, finest first."""
        super().__init__()
        finest, fine, coarse, coarsest = channels
        self.steps = nn.ModuleList(
            [
                Convolution(coarsest, coarse, size=1),
                Convolution(coarse, fine, size=1),
                Convolution(fine, finest),
                Convolution(finest, finest // 2),
            ]
        )
        self.logits = nn.Conv2d(finest // 2, 4, 1)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """Logits (B, 2 H, 2 W) from maps that halve in size from (B, C, H, W)."""
        features = self.steps[0](maps[-1])
        for step, skipped in zip(self.steps[1:], maps[-2::-1], strict=True):
            features = step(functional.interpolate(features, scale_factor=2) + skipped)
        return functional.pixel_shuffle(self.logits(features), 2)[:, 0]
