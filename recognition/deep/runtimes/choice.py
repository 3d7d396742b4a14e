"""Opens the runtime for a device, and imports only the library that it needs."""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path

from recognition.deep.runtimes.runtime import Runtime
from recognition.models.bundle import ModelBundle

_ROCM_DEVICE = Path("/dev/kfd")


def open_runtime(device: str, bundle: ModelBundle) -> Runtime:
    if needs_torch(device):
        from recognition.deep.runtimes.cuda_graphs import CudaGraphRuntime
        from recognition.deep.runtimes.torch_runtime import TorchRuntime
        from recognition.device import pick_device

        if (chosen := pick_device(device)).type != "cpu" or needs_torch("cpu"):
            return (CudaGraphRuntime if chosen.type == "cuda" else TorchRuntime)(bundle, chosen)
    from recognition.deep.runtimes.onnx_runtime import OnnxRuntime

    return OnnxRuntime(bundle)


def needs_torch(device: str) -> bool:
    on_gpu = device != "cpu" and (device != "auto" or has_gpu_driver())
    return on_gpu or find_spec("onnxruntime") is None


def has_gpu_driver() -> bool:
    """NVIDIA's, or AMD's for ROCm. Asking torch would take a second and 200 MB."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        # Every Ryzen with graphics has that device, so it counts only if torch was built for ROCm.
        return _ROCM_DEVICE.exists() and _torch_has_rocm()
    return True


def _torch_has_rocm() -> bool:
    torch = find_spec("torch")
    return bool(torch and torch.origin and (Path(torch.origin).parent / "lib" / "libtorch_hip.so").exists())
