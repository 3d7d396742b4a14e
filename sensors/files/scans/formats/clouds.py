"""Point clouds: the Point Cloud Library's PCD, and XYZ text."""

import re
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np

from sensors.files.limits import MAX_SCAN_MB, check_point_count
from sensors.files.scans.surface import Surface

_MAX_PCD_COLUMNS = 4096
"""The longest of PCL's descriptors has 1,980."""
_CELL = r'[ \t;,"]*+(?:nan|(?=[^\s;,"]{0,3}\d)[^\s;,"a-df-z:/#]++)(?![^\s;,"])'
"""Anything that looks like a number, so that one that cannot be read is reported, not taken for a title."""
_FIRST_ROW = re.compile(rf"^(?:{_CELL}){{3}}.*", re.MULTILINE | re.IGNORECASE)


def read_pcd(path: Path) -> Surface:
    from pypcd4 import MetaData, PointCloud

    content = path.read_bytes()
    if not (last := re.search(rb"^DATA .*\n", content, re.MULTILINE)):
        raise ValueError("its header has no DATA line")
    header, body = content[: last.end()].decode("utf-8-sig", "replace"), content[last.end() :]
    stated = MetaData.parse_header(header.splitlines())
    # pypcd4 makes room for whatever the header claims.
    check_point_count(stated.points)
    if sum(stated.count) > _MAX_PCD_COLUMNS:
        raise ValueError(f"its points have more than {_MAX_PCD_COLUMNS} values each")
    size = stated.points * int(np.dot(stated.size, stated.count))
    if size > MAX_SCAN_MB * 2**20:
        raise ValueError(f"it unpacks to more than the limit of {MAX_SCAN_MB} MB")
    if stated.data == "ascii":
        # Not through pypcd4, which fails on a space at the end of a line.
        columns = [sum(stated.count[: stated.fields.index(axis)]) for axis in "xyz"]
        points = np.loadtxt(BytesIO(body), usecols=columns, ndmin=2)
    elif stated.data != "binary" and int.from_bytes(body[4:8], "little") != size:
        raise ValueError("its header and its data differ in size")
    else:
        file: Any = BytesIO(header.encode() + body)
        points = PointCloud.from_fileobj(file).numpy(("x", "y", "z"))
    if len(points) != stated.points:
        raise ValueError(f"its header promises {stated.points} points")
    return Surface(points)


def read_xyz(path: Path) -> Surface:
    """The first three columns, or those that the line above them heads x, y and z."""
    text = path.read_text("utf-8-sig", "replace")
    if not (first := _FIRST_ROW.search(text)):
        raise ValueError("no line begins with three numbers")
    row, rows = first.group(), text[first.start() :].replace('"', "")
    commas_separate = ";" not in row and (len(row.split()) < 3 or re.search(r",\s|\s,", row))
    rows = rows.replace(",", " " if commas_separate else ".").replace(";", " ")
    above = text[: first.start()].rstrip().rpartition("\n")[2]
    return Surface(np.loadtxt(StringIO(rows), usecols=_columns(above, rows), ndmin=2))


def _columns(heading: str, rows: str) -> list[int]:
    names = re.findall(r"\w+", re.sub(r"[(\[]\w*[)\]]", "", heading.lower()))
    # pandas and R write a first column of row numbers without a name.
    unnamed = len(rows[: rows.find("\n")].split()) - len(names)
    if unnamed in (0, 1) and set("xyz") <= set(names):
        return [unnamed + names.index(axis) for axis in "xyz"]
    return [0, 1, 2]
