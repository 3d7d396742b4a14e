"""The people who are enrolled."""

import logging
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from platformdirs import user_data_path

from recognition.errors import GalleryError, NameConflictError
from recognition.gallery import rows
from recognition.gallery.database import GalleryFile, is_gallery_file
from recognition.gallery.names import clean_name
from recognition.gallery.rows import Person, ViewRow
from recognition.gallery.view import View
from recognition.recognizer import Recognizer
from sensors.files.provenance import check_replaceable
from sensors.private_file import private_file

MAX_IMPORT_BYTES = 2 << 30
# Measuring this many stored views again takes long enough to need explaining.
MANY_VIEWS = 300
_log = logging.getLogger(__name__)


class OnConflict(StrEnum):
    """What an import does with a name that is already in the gallery."""

    FAIL = "fail"
    SKIP = "skip"
    MERGE = "merge"


@dataclass(frozen=True)
class ImportReport:
    added: tuple[str, ...]
    merged: tuple[str, ...]
    skipped: tuple[str, ...]


def default_gallery_path() -> Path:
    return user_data_path("depthface", appauthor=False) / "gallery.sqlite"


class Gallery:
    """One SQLite file, made on the first write. It holds nothing open and may be shared between threads."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = default_gallery_path() if path is None else Path(path)
        self._file = GalleryFile(self.path)

    def revision(self) -> str:
        """Differs after every change, whichever process made it. Cheap enough to ask for each frame."""
        return self._file.revision()

    def is_empty(self) -> bool:
        with self._file.reading() as database:
            return database.execute("SELECT 1 FROM people").fetchone() is None

    def people(self) -> list[Person]:
        with self._file.reading() as database:
            return natsorted(rows.read_people(database), key=lambda person: person.name, alg=ns.IGNORECASE)

    def views(self, name: str) -> list[View]:
        with self._file.reading() as database:
            return [row.unpacked() for row in rows.read_views(database, self._find(database, name).name)]

    def add(self, name: str, views: Sequence[View], normalized_mm: np.ndarray) -> int:
        """Enroll a person, or add to one who is known. Returns how many of the views were new."""
        now, portrait = datetime.now(UTC).replace(microsecond=0), rows.pack_portrait(normalized_mm)
        person, packed = Person(clean_name(name), len(views), now, portrait), [*map(ViewRow.of, views)]
        with self._file.writing() as database:
            return rows.write_person(database, person, packed)

    def rename(self, old: str, new: str) -> None:
        new = clean_name(new)
        self._require(old)
        with self._file.writing() as database:
            old = self._find(database, old).name
            if new != old and rows.read_people(database, new):
                raise NameConflictError(f"'{new}' is already enrolled; choose another name.")
            database.execute("UPDATE people SET name = ? WHERE name = ?", (new, old))

    def remove(self, name: str, *others: str) -> None:
        """Erase people, leaving none of their bytes in the file."""
        names = [self._require(one).name for one in (name, *others)]
        with self._file.writing() as database:
            database.executemany("DELETE FROM people WHERE name = ?", zip(names))
        try:
            self._file.compact()
        except GalleryError as error:
            _log.warning("'%s' is removed, but traces may remain until the next removal: %s", name, error)

    def embeddings(self, recognizer: Recognizer) -> dict[str, np.ndarray]:
        """Each person's embeddings (views, D). Views that this recognizer has not seen are measured anew."""
        people, stale = {}, {}
        with self._file.reading() as database:
            for name, vectors in rows.read_vectors(database, recognizer.version):
                people[name] = _usable(vectors)
                if any(vector is None for vector in vectors):
                    stale[name] = len(vectors)
        if (views := sum(stale.values())) >= MANY_VIEWS:
            _log.warning("Measuring %d stored views for this method, which is slow but happens once.", views)
        people |= {name: _usable(self._embed_anew(name, recognizer)) for name in stale}
        for name in [name for name, usable in people.items() if not usable.size]:
            _log.warning("No stored view of '%s' is usable by this method; enroll them again.", name)
            del people[name]
        return people

    def _embed_anew(self, name: str, recognizer: Recognizer) -> list[np.ndarray]:
        with self._file.reading() as database:
            stored = rows.read_views(database, name)
            views = [row.unpacked() for row in stored]
        faces = [view.measure(recognizer) for view in views]
        vectors = [np.empty(0, np.float32) if face is None else face.embedding for face in faces]
        usable = [face for face in faces if face is not None]
        portrait = rows.pack_portrait(recognizer.fuse(usable)[1]) if usable else None
        try:
            with self._file.writing() as database:
                for row, vector in zip(stored, vectors, strict=True):
                    rows.write_vector(database, name, row, recognizer.version, rows.pack_vector(vector))
                database.execute(
                    "UPDATE people SET portrait = coalesce(?, portrait) WHERE name = ?", (portrait, name)
                )
        except GalleryError as error:
            _log.warning("'%s' will be measured again next time: %s", name, error)
        return vectors

    def export_to(self, path: str | Path, names: Sequence[str] = (), overwrite: bool = False) -> list[str]:
        """Write these people, or everyone, to a gallery file of their own. Returns their names."""
        path = Path(path)
        if self._is_at(path):
            raise GalleryError(f"{path} is the gallery itself; export to another file.")
        check_replaceable([path], overwrite, is_gallery_file, GalleryError)
        chosen = [self._require(name) for name in names] or self.people()
        if not chosen:
            raise GalleryError(f"Nobody is enrolled in {self.path}; enroll someone before exporting.")
        with private_file(path) as draft, GalleryFile(draft).writing() as database:
            for person in chosen:
                rows.write_person(database, person, self._sound_views(person))
        return list(dict.fromkeys(person.name for person in chosen))

    def import_from(self, path: str | Path, on_conflict: OnConflict = OnConflict.FAIL) -> ImportReport:
        """Take in everyone from an export or another gallery, all at once or not at all."""
        other = Gallery(path)
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path, it never raises
            raise GalleryError(
                f"{path} is no file within reach; give one that `depthface people export` wrote."
            )
        if other.path.stat().st_size > MAX_IMPORT_BYTES:
            raise GalleryError(f"{path} is over {MAX_IMPORT_BYTES >> 30} GiB; export fewer people at a time.")
        if self._is_at(other.path):
            raise GalleryError(f"{path} is the gallery itself; import another file.")
        arrivals = other.people()
        if not arrivals:
            raise GalleryError(f"{path} holds nobody; give a file that `depthface people export` wrote.")
        with self._file.writing() as database:
            present = {name for (name,) in database.execute("SELECT name FROM people")}
            names = [clean_name(person.name) for person in arrivals]
            shared = tuple(name for name in names if name in present)
            if shared and on_conflict == OnConflict.FAIL:
                raise NameConflictError(
                    f"Already enrolled: {', '.join(shared)}. Nothing was imported; "
                    "rename them, or choose to skip or merge them (--on-conflict)."
                )
            merging = on_conflict == OnConflict.MERGE
            for name, person in zip(names, arrivals, strict=True):
                if merging or name not in present:
                    rows.write_person(database, replace(person, name=name), other._sound_views(person))
        added = tuple(name for name in names if name not in present)
        return ImportReport(added, merged=shared if merging else (), skipped=() if merging else shared)

    def _is_at(self, path: Path) -> bool:
        try:
            return path.samefile(self.path)
        except OSError:
            return False

    def _sound_views(self, person: Person) -> list[ViewRow]:
        """For copying. Everything is unpacked once, so that no damage is passed on."""
        with self._file.reading() as database:
            rows.unpack_portrait(person.portrait)
            views = rows.read_views(database, self._find(database, person.name).name)
            for view in views:
                view.unpacked()
            return views

    def _require(self, name: str) -> Person:
        """Look before writing, so that a mistyped path does not leave an empty gallery behind."""
        with self._file.reading() as database:
            return self._find(database, name)

    def _find(self, database: sqlite3.Connection, name: str) -> Person:
        found = rows.read_people(database, clean_name(name))
        if not found:
            raise GalleryError(f"'{name}' is not in {self.path}; `depthface people list` shows who is.")
        return found[0]


def _usable(vectors: Sequence[np.ndarray | None]) -> np.ndarray:
    return np.array([vector for vector in vectors if vector is not None and vector.size])
