"""PLY, as text or binary: its vertices, and faces with any number of corners."""

import struct
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sensors.files.limits import check_point_count, header_lines
from sensors.files.scans.surface import Surface, fans

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CODES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"},
    **{"int64": "q", "uint64": "Q", "float": "f", "float32": "f", "double": "d", "float64": "d"},
}
"""Those that `struct` and NumPy share."""

_Column = tuple[np.ndarray, np.ndarray]
"""A property's values, row after row, and how many of them each row has."""


@dataclass
class _Element:
    count: int
    properties: list[tuple[str, str | None, str]] = field(default_factory=list)
    """The name, the code of a list's length, and the code of the values."""


def read_ply(path: Path) -> Surface:
    with path.open("rb") as file:
        order, elements = _read_header(file)
        if (rows := sum(element.count for element in elements.values())) > path.stat().st_size:
            raise ValueError(f"its header promises {rows} rows")
        check_point_count(elements["vertex"].count)
        # Text becomes a binary body in which every value is a double.
        body = np.fromstring(file.read(), sep=" ").tobytes() if order == "=" else file.read()
    offset, tables = 0, {}
    for name, element in elements.items():
        try:
            at_once = _equal_rows(body, offset, element, order)
            tables[name], offset = at_once or _rows(body, offset, element, order, element.count)
        except struct.error as error:
            raise ValueError(f"it has fewer values than its header describes for {name}") from error
    if order == "=" and offset < len(body):
        raise ValueError("it has more numbers than its header describes")
    if not tables["vertex"].keys() >= set("xyz"):
        raise ValueError("its vertices have no x, y and z")
    vertices = np.column_stack([tables["vertex"][axis][0] for axis in "xyz"])
    faces = tables.get("face", {})
    corners = faces.get("vertex_indices") or faces.get("vertex_index")
    return Surface(vertices, fans(*corners)) if corners else Surface(vertices)


def _read_header(file: BinaryIO) -> tuple[str, dict[str, _Element]]:
    order, elements, element = "", {}, _Element(0)
    for words in header_lines(file, "end_header"):
        match words:
            case ["format", kind, *_] if kind in _BYTE_ORDERS:
                order = _BYTE_ORDERS[kind]
            case ["element", name, count] if count.isdecimal():
                element = elements[name] = _Element(int(count))
            case ["property", "list", length, kind, name] if {length, kind} <= _CODES.keys():
                codes = ("d", "d") if order == "=" else (_CODES[length], _CODES[kind])
                element.properties.append((name, *codes))
            case ["property", kind, name] if kind in _CODES:
                element.properties.append((name, None, "d" if order == "=" else _CODES[kind]))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line '{' '.join(words)[:60]}'")
    if not order or "vertex" not in elements:
        raise ValueError("its header names no format, or no vertices")
    return order, elements


def _rows(
    body: bytes, offset: int, element: _Element, order: str, count: int
) -> tuple[dict[str, _Column], int]:
    """The first `count` rows by property, and the offset after them. Slow, but lists may differ in length."""
    columns = [(array("d"), array("q")) for _ in element.properties]
    for _ in range(count if columns else 0):
        for (_, length_code, code), (values, lengths) in zip(element.properties, columns, strict=True):
            length = 1
            if length_code:
                length = int(struct.unpack_from(order + length_code, body, offset)[0])
                offset += struct.calcsize(order + length_code)
            values.extend(struct.unpack_from(layout := f"{order}{length}{code}", body, offset))
            lengths.append(length)
            offset += struct.calcsize(layout)
    named = zip(element.properties, columns, strict=True)
    table = {name: (np.asarray(values), np.asarray(lengths)) for (name, *_), (values, lengths) in named}
    return table, offset


def _equal_rows(
    body: bytes, offset: int, element: _Element, order: str
) -> tuple[dict[str, _Column], int] | None:
    """As `_rows`, all at once, if every row is laid out like the first."""
    if not (element.count and element.properties):
        return None
    first, _ = _rows(body, offset, element, order, 1)
    layout = []
    for index, (name, length_code, code) in enumerate(element.properties):
        layout += [(f"length {index}", order + (length_code or "B"), (int(bool(length_code)),))]
        layout += [(f"values {index}", order + code, (len(first[name][0]),))]
    end = offset + np.dtype(layout).itemsize * element.count
    if end > len(body):
        return None
    rows, columns = np.frombuffer(body, layout, element.count, offset), {}
    for index, (name, *_) in enumerate(element.properties):
        values = rows[f"values {index}"]
        if (rows[f"length {index}"] != values.shape[1]).any():
            return None
        columns[name] = values.reshape(-1), np.broadcast_to(values.shape[1], element.count)
    return columns, end
