"""Shows what recognition warns of, such as a person whom the chosen method cannot model."""

from app.live.session import Session
from ui.main_window import MainWindow

# More would cover the picture.
MAX_LINES = 5


class Warnings:
    """Each is shown once for each method, although a gallery logs its warnings whenever it is read."""

    def __init__(self, window: MainWindow, session: Session) -> None:
        self._notice, self._session = window.notice, session
        self._told: set[tuple[str, str]] = set()
        self._lines: list[str] = []

    def show_new(self) -> None:
        while not self._session.warnings.empty():
            self.show(self._session.warnings.get().getMessage())

    def show(self, message: str) -> None:
        if (told := (self._session.method, message)) not in self._told:
            self._told.add(told)
            self._lines = [*(() if self._notice.isHidden() else self._lines), message]
            more = [f"… and {len(self._lines) - MAX_LINES} more."] * (len(self._lines) > MAX_LINES)
            self._notice.warn("\n".join(self._lines[:MAX_LINES] + more))
