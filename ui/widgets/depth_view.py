"""The live picture: depth in colour with its scale, and a tag on each face."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QImage,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QWidget

from recognition.tracking.identifier import FaceResult
from sensors.frame import DepthFrame
from ui import theme, wording
from ui.rendering import pictures
from ui.rendering.framing import Framing
from ui.widgets.controls import CENTRE, LEFT, caption_font, draw_elided, round_pen, smooth_painter

_SCALE_MARKS = {f"{mm / 1000:g} m": float(pictures.scale_position(mm)) for mm in (250, 500, 1000, 2000, 4000)}
_SCALE_ROOM_PX = 64
_MAX_TAG_WIDTH_PX = 260
_BARE_HEIGHT_PX = 360
"""A bare view of this height has lines and tags of the usual size."""
_SHADE = QColor(11, 13, 17, 205)


class DepthView(QWidget):
    face_clicked = Signal(int)
    """The track of the face."""

    def __init__(self, bare: bool = False) -> None:
        """A `bare` view is filled by the picture, and names faces only to tell several apart."""
        super().__init__()
        self.setAccessibleName("Live depth picture")
        if not bare:
            self.setMinimumSize(360, 140)
        self.frame: DepthFrame | None = None
        self.faces: Sequence[FaceResult] = ()
        self.mirrored = self.dimmed = self.numbers = False
        self.follows = self._bare = bare
        self._selected: FaceResult | None = None
        self._framing, self._view = Framing(), QRectF(0, 0, 1, 1)
        self._focus_mm: float = pictures.FLATTERING_MM
        self._image = QImage()
        self._image_of: object = None
        self._scale = pictures.scale_image()
        # The framing goes on moving on a picture that stands still.
        self._easing = QTimer(self, singleShot=True, interval=50)
        self._easing.timeout.connect(self._reframe)

    @property
    def simulated(self) -> bool:
        return self.frame is not None and self.frame.is_simulated

    def show_frame(
        self, frame: DepthFrame | None, faces: Sequence[FaceResult], selected: FaceResult | None
    ) -> None:
        self.frame, self.faces, self._selected = frame, faces, selected
        if self._bare and selected:
            self._focus_mm = selected.face.nose_mm[2]
        self._reframe()

    def box_of(self, seen: FaceResult) -> QRectF:
        """Where a face is in this widget."""
        return self._placed(QRectF(*seen.face.box))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if hit := next((seen for seen in self.faces if self.box_of(seen).contains(event.position())), None):
            self.face_clicked.emit(hit.track)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._reframe()

    def showEvent(self, event: QShowEvent) -> None:
        self._reframe()

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            if not self._bare:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(theme.STAGE))
                painter.drawRoundedRect(self.rect(), 10, 10)
            if self.frame is None:
                return
            painter.setOpacity(0.25 if self.dimmed else 1)
            area = self._draw_picture(painter, self.frame)
            if not self._bare:
                self._draw_scale(painter, area)
            for seen in reversed(self.faces):
                self._draw_face(painter, seen)
            if self._bare:
                self._round_corners(painter)
            elif self.simulated:
                self._draw_badge(painter, wording.SIMULATED.upper())

    def _room(self) -> QRectF:
        return QRectF(self.rect() if self._bare else self.rect().adjusted(8, 8, -_SCALE_ROOM_PX, -8))

    def _reframe(self) -> None:
        room = self._room()
        if self.frame and self.isVisible() and not room.isEmpty():
            if not self.follows:
                self._framing.forget_faces()
            height, width = self.frame.depth.shape
            boxes = [seen.face.box for seen in self.faces if self.follows]
            aspect, now_s = room.width() / room.height(), time.monotonic()
            self._view = QRectF(*self._framing.view((width, height), aspect, boxes, self._bare, now_s))
            if not self._framing.settled:
                self._easing.start()
        self.update()

    def _placed(self, pixels: QRectF) -> QRectF:
        """From the frame's pixels to this widget's."""
        room, view = self._room(), self._view
        zoom = room.height() / view.height()
        left = view.right() - pixels.right() if self.mirrored else pixels.left() - view.left()
        corner = QPointF(left, pixels.top() - view.top())
        return QRectF(room.topLeft() + corner * zoom, pixels.size() * zoom)

    def _draw_picture(self, painter: QPainter, frame: DepthFrame) -> QRectF:
        """Coloured only where it shows, at no more pixels than screen or sensor has. Returns where it is."""
        part = self._view.toAlignedRect() & QRect(0, 0, *frame.depth.shape[::-1])
        if part.isEmpty():
            return self._room()
        area = self._placed(QRectF(part))
        zoom = min(area.width() * self.devicePixelRatioF() / part.width(), 1)
        width, height = (max(round(zoom * side), 1) for side in (part.width(), part.height()))
        if (wanted := (frame, part, width, height, self.mirrored, self._focus_mm)) != self._image_of:
            shown = frame.cropped(part.x(), part.y(), part.width(), part.height())
            self._image, self._image_of = (
                pictures.depth_image(shown, width, height, self.mirrored, self._focus_mm),
                wanted,
            )
        painter.save()
        painter.setClipRect(self._room())
        # Without it Qt scales on its fast path.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.drawImage(area, self._image)
        painter.restore()
        return area & self._room()

    def _round_corners(self, painter: QPainter) -> None:
        """Clipping the picture to a path would be slower."""
        corners, radius = QPainterPath(), self.height() / 45
        corners.addRect(self.rect())
        corners.addRoundedRect(self.rect(), radius, radius)
        painter.setOpacity(1)
        painter.fillPath(corners, QColor(theme.STAGE))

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
        size = self.height() / _BARE_HEIGHT_PX if self._bare else 1
        width = size * (2.5 if seen is self._selected else 1.2)
        for pen in (round_pen(theme.STAGE, width + 2), round_pen(colour, width)):
            painter.setPen(pen)
            painter.drawRoundedRect(box, 8 * size, 8 * size)
        if self._bare and len(self.faces) == 1:
            return
        # A tag that overlapped the next face could be read as that face's name.
        gaps = [
            abs(self.box_of(other).center().x() - box.center().x())
            for other in self.faces
            if other is not seen
        ]
        room = max(min([_MAX_TAG_WIDTH_PX, *gaps]) - 4, box.width())
        font = self.font()
        font.setPixelSize(max(round(15 * size), 1))
        font.setBold(True)
        painter.setFont(font)
        width = min(painter.fontMetrics().horizontalAdvance(seen.label) + 20, room)
        painter.setPen(QColor(colour))
        draw_elided(painter, self._draw_tag(painter, box, width, 26 * size, above=True), CENTRE, seen.label)
        if self._bare:
            return
        painter.setFont(caption_font(self))
        painter.setPen(QColor(theme.DARK.text))
        # Sized for wide figures, so that the tag keeps still while they change.
        sample, height = ("yaw +00° pitch +00° roll +0°", 32) if self.numbers else ("0.00 m", 20)
        tag = self._draw_tag(
            painter, box, painter.fontMetrics().horizontalAdvance(sample) + 12, height, above=False
        )
        painter.drawText(tag, CENTRE, wording.placement(seen.face, self.numbers))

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
