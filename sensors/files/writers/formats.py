"""Chooses the format of a recording from its path. Only that writer is imported."""

import os
import re
from pathlib import Path
from typing import Protocol

from sensors.errors import RecordingError
from sensors.frame import DepthFrame

_FILE_EXTENSION = re.compile(r"\.(?!v\d+$)3?[a-z][a-z\d]{1,3}", re.IGNORECASE)
"""Such as .webm or .mp4, which ask for a file; not the endings of take.2, take.v2 or at-0.7m."""


class FrameWriter(Protocol):
    """It touches the disk first in `write`."""

    frames_held: int
    """How many of the last frames are not on the disk yet, and so are lost if a write fails."""

    def write(self, frame: DepthFrame) -> None: ...

    def close(self) -> None: ...


def is_mkv(path: Path) -> bool:
    return path.suffix.lower() == ".mkv" and not path.is_dir()


def open_writer(path: Path, overwrite: bool) -> FrameWriter:
    try:
        # On Windows not even the drive need exist.
        nearest = next((folder for folder in (path, *path.absolute().parents) if folder.exists()), path)
        if nearest == path and not path.is_dir():
            nearest = path.absolute().parent
        if not nearest.is_dir():
            raise RecordingError(f"{path}: {nearest} is not a folder; choose another path")
        if not os.access(nearest, os.W_OK):
            raise RecordingError(f"{path}: no permission to write in {nearest}; choose another folder")
        if is_mkv(path):
            from sensors.files.writers.mkv import MkvWriter

            return MkvWriter(path, overwrite)
        if not path.is_dir() and (path.exists() or _FILE_EXTENSION.fullmatch(path.suffix)):
            raise RecordingError(
                f"{path}: a recording is an .mkv file or a folder; name one of those, "
                "and make the folder first if its name looks like a file's"
            )
        from sensors.files.writers.folder import FolderWriter

        return FolderWriter(path, overwrite)
    except OSError as error:
        raise RecordingError(f"{path}: cannot be written ({error.strerror}); choose another path") from error
