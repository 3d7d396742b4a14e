"""Loads trained networks for inference."""

from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file
from torch import nn

from recognition.deep.networks.layers import fold_batch_norms

Network = TypeVar("Network", bound=nn.Module)


def load_network(network: Network, path: Path, device: torch.device) -> Network:
    network.load_state_dict(load_file(path))
    fold_batch_norms(network)
    return network.requires_grad_(False).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
