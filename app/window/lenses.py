"""Asking which camera took depth images that do not say so themselves."""

from dataclasses import replace

from PySide6.QtWidgets import QInputDialog

from sensors.options import SourceOptions
from ui.main_window import MainWindow

# Nominal focal lengths in pixels. They hold for crops too, but not for images that were scaled.
PRESETS = {
    "Kinect v2, 512x424": 365,
    "Azure Kinect, narrow, 640x576": 505,
    "Azure Kinect, narrow and binned, 320x288": 252,
    "Kinect v1, 640x480": 580,
    "RealSense D415, 1280x720": 930,
    "RealSense D415, 640x480": 620,
    "RealSense D435 or D455, 1280x720": 640,
    "RealSense D435 or D455, 848x480": 424,
    "RealSense D435 or D455, 640x480": 385,
}
_QUESTION = (
    "Which camera took these images? Faces are measured by its lens, so a wrong choice distorts them.\n"
    "For another camera, or exact values, type the focal length in pixels, or FX,FY,CX,CY."
)


def ask_lens(window: MainWindow, options: SourceOptions | None) -> SourceOptions | None:
    """The options with the user's answer as their intrinsics; None if there is none."""
    if window.presenting:
        return None
    answer, accepted = QInputDialog.getItem(window, "Which camera?", _QUESTION, list(PRESETS))
    if not (accepted and answer.strip()):
        return None
    return replace(options or SourceOptions(), intrinsics=PRESETS.get(answer, answer.strip()))
