"""The selected face, stage by stage: its verdict, 3D reconstruction, HHA image and normalized depth."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPaintEvent, QTransform
from PySide6.QtWidgets import QStackedWidget, QWidget

from recognition.gallery_rows import Person
from recognition.identifier import FaceResult
from ui import pictures, theme, wording
from ui.controls import (
    CENTRE,
    STRETCH,
    ElidedLabel,
    EmptyState,
    Label,
    Switch,
    caption_font,
    column,
    draw_elided,
    holder,
    row,
    smooth_painter,
)
from ui.face_view import FaceView


class Tile(QWidget):
    """A square picture over a caption."""

    _CAPTION_PX = 20

    def __init__(self, caption: str, tip: str) -> None:
        super().__init__()
        self.caption, self.image = caption, QImage()
        self.setToolTip(tip)
        self.setMinimumWidth(80)
        self.setFixedHeight(128 + self._CAPTION_PX)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height() - self._CAPTION_PX)
        square = QRectF((self.width() - side) / 2, self.height() - self._CAPTION_PX - side, side, side)
        brush = QBrush(QColor(theme.STAGE))
        if not self.image.isNull():
            brush, zoom = QBrush(self.image), side / self.image.width()
            brush.setTransform(QTransform(zoom, 0, 0, zoom, square.left(), square.top()))
        with smooth_painter(self) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(brush)
            painter.drawRoundedRect(square, 8, 8)
            painter.setFont(caption_font(self))
            painter.setPen(QColor(theme.current().muted))
            draw_elided(painter, QRectF(0, square.bottom() + 2, self.width(), 18), CENTRE, self.caption)


class FacePanel(QStackedWidget):
    def __init__(self, opengl: bool) -> None:
        super().__init__()
        self.empty = EmptyState()
        self.name, self.reason = ElidedLabel(role="heading"), ElidedLabel(role="muted")
        self.face_view = FaceView(opengl)
        self.neutral = Switch("Neutral", "Show the face without its pose and expression (N)")
        self.hha = Tile("HHA", "What the network sees: disparity, height and surface angle")
        self.normalized = Tile("Normalized", "The face rendered frontal and neutral, as it is compared")
        self.best_match = Tile("Best match", "The normalized face of the enrolled person who scores highest")
        self._details = holder(
            column(
                column(self.name, self.reason, spacing=2),
                self.face_view,
                row(Label("3D reconstruction, drag to turn", "caption"), STRETCH, self.neutral),
                row(self.hha, self.normalized, self.best_match),
                margin=14,
            )
        )
        self.addWidget(self.empty)
        self.addWidget(self._details)
        self._shown: object = None
        self._best: Person | None = None

    def show_nothing(self, title: str, advice: str) -> None:
        self.empty.say(title, advice)
        self.setCurrentWidget(self.empty)

    def show_face(self, seen: FaceResult, best: Person | None, mirrored: bool) -> None:
        self.setCurrentWidget(self._details)
        if (wanted := (seen, best, mirrored, self.neutral.isChecked())) == self._shown:
            return
        self._shown = wanted
        self.name.say(seen.label, wording.tone(seen.status))
        self.reason.setText(wording.reason(seen))
        pose = None if self.neutral.isChecked() else seen.face.pose
        self.face_view.show_face(seen.face.reconstruction, pose, mirrored)
        if seen.face.hha is not None:
            self.hha.show_image(pictures.hha_image(seen.face.hha[:, :: -1 if mirrored else 1]))
        self.normalized.show_image(pictures.normalized_image(seen.face.normalized_mm))
        if best is not self._best:
            self._best, self.best_match.caption = best, f"Best: {best.name}" if best else "Best match"
            self.best_match.show_image(pictures.normalized_image(best.normalized_mm) if best else QImage())
