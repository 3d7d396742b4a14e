"""Text and pictures that take their size from the room they are given."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ui import theme
from ui.icons import icon
from ui.widgets.controls import CENTRE, draw_elided, smooth_painter

# Text shrinks to this share of its usual size. What still does not fit is wrapped, or cut short.
_SMALLEST = 0.55
_LINE_HEIGHT = 1.22


class Lettering(QWidget):
    """Plain text that fills its height in so many lines."""

    def __init__(self, parent: QWidget, lines: int = 1, bold: bool = False, tone: str = "text") -> None:
        super().__init__(parent)
        self._lines, self._bold, self._usual_tone = lines, bold, tone
        self._text, self._tone, self._peers = "", tone, tuple[str, ...]()

    def text(self) -> str:
        return self._text

    def say(self, text: str, tone: str = "", peers: tuple[str, ...] = ()) -> None:
        """`tone` names a colour of the theme. The text takes a size at which its `peers` would fit too."""
        if (said := (text, tone or self._usual_tone, peers)) != (self._text, self._tone, self._peers):
            self._text, self._tone, self._peers = said
            self.setAccessibleName(text)
            self.update()

    def fitted_font(self) -> QFont:
        font, usual_px = self.font(), max(self.height() / self._lines / _LINE_HEIGHT, 2)
        font.setBold(self._bold)
        font.setPixelSize(int(usual_px))
        if self._lines == 1:
            share = (
                0.98
                * self.width()
                / max(*map(QFontMetrics(font).horizontalAdvance, (self._text, *self._peers)), 1)
            )
            font.setPixelSize(int(usual_px * min(max(share, _SMALLEST), 1)))
        while self._lines > 1 and font.pixelSize() > _SMALLEST * usual_px and not self._wraps_within(font):
            font.setPixelSize(font.pixelSize() - 1)
        return font

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(self.fitted_font())
            painter.setPen(QColor(getattr(theme.DARK, self._tone)))
            if self._lines == 1:
                draw_elided(painter, QRectF(self.rect()), CENTRE, self._text)
            else:
                painter.drawText(self.rect(), self._wrapping(), self._text)

    def _wraps_within(self, font: QFont) -> bool:
        needed = QFontMetrics(font).boundingRect(QRect(0, 0, self.width(), 0), self._wrapping(), self._text)
        return needed.height() <= self.height()

    def _wrapping(self) -> int:
        return Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap


class Picture(QWidget):
    """A square image at the widget's height, cut at the sides; or else a large sign or a faint face."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.image, self._sign = QImage(), ""

    def show_image(self, image: QImage | None, sign: str = "") -> None:
        if image or not self.image.isNull() or sign != self._sign:
            self.image, self._sign = image or QImage(), sign
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            if self.image.isNull() and not self._sign:
                side = min(self.width(), self.height()) // 2
                square = QRect((self.width() - side) // 2, (self.height() - side) // 2, side, side)
                icon("face", theme.DARK.control, side).paint(painter, square)
            elif self.image.isNull():
                font = self.font()
                font.setPixelSize(max(self.height() // 2, 1))
                painter.setFont(font)
                painter.setPen(QColor(theme.DARK.border))
                painter.drawText(self.rect(), CENTRE, self._sign)
            else:
                side = self.height()
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                painter.drawImage(QRect((self.width() - side) // 2, 0, side, side), self.image)
