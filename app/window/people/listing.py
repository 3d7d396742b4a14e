"""Keeps the list of people in step with the gallery, and carries out changes to it."""

import time
from collections.abc import Callable, Collection

from PySide6.QtWidgets import QFileDialog, QInputDialog

from app.live.session import Session
from app.window.tasks import Tasks
from recognition.errors import MixedPeopleError, NameConflictError
from recognition.gallery.gallery import Gallery, ImportReport, OnConflict
from recognition.gallery.guests import GuestGallery
from recognition.gallery.rows import Person
from sensors.plural import count
from ui import dialogs
from ui.main_window import MainWindow

# Another process, such as `depthface enroll`, may change the gallery too.
WATCH_PERIOD_S = 0.5
_GALLERY_FILES = "DepthFace people (*.sqlite);;All files (*)"
_NAMES_IN_A_QUESTION = 5


class PeopleEditing:
    def __init__(self, window: MainWindow, session: Session, tasks: Tasks) -> None:
        self._window, self._panel, self._session, self._tasks = window, window.people, session, tasks
        self._gallery: Gallery | None = None
        """The one that the list shows, and so the one that its buttons change."""
        self._people: dict[str, Person] = {}
        self._revision: str | None = None
        self._reading, self._read_at_s = False, 0.0
        self._panel.rename_button.clicked.connect(self._rename)
        self._panel.delete_button.clicked.connect(self._delete)
        self._panel.export_button.clicked.connect(self._export)
        self._panel.import_button.clicked.connect(self._import)

    def find(self, name: str) -> Person | None:
        return self._people.get(name)

    def watch_gallery(self) -> None:
        gallery = self._session.feed.gallery
        if gallery is not self._gallery:
            self._gallery, self._revision, self._read_at_s = gallery, None, 0.0
            self._show([])
        self._panel.setEnabled(gallery is not None)
        if gallery is None or self._reading or time.monotonic() < self._read_at_s + WATCH_PERIOD_S:
            return
        self._reading, known = True, self._revision

        def read() -> tuple[str, list[Person] | None]:
            revision = gallery.revision()
            return revision, None if revision == known else gallery.people()

        def finish(revision: str | None, people: list[Person] | None) -> None:
            self._reading, self._read_at_s = False, time.monotonic()
            if gallery is self._gallery and people is not None:
                self._revision = revision
                self._show(people)
                self._session.look_again()

        def fail(message: str) -> None:
            finish(None, None)
            self._panel.empty.say("The gallery cannot be read", message)

        self._tasks.after(self._tasks.start(read), lambda found: finish(*found), fail)

    def _show(self, people: list[Person]) -> None:
        self._people = {person.name: person for person in people}
        self._panel.show_people(people, self._gallery is not self._session.gallery, self._guests())

    def _guests(self) -> Collection[str]:
        return self._gallery.guests.view_digests().keys() if isinstance(self._gallery, GuestGallery) else ()

    def _change(self, work: Callable[[], object], news: str) -> None:
        self._tasks.run(work, lambda _: self._window.notice.tell(news))

    def _rename(self) -> None:
        gallery, (old,) = self._gallery, self._panel.selected_names()
        new, accepted = QInputDialog.getText(self._window, "Rename", "New name", text=old)
        if gallery and accepted:
            self._change(lambda: gallery.rename(old, new), f"Renamed {old} to {new}.")

    def _delete(self) -> None:
        gallery, names = self._gallery, self._panel.selected_names()
        who = ", ".join(names) if len(names) <= _NAMES_IN_A_QUESTION else f"{len(names)} people"
        question = f"Delete {who}? Their stored views are erased, and this cannot be undone."
        if gallery and dialogs.choose(self._window, question, "Delete"):
            self._change(lambda: gallery.remove(*names), f"Deleted {who}.")

    def _export(self) -> None:
        gallery, names = self._gallery, self._panel.selected_names()
        path, _ = QFileDialog.getSaveFileName(self._window, "Export people", "people.sqlite", _GALLERY_FILES)
        if gallery and path:
            who = count(len(names or self._people.keys() - set(self._guests())), "person", "people")
            # The dialog has already asked before replacing a file.
            self._change(lambda: gallery.export_to(path, names, overwrite=True), f"Exported {who} to {path}.")

    def _import(self) -> None:
        gallery = self._gallery
        path, _ = QFileDialog.getOpenFileName(self._window, "Import people", "", _GALLERY_FILES)
        if gallery and path:
            self._import_from(gallery, path, OnConflict.FAIL)

    def _import_from(self, gallery: Gallery, path: str, on_conflict: OnConflict, force: bool = False) -> None:
        def report(done: ImportReport) -> None:
            self._window.notice.tell(
                f"Imported: {len(done.added)} added, {len(done.merged)} merged, {len(done.skipped)} skipped."
            )

        def fail(message: str) -> None:
            if isinstance(attempt.exception(), NameConflictError):
                question = "Some of these names are enrolled. Skip those people, or merge their views?"
                if answer := dialogs.choose(self._window, question, "Skip", "Merge"):
                    self._import_from(gallery, path, OnConflict(answer.lower()))
            elif not isinstance(attempt.exception(), MixedPeopleError):
                self._window.notice.warn(message)
            elif dialogs.choose(self._window, message, "Merge anyway"):
                self._import_from(gallery, path, on_conflict, force=True)

        recognizer = self._session.recognizer
        attempt = self._tasks.start(lambda: gallery.import_from(path, on_conflict, force, recognizer))
        self._tasks.after(attempt, report, fail)
