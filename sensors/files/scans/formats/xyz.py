"""XYZ: a table of text with a point in each row, as scanners, scripts and spreadsheets save it."""

import csv
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sensors.files.limits import UnreadableError, check_point_count, occurrences
from sensors.files.scans.surface import Surface

_CELL = r'[\s;,"]*+(?:nan|(?=[^\s;,"]{0,3}\d)[^\s;,"a-df-z:/#]++)(?![^\s;,"])'
"""Anything that looks like a number, so that one that cannot be read is reported, not taken for a title."""
_ROW = re.compile(rf'(?:[\s"]*+\w[^\s;,]*+)??(?:{_CELL}){{3}}', re.IGNORECASE)
"""Three numbers, perhaps after the point's label."""
_NO_VALUE = {"", "na", "n/a", "#n/a", "null", "none"}
_COMMENT = re.compile(r"(?:^|\s)(?:#(?![A-Z/0]+[!?]|N/A)|//).*")
"""Not a spreadsheet's mark for an error, such as #DIV/0!."""
_SWAP_MARKS = str.maketrans(",.", ".,")
_ROOM_M = 50
_HEAD_THEM = "head the columns x, y and z"


def read_xyz(path: Path) -> Surface:
    """A row with an empty coordinate is no measurement."""
    check_point_count(occurrences(path, b"\n") - 1)
    lines = path.read_text("utf-8-sig", "replace").split("\n")
    first = next((index for index, line in enumerate(lines) if _ROW.match(line)), None)
    if first is None:
        raise UnreadableError("no line begins with three numbers; save it as UTF-8 text, a point a line")
    titles = [re.sub(r"[(\[].*?[)\]]|#|//", "", line.lower()) for line in lines[:first]]
    rows = [_COMMENT.sub("", line) if "#" in line or "/" in line else line for line in lines[first:]]
    delimiter = _delimiter(rows)
    table, unread = _table(rows, delimiter, first + 1)
    filled = [
        column
        for column in range(table.shape[1])
        if np.isfinite(table[:, column]).any() or not re.match("[a-zA-Z]|$", unread.get(column, (0, ""))[1])
    ]
    numbered = len(filled) > 3 and _is_numbering(table[:, filled[0]])
    headed = (_headed(names, table.shape[1], numbered) for names in _cells(reversed(titles), delimiter))
    columns = next(filter(None, headed), None) or _unheaded(table, filled[numbered:], delimiter)
    if faults := [unread[column] for column in columns if column in unread]:
        number, cell = min(faults)
        raise UnreadableError(
            f"could not convert '{cell[:40]}' in line {number} to a number; "
            "write plain numbers, with one kind of decimal mark and no thousands separator"
        )
    if _has_thousands_marks(table[:, columns]):
        raise UnreadableError("its commas or points seem to mark thousands; write the numbers without them")
    return Surface(table[:, columns])


def _delimiter(rows: list[str]) -> str | None:
    """None for runs of white space."""
    row = re.sub(r'"[^"]*"', "0", rows[0]).strip(" ")
    if row.count(";") > 1 and len(row.strip(";").split(";")) > 1:
        return ";"
    if row.count("\t") > 1 and len({other.count("\t") for other in rows if other.strip()}) == 1:
        return "\t"
    row = row.rstrip(",;")
    return "," if row.count(",") > 1 and (len(row.split()) < 3 or re.search(r",\s|\s,", row)) else None


def _cells(lines: Iterable[str], delimiter: str | None) -> Iterator[list[str]]:
    for line in lines:
        if delimiter is None:
            yield line.replace('"', "").rstrip(",; ").split()
        elif '"' in line:
            yield next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        else:
            yield line.split(delimiter)


def _table(
    rows: list[str], delimiter: str | None, first_number: int
) -> tuple[np.ndarray, dict[int, tuple[int, str]]]:
    """The cells as numbers or NaN and, by column, the line and text of the first that is no number."""
    sample = " ".join(cell for cells in _cells(rows[:: len(rows) // 1000 + 1], delimiter) for cell in cells)
    decimal_commas = sample.count(",") > sample.count(".")
    values, width = array("d"), 0
    unread: dict[int, tuple[int, str]] = {}
    for number, cells in enumerate(_cells(rows, delimiter), first_number):
        width = width or len(cells)
        if len(cells) != width:
            if not "".join(cells).strip(" \t\x1a"):
                continue
            raise UnreadableError(
                f"line {number} has {len(cells)} values, and line {first_number} has {width}; "
                "give every row the same columns"
            )
        for column, cell in enumerate(cells):
            try:
                values.append(float(cell.translate(_SWAP_MARKS) if decimal_commas else cell))
            except ValueError:
                values.append(math.nan)
                if cell.strip().lower() not in _NO_VALUE:
                    unread.setdefault(column, (number, cell.strip()))
    return np.reshape(values, (-1, width)), unread


def _headed(names: list[str], width: int, numbered: bool) -> list[int] | None:
    """The columns whose names are the same but for x, y and z, such as x_mm or PositionX."""
    # R leaves out the name of its column of row numbers.
    names = [""] * (numbered and len(names) == width - 1) + [name.strip() for name in names]
    if len(names) != width:
        return None
    for name in sorted((name for name in names if not re.match(r"n_?x|.*norm", name)), key=len):
        for letter in re.finditer("x", name):
            three = [name[: letter.start()] + axis + name[letter.end() :] for axis in "xyz"]
            if set(three) <= set(names):
                return [names.index(one) for one in three]
    return None


def _unheaded(table: np.ndarray, columns: list[int], delimiter: str | None) -> list[int]:
    """The first three, unless others are as likely to be the coordinates."""
    if len(columns) < 3:
        raise UnreadableError("its rows have fewer than three numbers; give x, y and z a column each")
    fractional = [bool((table[:, column] % 1 > 0).any()) for column in columns]
    if not fractional[0] and [True] * 3 in (fractional[1:4], fractional[2:5]):
        raise UnreadableError(f"its first column holds whole numbers, unlike later ones; {_HEAD_THEM}")
    if delimiter == "," and len(columns) >= 6 and not any(fractional):
        raise UnreadableError(f"its commas may part columns or decimals; use decimal points, or {_HEAD_THEM}")
    return columns[:3]


def _has_thousands_marks(points: np.ndarray) -> bool:
    """Whole millimetres that go from 999 to 1.000 or 1,000, and so are fractions only from there on."""
    sizes = np.abs(points[np.isfinite(points)])
    fractions = sizes[sizes % 1 > 0]
    return bool(
        fractions.size and 1 < fractions.min() <= fractions.max() < _ROOM_M and 100 < sizes.max() < 1000
    )


def _is_numbering(values: np.ndarray) -> bool:
    """Whole numbers, each once. A surface has many points at every whole x."""
    values = values[np.isfinite(values)]
    return not (values % 1).any() and len(np.unique(values)) == len(values)
