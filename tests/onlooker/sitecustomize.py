"""Looks at the window of a program that has this folder on its path, and closes it once it shows a name.

It imports nothing ahead of the program, which so starts just as it does for a user.
"""

import os
import sys
import threading
import time

POLL_MS = 100


def look():
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from ui.widgets.depth_view import DepthView

    for view in QApplication.allWidgets():
        if isinstance(view, DepthView) and view.isVisible() and NAME in [face.label for face in view.faces]:
            print(f"The window shows {NAME}", flush=True)
            view.window().close()
            return
    QTimer.singleShot(POLL_MS, look)


def wait_for_the_window():
    while not hasattr(sys.modules.get("app.window"), "run_window"):
        time.sleep(POLL_MS / 1000)
    from PySide6.QtCore import QCoreApplication, QTimer

    while not (application := QCoreApplication.instance()):
        time.sleep(POLL_MS / 1000)
    QTimer.singleShot(0, application, look)


# Taken, so that the processes which the program starts are left alone.
if NAME := os.environ.pop("AWAITED_NAME", None):
    threading.Thread(target=wait_for_the_window, daemon=True).start()
