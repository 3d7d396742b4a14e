"""Writing a file that only its owner can read, completely or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sensors.errors import DepthFaceError

_PREFIX, _DRAFT, _LOCK = ".depthface-", "draft", "lock"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields an empty file to fill, which takes the place of `path` if the block ends without an error.

    It lies in a hidden folder, with any journal of its own and a lock that lasts as long as its writer.
    """
    from filelock import FileLock

    with TemporaryDirectory(prefix=_PREFIX, dir=path.parent) as folder, FileLock(Path(folder, _LOCK)):
        draft = Path(folder, _DRAFT)
        draft.touch(mode=0o600)
        yield draft
        draft.replace(path)


@contextmanager
def private_file(path: Path) -> Iterator[Path]:
    """`atomic_write` to a path that the user chose, with failures worded for them."""
    try:
        # Such as a pipe, or on Windows the names NUL and CON.
        if path.exists() and not path.is_file():
            raise DepthFaceError(f"{path} is not an ordinary file; choose another name.")
        _remove_abandoned_drafts(path.parent)
        with atomic_write(path) as draft:
            yield draft
    except OSError as error:
        raise DepthFaceError(f"Cannot write {path}: {error.strerror}; choose another place.") from error


def _remove_abandoned_drafts(folder: Path) -> None:
    """A draft is made after its lock is taken, so one whose lock is free is that of a killed program."""
    from filelock import FileLock

    for draft in folder.glob(f"{_PREFIX}*/{_DRAFT}"):
        # A lock that is held raises an OSError too.
        with suppress(OSError):
            with FileLock(draft.with_name(_LOCK), timeout=0):
                pass
            shutil.rmtree(draft.parent)
