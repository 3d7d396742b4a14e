"""Enrollment: a name, the ring with the face inside it, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QMenu, QPushButton, QWidget

from recognition.enrollment.guided import Guidance, Step
from recognition.enrollment.views import Enrollment
from recognition.face import Face
from recognition.fusion.fused_head import FusedHead
from recognition.gallery.names import MAX_NAME_LENGTH
from ui.widgets.controls import Label, MenuButton, button, column, named, row
from ui.widgets.face_view import FaceView
from ui.widgets.progress_ring import RING_WIDTH_PX, ProgressRing


@dataclass(frozen=True)
class EnrollmentNews:
    """What the panel says, for the presentation to say too."""

    prompt: str
    hint: str
    tone: str
    under_way: bool
    asks_to_save: bool
    """Never if that would put two people under one name, which no visitor should be offered."""
    captured: bool
    """Whether the views have been taken, so that it is no longer about whoever is in view."""


class EnrollPanel(QWidget):
    start_requested = Signal()
    changed = Signal(EnrollmentNews)

    def __init__(self, opengl: bool) -> None:
        super().__init__()
        self.name = named("Name", QLineEdit(placeholderText="Name", maxLength=MAX_NAME_LENGTH))
        self.start_button = button(
            "Start", "Enroll the person in front of the camera, or the face on screen", primary=True
        )
        menu = QMenu(self)
        self.from_files = menu.addAction("Images, recordings or scans…")
        self.from_folder = menu.addAction("A folder of them…")
        self.files_button = MenuButton(menu, "Enroll from files")
        self.files_button.choice.setText("From files")
        self.files_button.setFixedWidth(120)
        self.save_button = button("Save anyway")
        self.cancel_button = button("Cancel", "Store nothing (Esc)")
        self.face_view, self.ring = FaceView(opengl), ProgressRing()
        self.prompt = Label(role="prompt", wrap=True, centred=True)
        self.hint = Label(role="muted", wrap=True, centred=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.hint.setMinimumHeight(4 * self.fontMetrics().lineSpacing())
        self.hint.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._buttons = (self.start_button, self.files_button, self.save_button, self.cancel_button)
        self._follows_face, self._mixes_people = True, False

        stage = QGridLayout()
        stage.addLayout(column(self.face_view, margin=RING_WIDTH_PX + 10), 0, 0)
        stage.addWidget(self.ring, 0, 0)
        layout = column(row(self.name, *self._buttons), stage, self.prompt, self.hint, margin=14, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.ring.raise_()
        self.name.returnPressed.connect(self.start_requested)
        self.start_button.clicked.connect(self.start_requested)
        self.show_invitation()

    def show_live_face(self, face: Face | None, fused: FusedHead | None) -> None:
        if self._follows_face and face:
            self.face_view.show_face(face.reconstruction, face.pose, True, fused)
        elif self._follows_face:
            self.face_view.show_face(None)

    def show_invitation(self, stored: bool = False, known: str = "") -> None:
        """For a `stored` source or a camera, and for someone new or the person who is `known`."""
        if stored:
            advice = f"{'Press' if known else 'Type a name and press'} Start to enroll the face on screen."
        elif known:
            advice = "Put on the glasses or mask, if any, and press Start. The earlier views are kept."
        else:
            advice = "Type a name and press Start, then turn your head as asked."
        self._show_form(f"Add a look to {known}" if known else "Enroll a person", advice)

    def show_failure(self, title: str, advice: str) -> None:
        self._show_form(title, advice, "warning")

    def show_guidance(self, guidance: Guidance) -> None:
        self._follows_face = True
        self.ring.show_steps(guidance.steps, guidance.step)
        self._show([self.cancel_button], guidance.prompt, guidance.hint or "", hint_tone="warning")

    def show_reading(self, frames: int | None = None) -> None:
        """The frames read from files so far; None for the face on screen."""
        self._follows_face = False
        self.face_view.show_face(None)
        self.ring.show_steps({})
        if frames is None:
            self._show([self.cancel_button], "Measuring the face…", "")
        else:
            self._show([self.cancel_button], "Reading the files…", f"Frames so far: {frames}")

    def show_warning(self, enrollment: Enrollment, warning: str) -> None:
        self._show_fused(enrollment)
        self._mixes_people = enrollment.conflict is not None
        buttons = [self.save_button, self.cancel_button]
        self._show(buttons, "Not saved yet", warning, "warning", "warning")

    def show_saving(self, enrollment: Enrollment) -> None:
        self._show_fused(enrollment)
        self._show([], "Saving…", "")

    def show_saved(self, enrollment: Enrollment, details: str) -> None:
        self.name.clear()
        self._show(self._buttons[:2], f"{enrollment.name} is enrolled", details, "good")

    def _show_form(self, title: str, advice: str, tone: str = "") -> None:
        self._follows_face = True
        self.face_view.show_face(None)
        self.ring.show_steps({})
        self._show(self._buttons[:2], title, advice, tone)

    def _show_fused(self, enrollment: Enrollment) -> None:
        self._follows_face = False
        self.face_view.show_face(enrollment.reconstruction)
        self.ring.show_steps(dict.fromkeys(Step, 1.0))

    def _show(
        self, buttons: Sequence[QPushButton], prompt: str, hint: str, tone: str = "", hint_tone: str = ""
    ) -> None:
        for each in self._buttons:
            each.setVisible(each in buttons)
        self.name.setReadOnly(self.start_button not in buttons)
        self.prompt.say(prompt, tone)
        self.hint.say(hint, hint_tone)
        under_way = self.start_button not in buttons
        asks_to_save = self.save_button in buttons and not self._mixes_people
        self.changed.emit(EnrollmentNews(prompt, hint, tone, under_way, asks_to_save, not self._follows_face))
