"""A gallery index that follows changes to the gallery."""

from recognition.gallery.gallery import Gallery
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex


class LiveIndex:
    def __init__(self, recognizer: Recognizer, gallery: Gallery) -> None:
        self._recognizer, self._gallery = recognizer, gallery
        self._revision: str | None = None
        self.current()

    def current(self) -> GalleryIndex:
        # Read first: a change made during the load then shows as another revision.
        if (revision := self._gallery.revision()) != self._revision:
            self._index = GalleryIndex(self._recognizer, self._gallery.embeddings(self._recognizer))
            self._revision = revision
        return self._index
