"""The window's wiring: it passes the widgets' intents to the session, and the session's results back."""

import signal
from pathlib import Path

from PySide6.QtWidgets import QApplication

from app.live.session import Session
from app.live.visits import LiveVisits
from app.window.controller import Controller
from recognition.errors import PassphraseError
from recognition.methods import DEFAULT_METHOD
from sensors.options import SourceOptions
from ui.widgets.face_view import has_graphics_card

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_window(
    source: str | None,
    *,
    gallery: Path | None = None,
    method: str = DEFAULT_METHOD,
    device: str = "auto",
    models: str | None = None,
    stranger_rate: float | None = None,
    options: SourceOptions | None = None,
    guests: bool = False,
    present: bool = False,
    visits: LiveVisits | None = None,
) -> int:
    """Show the window until it is closed. Without a source it takes the first camera, else the demo."""
    application = QApplication.instance() or QApplication(["depthface"])
    session = Session(gallery, method, device, options=options, models=models, visits=visits)
    controller = Controller(session, has_graphics_card(), stranger_rate, guests)
    # Until the start there is nothing to finish, and Python sees no signal while Qt waits for a passphrase.
    previous = {number: signal.signal(number, signal.SIG_DFL) for number in _SIGNALS}
    try:
        if not controller.encrypting.unlock():
            raise PassphraseError(
                f"Nobody can be named without the passphrase of {session.gallery.path}; "
                "start again and give it, or choose another gallery."
            )
        controller.window.present(present)
        controller.start(source)
        # Closing the window, unlike a KeyboardInterrupt in some slot, finishes a recording and the visits.
        for number in _SIGNALS:
            signal.signal(number, lambda *_: controller.close_soon())
        status = application.exec()
        if session.closed:
            session.closed.result()
        return status
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
