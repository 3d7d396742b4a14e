"""Building blocks that the detector and NetN share."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


def suits_onednn(tensor: Tensor) -> bool:
    """On AMD's processors oneDNN is twice as fast as MKL, to which torch gives products and small maps."""
    return tensor.is_cpu and torch.backends.mkldnn.is_available()


class _Folded(nn.Module):
    """A convolution with its batch norm merged in."""

    def __init__(self, convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.merged = fuse_conv_bn_eval(convolution, norm)

    def forward(self, features: Tensor) -> Tensor:
        if not suits_onednn(features):
            return self.merged(features)
        own = self.merged
        padding = cast(tuple[int, int], own.padding)
        return torch.mkldnn_convolution(features, own.weight, own.bias, padding, own.stride, own.dilation, 1)


class Convolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1, size: int = 3) -> None:
        padding = dilation * (size - 1) // 2
        convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    """SphereFace's unit: two convolutions and a shortcut."""

    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__(Convolution(channels, channels), Convolution(channels, channels, dilation=dilation))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch norm into its convolution, for inference."""
    for layer in list(network.eval().modules()):
        if isinstance(layer, Convolution):
            convolution, norm, _ = layer
            assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            layer[0] = _Folded(convolution, norm)
            del layer[1]
