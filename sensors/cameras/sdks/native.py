"""Loads a C library that the user installs."""

import ctypes
import ctypes.util

from sensors.errors import CameraError, CameraProblem, one_line


def load_library(name: str, title: str, remedy: str) -> tuple[ctypes.CDLL, str]:
    """The library and the name of its file."""
    file = ctypes.util.find_library(name)
    if file is None:
        raise CameraError(CameraProblem.NO_SDK, f"{title} is not installed; {remedy}")
    try:
        return ctypes.CDLL(file), file
    except OSError as error:
        raise CameraError(
            CameraProblem.NO_SDK, f"{title} does not load ({one_line(error)}); {remedy}"
        ) from error
