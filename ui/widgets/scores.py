"""Why the selected face has its name or none: the best candidates, and the best score over time."""

import math
from collections import deque
from functools import cached_property
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from recognition.tracking.identifier import FaceResult
from ui import theme
from ui.widgets.controls import (
    CENTRE,
    LEFT,
    RIGHT,
    caption_font,
    column,
    draw_elided,
    round_pen,
    smooth_painter,
)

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


class ScorePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.history: deque[tuple[float, float]] = deque()
        """Times and best scores, with NaN where the line breaks."""
        self._seen: FaceResult | None = None

    def add(self, time_s: float, seen: FaceResult | None) -> None:
        """Only frames that can be judged leave a mark, and a new face starts a new line."""
        history = self.history
        while history and not time_s - HISTORY_S <= history[0][0] <= history[-1][0] <= time_s:
            history.popleft()
        if seen and self._seen and seen.track != self._seen.track:
            history.append((time_s, math.nan))
        self._seen = seen or self._seen
        judged = seen and seen.candidates and seen.face.problem is None
        history.append((time_s, seen.candidates[0].score if seen and judged else math.nan))

    def forget(self) -> None:
        self.history.clear()
        self._seen = None

    def redraw(self) -> None:
        (plot, curve, line), colours = self._plot, theme.current()
        times_s, scores = np.reshape(self.history, (-1, 2)).T
        threshold = self._seen and self._seen.threshold
        curve.setData(times_s - times_s[-1:], scores.clip(0), pen=colours.accent)
        line.setVisible(threshold is not None)
        line.setValue(threshold or 0)
        line.setPen(colours.warning, style=Qt.PenStyle.DashLine)
        plot.setYRange(0, math.ceil(np.nanmax([_full_scale(threshold or 0), *scores])), padding=0.1)
        plot.setBackground(colours.card)
        for side in ("left", "bottom"):
            plot.getAxis(side).setPen(colours.border)
            plot.getAxis(side).setTextPen(colours.muted)

    @cached_property
    def _plot(self) -> tuple[Any, Any, Any]:
        """With its curve and threshold. Made on first use, since pyqtgraph would delay the window's start."""
        from pyqtgraph import PlotWidget

        plot = PlotWidget(enableMenu=False)
        plot.setEnabled(False)  # no mouse, buttons or focus
        plot.setXRange(-HISTORY_S, 0, padding=0.08)
        plot.getAxis("bottom").setTicks([[(-HISTORY_S, f"-{HISTORY_S} s"), (0, "now")]])
        self.setLayout(column(plot))
        return plot, plot.plot(connect="finite", antialias=True), plot.addLine(y=0)
