"""How people and their views become rows of the gallery file, and back."""

import hashlib
import json
import math
import sqlite3
import zlib
from dataclasses import asdict, dataclass
from datetime import datetime

import numpy as np

from recognition.view import View
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics

# Far above any head crop, and a bound on what a damaged or hostile file can make us unpack.
MAX_ARRAY_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    views: int
    enrolled_at: datetime
    normalized_mm: np.ndarray
    """The square PEN image, as in `Face`, fused from the views that were enrolled last."""


def pack(array: np.ndarray, dtype: str = "<f4") -> bytes:
    """zlib's checksum also catches the flipped bits that SQLite's own checks cannot see."""
    return zlib.compress(array.astype(dtype).tobytes())


def unpack(blob: bytes, dtype: str = "<f4") -> np.ndarray:
    stream = zlib.decompressobj()
    raw = stream.decompress(blob, MAX_ARRAY_BYTES)
    if not stream.eof:
        raise ValueError("an array is cut short or too large")
    return np.frombuffer(raw, dtype)


def read_people(database: sqlite3.Connection, name: str | None = None) -> list[Person]:
    """Everyone, or only the one who has this name."""
    rows = database.execute(
        """SELECT name, (SELECT count(*) FROM views WHERE person = people.id), enrolled_at, portrait
        FROM people WHERE ?1 IS NULL OR name = ?1""",
        (name,),
    )
    return [Person(name, views, datetime.fromisoformat(at), _square(blob)) for name, views, at, blob in rows]


def _square(blob: bytes) -> np.ndarray:
    values = unpack(blob)
    return values.reshape(math.isqrt(values.size), -1)


def read_views(database: sqlite3.Connection, name: str) -> list[View]:
    rows = database.execute(
        """SELECT views.id, geometry, pixels FROM views JOIN people ON person = people.id
        WHERE name = ? ORDER BY views.id""",
        (name,),
    )
    views = []
    for view_id, text, pixels in rows:
        geometry = json.loads(text)
        lens = Intrinsics(**geometry["intrinsics"])
        depth = unpack(pixels, "<u2").reshape(lens.height, lens.width)
        head = DepthFrame(depth, lens, geometry["unit_mm"], camera=geometry["camera"])
        vectors = database.execute("SELECT version, vector FROM embeddings WHERE view = ?", (view_id,))
        x, y, z = geometry["nose_mm"]
        views.append(View(head, (x, y, z), {version: unpack(vector) for version, vector in vectors}))
    return views


def write_person(database: sqlite3.Connection, person: Person, views: list[View]) -> int:
    """Add a person or add to one. Returns how many of the views were not there already."""
    database.execute(
        """INSERT INTO people (name, enrolled_at, portrait) VALUES (?, ?, ?)
        ON CONFLICT (name) DO UPDATE SET portrait = excluded.portrait""",
        (person.name, person.enrolled_at.isoformat(), pack(person.normalized_mm)),
    )
    (person_id,) = database.execute("SELECT id FROM people WHERE name = ?", (person.name,)).fetchone()
    return sum(_write_view(database, person_id, view) for view in views)


def _write_view(database: sqlite3.Connection, person_id: int, view: View) -> int:
    head = view.head
    geometry = {
        "intrinsics": asdict(head.intrinsics),
        "unit_mm": head.unit_mm,
        "camera": head.camera,
        "nose_mm": view.nose_mm,
    }
    text = json.dumps(geometry, default=lambda scalar: scalar.item())
    added = database.execute(
        "INSERT OR IGNORE INTO views (person, digest, geometry, pixels) VALUES (?, ?, ?, ?)",
        (person_id, _digest(view), text, pack(head.depth, "<u2")),
    ).rowcount
    for version, embedding in view.embeddings.items():
        write_embedding(database, view, version, embedding)
    return added


def write_embedding(database: sqlite3.Connection, view: View, version: str, embedding: np.ndarray) -> None:
    """The view is found by its content, since a row's id may have gone to someone else since it was read."""
    database.execute(
        "INSERT OR IGNORE INTO embeddings SELECT id, ?, ? FROM views WHERE digest = ?",
        (version, pack(embedding), _digest(view)),
    )


def _digest(view: View) -> str:
    lens = view.head.intrinsics
    scale = np.array([lens.width, lens.fx, lens.fy, lens.cx, lens.cy, view.head.unit_mm], "<f8")
    return hashlib.sha256(scale.tobytes() + view.head.depth.astype("<u2").tobytes()).hexdigest()
