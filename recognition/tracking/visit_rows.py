"""A visit as a row of CSV, in the layout that its log was last saved in."""

import codecs
import csv
import io
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from charset_normalizer import from_bytes

from recognition.face import Face
from recognition.gallery.names import UNKNOWN_LABEL
from recognition.gallery.view import View

COLUMNS = ("name", "first_seen", "last_seen", "best_score", "source")
# Without the byte order mark Excel garbles accents.
HEADER = f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig")
# So much of a log's start tells its layout.
START_BYTES = 16 << 10
# What Excel and Notepad save.
_ENCODINGS = ["utf_8", "utf_16_le", "utf_16_be", "cp1252"]


@dataclass(eq=False)
class Entry:
    first_seen: datetime
    source: str
    name: str | None = None
    """None for a stranger, as is the score."""
    best_score: float | None = None
    seconds: float = 0.0
    gallery: Path | None = None
    """Where the name is enrolled."""
    views: tuple[View, ...] = ()
    """Of a recent stranger in the window's log: what they can be enrolled from."""
    face: Face | None = None
    """The best of those, to show."""


@dataclass(frozen=True)
class Layout:
    """The defaults are those of a new log."""

    columns: tuple[str, ...] = COLUMNS
    delimiter: str = ","
    decimal_mark: str = "."
    line_end: str = "\r\n"
    encoding: str = "utf_8"

    @classmethod
    def of(cls, start: bytes) -> "Layout | None":
        """That of the file that starts so, or None if it has no header with all our columns."""
        encoding = "utf_8"
        if not start.startswith(codecs.BOM_UTF8):
            # The start may end in the middle of a character.
            found = from_bytes(start.rstrip(bytes(range(128, 256))), cp_isolation=_ENCODINGS, threshold=1e9)
            encoding = found[0].encoding if found else encoding
        lines = start.decode(encoding, "replace").removeprefix("\ufeff").splitlines(keepends=True)
        for line in (line for line in lines if "seen" in line.lower()):
            for delimiter in ",;\t":
                header, *rows = csv.reader([line, *lines], delimiter=delimiter, skipinitialspace=True)
                columns = column_names(header)
                if set(COLUMNS) <= set(columns):
                    scores = [dict(zip(columns, row, strict=False)).get("best_score", "") for row in rows]
                    mark = "," if any("," in score for score in scores) else "."
                    return cls(columns, delimiter, mark, line[len(line.rstrip("\r\n")) :] or "\r\n", encoding)
        return None

    def rows(self, *entries: Entry) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, delimiter=self.delimiter, lineterminator=self.line_end)
        writer.writerows(map(self._cells, entries))
        return text.getvalue().encode(self.encoding, "backslashreplace")

    def _cells(self, entry: Entry) -> dict[str, str]:
        score = "" if entry.best_score is None else f"{entry.best_score:.3f}"
        return {
            "name": _as_text(entry.name or UNKNOWN_LABEL),
            "first_seen": entry.first_seen.isoformat(timespec="seconds"),
            "last_seen": (entry.first_seen + timedelta(seconds=entry.seconds)).isoformat(timespec="seconds"),
            "best_score": score.replace(".", self.decimal_mark),
            "source": _as_text(entry.source),
        }


def column_names(header: list[str]) -> tuple[str, ...]:
    return tuple("_".join(cell.lower().split()) for cell in header)


def plain_text(cell: str) -> str:
    """Undoes `_as_text`."""
    return cell[1:] if cell == _as_text(cell[1:]) else cell


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
