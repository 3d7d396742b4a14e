"""Keeps the list of people in step with the gallery, and carries out changes to it."""

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog, QInputDialog

from app.live.session import Session
from app.window.tasks import Tasks
from recognition.errors import MixedPeopleError, NameConflictError, PassphraseError
from recognition.gallery.gallery import Gallery, ImportReport, OnConflict
from recognition.gallery.guests import GuestGallery
from recognition.gallery.rows import Person
from recognition.tracking.visit_table import erase_visits
from sensors.errors import DepthFaceError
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
        log, stored = self._session.visits.path, [name for name in names if name not in self._guests()]
        what = f"stored views and their visits in {log}" if log and stored else "stored views"
        question = f"Delete {who}? Their {what} are erased, and this cannot be undone."

        def delete(gallery: Gallery) -> None:
            gallery.remove(*names)
            if log and log.exists():
                _erase_visits(log, stored)

        if gallery and dialogs.choose(self._window, question, "Delete"):
            self._change(partial(delete, gallery), f"Deleted {who}.")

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
            self._import_from(gallery, path)

    def _import_from(self, gallery: Gallery, path: str, **answers: Any) -> None:
        """Tried again with each further answer that it turns out to need."""

        def report(done: ImportReport) -> None:
            self._window.notice.tell(
                f"Imported: {len(done.added)} added, {len(done.merged)} merged, {len(done.skipped)} skipped."
            )

        def fail(message: str) -> None:
            window, again = self._window, partial(self._import_from, gallery, path, **answers)
            # An audience is never asked.
            match None if window.presenting else attempt.exception():
                case PassphraseError():
                    trouble = message if "passphrase" in answers else ""
                    if typed := dialogs.ask_passphrase(window, f"{path} is encrypted.", "Import", trouble):
                        again(passphrase=typed)
                case NameConflictError():
                    question = "Some of these names are enrolled. Skip those people, or merge their views?"
                    if answer := dialogs.choose(window, question, "Skip", "Merge"):
                        again(on_conflict=OnConflict(answer.lower()))
                case MixedPeopleError():
                    if dialogs.choose(window, message, "Merge anyway"):
                        again(force=True)
                case _:
                    window.notice.warn(message)

        recognizer = self._session.recognizer
        attempt = self._tasks.start(lambda: gallery.import_from(path, recognizer=recognizer, **answers))
        self._tasks.after(attempt, report, fail)


def _erase_visits(log: Path, names: Sequence[str]) -> None:
    try:
        for name in names:
            erase_visits(log, name)
    except DepthFaceError as error:
        raise DepthFaceError(
            f"Deleted from the gallery, but not from the log. {error} "
            "Then run `depthface people remove NAME --log FILE`."
        ) from error
