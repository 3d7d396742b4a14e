"""The enrollment ring: a quarter of its ticks for each head turn, and an inner circle for the centre."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from recognition.enrollment.guided import Step
from ui import theme
from ui.widgets.controls import round_pen, smooth_painter

RING_WIDTH_PX = 34
_TICKS_PER_QUARTER = 15
# As in a mirror, so that the person's own left is on the left.
_BEARING_DEG = {Step.RIGHT: 0, Step.DOWN: 90, Step.LEFT: 180, Step.UP: 270}


class ProgressRing(QWidget):
    """Transparent, to lie over the face."""

    def __init__(self, colours: theme.Theme | None = None) -> None:
        super().__init__()
        self._colours, self.zoom = colours, 1.0
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.steps: dict[Step, float] = {}
        self.asked: Step | None = None

    def show_steps(self, steps: dict[Step, float], asked: Step | None = None) -> None:
        if (steps, asked) != (self.steps, self.asked):
            self.steps, self.asked = steps, asked
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, radius = (
            self._colours or theme.current(),
            min(self.width(), self.height()) / self.zoom / 2 - 2,
        )
        inner = radius - RING_WIDTH_PX + 8
        with smooth_painter(self) as painter:
            painter.translate(self.width() / 2, self.height() / 2)
            painter.scale(self.zoom, self.zoom)
            painter.setPen(round_pen(colours.accent if self.asked is Step.CENTRE else colours.border, 2))
            painter.drawEllipse(QPointF(), inner, inner)
            painter.setPen(round_pen(colours.good, 3))
            sixteenths = round(-16 * 360 * self.steps.get(Step.CENTRE, 0))
            painter.drawArc(QRectF(-inner, -inner, 2 * inner, 2 * inner), 16 * 90, sixteenths)
            for step, bearing_deg in _BEARING_DEG.items():
                waiting = colours.accent if step is self.asked else colours.border
                for tick in range(_TICKS_PER_QUARTER):
                    offset = (tick + 0.5) / _TICKS_PER_QUARTER - 0.5
                    done = 2 * abs(offset) < self.steps.get(step, 0)
                    angle = math.radians(bearing_deg + 90 * offset)
                    outward = QPointF(math.cos(angle), math.sin(angle))
                    painter.setPen(round_pen(colours.good if done else waiting, 3.5))
                    painter.drawLine(outward * (inner + 9), outward * (radius if done else radius - 6))
            if self.asked in _BEARING_DEG:
                painter.rotate(_BEARING_DEG[self.asked])
                painter.setPen(round_pen(colours.accent, 4))
                tip = inner - 12
                painter.drawPolyline([QPointF(tip - 10, -12), QPointF(tip, 0), QPointF(tip - 10, 12)])
