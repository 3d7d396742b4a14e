"""Why the selected face has its name or none: the best candidates, and the best score over time."""

import math
from collections import deque

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from recognition.tracking.identifier import FaceResult
from ui import theme
from ui.widgets.controls import CENTRE, LEFT, RIGHT, caption_font, draw_elided, round_pen, smooth_painter

HISTORY_S = 10


def _full_scale(threshold: float) -> float:
    """Methods score in different units, so bars and plot are scaled to keep the threshold inside."""
    return max(1.0, 1.25 * threshold)


class CandidateBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(200, 84)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.seen: FaceResult | None = None

    def show_face(self, seen: FaceResult | None) -> None:
        self.seen = seen
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, seen = theme.current(), self.seen
        with smooth_painter(self) as painter:
            if seen is None or seen.threshold is None:
                painter.setPen(QColor(colours.muted))
                painter.drawText(
                    self.rect(), CENTRE, "Nobody is enrolled yet" if seen else "No face to compare"
                )
                return
            full = max(_full_scale(seen.threshold), *(one.score for one in seen.candidates))
            left, right = min(0.3 * self.width(), 160), self.width() - 60
            pitch = min((self.height() - 18) / 3, 30)
            for index, candidate in enumerate(seen.candidates):
                top, named = index * pitch, candidate.name == seen.name
                painter.setPen(QColor(colours.text))
                draw_elided(painter, QRectF(0, top, left - 8, pitch), LEFT, candidate.name)
                painter.drawText(QRectF(right, top, 60, pitch), RIGHT, f"{candidate.score:.2f}")
                start = QPointF(left + 4, top + pitch / 2)
                for share, colour in (
                    (1, colours.border),
                    (max(candidate.score / full, 0.001), colours.good if named else colours.muted),
                ):
                    painter.setPen(round_pen(colour, 8))
                    painter.drawLine(start, start + QPointF(share * (right - left - 8), 0))
            x = left + 4 + max(seen.threshold / full, 0) * (right - left - 8)
            bottom = len(seen.candidates) * pitch
            painter.setPen(round_pen(colours.warning, 1.5))
            painter.drawLine(QPointF(x, 2), QPointF(x, bottom))
            painter.setFont(caption_font(self))
            painter.drawText(QRectF(x - 70, bottom + 2, 140, 16), CENTRE, f"threshold {seen.threshold:.2f}")


class ScorePlot(pg.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setMinimumSize(200, 84)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getAxis("bottom").setHeight(22)
        self.setXRange(-HISTORY_S, 0, padding=0.1)
        self.setYRange(0, 1)
        self.getAxis("bottom").setTicks(
            [[(-HISTORY_S, f"-{HISTORY_S} s"), (-HISTORY_S / 2, f"-{HISTORY_S // 2} s"), (0, "now")]]
        )
        self.curve = self.plot(connect="finite", antialias=True)
        self._threshold = pg.InfiniteLine(angle=0)
        self.addItem(self._threshold)
        self._history: deque[tuple[float, float]] = deque()
        self._track: int | None = None
        self._top = 0.0
        self._set_scale(1)
        self._threshold.hide()
        self._colour()

    def add(self, time_s: float, seen: FaceResult | None) -> None:
        """Only frames that can be judged leave a mark, and a new face starts a new line."""
        history = self._history
        if history and time_s < history[-1][0]:
            history.clear()
        while history and history[0][0] < time_s - HISTORY_S:
            history.popleft()
        if seen and seen.track != self._track:
            self._track = seen.track
            history.append((time_s, math.nan))
        judged = seen and seen.candidates and seen.face.problem is None
        history.append((time_s, seen.candidates[0].score if seen and judged else math.nan))
        if seen:
            self._threshold.setVisible(seen.threshold is not None)
        if seen and seen.threshold is not None:
            self._threshold.setValue(seen.threshold)
            self._set_scale(max(self._top, _full_scale(seen.threshold), seen.candidates[0].score))

    def redraw(self) -> None:
        times_s, scores = np.array(self._history).reshape(-1, 2).T
        self.curve.setData(times_s - times_s[-1:], np.maximum(scores, 0))

    def forget(self) -> None:
        self._history.clear()
        self._threshold.hide()
        self._set_scale(1)
        self.redraw()

    def _set_scale(self, top: float) -> None:
        if (top := math.ceil(2 * top) / 2) != self._top:
            self._top = top
            self.setYRange(0, top, padding=0.12)
            self.getAxis("left").setTicks([[(value, f"{value:g}") for value in (0, top / 2, top)]])

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and "curve" in vars(self):
            self._colour()

    def _colour(self) -> None:
        colours = theme.current()
        self.setBackground(colours.card)
        self.curve.setPen(colours.accent, width=2)
        self._threshold.setPen(colours.warning, style=Qt.PenStyle.DashLine)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
            axis.setTickFont(caption_font(self))
