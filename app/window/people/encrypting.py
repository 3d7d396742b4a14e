"""Encrypting, unlocking and decrypting the user's own gallery."""

from collections.abc import Callable
from contextlib import suppress

from app.live.session import Session
from app.window.tasks import Tasks
from recognition.errors import GalleryError, PassphraseError
from ui import dialogs
from ui.main_window import MainWindow


class Encrypting:
    def __init__(self, window: MainWindow, session: Session, tasks: Tasks) -> None:
        self._window, self._session, self._tasks = window, session, tasks
        window.file_menu.aboutToShow.connect(self._offer)
        window.encrypt.triggered.connect(self._encrypt)
        window.unlock.triggered.connect(self.unlock)
        window.decrypt.triggered.connect(self._decrypt)

    def unlock(self) -> bool:
        """Asks for the passphrase if one is needed. Returns False if the user gives up."""
        if self._is_locked():
            if not self._ask(f"{self._session.gallery.path} is encrypted.", "Unlock"):
                return False
            self._session.look_again()
        return True

    def _offer(self) -> None:
        encrypted = self._session.gallery.is_encrypted()
        self._window.encrypt.setVisible(not encrypted)
        self._window.decrypt.setVisible(encrypted)
        # Another program may have encrypted it since the start.
        self._window.unlock.setVisible(self._is_locked())

    def _is_locked(self) -> bool:
        # Any other trouble with the gallery is reported where it is used.
        with suppress(GalleryError):
            try:
                if self._session.gallery.is_encrypted():
                    self._session.gallery.revision()
            except PassphraseError:
                return True
        return False

    def _ask(self, question: str, answer: str) -> bool:
        trouble, parent = "", self._window if self._window.isVisible() else None
        while passphrase := dialogs.ask_passphrase(parent, question, answer, trouble):
            try:
                self._session.gallery.unlock(passphrase)
            except GalleryError as error:
                trouble = str(error)
            else:
                return True
        return False

    def _encrypt(self) -> None:
        gallery = self._session.gallery
        question = (
            "If you lose the passphrase, you lose everyone in the gallery. It cannot be recovered.\n\n"
            f"This encrypts {gallery.path} and its later exports, but no log or recording."
        )
        if passphrase := dialogs.ask_passphrase(self._window, question, "Encrypt", twice=True):
            self._convert(lambda: gallery.encrypt(passphrase), "The gallery is encrypted.")

    def _decrypt(self) -> None:
        """It asks again, since a kiosk stands unlocked all day."""
        gallery = self._session.gallery
        if self._ask(f"Decrypt {gallery.path}? Whoever gets the file can then read it.", "Decrypt"):
            self._convert(gallery.decrypt, "The gallery is no longer encrypted.")

    def _convert(self, work: Callable[[], None], news: str) -> None:
        """Between two frames, or one would meet the new file before its key."""
        self._tasks.after(self._session.between_frames(work), lambda _: self._window.notice.tell(news))
