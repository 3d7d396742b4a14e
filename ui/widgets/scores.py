"""Why the selected face has its name or none: the best candidates, and the best score over time."""

import math
from collections import deque
from itertools import groupby, pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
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


class ScorePlot(QWidget):
    """Painted here, since a plotting library would add 35 MB to the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(200, 84)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.history: deque[tuple[float, float]] = deque()
        """Times and best scores, with NaN where the line breaks."""
        self._track: int | None = None
        self._threshold: float | None = None
        self._top = 1.0

    def add(self, time_s: float, seen: FaceResult | None) -> None:
        """Only frames that can be judged leave a mark, and a new face starts a new line."""
        history = self.history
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
            self._threshold = seen.threshold
        if seen and seen.threshold is not None:
            top = max(self._top, _full_scale(seen.threshold), seen.candidates[0].score)
            self._top = math.ceil(2 * top) / 2

    def forget(self) -> None:
        self.history.clear()
        self._threshold, self._top = None, 1.0
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.current(), QRectF(self.rect()).adjusted(44, 10, -20, -26)

        def place(age_s: float, score: float) -> QPointF:
            across, up = age_s / HISTORY_S * area.width(), max(score, 0) / self._top * area.height()
            return area.bottomRight() - QPointF(across, up)

        with smooth_painter(self) as painter:
            self._paint_axes(painter, area)
            if self._threshold is not None:
                painter.setPen(QPen(QColor(colours.warning), 1, Qt.PenStyle.DashLine))
                painter.drawLine(place(HISTORY_S, self._threshold), place(0, self._threshold))
            # Qt strokes many short lines faster than one long one.
            painter.setPen(round_pen(colours.accent, 2))
            for broken, run in groupby(self.history, lambda mark: math.isnan(mark[1])):
                points = [place(self.history[-1][0] - time_s, score) for time_s, score in run if not broken]
                painter.drawLines([QLineF(*pair) for pair in pairwise(points)])

    def _paint_axes(self, painter: QPainter, area: QRectF) -> None:
        colours = theme.current()
        painter.setPen(round_pen(colours.border, 1))
        painter.drawPolyline([area.topLeft(), area.bottomLeft(), area.bottomRight()])
        painter.setPen(QColor(colours.muted))
        painter.setFont(caption_font(self))
        for share in (0, 0.5, 1):
            x, y = area.right() - share * area.width(), area.bottom() - share * area.height()
            painter.drawText(QRectF(0, y - 10, area.left() - 6, 20), RIGHT, f"{share * self._top:g}")
            age = f"-{share * HISTORY_S:g} s" if share else "now"
            painter.drawText(QRectF(x - 30, area.bottom() + 6, 60, 18), CENTRE, age)
