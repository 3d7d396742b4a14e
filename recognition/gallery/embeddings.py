"""People's embeddings for one recognizer: read from the gallery, or computed from the stored views."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recognition.errors import GalleryError, GalleryLockedError
from recognition.gallery import rows
from recognition.gallery.database import GalleryFile
from recognition.parallel import THREADS, in_order
from recognition.recognizer import Recognizer, TrainsPersonModels
from recognition.threads import one_thread

# Computing this many embeddings takes long enough to need explaining.
MANY_VIEWS = 300
# Keeps each read short: a writer that waits for one reader makes all other readers wait too.
PEOPLE_PER_READ = 64
_log = logging.getLogger(__name__)

_Measured = tuple[list[np.ndarray | None], dict[rows.ViewRow, np.ndarray], bytes | None]
"""The embeddings of all a person's views, those of them that are new, and any new portrait."""


@dataclass(eq=False)
class EmbeddingLoader:
    file: GalleryFile
    recognizer: Recognizer
    writable: bool = True

    def load(self, names: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Each person's usable embeddings (views, D), which may be none. No lock is held between items."""
        version = self.recognizer.version
        with self.file.reading() as database:
            missing = rows.count_views_without(database, version)
        if missing >= MANY_VIEWS:
            _log.warning(
                "Measuring %d stored views for this method, which is slow but happens once.", missing
            )
        trainer = self.recognizer if isinstance(self.recognizer, TrainsPersonModels) else None
        for start in range(0, len(names), PEOPLE_PER_READ):
            some = names[start : start + PEOPLE_PER_READ]
            with self.file.reading() as database:
                models = {
                    name: (
                        rows.read_person_model(database, name, version),
                        rows.read_view_ids(database, name),
                    )
                    for name in (some if trainer else ())
                }
                batch = [
                    (
                        name,
                        rows.read_vectors(database, name, version),
                        rows.portrait_was_overwritten(database, name, version),
                    )
                    for name in some
                ]
            stale = {
                name: overwritten
                for name, vectors, overwritten in batch
                if overwritten or any(vector is None for vector in vectors)
            }
            measured = self._measured([*stale.items()])
            for name, vectors, _ in batch:
                if name in stale:
                    vectors, fresh, portrait = next(measured)
                    self._store(name, fresh, portrait)
                usable = np.array([vector for vector in vectors if vector is not None and vector.size])
                if vectors and not usable.size:
                    _log.warning("No stored view of '%s' is usable by this method; enroll them again.", name)
                if trainer and usable.size:
                    stored, digests = models[name]
                    if (model := trainer.person_model(usable, stored)) is not stored:
                        self._store_model(name, digests, model)
                yield name, usable

    def _measured(self, people: list[tuple[str, bool]]) -> Iterator[_Measured]:
        """A few at a time, so that no work goes on once the caller has had enough for one frame."""
        for start in range(0, len(people), THREADS):
            # Held here, since BLAS would get its threads back as soon as the first worker had finished.
            with one_thread():
                some = list(in_order(lambda task: self._measure(*task), people[start : start + THREADS]))
            yield from some

    def _measure(self, name: str, restore_portrait: bool) -> _Measured:
        version = self.recognizer.version
        with self.file.reading() as database:
            stored = {row: row.unpacked() for row in rows.read_views(database, name)}
        faces = {
            row: view.measure(self.recognizer)
            for row, view in stored.items()
            if restore_portrait or version not in view.embeddings
        }
        fresh = {
            row: np.empty(0, np.float32) if face is None else face.embedding for row, face in faces.items()
        }
        usable = [face for face in faces.values() if face is not None]
        portrait = None
        if restore_portrait and usable:
            portrait = rows.pack_portrait(self.recognizer.fuse(usable)[1])
        return [view.embeddings.get(version, fresh.get(row)) for row, view in stored.items()], fresh, portrait

    def _store(self, name: str, vectors: dict[rows.ViewRow, np.ndarray], portrait: bytes | None) -> None:
        def write(database: sqlite3.Connection) -> None:
            for row, vector in vectors.items():
                rows.cache_vector(database, name, row, self.recognizer.version, vector)
            if portrait is not None:
                rows.restore_portrait(database, name, list(vectors), portrait)

        self._cache(write, visible=portrait is not None)

    def _store_model(self, name: str, digests: Collection[str], model: np.ndarray) -> None:
        version = self.recognizer.version
        self._cache(lambda database: rows.cache_person_model(database, name, digests, version, model))

    def _cache(self, write: Callable[[sqlite3.Connection], None], visible: bool = False) -> None:
        if not self.writable:
            return
        try:
            with self.file.caching(visible) as database:
                write(database)
        except GalleryLockedError:
            _log.info("The gallery is being changed, so some embeddings will be computed again next time.")
        except GalleryError as error:
            self.writable = False
            _log.warning("Stored views will be measured again next time: %s", error)
