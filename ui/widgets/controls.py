"""The small controls and layouts from which the panels are built."""

from typing import TypeVar

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from ui import theme
from ui.icons import icon

Widget = TypeVar("Widget", bound=QWidget)
CENTRE = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
STRETCH = None
"""Among the items of a row or column: takes up the spare room."""
_EITHER_THEME_GREY = "#7d8796"
_WINDOW_FRAME = QSize(8, 40)


class Label(QLabel):
    """Always plain text, so that a name such as `<b>Ann` is shown as it was typed."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False, centred: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        if centred:
            self.setAlignment(CENTRE)

    def say(self, text: str, tone: str = "") -> None:
        """`tone` names a colour of the theme: good, warning or danger."""
        self.setText(text)
        if tone != (self.property("tone") or ""):
            self.setProperty("tone", tone)
            self.style().polish(self)


class ElidedLabel(Label):
    """One line that is cut short rather than widen the window."""

    def __init__(self, text: str = "", role: str = "", *, centred: bool = False) -> None:
        super().__init__(text, role, centred=centred)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_elided(painter, QRectF(self.contentsRect()), self.alignment(), self.text())


class Picker(QComboBox):
    def __init__(self, name: str, tip: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A stray scroll must not change how strict recognition is."""
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        _draw_chevron(self)

    def choose(self, value: object) -> None:
        self.setCurrentIndex(self.findData(value))


class MenuButton(QPushButton):
    """Looks like a Picker, but opens a menu, which may change while it is open."""

    def __init__(self, menu: QMenu, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMenu(menu)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice = ElidedLabel()
        self.setLayout(row(self.choice))
        self.layout().setContentsMargins(11, 0, 26, 0)  # type: ignore[union-attr]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        _draw_chevron(self)


def _draw_chevron(widget: QWidget) -> None:
    """A style sheet could only take the arrow from an image file, in one colour."""
    x, y = widget.width() - 14, widget.height() / 2
    with smooth_painter(widget) as painter:
        painter.setPen(round_pen(theme.current().muted, 1.6))
        painter.drawPolyline([QPointF(x - 4, y - 2), QPointF(x, y + 2), QPointF(x + 4, y - 2)])


class EmptyState(QWidget):
    """What a panel says while it has nothing to show."""

    def __init__(self) -> None:
        super().__init__()
        self.title = Label(role="prompt", wrap=True, centred=True)
        self.advice = Label(role="muted", wrap=True, centred=True)
        picture = Label(centred=True)
        picture.setPixmap(icon("face", _EITHER_THEME_GREY).pixmap(48, 48))
        self.setLayout(column(STRETCH, picture, self.title, self.advice, STRETCH, margin=24))

    def say(self, title: str, advice: str) -> None:
        self.title.setText(title)
        self.advice.setText(advice)


class Switch(QAbstractButton):
    """An on-off switch with its label to the right."""

    _TRACK = QSize(30, 16)

    def __init__(self, text: str, tip: str) -> None:
        super().__init__()
        self.setText(text)
        self.setToolTip(tip)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self._TRACK.width() + 17 + self.fontMetrics().horizontalAdvance(self.text()), 24)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, on, radius = theme.current(), self.isChecked(), self._TRACK.height() / 2
        track = QRectF(QPointF(4, self.height() / 2 - radius), self._TRACK)
        with smooth_painter(self) as painter:
            painter.drawText(QRectF(self.rect()).adjusted(track.right() + 7, 0, 0, 0), LEFT, self.text())
            if self.hasFocus():
                painter.setPen(round_pen(colours.accent, 2))
                painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 8, 8)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.accent if on else colours.border))
            painter.drawRoundedRect(track, radius, radius)
            painter.setBrush(QColor("white"))
            knob_x = track.right() - radius if on else track.left() + radius
            painter.drawEllipse(QPointF(knob_x, track.center().y()), radius - 2, radius - 2)


def named(name: str, widget: Widget) -> Widget:
    """For a screen reader, where the widget has no text of its own."""
    widget.setAccessibleName(name)
    return widget


def button(text: str, tip: str = "", *, primary: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setAccessibleName("" if text else tip)
    made.setProperty("primary", primary)
    made.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    # A click must not take the focus, or the space bar would press this button instead of pausing.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items, margin, spacing)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, margin, spacing)


def _box(
    direction: QBoxLayout.Direction, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            box.addStretch(1)
        elif isinstance(item, QWidget):
            box.addWidget(item)
        else:
            box.addLayout(item)
    return box


def holder(layout: QLayout, *, card: bool = False) -> QFrame:
    frame = QFrame()
    frame.setObjectName("card" if card else "")
    frame.setLayout(layout)
    return frame


def fit_to_screen(window: QWidget, width: int, height: int) -> None:
    """Give a window this size, or as much of it as leaves room for its title bar."""
    window.resize(QSize(width, height).boundedTo(window.screen().availableSize() - _WINDOW_FRAME))


def smooth_painter(widget: QWidget) -> QPainter:
    painter = QPainter(widget)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    return painter


def round_pen(colour: str, width: float) -> QPen:
    return QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)


def draw_elided(painter: QPainter, area: QRectF, alignment: Qt.AlignmentFlag, text: str) -> None:
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
    painter.drawText(area, alignment, fitted)


def caption_font(widget: QWidget) -> QFont:
    font = widget.font()
    font.setPixelSize(11)
    return font
