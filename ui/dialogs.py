"""The questions that the window asks."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)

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


def ask_passphrase(
    parent: QWidget | None, question: str, answer: str, trouble: str = "", twice: bool = False
) -> str | None:
    """None for Cancel. `trouble` is what was wrong with the last try, and a new one is typed `twice`."""
    dialog, buttons = QDialog(parent), QDialogButtonBox()
    dialog.setWindowTitle("DepthFace")
    dialog.setMinimumWidth(460)
    form = QFormLayout(dialog)
    form.setSpacing(10)
    asking, warning = (
        QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True) for text in (question, trouble)
    )
    warning.setProperty("tone", "danger")
    form.addRow(asking)
    fields = []
    for title in ("Passphrase", "Passphrase again")[: 1 + twice]:
        fields.append(QLineEdit(echoMode=QLineEdit.EchoMode.Password))
        fields[-1].setAccessibleName(title)
        form.addRow(title, fields[-1])
    form.addRow(warning)
    form.addRow(buttons)

    def submit() -> None:
        if not fields[0].text():
            warning.setText("Type the passphrase.")
        elif fields[0].text() != fields[-1].text():
            warning.setText("The two are not the same; type them again.")
        else:
            dialog.accept()

    buttons.addButton(answer, QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
    buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
    buttons.accepted.connect(submit)
    buttons.rejected.connect(dialog.reject)
    passphrase = fields[0].text() if dialog.exec() else None
    dialog.deleteLater()
    return passphrase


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
