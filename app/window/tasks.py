"""Slow work off the GUI thread, with its outcome brought back to it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QTimer

from app.live.session import explain
from ui.main_window import MainWindow

Outcome = TypeVar("Outcome")


class Tasks:
    """A failure goes to `otherwise` in one line, or else to the window's notice."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._pool = ThreadPoolExecutor(4, "tasks")
        self._waiting: dict[Future[Any], Callable[[], None]] = {}

    def run(self, work: Callable[[], Outcome], then: Callable[[Outcome], object]) -> None:
        self.after(self.start(work), then)

    def start(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        return self._pool.submit(work)

    def after(
        self,
        future: Future[Outcome],
        then: Callable[[Outcome], object],
        otherwise: Callable[[str], object] | None = None,
    ) -> None:
        self._waiting[future] = partial(self._deliver, future, then, otherwise or self._window.notice.warn)

    def poll(self) -> None:
        for future in [future for future in self._waiting if future.done()]:
            # Called from here, a continuation that opens a dialog would stop the timer that polls.
            QTimer.singleShot(0, self._window, self._waiting.pop(future))

    def close(self) -> None:
        """Submitted work, such as saving a person, still finishes before the process exits."""
        self._pool.shutdown(wait=False)

    def _deliver(
        self, future: Future[Outcome], then: Callable[[Outcome], object], otherwise: Callable[[str], object]
    ) -> None:
        if future.cancelled() or not self._window.isVisible():
            return
        if error := future.exception():
            otherwise(explain(error))
        else:
            then(future.result())
