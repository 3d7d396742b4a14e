"""Builds the window, restores and saves its settings, and keeps its parts up to date."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.live.session import Session
from app.window.live import LiveDisplay
from app.window.people.encrypting import Encrypting
from app.window.people.enrolling import Enrolling
from app.window.people.listing import PeopleEditing
from app.window.people.page import PersonEditing
from app.window.settings import load_settings, save_settings
from app.window.sources import SourceControl
from app.window.tasks import Tasks
from app.window.visits import VisitControl
from app.window.warnings import Warnings
from sensors.errors import DepthFaceError
from sensors.private_file import private_file
from ui import dialogs, theme
from ui.main_window import MainWindow
from ui.widgets.controls import Switch
from ui.widgets.face_view import FaceView

if TYPE_CHECKING:
    from ui.rendering.bust import Bust

# A third of a camera's frame period, so that polling neither skips nor noticeably delays a frame.
PICTURE_POLL_MS = 10
# Figures that change faster than this cannot be read.
FIGURES_POLL_MS = 125


class Controller:
    def __init__(
        self, session: Session, opengl: bool, stranger_rate: float | None = None, guests: bool = False
    ) -> None:
        """A `stranger_rate`, `guests` and a session that already learns hold for this run only."""
        troubles: list[str] = []
        self.session, self._settings = session, load_settings(troubles.append)
        session.stranger_rate = stranger_rate or self._settings.stranger_rate
        session.set_guest_mode(guests or self._settings.guests)
        theme.apply(theme.DARK if self._settings.dark else theme.LIGHT)
        self.window = window = MainWindow(opengl)
        self._tasks = Tasks(window)
        self._people = PeopleEditing(window, session, self._tasks)
        self._sources = SourceControl(window, session, self._tasks, self._settings.recordings_folder)
        self._live = LiveDisplay(window, session, self._people.find)
        self._enrolling = Enrolling(window, session, self._tasks, self._live.selected)
        self._person = PersonEditing(window, session, self._tasks, self._enrolling.add_look)
        self._visits = VisitControl(window, session, self._tasks, lambda on: self._remember(learn=on))
        self.encrypting = Encrypting(window, session, self._tasks)
        self._warnings = Warnings(window, session)
        for trouble in troubles:
            self._warnings.show(trouble)
        self._restore()
        self._timers: list[QTimer] = []
        window.bar.method.activated.connect(lambda: self._load(window.bar.method.currentData()))
        window.bar.strictness.activated.connect(self._set_strictness)
        window.switch_theme.triggered.connect(self._switch_theme)
        window.guests.clicked.connect(self._switch_guest_mode)
        window.save_snapshot.triggered.connect(self._save_snapshot)
        window.closing.connect(self._close)

    def start(self, source: str | None) -> None:
        """The first paint comes first: loading would compete with it for the interpreter."""
        self._show_figures()
        self.window.show()
        QApplication.processEvents()
        self._load(self.session.method)
        self._sources.open_first(source)
        # If the bundle is at fault, loading the method says so.
        self._tasks.after(self._tasks.start(self._sculpt), self._use_bust, lambda _: None)
        for period_ms, show in ((PICTURE_POLL_MS, self._show_picture), (FIGURES_POLL_MS, self._show_figures)):
            self._timers.append(timer := QTimer(self.window, timerType=Qt.TimerType.PreciseTimer))
            timer.timeout.connect(show)
            timer.start(period_ms)

    def close_soon(self) -> None:
        QTimer.singleShot(0, self.window, self.window.close)

    def _load(self, method: str) -> None:
        self.session.load(method)
        self._visits.check_learning()

    def _sculpt(self) -> "Bust":
        from ui.rendering.bust import bust_of  # SciPy would delay the first paint

        return bust_of(self.session.head_model)

    def _use_bust(self, bust: "Bust") -> None:
        for view in self.window.findChildren(FaceView):
            view.use_bust(bust)

    def _show_picture(self) -> None:
        self._tasks.poll()
        self._live.show_picture()
        self._enrolling.show_progress()

    def _show_figures(self) -> None:
        self._sources.show_state()
        self._people.watch_gallery()
        self._live.show_figures()
        self._warnings.show_new()
        self._visits.show_visits()

    def _set_strictness(self) -> None:
        rate = self.window.bar.strictness.currentData()
        self._settings = replace(self._settings, stranger_rate=rate)
        self.session.set_stranger_rate(rate)

    def _switch_theme(self) -> None:
        theme.apply(theme.LIGHT if theme.current() is theme.DARK else theme.DARK)
        self._live.show_figures()

    def _switch_guest_mode(self, on: bool) -> None:
        question = "Leave guest mode? The guests and the log of visits are forgotten."
        forgets_guests = not on and self.session.guest_mode.has_guests()
        if forgets_guests and not dialogs.choose(self.window, question, "Forget them"):
            self.window.guests.setChecked(True)
            return
        self._enrolling.cancel()
        self.session.set_guest_mode(on)
        news = "New people are kept in memory only." if on else "New people are stored for good again."
        self.window.notice.tell(news)
        self._remember(guests=on)

    def _remember(self, **switches: Any) -> None:
        """At once, since a crash must neither end guest mode nor bring learning back."""
        self._settings = replace(self._settings, **switches)
        save_settings(self._settings, self.window.notice.warn)

    def _save_snapshot(self) -> None:
        """Of the moment when it was asked for, not of when the dialog closes."""
        image, stem = self.window.pages.grab().toImage(), f"depthface-{datetime.now():%Y%m%d-%H%M%S}"

        def write(path: Path) -> None:
            with private_file(path) as draft:
                if not image.save(str(draft), "PNG"):  # type: ignore[call-overload]
                    raise DepthFaceError(f"Cannot write {path}; check the disk's free space.")

        if path := dialogs.ask_new_file(self.window, "Save a snapshot", stem, "Pictures", [".png"]):
            self._tasks.run(
                lambda: write(path), lambda _: self.window.notice.tell(f"The snapshot is in {path}.")
            )

    def _switches(self) -> dict[str, Switch]:
        window = self.window
        return {
            "mirrored": window.bar.mirror,
            "neutral": window.face.neutral,
            "model_only": window.face.model_only,
            "follow": window.follow,
            "numbers": window.numbers,
            "loop": window.playback.loop,
        }

    def _restore(self) -> None:
        window, settings = self.window, self._settings
        window.restoreGeometry(QByteArray.fromHex(settings.geometry.encode(errors="ignore")))
        window.splitter.restoreState(QByteArray.fromHex(settings.splitter.encode(errors="ignore")))
        for setting, switch in self._switches().items():
            switch.setChecked(getattr(settings, setting))
        window.guests.setChecked(self.session.guest_mode.on)
        window.learn.setChecked(settings.learn or self.session.log.rules.learn)
        window.bar.method.choose(self.session.method)
        window.bar.show_rate(self.session.stranger_rate)

    def _close(self) -> None:
        window = self.window
        window.closing.disconnect(self._close)
        for timer in self._timers:
            timer.stop()
        self._enrolling.cancel()
        self.session.close()
        self._tasks.close()
        window.present(False)
        switches: dict[str, Any] = {setting: one.isChecked() for setting, one in self._switches().items()}
        save_settings(
            replace(
                self._settings,
                **switches,
                dark=theme.current() is theme.DARK,
                recordings_folder=self._sources.recordings_folder,
                geometry=bytes(window.saveGeometry().data()).hex(),
                splitter=bytes(window.splitter.saveState().data()).hex(),
            )
        )
