"""Choosing, recording and playing the source, and saying why it gives no picture."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from platformdirs import user_videos_path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog

from app.live.feed import Feed
from app.live.session import Session
from app.sources import DEMO, is_live
from app.window.lenses import ask_lens
from app.window.tasks import Tasks
from sensors.cameras.discovery import CameraSearch, FoundCamera
from sensors.driver import Driver, DriverStatus, SourceState
from sensors.options import SourceOptions
from sensors.plural import count
from sensors.recorder import RecordingStatus
from ui import dialogs
from ui.main_window import MainWindow


class SourceControl:
    def __init__(self, window: MainWindow, session: Session, tasks: Tasks, recordings_folder: str) -> None:
        self._window, self._session, self._tasks = window, session, tasks
        self.recordings_folder = recordings_folder
        self._surveying = self._recorder_busy = False
        self._reported: tuple[Feed, str] | None = None
        self._held = False
        """Whether the user has paused, in which case the end starts no loop."""
        self._asked_of: Feed | None = None
        self._search = CameraSearch()
        window.closing.connect(self._search.interrupt)
        window.bar.source_menu.aboutToShow.connect(self._survey)
        window.bar.camera_chosen.connect(self.open)
        window.bar.rotation_chosen.connect(session.set_rotation)
        window.file_dropped.connect(self.open)
        window.open_demo.triggered.connect(lambda: self.open(DEMO))
        window.source_card.demo_button.clicked.connect(lambda: self.open(DEMO))
        window.source_card.camera_button.clicked.connect(self._ask_lens)
        window.open_file.triggered.connect(self._open_file)
        window.open_folder.triggered.connect(
            lambda: self.open(self._ask_folder("Open a folder of depth images"))
        )
        window.choose_recordings_folder.triggered.connect(self._choose_recordings_folder)
        window.bar.record_button.clicked.connect(self._toggle_recording)
        window.playback.play_button.clicked.connect(lambda: self._drive(self._play_or_pause))
        window.playback.back_button.clicked.connect(lambda: self._step(forward=False))
        window.playback.forward_button.clicked.connect(lambda: self._step(forward=True))
        window.playback.seek_requested.connect(lambda time_s: self._drive(lambda driver: driver.seek(time_s)))

    def open_first(self, spec: str | None) -> None:
        def unless_chosen(camera: str | None) -> None:
            if not self._session.feed.spec:
                self.open(camera or DEMO)

        if spec:
            self.open(spec)
        else:
            self._tasks.run(self._search.first_camera, unless_chosen)

    def open(self, spec: str, options: SourceOptions | None = None) -> None:
        """An empty spec, as from a cancelled dialog, changes nothing."""
        if spec:
            if self._session.feed.recording or self._recorder_busy:
                self._stop_recording()
            self._held = False
            self._session.open(spec, options)

    def show_state(self) -> None:
        window, feed = self._window, self._session.feed
        status, recording = feed.status, feed.recording
        window.bar.source.choice.setText(_title(feed))
        origin = feed.picture.frame.origin if feed.picture else ""
        window.playback.show_status(status, "" if origin == status.name else Path(origin).name)
        loops = status.duration_s and window.playback.loop.isChecked() and not self._held
        if loops and status.state is SourceState.ENDED:
            self._drive(Driver.resume)
        if recording and recording.error and not self._recorder_busy:
            self._stop_recording()
        window.bar.rotations[feed.rotation_deg].setChecked(True)
        if not self._recorder_busy:
            window.bar.show_recording(recording, feed.recorded_bytes)
        window.bar.record_button.setEnabled(feed.picture is not None)
        trouble = status.state in (SourceState.WAITING, SourceState.FAILED)
        if trouble != window.depth_view.dimmed:
            window.depth_view.dimmed = trouble
            window.depth_view.update()
        if trouble:
            self._show_trouble(feed, status)
        elif feed.picture is None:
            window.source_card.say(f"Opening {_title(feed)}…" if feed.spec else "Looking for a camera…")
        else:
            window.source_card.say("")
        problem = self._session.problem or feed.problem or ("" if trouble else status.message)
        if problem and (feed, problem) != self._reported:
            self._reported = (feed, problem)
            window.notice.warn(problem)

    def _show_trouble(self, feed: Feed, status: DriverStatus) -> None:
        card, why = self._window.source_card, status.message
        if not feed.lacks_intrinsics:
            waiting = status.state is SourceState.WAITING
            title = "Waiting for the camera" if waiting else "This source gives no picture"
            card.say(title, why, trouble=True, offer_demo=feed.spec != DEMO)
            return
        if not (feed.options and feed.options.intrinsics):
            why = "The files do not say, and faces cannot be measured without knowing."
        card.say("Which camera took these images?", why, trouble=True, ask_camera=True)
        if feed is not self._asked_of:
            self._asked_of = feed
            QTimer.singleShot(0, self._window, self._ask_lens)

    def _survey(self) -> None:
        """Each time the list opens, so that it has a camera that was plugged in a moment ago."""

        def show(cameras: list[FoundCamera]) -> None:
            self._surveying = False
            self._window.bar.show_cameras(cameras)

        if not self._surveying:
            self._surveying = True
            self._tasks.run(self._search.cameras, show)

    def _ask_lens(self) -> None:
        feed = self._session.feed
        if options := ask_lens(self._window, feed.options):
            self.open(feed.spec, options)
            # If the answer is refused, the card says why before the question is asked again.
            self._asked_of = self._session.feed

    def _open_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self._window, "Open", str(self._folder()), dialogs.DEPTH_FILES)
        self.open(path)

    def _ask_folder(self, title: str) -> str:
        return QFileDialog.getExistingDirectory(self._window, title, str(self._folder()))

    def _choose_recordings_folder(self) -> None:
        self.recordings_folder = self._ask_folder("Folder for recordings") or self.recordings_folder

    def _folder(self) -> Path:
        return Path(self.recordings_folder) if self.recordings_folder else user_videos_path() / "DepthFace"

    def _drive(self, command: Callable[[Driver], None]) -> None:
        if driver := self._session.feed.driver:
            command(driver)

    def _play_or_pause(self, driver: Driver) -> None:
        self._held = driver.status.state is SourceState.STREAMING
        (driver.pause if self._held else driver.resume)()

    def _step(self, forward: bool) -> None:
        self._held = True
        self._drive(lambda driver: driver.step(forward))

    def _toggle_recording(self) -> None:
        if self._recorder_busy:
            return
        if self._session.feed.recording:
            self._stop_recording()
            return
        self._recorder_busy = True
        path = self._folder() / f"depth-{datetime.now():%Y%m%d-%H%M%S}.mkv"
        self._tasks.after(self._session.start_recording(path), self._recorder_answered, self._recorder_failed)

    def _stop_recording(self) -> None:
        self._recorder_busy = True
        self._tasks.after(self._session.stop_recording(), self._recorder_answered, self._recorder_failed)

    def _recorder_failed(self, message: str) -> None:
        self._recorder_busy = False
        self._window.notice.warn(message)

    def _recorder_answered(self, finished: RecordingStatus | None) -> None:
        self._recorder_busy, notice = False, self._window.notice
        if finished is None:
            return
        summary = f"Recorded {count(finished.kept, 'frame')} to {finished.path}"
        if finished.error:
            notice.warn(finished.error)
        elif finished.dropped:
            notice.warn(f"{summary}, but {finished.dropped} could not be kept; try a faster disk.")
        elif finished.kept:
            notice.tell(summary, ("Play it", lambda: self.open(str(finished.path))))
        else:
            notice.tell("No frame came while recording, so no file was written.")


def _title(feed: Feed) -> str:
    if feed.spec == DEMO:
        return "Demo (simulated)"
    if is_live(feed.spec):
        return (feed.newest and feed.newest.camera) or feed.spec
    return Path(feed.spec).name or feed.spec
