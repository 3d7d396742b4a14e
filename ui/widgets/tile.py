"""One of a method's square pictures, over a caption."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from ui import theme
from ui.widgets.controls import CENTRE, caption_font, draw_elided, smooth_painter


class Tile(QWidget):
    """A square picture over a caption."""

    _CAPTION_PX = 20

    def __init__(self, caption: str, tip: str) -> None:
        super().__init__()
        self.caption, self.image = caption, QImage()
        self.setToolTip(tip)
        self.setAccessibleName(caption)
        self.setMinimumSize(72, 56 + self._CAPTION_PX)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def sizeHint(self) -> QSize:
        return QSize(72, 128 + self._CAPTION_PX)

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
