"""Shows what recognition warns of, such as a person whom the chosen method cannot model."""

import logging
from collections import deque

from app.session import Session
from ui.main_window import MainWindow

# More would cover the picture. The terminal has them all.
MAX_LINES = 5


class _Inbox(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: deque[str] = deque()

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


class Warnings:
    """Each is shown once for each method, though a gallery repeats its own whenever it is read."""

    def __init__(self, window: MainWindow, session: Session) -> None:
        self._notice, self._session, self._inbox = window.notice, session, _Inbox()
        self._told: set[tuple[str, str]] = set()
        self._lines: list[str] = []
        logging.getLogger("recognition").addHandler(self._inbox)

    def show_new(self) -> None:
        while self._inbox.messages:
            message = self._inbox.messages.popleft()
            if (told := (self._session.method, message)) not in self._told:
                self._told.add(told)
                self._lines = [*(self._lines if self._notice.isVisible() else ()), message]
                more = [f"… and {len(self._lines) - MAX_LINES} more."] * (len(self._lines) > MAX_LINES)
                self._notice.warn("\n".join(self._lines[:MAX_LINES] + more))

    def close(self) -> None:
        logging.getLogger("recognition").removeHandler(self._inbox)
