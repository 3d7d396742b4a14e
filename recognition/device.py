"""Chooses where torch computes."""

import torch

from sensors.errors import DepthFaceError


def pick_device(name: str = "auto") -> torch.device:
    """The named device; for `auto` CUDA, else MPS, else the CPU."""
    available = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    for kind, is_there in available.items():
        if name in ("auto", kind) and is_there():
            return torch.device(kind)
    raise DepthFaceError(
        f"torch has no {name} device here: use --device cpu, or run depthface devices to see why"
    )
