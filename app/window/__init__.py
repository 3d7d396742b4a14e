"""The window's wiring: it passes the widgets' intents to the session, and the session's results back."""

import signal
from pathlib import Path

from PySide6.QtWidgets import QApplication

from app.live.session import Session
from app.window.controller import Controller
from recognition.methods import DEFAULT_METHOD
from sensors.options import SourceOptions
from ui.widgets.face_view import has_graphics_card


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
) -> int:
    """Show the window until it is closed. Without a source it takes the first camera, else the demo."""
    application = QApplication.instance() or QApplication(["depthface"])
    session = Session(gallery, method, device, options=options, models=models)
    controller = Controller(session, has_graphics_card(), stranger_rate, guests)
    # Closing the window, unlike a KeyboardInterrupt in some slot, finishes a recording.
    previous = signal.signal(signal.SIGINT, lambda *_: controller.close_soon())
    try:
        controller.window.present(present)
        controller.start(source)
        return application.exec()
    finally:
        signal.signal(signal.SIGINT, previous)
