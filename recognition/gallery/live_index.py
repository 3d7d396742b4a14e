"""A gallery index that follows changes to the gallery without holding up a running identification."""

import logging
import math
import threading
from collections.abc import Iterator
from pathlib import Path
from time import monotonic

import numpy as np

from recognition.gallery.gallery import Gallery
from recognition.gallery.learning import LearnedIndex
from recognition.gallery.rows import is_learned
from recognition.gallery.view import is_classical
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex

# The time that one frame gives to loading new people.
LOAD_BUDGET_S = 0.25
# A caller that was away for longer is not following a video, and waits until everyone is loaded.
IDLE_S = 2.0
_log = logging.getLogger(__name__)


class LiveIndex:
    """Whoever is removed or renamed leaves the index at once. Only new and changed people are read."""

    def __init__(self, recognizer: Recognizer, gallery: Gallery) -> None:
        self._recognizer, self._gallery = recognizer, gallery
        self._revision: str | None = None
        self._enrolled: dict[str, str] = {}
        """Each person's view digests, as of `_revision`."""
        self._loaded: dict[str, tuple[str, np.ndarray]] = {}
        """Each person's view digests and embeddings, as they were read."""
        self._learned: dict[str, np.ndarray] = {}
        """The embeddings of learned views, which only the deep method uses."""
        self._arrivals: Iterator[tuple[str, np.ndarray]] | None = None
        self._index = GalleryIndex(recognizer, {})
        self._used_at_s, self._is_stored = -math.inf, False
        self._lock = threading.Lock()
        self.current()

    @property
    def loading(self) -> bool:
        """Whether some people are still missing from the index."""
        return self._arrivals is not None

    def current(self) -> GalleryIndex:
        with self._lock:
            return self._updated()

    def _updated(self) -> GalleryIndex:
        started_s = monotonic()
        deadline_s = math.inf if started_s - self._used_at_s > IDLE_S else started_s + LOAD_BUDGET_S
        outdated = False
        try:
            # Read first: a change made during the load then shows as another revision.
            if (revision := self._gallery.revision()) != self._revision:
                outdated = self._follow_change()
                self._revision = revision
                if self._gallery.is_own_change(revision):
                    deadline_s = math.inf
            if self._arrivals is not None and self._load(self._arrivals, deadline_s):
                self._arrivals, outdated = None, True
            if outdated:
                people = ((name, self._loaded[name][1]) for name in self._enrolled if name in self._loaded)
                enrolled = {name: views for name, views in people if views.size}
                self._index = LearnedIndex(self._recognizer, enrolled, self._learned)
        except BaseException:
            # Start afresh next time, so that no half-applied change leaves a removed person in the index.
            self._index = GalleryIndex(self._recognizer, {})
            self._revision, self._enrolled, self._loaded, self._arrivals = None, {}, {}, None
            self._learned = {}
            raise
        self._used_at_s = monotonic()
        return self._index

    def _follow_change(self) -> bool:
        """Drop who has left and queue who has arrived. Returns whether the index must be built again now."""
        enrolled = self._gallery.view_digests()
        if enrolled == self._enrolled:
            return False
        path, was_stored = self._gallery.path, self._is_stored
        self._is_stored = _has_content(path)
        if was_stored and not self._is_stored:
            _log.warning("%s was deleted or emptied, so its people are Unknown until it is back.", path)
        before, self._enrolled, was_loading = self._enrolled, enrolled, self.loading
        self._learned = {
            name: views for name, views in self._learned.items() if enrolled.get(name) == before.get(name)
        }
        left = [
            name for name, (digests, _) in self._loaded.items() if not _keeps(enrolled.get(name, ""), digests)
        ]
        for name in left:
            del self._loaded[name]
        known = {name: digests for name, (digests, _) in self._loaded.items()}
        changed = [name for name, digests in enrolled.items() if known.get(name) != digests]
        learners = [name for name in changed if is_learned(enrolled[name]) and name not in self._learned]
        if learners and not is_classical(self._recognizer):
            self._learned |= self._gallery.learned_embeddings(self._recognizer, learners)
        self._arrivals = self._gallery.load_embeddings(self._recognizer, changed) if changed else None
        return bool(left) or (was_loading and not changed)

    def _load(self, arrivals: Iterator[tuple[str, np.ndarray]], deadline_s: float) -> bool:
        """Load at least one person. Returns whether that was everyone."""
        for name, embeddings in arrivals:
            self._loaded[name] = self._enrolled[name], embeddings
            if monotonic() > deadline_s:
                return False
        return True


def _has_content(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except OSError:
        return False


def _keeps(digests: str, earlier: str) -> bool:
    """Whether a name still has all its earlier views. If not, it has gone to someone else, or to nobody."""
    return digests == earlier or set(earlier.split()) <= set(digests.split())
