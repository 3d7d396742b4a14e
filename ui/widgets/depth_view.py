"""The live picture: depth in colour with its scale, and a tag on each face."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from recognition.tracking.identifier import FaceResult
from sensors.frame import DepthFrame
from ui import theme, wording
from ui.rendering import pictures
from ui.widgets.controls import CENTRE, LEFT, caption_font, draw_elided, round_pen, smooth_painter

_SCALE_MARKS = {f"{mm / 1000:g} m": float(pictures.scale_position(mm)) for mm in (250, 500, 1000, 2000, 4000)}
_SCALE_ROOM_PX = 64
_MAX_TAG_WIDTH_PX = 260
_SHADE = QColor(11, 13, 17, 205)


class DepthView(QWidget):
    face_clicked = Signal(int)
    """The track of the face."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(360, 220)
        self.frame: DepthFrame | None = None
        self.faces: Sequence[FaceResult] = ()
        self.mirrored = self.simulated = self.dimmed = False
        self._selected: FaceResult | None = None
        self._image = QImage()
        self._image_of: object = None
        self._scale = pictures.scale_image()

    def show_frame(
        self, frame: DepthFrame | None, faces: Sequence[FaceResult], selected: FaceResult | None
    ) -> None:
        self.frame, self.faces, self._selected = frame, faces, selected
        self.update()

    def box_of(self, seen: FaceResult) -> QRectF:
        """Where a face is in this widget."""
        assert self.frame
        area, (left, top, width, height) = self._picture_area(self.frame), seen.face.box
        zoom = area.width() / self.frame.intrinsics.width
        if self.mirrored:
            left = self.frame.intrinsics.width - left - width
        return QRectF(area.left() + zoom * left, area.top() + zoom * top, zoom * width, zoom * height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if hit := next((seen for seen in self.faces if self.box_of(seen).contains(event.position())), None):
            self.face_clicked.emit(hit.track)

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.STAGE))
            painter.drawRoundedRect(self.rect(), 10, 10)
            if self.frame is None:
                return
            painter.setOpacity(0.25 if self.dimmed else 1)
            area = self._picture_area(self.frame)
            painter.drawImage(area, self._picture(self.frame, area))
            self._draw_scale(painter, area)
            for seen in reversed(self.faces):
                self._draw_face(painter, seen)
            if self.simulated:
                self._draw_badge(painter, "SIMULATED CAMERA AND PEOPLE")

    def _picture_area(self, frame: DepthFrame) -> QRectF:
        room = QSizeF(self.width() - _SCALE_ROOM_PX - 8, self.height() - 16)
        sensor = QSizeF(frame.intrinsics.width, frame.intrinsics.height)
        size = sensor.scaled(room, Qt.AspectRatioMode.KeepAspectRatio).toSize()
        left = min((self.width() - size.width()) // 2, self.width() - _SCALE_ROOM_PX - size.width())
        return QRectF(left, (self.height() - size.height()) // 2, max(size.width(), 1), max(size.height(), 1))

    def _picture(self, frame: DepthFrame, area: QRectF) -> QImage:
        """Coloured only when painted, and at no more pixels than either the screen or the sensor has."""
        zoom = min(area.width() * self.devicePixelRatioF() / frame.intrinsics.width, 1)
        height, width = (max(round(zoom * side), 1) for side in frame.depth.shape)
        wanted = (frame, width, height, self.mirrored)
        if wanted != self._image_of:
            self._image, self._image_of = pictures.depth_image(frame, width, height, self.mirrored), wanted
        return self._image

    def _draw_scale(self, painter: QPainter, area: QRectF) -> None:
        height = min(self.height() - 48, 220)
        bar = QRectF(area.right() + 10, (self.height() - height) / 2, 6, height)
        painter.drawImage(bar, self._scale)
        painter.setFont(caption_font(self))
        painter.setPen(QColor(theme.DARK.muted))
        for text, position in _SCALE_MARKS.items():
            y = bar.bottom() - height * position
            painter.drawText(QRectF(bar.right() + 5, y - 8, 48, 16), LEFT, text)

    def _draw_face(self, painter: QPainter, seen: FaceResult) -> None:
        box, colour = self.box_of(seen), getattr(theme.DARK, wording.tone(seen.status))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        width = 2.5 if seen is self._selected else 1.2
        for pen in (round_pen(theme.STAGE, width + 2), round_pen(colour, width)):
            painter.setPen(pen)
            painter.drawRoundedRect(box, 8, 8)
        # A tag that overlapped the next face could be read as that face's name.
        gaps = [
            abs(self.box_of(other).center().x() - box.center().x())
            for other in self.faces
            if other is not seen
        ]
        room = max(min([_MAX_TAG_WIDTH_PX, *gaps]) - 4, box.width())
        font = self.font()
        font.setPixelSize(15)
        font.setBold(True)
        painter.setFont(font)
        width = min(painter.fontMetrics().horizontalAdvance(seen.label) + 20, room)
        painter.setPen(QColor(colour))
        draw_elided(painter, self._draw_tag(painter, box, width, 26, above=True), CENTRE, seen.label)
        painter.setFont(caption_font(self))
        painter.setPen(QColor(theme.DARK.text))
        # Sized for wide figures, so that the tag keeps still while they change.
        width = painter.fontMetrics().horizontalAdvance("↔+00° ↕+00° ↻+0°") + 10
        painter.drawText(
            self._draw_tag(painter, box, width, 32, above=False), CENTRE, wording.placement(seen.face)
        )

    def _draw_tag(self, painter: QPainter, box: QRectF, width: float, height: float, above: bool) -> QRectF:
        """The dark ground for some text beside a face, kept inside the view. Returns where it is."""
        left = box.center().x() - width / 2
        top = box.top() - height - 6 if above else box.bottom() + 6
        tag = QRectF(
            max(min(left, self.width() - width), 0), max(min(top, self.height() - height), 0), width, height
        )
        outline = QPainterPath()
        outline.addRoundedRect(tag, 7, 7)
        painter.fillPath(outline, _SHADE)
        return tag

    def _draw_badge(self, painter: QPainter, text: str) -> None:
        font = caption_font(self)
        font.setBold(True)
        badge = QRectF(QPointF(14, 14), QSizeF(QFontMetrics(font).horizontalAdvance(text) + 18, 22))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.DARK.warning))
        painter.drawRoundedRect(badge, 5, 5)
        painter.setFont(font)
        painter.setPen(QColor(theme.STAGE))
        painter.drawText(badge, CENTRE, text)
