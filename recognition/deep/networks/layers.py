"""Building blocks that the detector and NetN share."""

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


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
            layer[0] = fuse_conv_bn_eval(convolution, norm)
            del layer[1]
