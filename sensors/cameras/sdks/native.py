"""Loads a C library that the user installs."""

import ctypes
import ctypes.util
import os
import sys
from pathlib import Path

from sensors.errors import CameraError, CameraProblem, one_line

_HOMEBREW_PREFIXES = ("/opt/homebrew", "/usr/local")
"""The defaults on Apple silicon and on Intel."""


def load_library(name: str, title: str, remedy: str) -> tuple[ctypes.CDLL, str]:
    """The library and the name of its file."""
    file = ctypes.util.find_library(name) or _in_homebrew(name)
    if file is None:
        raise CameraError(CameraProblem.NO_SDK, f"{title} is not installed; {remedy}")
    try:
        return ctypes.CDLL(file), file
    except OSError as error:
        raise CameraError(
            CameraProblem.NO_SDK, f"{title} does not load ({one_line(error)}); {remedy}"
        ) from error


def _in_homebrew(name: str) -> str | None:
    """Only Homebrew's own Python looks there. OpenNI2 has a folder to itself."""
    if sys.platform != "darwin":
        return None
    prefixes = filter(None, (os.environ.get("HOMEBREW_PREFIX"), *_HOMEBREW_PREFIXES))
    files = (Path(prefix, folder, f"lib{name}.dylib") for prefix in prefixes for folder in ("lib", "lib/ni2"))
    return next((str(file) for file in files if file.exists()), None)
