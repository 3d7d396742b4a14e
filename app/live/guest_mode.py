"""Whether new people are guests, who are kept in memory only."""

from pathlib import Path

from recognition.gallery.gallery import Gallery
from recognition.gallery.guests import GuestGallery


class GuestMode:
    def __init__(self) -> None:
        self.on = False
        self._galleries: dict[Path, GuestGallery] = {}

    def switch(self, on: bool) -> None:
        """Any change forgets the guests."""
        if on != self.on:
            self.on, self._galleries = on, {}

    def over(self, stored: Gallery) -> Gallery:
        """The gallery to use in place of a stored one. It is the same for as long as the mode lasts."""
        if not self.on:
            return stored
        return self._galleries.get(stored.path) or self._galleries.setdefault(
            stored.path, GuestGallery(stored)
        )

    def has_guests(self) -> bool:
        return any(not gallery.guests.is_empty() for gallery in list(self._galleries.values()))
