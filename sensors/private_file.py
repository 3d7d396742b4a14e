"""Writing a file that only its owner can read, completely or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sensors.errors import DepthFaceError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields an empty file to fill, which takes the place of `path` if the block ends without an error."""
    handle, draft = tempfile.mkstemp(prefix=".depthface-", dir=path.parent)
    os.close(handle)
    try:
        yield Path(draft)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """`atomic_write` to a path that the user chose, with failures worded for them."""
    try:
        # Such as a pipe, or on Windows the names NUL and CON.
        if path.exists() and not path.is_file():
            raise DepthFaceError(f"{path} is not an ordinary file; choose another name.")
        with atomic_write(path) as draft:
            yield draft
    except OSError as error:
        raise DepthFaceError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
