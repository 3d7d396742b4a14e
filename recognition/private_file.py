"""Writing a file that only its owner can read, completely or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sensors.errors import DepthFaceError


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """Yields an empty file to fill, which takes the place of `path` if the block ends without an error."""
    try:
        handle, draft = tempfile.mkstemp(prefix=".depthface-", dir=path.parent)
        os.close(handle)
        try:
            yield Path(draft)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise DepthFaceError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
