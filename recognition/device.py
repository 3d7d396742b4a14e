"""Chooses where torch computes."""

import torch

from sensors.errors import DepthFaceError


def pick_device(name: str = "auto") -> torch.device:
    """The named device; for `auto` CUDA, else MPS, else the CPU."""
    for kind, backend in (("cuda", torch.cuda), ("mps", torch.backends.mps), ("cpu", torch.cpu)):
        if name in ("auto", kind) and backend.is_available():
            return torch.device(kind)
    raise DepthFaceError(
        f"torch has no {name} device here: choose the device cpu, or run depthface devices to see why"
    )


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
