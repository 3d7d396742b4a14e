"""How people and their views become rows of the gallery file, and back."""

import hashlib
import json
import logging
import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np

from recognition.gallery.view import View
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics

# Far above any head crop, and a bound on what a damaged or hostile file can make us unpack.
MAX_ARRAY_BYTES = 64 << 20
# Finer than a screen shows, and it packs into a third of the space.
PORTRAIT_STEPS_PER_MM = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    views: int
    enrolled_at: datetime
    portrait: bytes = field(repr=False)
    """Packed, since few of a large gallery's portraits are ever looked at."""

    @property
    def normalized_mm(self) -> np.ndarray:
        """The square PEN image, as in `Face`, fused from the views that were enrolled last."""
        try:
            return unpack_portrait(self.portrait)
        except (zlib.error, ValueError, TypeError):
            _log.warning("The portrait of '%s' is damaged; add a view of them to renew it.", self.name)
            return np.zeros((1, 1), np.float32)


@dataclass(frozen=True, eq=False)
class ViewRow:
    """A view as it is stored. It goes from one gallery to another without being packed again."""

    digest: str
    geometry: str
    pixels: bytes
    vectors: dict[str, bytes]

    @classmethod
    def of(cls, view: View) -> Self:
        head = view.head
        geometry = {
            "intrinsics": asdict(head.intrinsics),
            "unit_mm": head.unit_mm,
            "camera": head.camera,
            "nose_mm": view.nose_mm,
        }
        text = json.dumps(geometry, default=lambda scalar: scalar.item())
        vectors = {version: pack_vector(vector) for version, vector in view.embeddings.items()}
        return cls(_digest(view), text, pack(head.depth, "<u2"), vectors)

    def unpacked(self) -> View:
        geometry = json.loads(self.geometry)
        lens = Intrinsics(**geometry["intrinsics"])
        depth = unpack(self.pixels, "<u2").reshape(lens.height, lens.width)
        head = DepthFrame(depth, lens, geometry["unit_mm"], camera=geometry["camera"])
        x, y, z = geometry["nose_mm"]
        return View(head, (x, y, z), {version: unpack(vector) for version, vector in self.vectors.items()})


def pack(array: np.ndarray, dtype: str = "<f4", level: int = zlib.Z_DEFAULT_COMPRESSION) -> bytes:
    """zlib's checksum also catches the flipped bits that SQLite's own checks cannot see."""
    return zlib.compress(array.astype(dtype).tobytes(), level)


def pack_vector(embedding: np.ndarray) -> bytes:
    """Embeddings hardly shrink, and every start reads them all."""
    return pack(embedding, level=zlib.Z_NO_COMPRESSION)


def pack_portrait(normalized_mm: np.ndarray) -> bytes:
    return pack(np.round(normalized_mm * PORTRAIT_STEPS_PER_MM) / PORTRAIT_STEPS_PER_MM)


def unpack(blob: bytes, dtype: str = "<f4") -> np.ndarray:
    stream = zlib.decompressobj()
    raw = stream.decompress(blob, MAX_ARRAY_BYTES)
    if not stream.eof:
        raise ValueError("an array is cut short or too large")
    return np.frombuffer(raw, dtype)


def unpack_portrait(blob: bytes) -> np.ndarray:
    values = unpack(blob)
    return values.reshape(math.isqrt(values.size), -1)


def read_people(database: sqlite3.Connection, name: str | None = None) -> list[Person]:
    """Everyone, or only the one who has this name."""
    query = """SELECT name, (SELECT count(*) FROM views WHERE person = people.id), enrolled_at, portrait
        FROM people"""
    rows = database.execute(query) if name is None else database.execute(f"{query} WHERE name = ?", (name,))
    return [Person(name, views, datetime.fromisoformat(at), blob) for name, views, at, blob in rows]


def read_views(database: sqlite3.Connection, name: str) -> list[ViewRow]:
    rows = database.execute(
        """SELECT views.id, digest, geometry, pixels FROM views JOIN people ON person = people.id
        WHERE name = ? ORDER BY views.id""",
        (name,),
    )
    vectors = "SELECT version, vector FROM embeddings WHERE view = ?"
    return [
        ViewRow(digest, geometry, pixels, dict(database.execute(vectors, (view_id,))))
        for view_id, digest, geometry, pixels in rows
    ]


def read_vectors(database: sqlite3.Connection, version: str) -> Iterator[tuple[str, list[np.ndarray | None]]]:
    """Each person's name and each view's embedding, or None. No page of pixels is touched."""
    rows = database.execute(
        """SELECT name, vector FROM people JOIN views ON person = people.id
        LEFT JOIN embeddings ON view = views.id AND version = ? ORDER BY people.id, views.id""",
        (version,),
    )
    for name, own in groupby(rows, itemgetter(0)):
        yield name, [None if vector is None else unpack(vector) for _, vector in own]


def write_person(database: sqlite3.Connection, person: Person, views: Iterable[ViewRow]) -> int:
    """Add a person or add to one. Returns how many of the views were not there already."""
    database.execute(
        """INSERT INTO people (name, enrolled_at, portrait) VALUES (?, ?, ?)
        ON CONFLICT (name) DO UPDATE SET portrait = excluded.portrait""",
        (person.name, person.enrolled_at.isoformat(), person.portrait),
    )
    added = 0
    for view in views:
        added += database.execute(
            """INSERT OR IGNORE INTO views (person, digest, geometry, pixels)
            SELECT id, ?, ?, ? FROM people WHERE name = ?""",
            (view.digest, view.geometry, view.pixels, person.name),
        ).rowcount
        for version, vector in view.vectors.items():
            write_vector(database, person.name, view, version, vector)
    return added


def write_vector(database: sqlite3.Connection, name: str, view: ViewRow, version: str, vector: bytes) -> None:
    """The view is found by its content, since a row's id may have gone to someone else since it was read."""
    database.execute(
        """INSERT OR IGNORE INTO embeddings SELECT views.id, ?, ? FROM views JOIN people ON person = people.id
        WHERE name = ? AND digest = ?""",
        (version, vector, name, view.digest),
    )


def _digest(view: View) -> str:
    lens = view.head.intrinsics
    scale = np.array([lens.width, lens.fx, lens.fy, lens.cx, lens.cy, view.head.unit_mm], "<f8")
    return hashlib.sha256(scale.tobytes() + view.head.depth.astype("<u2").tobytes()).hexdigest()
