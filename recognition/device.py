"""Chooses where torch computes."""

import re

import torch

from sensors.errors import DepthFaceError


def pick_device(name: str = "auto") -> torch.device:
    """The named device; for `auto` CUDA if this torch can use it, else the CPU.

    MPS must be named: it has no graphs to replay, and every stage would wait for it. So must a Ryzen's
    integrated graphics, which ROCm lists although it has no kernels for most of them.
    """
    if name == "auto" and is_integrated_radeon():
        return torch.device("cpu")
    if name in ("auto", "cuda") and torch.cuda.is_available():
        if not (problem := missing_kernels()):
            return torch.device("cuda")
        if name == "cuda":
            raise DepthFaceError(f"{problem}, or choose the device cpu")
    if name == "mps" and torch.backends.mps.is_available():
        return torch.device("mps")
    if name in ("auto", "cpu"):
        return torch.device("cpu")
    raise DepthFaceError(
        f"torch has no {name} device here: choose the device cpu, or run depthface devices to see why"
    )


def is_integrated_radeon() -> bool:
    return bool(
        torch.version.hip and torch.cuda.is_available() and torch.cuda.get_device_properties().is_integrated
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether it can train in bfloat16 natively. Emulating that is ten times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN alone would accept any AVX-512, and the processor's flag alone ignores ONEDNN_MAX_CPU_ISA.
    return (
        device.type == "cpu"
        and torch.cpu.get_capabilities().get("avx512_bf16", False)
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def missing_kernels() -> str:
    """Why this torch cannot compute on the CUDA card that it sees, and the remedy; empty if it can."""
    # ROCm's list is of gfx targets, none of which matches.
    built = re.findall(r"\b(sm|compute)_(\d+)(\d)(a?)", " ".join(torch.cuda.get_arch_list()))
    card = torch.cuda.get_device_capability()

    def runs(kind: str, major: str, minor: str, exact: str) -> bool:
        """A binary runs on later cards of its generation, and PTX is compiled for any later card."""
        target = int(major), int(minor)
        return card == target if exact else card >= target and (kind == "compute" or card[0] == target[0])

    if not built or any(runs(*architecture) for architecture in built):
        return ""
    older = card < min((int(major), int(minor)) for _, major, minor, _ in built)
    return (
        f"This torch has no kernels for the {torch.cuda.get_device_name()} (compute capability "
        f"{card[0]}.{card[1]}); install a build of torch for {'an older' if older else 'a newer'} CUDA "
        f"than {torch.version.cuda} from pytorch.org"
    )


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
