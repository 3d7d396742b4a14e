"""The questions that the window asks."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from sensors.opening import FILE_SUFFIXES

DEPTH_FILES = f"Depth recordings, images and scans ({' '.join('*' + suffix for suffix in FILE_SUFFIXES)})"


def ask_new_file(parent: QWidget, title: str, stem: str, kind: str, suffixes: Sequence[str]) -> Path | None:
    """A file that the user agrees to write or replace. It ends in one of the suffixes."""
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    name, _ = QFileDialog.getSaveFileName(parent, title, stem + suffixes[0], f"{kind} ({patterns})")
    if not name or Path(name).suffix.lower() in suffixes:
        return Path(name) if name else None
    path = Path(name + suffixes[0])
    return path if not path.exists() or choose(parent, f"{path} exists.", "Replace") else None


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
