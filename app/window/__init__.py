"""The window's wiring: it passes the widgets' intents to the session, and the session's results back."""

import gc
import linecache
import signal
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from app.live.heap import return_free_memory, share_one_heap
from app.live.session import Session
from app.window.controller import Controller
from recognition.methods import DEFAULT_METHOD
from sensors.options import SourceOptions
from ui.widgets.face_view import has_graphics_card

_START_UP_MS, _TIDY_EVERY_MS = 30_000, 250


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
    share_one_heap()
    application = QApplication.instance() or QApplication(["depthface"])
    session = Session(gallery, method, device, options=options, models=models)
    controller = Controller(session, has_graphics_card(), stranger_rate, guests)
    tidying = QTimer(application, interval=_TIDY_EVERY_MS)
    tidying.timeout.connect(_tidy_after_loading)
    tidying.start()
    QTimer.singleShot(_START_UP_MS, tidying.stop)
    # Closing the window, unlike a KeyboardInterrupt in some slot, finishes a recording.
    previous = signal.signal(signal.SIGINT, lambda *_: controller.close_soon())
    try:
        controller.window.present(present)
        controller.start(source)
        return application.exec()
    finally:
        signal.signal(signal.SIGINT, previous)


def _tidy_after_loading() -> None:
    # A full garbage collection over all that the libraries import stops every thread for up to 150 ms. Those
    # objects live for ever, so they are put out of its reach as they come.
    gc.freeze()
    # PySide reads the source of every module that is imported, and Python would keep it all.
    linecache.clearcache()
    return_free_memory()
