"""How people and their views become rows of the gallery file, and back."""

import hashlib
import json
import logging
import math
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Self

import numpy as np

from recognition.gallery.view import View
from sensors.errors import FrameError
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics

# Far above any head crop, and a bound on what a damaged or hostile file can make us unpack.
MAX_ARRAY_BYTES = 64 << 20
# Finer than a screen shows, and it packs into a third of the space.
PORTRAIT_STEPS_PER_MM = 16
# A third of the time of zlib's default, for a twentieth more bytes.
_PACKING_LEVEL = 4
# Ends the version of a row among the embeddings that holds a method's model of the whole person. It lies
# with their first view, so that it goes when they do, in any release.
_PERSON_MODEL = " person"
# Begins the digest of a learned view. There it is read from an index, without touching a page of pixels.
_LEARNED = "learned:"
_log = logging.getLogger(__name__)

Vectors = Mapping[str, np.ndarray | None]
"""One version's embeddings of a person, by each view's digest. None where it has not measured the view."""


class DamagedRowError(Exception):
    """A stored value is not what the format says."""


@contextmanager
def _decoding() -> Iterator[None]:
    """Only around code that parses stored values, since elsewhere these exceptions mean a bug."""
    try:
        yield
    except (zlib.error, ValueError, TypeError, KeyError, OverflowError, RecursionError, FrameError) as error:
        raise DamagedRowError from error


@dataclass(frozen=True, eq=False)
class Person:
    name: str
    views: int
    enrolled_at: datetime
    portrait: bytes = field(repr=False)
    """Packed, since few of a large gallery's portraits are ever looked at."""
    last_seen: datetime | None = None
    """By a kiosk that learns."""

    @property
    def normalized_mm(self) -> np.ndarray:
        """The square PEN image, as in `Face`, fused from the person's views."""
        try:
            return unpack_portrait(self.portrait)
        except DamagedRowError:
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

    @_decoding()
    def unpacked(self) -> View:
        geometry = json.loads(self.geometry)
        lens = Intrinsics(**geometry["intrinsics"])
        depth = unpack(self.pixels, "<u2").reshape(lens.height, lens.width)
        head = DepthFrame(depth, lens, geometry["unit_mm"], camera=geometry["camera"])
        x, y, z = map(float, geometry["nose_mm"])
        embeddings = {version: unpack(vector) for version, vector in self.vectors.items()}
        return View(head, (x, y, z), embeddings, is_learned(self.digest))


def is_learned(digests: str) -> bool:
    """Whether this digest, or any of these, is that of a learned view."""
    return _LEARNED in digests


def pack(array: np.ndarray, dtype: str = "<f4", level: int = _PACKING_LEVEL) -> bytes:
    """zlib's checksum also catches the flipped bits that SQLite's own checks cannot see."""
    return zlib.compress(array.astype(dtype).tobytes(), level)


def pack_vector(embedding: np.ndarray) -> bytes:
    """Embeddings hardly shrink, and every start reads them all."""
    return pack(embedding, level=zlib.Z_NO_COMPRESSION)


def pack_portrait(normalized_mm: np.ndarray) -> bytes:
    return pack(np.round(normalized_mm * PORTRAIT_STEPS_PER_MM) / PORTRAIT_STEPS_PER_MM)


def unpack(blob: bytes, dtype: str = "<f4") -> np.ndarray:
    """Bytes after the zlib stream, which some galleries have, mean nothing."""
    stream = zlib.decompressobj()
    with _decoding():
        raw = stream.decompress(blob, MAX_ARRAY_BYTES)
        if not stream.eof:
            raise DamagedRowError("an array is cut short or too large")
        return np.frombuffer(raw, dtype)


@_decoding()
def unpack_portrait(blob: bytes) -> np.ndarray:
    values = unpack(blob)
    return values.reshape(math.isqrt(values.size), -1)


def decode_text(raw: bytes) -> str:
    """SQLite's own decoder raises an error that cannot be told from a bug."""
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        raise DamagedRowError from error


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise DamagedRowError(f"{type(value).__name__} in place of text")
    return value


def read_names(database: sqlite3.Connection) -> list[str]:
    """In the order of enrollment."""
    return [_text(name) for _, name in sorted(database.execute("SELECT id, name FROM people"))]


def read_names_near(database: sqlite3.Connection, key: str) -> list[str]:
    """All that may have this `comparison_key`. A name of single-spaced ASCII is its own key."""
    query = """SELECT id, name FROM people
        WHERE name = ? OR name GLOB '*[^ -~]*' OR instr(' ' || name || ' ', '  ')"""
    return [_text(name) for _, name in sorted(database.execute(query, (key,)))]


def read_digests(database: sqlite3.Connection) -> dict[str, str]:
    """Each person's view digests, separated by spaces. Only indexes are read."""
    rows = database.execute(
        "SELECT id, name, (SELECT group_concat(digest, ' ') FROM views WHERE person = people.id) FROM people"
    )
    return {_text(name): digests for _, name, digests in sorted(rows) if digests}


def read_people(database: sqlite3.Connection, name: str | None = None) -> list[Person]:
    """Everyone, or only the one who has this name."""
    query = f"""SELECT name, (SELECT count(*) FROM views WHERE person = people.id), enrolled_at, portrait,
        {_last_seen_column(database)} FROM people"""
    rows = database.execute(query) if name is None else database.execute(f"{query} WHERE name = ?", (name,))
    with _decoding():
        return [
            Person(
                _text(name), views, datetime.fromisoformat(at), blob, seen and datetime.fromisoformat(seen)
            )
            for name, views, at, blob, seen in rows
        ]


def _last_seen_column(database: sqlite3.Connection) -> str:
    """The column is optional, so a gallery without it needs no migration to be read."""
    query = "SELECT name FROM pragma_table_info('people') WHERE name = 'last_seen'"
    return "last_seen" if database.execute(query).fetchone() else "NULL"


def write_last_seen(database: sqlite3.Connection, name: str, time: datetime) -> None:
    if _last_seen_column(database) == "NULL":
        database.execute("ALTER TABLE people ADD COLUMN last_seen TEXT")
    database.execute("UPDATE people SET last_seen = ? WHERE name = ?", (time.isoformat(), name))


def drop_oldest_learned(database: sqlite3.Connection, name: str, keep: int) -> None:
    learned = sorted(key for digest, key in read_view_ids(database, name).items() if is_learned(digest))
    for key in learned[:-keep]:
        database.execute("DELETE FROM embeddings WHERE view = ?", (key,))
        database.execute("DELETE FROM views WHERE id = ?", (key,))


def read_views(database: sqlite3.Connection, name: str) -> list[ViewRow]:
    rows = database.execute(
        """SELECT views.id, digest, geometry, pixels FROM views JOIN people ON person = people.id
        WHERE name = ? ORDER BY views.id""",
        (name,),
    )
    vectors = f"""SELECT version, vector FROM embeddings
        WHERE view = ? AND version NOT LIKE '%{_PERSON_MODEL}' ORDER BY rowid"""
    return [
        ViewRow(_text(digest), geometry, pixels, dict(database.execute(vectors, (view_id,))))
        for view_id, digest, geometry, pixels in rows
    ]


def read_view_ids(database: sqlite3.Connection, name: str) -> dict[str, int]:
    """By digest."""
    query = "SELECT digest, views.id FROM views JOIN people ON person = people.id WHERE name = ?"
    return dict(database.execute(query, (name,)))


def has_views_from(database: sqlite3.Connection, camera: str) -> bool:
    query = "SELECT 1 FROM views WHERE instr(geometry, ?)"
    return database.execute(query, (json.dumps(camera),)).fetchone() is not None


def read_vectors(database: sqlite3.Connection, name: str, version: str) -> Vectors:
    """No page of pixels is touched."""
    rows = database.execute(
        """SELECT digest, vector FROM people JOIN views ON person = people.id
        LEFT JOIN embeddings ON view = views.id AND version = ? WHERE name = ? ORDER BY views.id""",
        (version, name),
    )
    vectors = {digest: None if vector is None else unpack(vector) for digest, vector in rows}
    if len({vector.size for vector in vectors.values() if vector is not None} - {0}) > 1:
        raise DamagedRowError("embeddings of one version differ in size")
    return vectors


def read_person_model(database: sqlite3.Connection, name: str, version: str) -> np.ndarray | None:
    row = database.execute(
        """SELECT vector FROM embeddings WHERE version = ? AND view =
        (SELECT min(views.id) FROM views JOIN people ON person = people.id WHERE name = ?)""",
        (version + _PERSON_MODEL, name),
    ).fetchone()
    return None if row is None else unpack(row[0])


def cache_person_model(
    database: sqlite3.Connection, name: str, version: str, digests: Collection[str], model: np.ndarray
) -> None:
    """Store the model of these views, unless the person has changed since they were read."""
    view_ids = read_view_ids(database, name)
    if view_ids and view_ids.keys() == set(digests):
        database.execute(
            "INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)",
            (min(view_ids.values()), version + _PERSON_MODEL, pack_vector(model)),
        )


def count_views_without(database: sqlite3.Connection, version: str) -> int:
    (count,) = database.execute(
        "SELECT (SELECT count(*) FROM views) - count(*) FROM embeddings WHERE version = ?", (version,)
    ).fetchone()
    return count


def write_portrait(database: sqlite3.Connection, name: str, portrait: bytes) -> None:
    database.execute("UPDATE people SET portrait = ? WHERE name = ?", (portrait, name))


def cache_vectors(
    database: sqlite3.Connection, name: str, version: str, vectors: Vectors, portrait: bytes | None
) -> None:
    """The portrait is of these views, so it is dropped if the person has changed since they were read."""
    for digest, vector in vectors.items():
        if vector is not None:
            write_vector(database, name, digest, version, pack_vector(vector))
    if portrait and read_view_ids(database, name).keys() == vectors.keys():
        write_portrait(database, name, portrait)


def copy_all_but(
    source: sqlite3.Connection,
    target: sqlite3.Connection,
    names: Collection[str],
    view_ids: Collection[int] = (),
) -> None:
    """Copy every row that is not these people's or these views', nor a model that those views went into."""
    people = {key for key, name in source.execute("SELECT id, name FROM people") if name not in names}
    owners = dict(source.execute("SELECT id, person FROM views"))
    views = {key for key, person in owners.items() if person in people and key not in view_ids}
    changed = {owners[key] for key in view_ids}
    for table, columns, kept in (
        ("people", ("id", "name", "enrolled_at", "portrait"), people),
        ("views", ("id", "person", "digest", "geometry", "pixels"), views),
        ("embeddings", ("view", "version", "vector"), views),
    ):
        listed, slots = ", ".join(columns), ", ".join("?" * len(columns))
        rows = source.execute(f"SELECT {listed} FROM {table} ORDER BY rowid")
        copied = (row for row in rows if row[0] in kept)
        if table == "embeddings":
            copied = (
                r for r in copied if not (owners[r[0]] in changed and _text(r[1]).endswith(_PERSON_MODEL))
            )
        target.executemany(f"INSERT INTO {table} ({listed}) VALUES ({slots})", copied)
    for name, seen in source.execute(f"SELECT name, {_last_seen_column(source)} FROM people"):
        if seen and name not in names:
            with _decoding():
                write_last_seen(target, name, datetime.fromisoformat(seen))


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
            write_vector(database, person.name, view.digest, version, vector)
    return added


def write_vector(database: sqlite3.Connection, name: str, digest: str, version: str, vector: bytes) -> None:
    """The view is found by its content, since a row's id may have gone to someone else since it was read."""
    database.execute(
        """INSERT OR IGNORE INTO embeddings SELECT views.id, ?, ? FROM views JOIN people ON person = people.id
        WHERE name = ? AND digest = ?""",
        (version, vector, name, digest),
    )


def _digest(view: View) -> str:
    lens = view.head.intrinsics
    scale = np.array([lens.width, lens.fx, lens.fy, lens.cx, lens.cy, view.head.unit_mm], "<f8")
    digest = hashlib.sha256(scale.tobytes() + view.head.depth.astype("<u2").tobytes()).hexdigest()
    return _LEARNED + digest if view.learned else digest
