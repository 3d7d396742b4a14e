"""From a typed name to a stored person, by prompts, from files or from a visit."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from PySide6.QtWidgets import QFileDialog

from app.live.feed import Feed
from app.live.file_enrollment import FileEnrollment
from app.live.session import Session
from app.window.lenses import ask_lens
from app.window.tasks import Tasks
from recognition.enrollment.guided import Guidance, GuidedEnrollment
from recognition.enrollment.views import Enrollment, describe_skipped
from recognition.errors import MixedPeopleError
from recognition.gallery.gallery import Gallery
from recognition.gallery.guests import GuestGallery
from recognition.gallery.names import clean_name
from recognition.tracking.identifier import FaceResult
from recognition.tracking.visit_rows import Entry
from sensors.errors import DepthFaceError
from sensors.options import SourceOptions
from sensors.plural import count
from ui import dialogs
from ui.main_window import MainWindow


class Enrolling:
    """The decision to save is made on the GUI thread, so it cannot race with a cancel."""

    def __init__(
        self, window: MainWindow, session: Session, tasks: Tasks, selected: Callable[[], FaceResult | None]
    ) -> None:
        self._selected = selected
        self._window, self._panel, self._session, self._tasks = window, window.enroll, session, tasks
        self._attempt: GuidedEnrollment | FileEnrollment | Future[Enrollment] | Enrollment | None = None
        """Being guided, being read, or awaiting the user's answer to a warning."""
        self._gallery = session.gallery
        self._visit: Entry | None = None
        """The one in the log that the attempt is made from, if any."""
        self._shown: Guidance | None = None
        self._checked_live = False
        self._invited_for: tuple[Feed, bool] | None = None
        panel = self._panel
        panel.start_requested.connect(self._start)
        panel.from_files.triggered.connect(lambda: self._from_files(folder=False))
        panel.from_folder.triggered.connect(lambda: self._from_files(folder=True))
        window.log.enroll_requested.connect(self._from_visit)
        panel.cancel_button.clicked.connect(self.cancel)
        panel.save_button.clicked.connect(self._save)
        panel.name.textEdited.connect(lambda: self._invite())

    def cancel(self) -> None:
        if self._attempt is None:
            return
        if isinstance(self._attempt, FileEnrollment):
            self._attempt.cancel()
        self._attempt = self._session.feed.guide = None
        self._invite()

    def show_progress(self) -> None:
        attempt, feed = self._attempt, self._session.feed
        # What was said of another source no longer holds.
        if (feed, feed.is_stored) != self._invited_for:
            self._invited_for = feed, feed.is_stored
            if not self._panel.name.isReadOnly():
                self._invite()
        if isinstance(attempt, FileEnrollment):
            self._panel.show_reading(attempt.frames_read)
        elif isinstance(attempt, GuidedEnrollment):
            guidance = attempt.guidance
            if attempt is not self._session.feed.guide:
                self._fail("The source or method changed. Start again.")
            elif guidance.enrollment:
                self._review(guidance.enrollment)
            elif guidance.finished:
                self._fail(guidance.prompt)
            elif guidance is not self._shown:
                self._shown = guidance
                self._panel.show_guidance(guidance)

    def add_look(self, name: str) -> None:
        if not self._panel.name.isReadOnly():
            self._panel.name.setText(name)
            self._invite(name)
        self._window.show_tab(self._panel, self._panel.name)

    def _invite(self, known: str = "") -> None:
        self._panel.show_invitation(self._session.feed.is_stored, known)

    def _start(self) -> None:
        if self._panel.name.isReadOnly() or not (name := self._typed_name()):
            return
        feed = self._session.feed
        self._gallery, self._visit = feed.gallery or self._session.gallery, None
        try:
            if isinstance(self._gallery, GuestGallery):
                self._gallery.check_free(name)
            if not feed.is_stored:
                self._attempt = self._session.start_enrollment(name)
            elif seen := self._selected():
                self._attempt = future = self._session.enroll_shown(name, seen)
                self._panel.show_reading()
                self._await(future, self._fail)
            else:
                raise DepthFaceError("There is no face on screen; go to a frame that shows one.")
        except DepthFaceError as error:
            self._panel.show_failure("Cannot start", str(error))
        self.show_progress()

    def _await(self, outcome: Future[Enrollment], fail: Callable[[str], None]) -> None:
        attempt = self._attempt
        self._tasks.after(
            outcome,
            lambda enrollment: self._review(enrollment) if self._attempt is attempt else None,
            lambda message: fail(message) if self._attempt is attempt else None,
        )

    def _from_visit(self, visit: Entry, name: str) -> None:
        if self._panel.name.isReadOnly():
            self._window.notice.warn(
                "Another enrollment is under way; finish or cancel it on the Enroll tab."
            )
            return
        gallery = self._session.gallery_at(visit.gallery)
        try:
            name = clean_name(name)
            if isinstance(gallery, GuestGallery):
                gallery.check_free(name)
        except DepthFaceError as error:
            self._window.notice.warn(str(error))
            return
        self._gallery, self._visit = gallery, visit
        self._attempt = future = self._session.enroll_views(gallery, name, visit.views)
        self._panel.name.setText(name)
        self._panel.show_reading()
        self._window.show_tab(self._panel)
        self._await(future, self._fail)

    def _from_files(self, folder: bool) -> None:
        if not (name := self._typed_name()):
            return
        paths: Sequence[str]
        if folder:
            paths = [QFileDialog.getExistingDirectory(self._window, "A folder of one person")]
        else:
            paths, _ = QFileDialog.getOpenFileNames(
                self._window, "Files of one person", "", dialogs.DEPTH_FILES
            )
        if any(paths):
            self._read(name, paths, self._session.options)

    def _read(self, name: str, paths: Sequence[str], options: SourceOptions | None) -> None:
        def fail(message: str) -> None:
            self._fail(message)
            lacks_intrinsics = getattr(attempt.outcome.exception(), "option", None) == "intrinsics"
            if lacks_intrinsics and (answer := ask_lens(self._window, options)):
                self._read(name, paths, answer)

        self._attempt = attempt = FileEnrollment(self._session, name, paths, options)
        self._gallery, self._visit = self._session.gallery, None
        self._await(attempt.outcome, fail)

    def _typed_name(self) -> str | None:
        try:
            return clean_name(self._panel.name.text())
        except DepthFaceError as error:
            self._panel.show_failure("Who is it?", str(error))
            self._panel.name.setFocus()
            return None

    def _fail(self, advice: str) -> None:
        self._attempt = self._session.feed.guide = None
        self._panel.show_failure("Not enrolled", advice)

    def _review(self, enrollment: Enrollment) -> None:
        self._checked_live = isinstance(self._attempt, GuidedEnrollment)
        self._attempt, self._session.feed.guide = enrollment, None
        if doubts := [*filter(None, (enrollment.conflict, *enrollment.warnings))]:
            self._panel.show_warning(enrollment, " ".join(doubts))
            self._window.show_tab(self._panel)
        else:
            self._save()

    def _save(self) -> None:
        """Either nothing is in doubt, or the user has read what is and chosen to save anyway.

        That overrules only a conflict that they were shown, not one that the gallery finds in saving.
        """
        enrollment, gallery = self._attempt, self._gallery
        assert isinstance(enrollment, Enrollment)
        self._attempt = None
        self._panel.show_saving(enrollment)

        def offer_again(message: str) -> None:
            is_conflict = isinstance(saving.exception(), MixedPeopleError)
            again = replace(enrollment, conflict=message) if is_conflict else enrollment
            self._attempt, self._gallery = again, gallery
            self._panel.show_warning(again, message)

        def confirm(added: int) -> None:
            if visit := self._visit:
                visit.name, visit.views, visit.face = enrollment.name, (), None
            self._panel.show_saved(enrollment, self._summary(enrollment, added, gallery))

        saving = self._tasks.start(lambda: enrollment.save(gallery, force=enrollment.conflict is not None))
        self._tasks.after(saving, confirm, offer_again)

    def _summary(self, enrollment: Enrollment, added: int, gallery: Gallery) -> str:
        sentences = [f"Kept {count(added, 'new view')}."]
        if isinstance(gallery, GuestGallery):
            sentences.append("A guest is forgotten when the window closes.")
        if self._checked_live:
            sentences.append("Recognized on fresh frames.")
        if enrollment.skipped:
            sentences.append(f"Skipped frames: {describe_skipped(enrollment.skipped)}.")
        if gallery is self._session.gallery and gallery is not self._session.feed.gallery:
            sentences.append("They are in your own gallery, which the demo does not use.")
        return " ".join(sentences)
