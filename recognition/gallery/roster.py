"""Who is enrolled, and who has been renamed or removed, by whichever program."""

from contextlib import suppress

from recognition.errors import GalleryError
from recognition.gallery.gallery import Gallery


class Roster:
    """People are told by their views, which a renaming keeps."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._revision: str | None = None
        self._digests: dict[str, str] = {}
        self.changes()

    def __contains__(self, name: str | None) -> bool:
        return name in self._digests

    def changes(self) -> dict[str, str | None]:
        """The new name of everyone whose name has changed since the last call; None for the removed."""
        before = self._digests
        # A gallery that cannot be read has lost nobody, and identifying reports it.
        with suppress(GalleryError):
            if (revision := self.gallery.revision()) != self._revision:
                self._digests, self._revision = self.gallery.view_digests(), revision
        if (now := self._digests) is before:
            return {}
        owners = {view: name for name in now if now[name] != before.get(name) for view in now[name].split()}
        return {
            name: next((owners[view] for view in views.split() if view in owners), None)
            for name, views in before.items()
            if set(views.split()).isdisjoint(now.get(name, "").split())
        }
