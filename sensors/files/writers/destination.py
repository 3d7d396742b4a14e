"""The path of a recording: one recorder has it at a time, and replaces only an earlier recording."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sensors.errors import RecordingError
from sensors.files.provenance import check_replaceable
from sensors.frame import DepthFrame


class Destination:
    """`list_files` gives the existing files that the recording would replace, in the order of removal."""

    def __init__(
        self,
        path: Path,
        overwrite: bool,
        list_files: Callable[[], list[Path]],
        is_ours: Callable[[Path], bool],
    ) -> None:
        self._path, self._list_files = path, list_files
        self._old_files = self._snapshot()
        check_replaceable(self._old_files, overwrite, is_ours, RecordingError)
        self._lock: FileLock | None = None

    def claim(self, folder: Path, first: DepthFrame) -> None:
        """Lock the path until `release`, and remove the old recording. The new one's files go in `folder`."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = b"" if folder == self._path else self._path.name.lower().encode(errors="replace")
        lock = FileLock(folder / f".depthface-{zlib.crc32(name):08x}.lock", mode=0o600)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            self._lock = lock
        if not self._lock or self._snapshot() != self._old_files:
            raise RecordingError(
                f"{self._path}: another recorder or program began to write there first; choose another path"
            )
        origin = Path(first.origin)
        if origin.is_file() and any(path.samefile(origin) for path in self._old_files):
            raise RecordingError(f"{origin}: recording would replace the source itself; choose another path")
        for path in self._old_files:
            path.unlink()

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            lock.release()
            with suppress(OSError):
                Path(lock.lock_file).unlink()

    def _snapshot(self) -> dict[Path, tuple[int, int]]:
        """Each file's size and time, which show whether someone has written to it since."""
        files = {}
        for path in self._list_files():
            with suppress(FileNotFoundError):
                status = path.lstat()
                files[path] = status.st_size, status.st_mtime_ns
        return files
