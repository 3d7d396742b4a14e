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
    with (
        TemporaryDirectory(prefix=_PREFIX, dir=path.parent, ignore_cleanup_errors=True) as folder,
        _locking(Path(folder)),
    ):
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
        remove_abandoned_drafts(path.parent)
        with atomic_write(path) as draft:
            yield draft
    except OSError as error:
        raise DepthFaceError(f"Cannot write {path}: {error.strerror}; choose another place.") from error


def remove_abandoned_drafts(folder: Path) -> None:
    """A draft is made after its lock is taken, so one whose lock is free is that of a killed program."""
    for draft in folder.glob(f"{_PREFIX}*/{_DRAFT}"):
        with _locking(draft.parent) as abandoned:
            pass
        if abandoned:
            shutil.rmtree(draft.parent, ignore_errors=True)


@contextmanager
def _locking(folder: Path) -> Iterator[bool]:
    """Yields False if another holds the lock, or if the file system has no locks."""
    from filelock import FileLock

    lock = FileLock(folder / _LOCK)
    with suppress(OSError, NotImplementedError):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()
