"""The people who are enrolled."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from itertools import chain
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from platformdirs import user_data_path

from recognition.errors import GalleryError, MixedPeopleError, NameConflictError, NotEnrolledError
from recognition.gallery import rows
from recognition.gallery.consistency import misfits
from recognition.gallery.database import GalleryFile, committed_by_this_thread, is_gallery_file
from recognition.gallery.embeddings import EmbeddingLoader
from recognition.gallery.memory import MEMORY, MemoryFile
from recognition.gallery.names import StoredNames, check_text, clean_name, comparison_key, listed, spelled_out
from recognition.gallery.rows import Person, ViewRow
from recognition.gallery.view import View
from recognition.methods import load_recognizer
from recognition.parallel import in_order
from recognition.recognizer import Recognizer
from sensors.files.provenance import check_replaceable
from sensors.private_file import private_file

# Opening the file costs as much as copying a view, but a long read would hold a writer up.
PEOPLE_PER_COPY = 8
# Enough to average out a day's noise, and few enough that they soon follow a face that goes on changing.
MAX_LEARNED_VIEWS = 3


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


def by_name(people: Iterable[Person]) -> list[Person]:
    return natsorted(people, key=lambda person: person.name, alg=ns.IGNORECASE)


class Gallery:
    """One SQLite file, made on the first write. It holds nothing open and may be shared between threads.

    As in SQLite, the path ":memory:" gives a gallery that is never written to disk. The `passphrase` opens an
    encrypted gallery, and encrypts a new one.
    """

    def __init__(self, path: str | Path | None = None, passphrase: str | None = None) -> None:
        self.path = default_gallery_path() if path is None else Path(path)
        self._file = (
            MemoryFile() if self.path == MEMORY else GalleryFile(_checked_path(self.path), passphrase)
        )

    def is_encrypted(self) -> bool:
        return self._file.is_encrypted()

    def unlock(self, passphrase: str) -> None:
        """Give an open gallery its passphrase, after a `PassphraseError`. A wrong one raises another."""
        self._file.unlock(passphrase)

    def encrypt(self, passphrase: str) -> None:
        """Without the passphrase, the people are then lost."""
        if self.is_encrypted():
            raise GalleryError(
                f"{self.path} is already encrypted; to change its passphrase, decrypt it first."
            )
        if not passphrase:
            raise GalleryError("The passphrase is empty; give at least one character.")
        self._file.convert(passphrase)

    def decrypt(self) -> None:
        if not self.is_encrypted():
            raise GalleryError(f"{self.path} is not encrypted, so there is nothing to do.")
        self._file.convert(None)

    def revision(self) -> str:
        """Differs after every change, whichever process made it. Cheap enough to ask for each frame."""
        return self._file.revision()

    def is_own_change(self, revision: str) -> bool:
        """Whether the calling thread made this revision."""
        return committed_by_this_thread(revision)

    def is_empty(self) -> bool:
        with self._file.reading() as database:
            return database.execute("SELECT 1 FROM people").fetchone() is None

    def people(self) -> list[Person]:
        with self._file.reading() as database:
            return by_name(rows.read_people(database))

    def stored_name(self, name: str) -> str | None:
        """How the gallery spells this name, if it is enrolled."""
        with self._file.reading() as database:
            return _lookup(database, name)

    def views(self, name: str) -> list[View]:
        with self._file.reading() as database:
            return [row.unpacked() for row in rows.read_views(database, self._find(database, name))]

    def has_views_from(self, camera: str) -> bool:
        with self._file.reading() as database:
            return rows.has_views_from(database, camera)

    def view_digests(self) -> dict[str, str]:
        """For each name, the digests of its views separated by spaces: a quick way to see who has changed."""
        with self._file.reading() as database:
            return rows.read_digests(database)

    def add(
        self,
        name: str,
        views: Sequence[View],
        normalized_mm: np.ndarray,
        force: bool = False,
        recognizer: Recognizer | None = None,
    ) -> int:
        """Enroll a person, or add to one who is known. Returns how many of the views were new.

        Someone else's views are refused, unless forced. Without a `recognizer`, one is loaded to tell.
        """
        now, portrait = datetime.now(UTC).replace(microsecond=0), rows.pack_portrait(normalized_mm)
        cleaned, packed = clean_name(name), [*map(ViewRow.of, views)]
        with self._file.writing() as database:
            person = Person(_lookup(database, name) or cleaned, len(views), now, portrait)
            if not force and _joins_two_people(database, person.name, packed, recognizer):
                raise _mixed_people([person.name])
            return rows.write_person(database, person, packed)

    def note_visit(self, name: str, seen_at: datetime, view: View | None = None) -> None:
        """Keep when a person was last seen, and any view that was learned. It replaces the oldest such."""
        self._require([name])
        with self._file.writing() as database:
            (person,) = rows.read_people(database, self._find(database, name))
            rows.write_last_seen(database, person.name, seen_at.astimezone(UTC).replace(microsecond=0))
            if view:
                rows.write_person(database, person, [ViewRow.of(replace(view, learned=True))])
                rows.drop_oldest_learned(database, person.name, MAX_LEARNED_VIEWS)

    def rename(self, old: str, new: str) -> None:
        new = clean_name(new)
        self._require([old])
        with self._file.writing() as database:
            old = self._find(database, old)
            if new != old and set(StoredNames(rows.read_names(database)).alike(new)) - {old}:
                raise NameConflictError(f"'{new}' is already enrolled; choose another name.")
            database.execute("UPDATE people SET name = ? WHERE name = ?", (new, old))

    def remove(self, name: str, *others: str) -> None:
        """Erase people, all or none, leaving none of their bytes in the file."""
        names = self._require([name, *others])
        with self._file.rebuilding() as (old, new):
            # Again, since another program may have renamed them while this one waited for the lock.
            rows.copy_all_but(old, new, {self._find(old, one) for one in names})

    def remove_view(self, name: str, view: View, normalized_mm: np.ndarray) -> None:
        """Erase one of a person's `views` as thoroughly. The portrait is to be fused from the others."""
        self._require([name])
        with self._file.rebuilding() as (old, new):
            name = self._find(old, name)
            view_ids = rows.read_view_ids(old, name)
            if (digest := ViewRow.of(view).digest) not in view_ids:
                raise GalleryError(f"'{name}' no longer has that view.")
            if all(rows.is_learned(other) for other in view_ids if other != digest):
                raise GalleryError(
                    f"That is the only view that '{name}' enrolled; remove the person instead."
                )
            rows.copy_all_but(old, new, (), {view_ids[digest]})
            rows.write_portrait(new, name, rows.pack_portrait(normalized_mm))

    def embeddings(self, recognizer: Recognizer, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """The embeddings (views, D) of the enrolled views of everyone, or of these stored names.

        Views that this recognizer has not seen are measured anew.
        """
        loaded = self.load_embeddings(recognizer, self._names() if names is None else names)
        return {name: views for name, views in loaded if views.size}

    def load_embeddings(
        self, recognizer: Recognizer, names: Sequence[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """The embeddings of these stored names, a person at a time; empty where no view is usable."""
        return EmbeddingLoader(self._file, recognizer).load(names)

    def learned_embeddings(self, recognizer: Recognizer, names: Sequence[str]) -> dict[str, np.ndarray]:
        """As `embeddings`, of the learned views."""
        loaded = EmbeddingLoader(self._file, recognizer).load(names, learned=True)
        return {name: views for name, views in loaded if views.size}

    def export_to(self, path: str | Path, names: Sequence[str] = (), overwrite: bool = False) -> list[str]:
        """Write these people, or everyone, to a gallery file of their own. Returns their names.

        It is encrypted if this one is, with the same passphrase.
        """
        path = _checked_path(Path(path))
        if self._is_at(path):
            raise GalleryError(f"{path} is the gallery itself; export to another file.")
        check_replaceable([path], overwrite, is_gallery_file, GalleryError)
        chosen = self._require(names) or natsorted(self._names(), alg=ns.IGNORECASE)
        if not chosen:
            raise GalleryError(f"Nobody is enrolled in {self.path}; enroll someone before exporting.")
        with private_file(path) as draft, GalleryFile(draft, self._file.passphrase()).writing() as database:
            for person, views in self._verified(chosen):
                rows.write_person(database, person, views)
        return chosen

    def import_from(
        self,
        path: str | Path,
        on_conflict: OnConflict = OnConflict.FAIL,
        force: bool = False,
        recognizer: Recognizer | None = None,
        passphrase: str | None = None,
    ) -> ImportReport:
        """Take in everyone from an export or another gallery, or nobody. A merge is checked as in `add`.

        Without a `passphrase`, an encrypted file is opened with this gallery's own.
        """
        other = Gallery(path, passphrase or self._file.passphrase())
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path, it never raises
            raise GalleryError(f"{path} is not a file that can be read; give an export or another gallery.")
        if self._is_at(other.path):
            raise GalleryError(f"{path} is the gallery itself; import another file.")
        arrivals = natsorted(other._names(), alg=ns.IGNORECASE)
        if not arrivals:
            raise GalleryError(f"{path} holds nobody; give an export or another gallery.")
        with self._file.writing(other.path.stat().st_size) as database:
            present = rows.read_names(database)
            targets = _import_targets(arrivals, present)
            shared = tuple(filter(set(present).__contains__, targets.values()))
            if shared and on_conflict == OnConflict.FAIL:
                raise NameConflictError(
                    f"Already enrolled: {listed(shared)}. Nothing was imported; "
                    "rename them, or choose to skip or merge them.",
                    option="on_conflict",
                )
            merging, known = on_conflict == OnConflict.MERGE, set(shared)
            taken = [name for name, target in targets.items() if merging or target not in known]
            if checking := merging and shared and not force:
                recognizer = recognizer or load_recognizer(device="cpu")
            mixed = []
            for name, (person, views) in zip(taken, other._verified(taken), strict=True):
                if checking and _joins_two_people(database, targets[name], views, recognizer):
                    mixed.append(targets[name])
                rows.write_person(database, replace(person, name=targets[name]), views)
            if mixed:
                raise _mixed_people(mixed)
        added = tuple(name for name in targets.values() if name not in known)
        return ImportReport(added, merged=shared if merging else (), skipped=() if merging else shared)

    def _is_at(self, path: Path) -> bool:
        try:
            return path.samefile(self.path)
        except OSError:
            return False

    def _names(self) -> list[str]:
        with self._file.reading() as database:
            return rows.read_names(database)

    def _verified(self, names: Sequence[str]) -> Iterator[tuple[Person, list[ViewRow]]]:
        """For copying. Everything is unpacked once, so that no damage is passed on."""
        groups = (names[start : start + PEOPLE_PER_COPY] for start in range(0, len(names), PEOPLE_PER_COPY))
        return chain.from_iterable(in_order(self._read_verified, groups))

    def _read_verified(self, names: Sequence[str]) -> list[tuple[Person, list[ViewRow]]]:
        with self._file.reading() as database:
            people = [rows.read_people(database, self._find(database, name))[0] for name in names]
            copies = [(person, rows.read_views(database, person.name)) for person in people]
            for person, views in copies:
                check_text(person.name)
                rows.unpack_portrait(person.portrait)
                for view in views:
                    view.unpacked()
            return copies

    def _require(self, names: Iterable[str]) -> list[str]:
        """Look before writing, so that a mistyped path does not leave an empty gallery behind."""
        with self._file.reading() as database:
            return list(dict.fromkeys(self._find(database, name) for name in names))

    def _find(self, database: sqlite3.Connection, name: str) -> str:
        if (found := _lookup(database, name)) is None:
            raise NotEnrolledError(f"'{spelled_out(name)}' is not in {self.path}; check its spelling.")
        return found


def _checked_path(path: Path) -> Path:
    """What SQLite would not take for a file's name must not become one."""
    if path == MEMORY or str(path).startswith("file:"):
        raise GalleryError(f"{path} is SQLite's notation, not the name of a file; give a plain path.")
    return path


def _joins_two_people(
    database: sqlite3.Connection, name: str, views: Sequence[ViewRow], recognizer: Recognizer | None
) -> bool:
    """Asked within the transaction that stores the views, so that the person cannot change meanwhile."""
    present = rows.read_view_ids(database, name)
    if not present or not (new := [row.unpacked() for row in views if row.digest not in present]):
        return False
    earlier = [row.unpacked() for row in rows.read_views(database, name)]
    return bool(misfits(recognizer or load_recognizer(device="cpu"), new, earlier))


def _mixed_people(names: Sequence[str]) -> MixedPeopleError:
    quoted = listed(f"'{name}'" for name in names)
    return MixedPeopleError(
        f"The new views of {quoted} show another person than the enrolled ones. Nothing was stored; "
        "rename one of the two people, or force it.",
        option="force",
    )


def _lookup(database: sqlite3.Connection, name: str) -> str | None:
    # The exact spelling needs only the index. SQLite cannot be given a lone surrogate.
    if (
        name == spelled_out(name)
        and database.execute("SELECT 1 FROM people WHERE name = ?", (name,)).fetchone()
    ):
        return name
    return StoredNames(rows.read_names_near(database, spelled_out(comparison_key(name)))).find(name)


def _import_targets(arrivals: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """The name that each arrival gets: that of the person here who looks the same, or else their own.

    People whom the imported file keeps apart stay apart, however alike their names look.
    """
    stored, exact, taken = StoredNames(present), set(present), set(arrivals)
    targets = {}
    for name in arrivals:
        free = [] if name in exact else [alike for alike in stored.alike(name) if alike not in taken]
        targets[name] = free[0] if free else name
        taken.add(targets[name])
    return targets
