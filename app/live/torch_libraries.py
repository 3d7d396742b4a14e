"""Linking torch's native libraries ahead of `import torch`, so that the import does not freeze a window."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from recognition.deep.runtimes.choice import needs_torch


def link_torch_libraries(method: str, device: str) -> None:
    """Python holds the GIL while it links an extension, which for torch takes a fifth of a second or more.

    Calling the C library's `dlopen` does the same work, in torch's own order, with the GIL released.
    Whatever fails here is left for the import to do, or to report.
    """
    spec = find_spec("torch") if method == "deep" and needs_torch(device) else None
    if sys.platform == "linux" and spec and spec.origin:
        folder, dlopen = Path(spec.origin).with_name("lib"), ctypes.CDLL(None).dlopen
        dlopen.restype = ctypes.c_void_p
        if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)
