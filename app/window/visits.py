"""The Log tab with its visitors' heads, and the switch for learning from visits."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from app.live.session import Session
from app.window.tasks import Tasks
from recognition.gallery.learning import check_can_learn
from recognition.gallery.looks import Looks, looks_of
from ui import dialogs
from ui.main_window import MainWindow


class VisitControl:
    def __init__(
        self, window: MainWindow, session: Session, tasks: Tasks, remember_learning: Callable[[bool], None]
    ) -> None:
        self._window, self._panel, self._session, self._tasks = window, window.log, session, tasks
        self._awaited: Future[Looks] | None = None
        self._panel.visitor_changed.connect(self._show_head)
        self._panel.export_button.clicked.connect(self._export)
        self._panel.clear_button.clicked.connect(self._clear)
        window.learn.toggled.connect(self._switch_learning)
        window.learn.clicked.connect(remember_learning)
        window.learn.clicked.connect(self.check_learning)

    def show_visits(self) -> None:
        self._session.tick()
        if self._panel.isVisible():
            self._panel.show_visits(list(self._session.log.entries), self._window.numbers.isChecked())

    def check_learning(self) -> None:
        """Once the chosen method has loaded. If it cannot learn, the switch goes off and says why."""

        def refuse(message: str) -> None:
            self._window.learn.setChecked(False)
            self._window.notice.warn(f"Learning is off. {message}")

        if self._window.learn.isChecked():
            self._tasks.after(self._session.with_recognizer(check_can_learn), lambda _: None, refuse)

    def _switch_learning(self, on: bool) -> None:
        self._session.log.rules = replace(self._session.log.rules, learn=on)

    def _show_head(self) -> None:
        session, visitor = self._session, self._panel.visitor
        # Or going down the list would keep the worker from naming anyone.
        if self._awaited:
            self._awaited.cancel()
        self._awaited = None
        if views := visitor and visitor.views:
            self._awaited = future = session.with_recognizer(
                lambda recognizer: looks_of(recognizer, "", views, session.head_model)
            )
            self._tasks.after(
                future, lambda looks: self._panel.show_head(looks) if future is self._awaited else None
            )

    def _export(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self._window, "Export the log", "visits.csv", "CSV (*.csv)")
        if not path:
            return
        if (kept := self._session.visits.path) and kept.resolve() == Path(path).resolve():
            self._window.notice.warn(f"{path} also holds the visits of earlier runs; export to another file.")
            return
        self._tasks.run(
            lambda: self._session.log.export_csv(Path(path)),
            lambda _: self._window.notice.tell(f"The log is in {path}."),
        )

    def _clear(self) -> None:
        kept = self._session.visits.path
        question = "Forget every visit in the log?" + (f" {kept} keeps its rows." if kept else "")
        if dialogs.choose(self._window, question, "Clear"):
            self._session.between_frames(self._session.visits.clear)
