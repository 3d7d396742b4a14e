"""The folder that a command writes its files to."""

import os
from collections.abc import Iterable
from pathlib import Path

from sensors.errors import DepthFaceError


def check_free(folder: Path, names: Iterable[str], force: bool) -> None:
    if not force and (taken := [name for name in names if os.path.lexists(folder / name)]):
        raise DepthFaceError(f"{folder / taken[0]} exists; choose another folder, or overwrite with --force.")


def make_folder(folder: Path) -> None:
    """For its owner only."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise DepthFaceError(f"Cannot make {folder}: {error.strerror}; choose another place.") from error
