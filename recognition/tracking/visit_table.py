"""A whole log of visits: who came on each day, and dropping rows while `watch` goes on writing."""

import csv
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from recognition.gallery.names import UNKNOWN_LABEL, comparison_key
from recognition.tracking.visit_rows import COLUMNS, START_BYTES, Layout, column_names, plain_text
from sensors.errors import DepthFaceError, reading
from sensors.private_file import private_file

_log = logging.getLogger(__name__)

Cells = dict[str, str]


@dataclass
class Attendance:
    """One person on one day, or all of its strangers."""

    day: date
    name: str | None
    first_seen: datetime
    last_seen: datetime
    visits: int = 0


def attendance(logs: Iterable[Path]) -> list[Attendance]:
    """By day and then by arrival. A visit counts for the day on which it began, by the kiosk's clock."""
    found: dict[tuple[date, str], Attendance] = {}
    for path in logs:
        for number, (_, cells) in enumerate(_read(path)[1], 1):
            if not any(cells.values()):
                continue
            first, last = _time(cells, "first_seen"), _time(cells, "last_seen")
            if not (first and last):
                _log.warning("Row %d of %s is left out, since its times are not in ISO 8601.", number, path)
                continue
            name = plain_text(cells.get("name", "").strip())
            new = Attendance(first.date(), None if name == UNKNOWN_LABEL else name, first, last)
            one = found.setdefault((new.day, comparison_key(name)), new)
            one.first_seen, one.last_seen = min(one.first_seen, first), max(one.last_seen, last)
            one.visits += 1
    return sorted(found.values(), key=lambda one: (one.day, one.first_seen))


def has_visits(path: Path, name: str) -> bool:
    return any(map(_is_of(name), (cells for _, cells in _read(path)[1] if cells)))


def erase_visits(path: Path, name: str) -> int:
    """Returns how many rows they had. Remove the person from the gallery first, or more may follow."""
    return _drop(path, _is_of(name))


def drop_old_visits(path: Path, keep_days: float) -> int:
    oldest = datetime.now().astimezone() - timedelta(days=keep_days)
    return _drop(
        path, lambda cells: (_time(cells, "last_seen") or _time(cells, "first_seen") or oldest) < oldest
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Whoever changes a log holds this, where the file system has locks.

    The lock is the folder's, since the log itself gets replaced and a lock file would stay behind on POSIX.
    """
    with ExitStack() as held:
        with suppress(OSError):
            folder = path.resolve().parent
            if sys.platform == "win32":
                from filelock import FileLock

                if folder.is_dir():
                    held.enter_context(FileLock(folder / ".depthface-log.lock"))
            else:
                import fcntl

                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _is_of(name: str) -> Callable[[Cells], bool]:
    # A log in Excel's encoding has escapes for the letters that this lacks.
    keys = {comparison_key(one) for one in (name, name.encode("cp1252", "backslashreplace").decode("cp1252"))}
    return lambda cells: comparison_key(plain_text(cells.get("name", ""))) in keys


def _drop(path: Path, is_unwanted: Callable[[Cells], bool]) -> int:
    """Every other byte stays as it is. The file is replaced whole, so that a kill harms no row."""
    with locked(path):
        layout, rows = _read(path)
        kept = [text for text, cells in rows if not (cells and is_unwanted(cells))]
        if len(kept) < len(rows):
            with private_file(path.resolve()) as draft, draft.open("wb") as file:
                file.write("".join(kept).encode(layout.encoding, "surrogateescape"))
                file.flush()
                os.fsync(file.fileno())
    return len(rows) - len(kept)


def _read(path: Path) -> tuple[Layout, list[tuple[str, Cells]]]:
    """Each row's text and cells. The header, and whatever stands above it, has no cells."""
    with reading(path, "a log of visits", csv.Error):
        if not path.is_file():
            raise DepthFaceError(f"{path} is not a file; give a log of visits.")
        with path.open("rb") as file:
            if not (layout := Layout.of(start := file.read(START_BYTES))):
                raise DepthFaceError(
                    f"{path} is not a log of visits: it lacks the header {','.join(COLUMNS)}."
                )
            text = (start + file.read()).decode(layout.encoding, "surrogateescape")
        lines = io.StringIO(text, newline="").readlines()
        bare = (line.removeprefix("\ufeff") for line in lines)
        reader = csv.reader(bare, delimiter=layout.delimiter, skipinitialspace=True)
        rows, done, columns = [], 0, tuple[str, ...]()
        for row in reader:
            rows.append(("".join(lines[done : reader.line_num]), dict(zip(columns, row, strict=False))))
            done = reader.line_num
            if not columns and column_names(row) == layout.columns:
                columns = layout.columns
        return layout, rows


def _time(cells: Cells, column: str) -> datetime | None:
    """One without a zone is local."""
    try:
        time = datetime.fromisoformat(cells.get(column, "").strip())
        return time if time.tzinfo else time.astimezone()
    except ValueError:
        return None
