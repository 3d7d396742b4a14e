"""The container of a glTF 2 or GLB file: its JSON, and the arrays that its accessors describe."""

import json
import mmap
import re
from base64 import b64decode
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from sensors.files.limits import UnreadableError, check_unpacked_size

_GLB_JSON_START, _GLB_CHUNK_HEADER_BYTES = 20, 8
_EMBEDDED = re.compile(rb'"data:[^",]*;base64,[^"]*+"')
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class GltfFile:
    """A buffer is loaded when it is first needed, so that a file over a limit is refused before that."""

    def __init__(self, path: Path, content: mmap.mmap) -> None:
        self._path, self._content = path, content
        self._embedded: list[slice] = []
        self._buffer = cache(self._load_buffer)
        start, end = 0, len(content)
        if content[:4] == b"glTF":
            start, end = _GLB_JSON_START, _GLB_JSON_START + int.from_bytes(content[12:16], "little")
        self._binary_chunk = slice(end + _GLB_CHUNK_HEADER_BYTES, None)
        self.json: dict[str, Any] = json.loads(self._without_embedded(start, end))
        if not str(self.json["asset"]["version"]).startswith("2"):
            raise UnreadableError("only version 2 of glTF is read; export it as that")
        uris = {buffer.get("uri") for buffer in self.json.get("buffers", ())}
        self._files = {uri: self._beside(uri) for uri in uris if isinstance(uri, str)}
        check_unpacked_size(len(content) + sum(file.stat().st_size for file in self._files.values()))

    def array(self, index: int) -> np.ndarray:
        """(count, width) of an accessor."""
        accessor = self.json["accessors"][index]
        shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), _COMPONENTS[accessor["componentType"]]
        check_unpacked_size(shape[0] * shape[1] * np.dtype(kind).itemsize)
        values = self._view(accessor, shape, kind) if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            index_kind, values = _COMPONENTS[sparse["indices"]["componentType"]], values.copy()
            rows = self._view(sparse["indices"], (sparse["count"], 1), index_kind)[:, 0]
            values[rows] = self._view(sparse["values"], (sparse["count"], shape[1]), kind)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _view(self, place: dict[str, Any], shape: tuple[int, int], kind: str) -> np.ndarray:
        view, size = self.json["bufferViews"][place["bufferView"]], np.dtype(kind).itemsize
        content = memoryview(self._buffer(view["buffer"]))[view.get("byteOffset", 0) :][: view["byteLength"]]
        strides = view.get("byteStride") or size * shape[1], size
        return np.ndarray(shape, kind, content, place.get("byteOffset", 0), strides)

    def _without_embedded(self, start: int, end: int) -> bytes:
        """The JSON, in which each URI that holds data has become its index in `_embedded`."""
        pieces = []
        for match in _EMBEDDED.finditer(self._content, start, end):
            pieces += [self._content[start : match.start()], b"%d" % len(self._embedded)]
            self._embedded.append(slice(*match.span()))
            start = match.end()
        return b"".join([*pieces, self._content[start:end].rstrip(b"\0")])

    def _beside(self, uri: str) -> Path:
        file = self._path.parent / unquote(uri)
        if ".." in Path(unquote(uri)).parts or not (
            file.is_relative_to(self._path.parent) and file.is_file()
        ):
            raise UnreadableError(
                f"needs the file {uri[:200]!r} in its own folder; put it there, or use .glb"
            )
        return file

    def _load_buffer(self, index: int) -> bytes:
        buffer = self.json["buffers"][index]
        if (uri := buffer.get("uri")) is None:
            content = self._content[self._binary_chunk]
        elif uri in self._files:
            content = self._files[uri].read_bytes()
        else:
            content = b64decode(json.loads(self._content[self._embedded[uri]]).partition(",")[2])
        if len(content) < buffer["byteLength"]:
            raise ValueError(f"a buffer has {len(content)} of its {buffer['byteLength']} bytes")
        return content
