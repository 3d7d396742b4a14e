"""The questions that the window asks."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from sensors.opening import FILE_SUFFIXES

DEPTH_FILES = f"Depth recordings, images and scans ({' '.join('*' + suffix for suffix in FILE_SUFFIXES)})"


def choose(parent: QWidget, question: str, *answers: str) -> str | None:
    """One of the answers, or None for Cancel, which is also what Enter and Escape give."""
    box = QMessageBox(parent)
    box.setWindowTitle("DepthFace")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.exec()
    box.deleteLater()
    return next(
        (a for a, button in zip(answers, buttons, strict=True) if button is box.clickedButton()), None
    )
