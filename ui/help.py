"""Help and About."""

from collections.abc import Iterable
from importlib.metadata import version

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMessageBox, QTextBrowser, QWidget

from ui.widgets.controls import STRETCH, button, column, fit_to_screen, named, row

_HELP = """
## What you see

The camera measures how far away everything is. Near is bright and far is dark. No photo is taken.

1. **Measured depth**: a face is found in these distances.
2. **HHA**: the face's distance, height and slope become three colours, which a neural network reads.
3. **3D reconstruction**: a model head is shaped until its face fits. Then what the camera measures
   is laid over it, so that it fills in as you turn. Blue is still a guess.
4. **Normalized depth**: the fitted face from the front, without expression. It is shown beside its match for
   you to compare, and changes no score.

## What gives the name

The fitted 3D shape does, together with what the camera measured beyond the fit. It is compared with everyone
who is enrolled, and the score is a likelihood ratio: how much likelier this face is if it is that person than
if it is someone else. The classical method scores the measured surface with hidden Markov models instead.

## How sure a name is

The dots say how seldom a stranger should match as well: fewer than 1 in 100 for *Fairly sure*,
1 in 1,000 for *Sure*, and 1 in 10,000 for *Very sure*. These are estimates, and a close relative or a
look-alike matches more often. *Unknown* means that the face was seen well and is nobody's. Amber words say
why too little was seen. **Numbers** shows the scores behind all this.

## Being recognized

Stand an arm's length from the camera, type a name on the **Enroll** tab, and turn your head as asked.
Double-click someone on the **People** tab to see what is kept of them. In **Guest mode**, new people are
forgotten when the window closes. With **Learn**, visits keep enrolled faces up to date. To enroll someone who
has already left, select their visit on the **Log** tab.

## For an audience

**Present** fills the screen. There, Enter enrolls someone and Esc leaves.

## Keys

| Action | Keys |
|---|---|
"""
_ABOUT = """<h3>DepthFace {version}</h3>
<p>Identifies people from depth alone. No colour image is captured, and nothing leaves this computer.</p>
<p>It is not a lock: a look-alike can be named, and a 3D mask is not detected.</p>
<p>MIT licence. The head model is built from MakeHuman's CC0 assets. The window is made with Qt.</p>"""


def show_help(parent: QWidget, actions: Iterable[QAction]) -> None:
    keys = [
        f"| {action.text().removesuffix('…')} | {keys} |"
        for action in actions
        if (keys := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
    ]
    page, text, close_button = QDialog(parent), named("Help", QTextBrowser()), button("Close")
    text.setMarkdown(_HELP + "\n".join(keys))
    text.document().setDocumentMargin(16)
    close_button.clicked.connect(page.accept)
    page.setWindowTitle("DepthFace help")
    page.setLayout(column(text, row(STRETCH, close_button), margin=12))
    fit_to_screen(page, 720, 620)
    page.finished.connect(page.deleteLater)
    page.open()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(parent, "About DepthFace", _ABOUT.format(version=version("depthface")))
