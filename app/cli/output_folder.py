"""The folder that a command writes its files to."""

from collections.abc import Iterable
from pathlib import Path

from sensors.errors import DepthFaceError
from sensors.files.provenance import check_replaceable


def check_free(folder: Path, names: Iterable[str], force: bool) -> None:
    """Call it before the work, and again before writing, since another run may have got there meanwhile."""
    check_replaceable([folder / name for name in names], force)


def make_folder(folder: Path) -> None:
    """For its owner only, as are the parents that it has to make, whose listings may name people."""
    try:
        for missing in reversed([folder, *(parent for parent in folder.parents if not parent.exists())]):
            missing.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise DepthFaceError(f"Cannot make {folder}: {error.strerror}; choose another place.") from error
