"""What every writer of recordings keeps to."""

import os
from collections.abc import Iterable
from io import FileIO
from pathlib import Path

from sensors.errors import RecordingError
from sensors.frame import DepthFrame


def create_private(path: Path) -> FileIO:
    """A new file for its owner only, since a face's depth is biometric data. Fails if the name is taken."""
    return FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))


def check_not_source(frame: DepthFrame, to_replace: Iterable[Path]) -> None:
    """Not even --force may destroy the files that are being read."""
    origin = Path(frame.origin)
    if origin.is_file() and any(path.exists() and path.samefile(origin) for path in to_replace):
        raise RecordingError(f"{origin}: recording would replace the source itself; choose another path")
