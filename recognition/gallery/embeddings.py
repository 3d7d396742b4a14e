"""People's embeddings for one recognizer: read from the gallery, or computed from the stored views."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from recognition.errors import GalleryError, GalleryLockedError
from recognition.gallery import rows
from recognition.gallery.database import GalleryFile
from recognition.gallery.view import fused, is_classical
from recognition.parallel import THREADS, in_order
from recognition.recognizer import Recognizer, TrainsPersonModels

# Computing this many embeddings takes long enough to need explaining.
MANY_VIEWS = 300
# Keeps each read short: a writer that waits for one reader makes all other readers wait too.
PEOPLE_PER_READ = 64
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class EmbeddingLoader:
    file: GalleryFile
    recognizer: Recognizer
    writable: bool = True

    def load(self, names: Sequence[str], learned: bool = False) -> Iterator[tuple[str, np.ndarray]]:
        """The embeddings (views, D) of each person's usable enrolled or learned views, which may be none.

        No lock is held between items.
        """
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
                people = {name: rows.read_vectors(database, name, version) for name in some}
                models = {name: rows.read_person_model(database, name, version) for name in some if trainer}
            stale = [name for name in people if any(vector is None for vector in people[name].values())]
            measured = self._measured(stale)
            for name, vectors in people.items():
                if name in stale:
                    vectors, portrait = next(measured)
                    self._cache(rows.cache_vectors, name, version, vectors, portrait)
                asked = [one for digest, one in vectors.items() if rows.is_learned(digest) == learned]
                usable = np.array([one for one in asked if one is not None and one.size])
                if asked and not usable.size and not learned:
                    _log.warning("No stored view of '%s' is usable by this method; enroll them again.", name)
                elif usable.size and trainer:
                    model = trainer.person_model(usable, models[name])
                    if model is not models[name]:
                        self._cache(rows.cache_person_model, name, version, vectors.keys(), model)
                yield name, usable

    def _measured(self, names: Sequence[str]) -> Iterator[tuple[rows.Vectors, bytes | None]]:
        """A few at a time, so that no work goes on once the caller has had enough for one frame."""
        for start in range(0, len(names), THREADS):
            yield from list(in_order(self._measure, names[start : start + THREADS]))

    def _measure(self, name: str) -> tuple[rows.Vectors, bytes | None]:
        """All of a person's embeddings, and a new portrait if the deep method had seen none of the views."""
        recognizer, version = self.recognizer, self.recognizer.version
        with self.file.reading() as database:
            views = {row.digest: row.unpacked() for row in rows.read_views(database, name)}
        vectors = {digest: view.embeddings.get(version) for digest, view in views.items()}
        faces = {digest: views[digest].measure(recognizer) for digest in views if vectors[digest] is None}
        vectors |= {digest: face.embedding if face else np.empty(0) for digest, face in faces.items()}
        usable = [face for face in faces.values() if face]
        if usable and len(faces) == len(views) and not is_classical(recognizer):
            return vectors, rows.pack_portrait(fused(recognizer, usable)[1])
        return vectors, None

    def _cache(self, write: Callable[..., None], *arguments: object) -> None:
        if not self.writable:
            return
        try:
            with self.file.caching() as database:
                write(database, *arguments)
        except GalleryLockedError:
            _log.info("The gallery is being changed, so some embeddings will be computed again next time.")
        except GalleryError as error:
            self.writable = False
            _log.warning("Stored views will be measured again next time: %s", error)
