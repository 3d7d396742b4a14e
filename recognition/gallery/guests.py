"""Guest mode: a gallery whose new people live in memory only."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recognition.errors import GalleryError, NameConflictError
from recognition.gallery.gallery import Gallery, ImportReport, by_name
from recognition.gallery.memory import MEMORY
from recognition.gallery.names import clean_name
from recognition.gallery.rows import Person
from recognition.gallery.view import View
from recognition.recognizer import Recognizer


class GuestGallery(Gallery):
    """The people of a stored gallery, who stay there and are changed there, and guests beside them."""

    def __init__(self, hosts: Gallery) -> None:
        super().__init__(hosts.path)
        self._file, self.hosts, self.guests = hosts._file, hosts, Gallery(MEMORY)

    def is_guest(self, name: str) -> bool:
        return self.guests.stored_name(name) is not None

    def revision(self) -> str:
        return f"{self.hosts.revision()} {self.guests.revision()}"

    def is_empty(self) -> bool:
        return self.guests.is_empty() and self.hosts.is_empty()

    def people(self) -> list[Person]:
        return by_name({one.name: one for one in (*self.hosts.people(), *self.guests.people())}.values())

    def stored_name(self, name: str) -> str | None:
        return self._home_of(name).stored_name(name)

    def views(self, name: str) -> list[View]:
        return self._home_of(name).views(name)

    def view_digests(self) -> dict[str, str]:
        return self.hosts.view_digests() | self.guests.view_digests()

    def add(self, name: str, *arguments: Any, **options: Any) -> int:
        self.check_free(name)
        return self.guests.add(name, *arguments, **options)

    def check_free(self, name: str) -> None:
        """A guest cannot take the name of someone who is stored, nor add to them."""
        if not self.is_guest(name) and (host := self.hosts.stored_name(clean_name(name))):
            raise NameConflictError(
                f"'{host}' is enrolled for good; choose another name, or leave guest mode."
            )

    def note_visit(self, name: str, *arguments: Any, **options: Any) -> None:
        self._home_of(name).note_visit(name, *arguments, **options)

    def rename(self, old: str, new: str) -> None:
        home = self._home_of(old)
        if taken := (self.hosts if home is self.guests else self.guests).stored_name(clean_name(new)):
            raise NameConflictError(f"'{taken}' is already enrolled; choose another name.")
        home.rename(old, new)

    def remove(self, name: str, *others: str) -> None:
        homes = {one: self._home_of(one) for one in (name, *others)}
        for home in (self.hosts, self.guests):
            if names := [one for one in homes if homes[one] is home]:
                home.remove(*names)

    def remove_view(self, name: str, view: View, normalized_mm: np.ndarray) -> None:
        self._home_of(name).remove_view(name, view, normalized_mm)

    def load_embeddings(
        self, recognizer: Recognizer, names: Sequence[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        guests = set(self.guests._names())
        yield from self.guests.load_embeddings(recognizer, [name for name in names if name in guests])
        yield from self.hosts.load_embeddings(recognizer, [name for name in names if name not in guests])

    def learned_embeddings(self, recognizer: Recognizer, names: Sequence[str]) -> dict[str, np.ndarray]:
        hosts = [name for name in names if not self.is_guest(name)]
        return self.hosts.learned_embeddings(recognizer, hosts) | self.guests.learned_embeddings(
            recognizer, names
        )

    def export_to(self, path: str | Path, names: Sequence[str] = (), overwrite: bool = False) -> list[str]:
        """Everyone means everyone but the guests."""
        for name in names:
            self.check_storable(name)
        return self.hosts.export_to(path, names, overwrite)

    def import_from(self, *arguments: Any, **options: Any) -> ImportReport:
        return self.hosts.import_from(*arguments, **options)

    def check_storable(self, name: str) -> None:
        if self.is_guest(name):
            raise GalleryError(f"'{name}' is a guest, and nothing of a guest is written to disk.")

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self.hosts._names(), *self.guests._names()]))

    def _home_of(self, name: str) -> Gallery:
        return self.guests if self.is_guest(name) else self.hosts
