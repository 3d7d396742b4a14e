"""Loads trained networks for inference."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from safetensors.torch import load_file
from torch import Tensor, nn

from recognition.deep.networks.layers import fold_batch_norms
from recognition.models.bundle import ModelBundle

Network = TypeVar("Network", bound=nn.Module)


def load_network(
    sized_for: Callable[[Mapping[str, Tensor]], Network], bundle: ModelBundle, part: str
) -> Network:
    """On the CPU. `sized_for` builds the network with the widths that the stored weights have."""
    with bundle.reading(part) as path:
        weights = load_file(path)
        network = sized_for(weights)
        network.load_state_dict(weights)
        if not all(weight.sum().isfinite() for weight in network.state_dict().values()):
            raise ValueError("some weights are not finite")
    fold_batch_norms(network)
    return network.requires_grad_(False)
