"""A gallery's database in memory, of which nothing reaches the disk."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recognition.errors import GalleryError
from recognition.gallery.database import GalleryFile, create_schema, new_revision

MEMORY = Path(":memory:")


class MemoryFile(GalleryFile):
    """One connection that threads take in turn."""

    def __init__(self) -> None:
        super().__init__(MEMORY)
        self._database, self._lock = _empty_database(), threading.RLock()

    def __del__(self) -> None:
        self._database.close()

    def convert(self, passphrase: str | None) -> None:
        raise GalleryError("A gallery in memory has no file to encrypt; give a path.")

    def revision(self) -> str:
        with self.reading() as database:
            return database.execute("SELECT token FROM revision").fetchone()[0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            yield self._database

    @contextmanager
    def caching(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    @contextmanager
    def writing(self, size_bytes: int | None = 0) -> Iterator[sqlite3.Connection]:
        with self.caching() as database:
            yield database
            new_revision(database)

    @contextmanager
    def rebuilding(self) -> Iterator[tuple[sqlite3.Connection, sqlite3.Connection]]:
        with self._lock, _empty_database() as new:
            yield self._database, new
            new_revision(new)
            self._database.close()
            self._database = new


def _empty_database() -> sqlite3.Connection:
    with sqlite3.connect(MEMORY, check_same_thread=False) as database:
        database.execute("PRAGMA temp_store = MEMORY")
        create_schema(database)
    return database
