"""What the networks will run on, and how to get at a GPU that torch cannot see."""

import subprocess
import sys

import torch

from recognition.device import device_name, is_integrated_radeon, missing_kernels, pick_device

_WHEELS = "https://download.pytorch.org/whl"


def describe_compute() -> list[str]:
    device = pick_device("auto")
    name = f" ({device_name(device)})" if device.type == "cuda" else ""
    lines = [f"{device.type}{name}, torch {torch.__version__}"]
    if torch.backends.mps.is_available():
        lines.append("Apple's GPU is passed over, as each step of a fit would wait for it; try --device mps")
    if is_integrated_radeon():
        lines.append(
            "The integrated graphics are passed over, as ROCm supports few of them; try --device cuda"
        )
    elif torch.cuda.is_available():
        lines += filter(None, [missing_kernels()])
    elif gpu := nvidia_gpu():
        if torch.version.cuda:
            lines.append(
                f"torch cannot use the {gpu}; install an NVIDIA driver for CUDA {torch.version.cuda}"
            )
        else:
            # PyPI's torch includes CUDA on Linux only.
            index = "" if sys.platform == "linux" else f" --index-url {_WHEELS}/cu130"
            pip = f'"{sys.executable}" -m pip'
            lines.append(f"This torch is built for the CPU only, so the {gpu} is idle. To use it, run:")
            lines += [f"  {pip} uninstall -y torch", f"  {pip} install torch{index}"]
            lines.append(
                "For a card older than the GTX 16 series, or a driver older than 580, "
                f"install it with --index-url {_WHEELS}/cu126"
            )
    return lines


def nvidia_gpu() -> str:
    """The first GPU's name, by the driver's own tool; empty if there is none."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=10).partition("\n")[0].strip()
    except (OSError, subprocess.SubprocessError):
        return ""
