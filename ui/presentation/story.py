"""The four pictures that tell how a face gets its name, each over its caption."""

import math
import time

from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QColor, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from recognition.face import Face, HeadPose, Status
from recognition.fusion.fused_head import FusedHead, is_average
from recognition.gallery.rows import Person
from recognition.tracking.identifier import FaceResult
from ui import theme, wording
from ui.presentation.parts import Lettering, Picture
from ui.rendering import curvature_pictures, pictures
from ui.widgets.controls import round_pen, smooth_painter
from ui.widgets.depth_view import DepthView
from ui.widgets.face_view import FaceView
from ui.widgets.progress_ring import ProgressRing

SIZE = (1840, 720)
"""In the units of the rectangles below, which are pixels on a 1920x1080 screen."""
_CARDS = ((0, 690), (722, 270), (1024, 480), (1536, 304))
"""Left and width."""
_CARD_HEIGHT, _RIM = 612, 8
_DEPTH = ("Measured depth", "Only distances.\nNo photo is taken.")
_HHA = ("HHA image", "Distance, height and\nslope as colours")
_CURVATURE = ("Curvature", "Red bulges,\nblue is hollow")
_HEAD, _SURFACE = "3D reconstruction", "3D surface"
_AVERAGE = (_HEAD, "An average head,\nuntil someone comes")
_MATCH = ("Normalized depth", "The face from the front,\nbeside its match")
# The two small pictures change little from frame to frame, and would take a third of the drawing time.
_STILLS_PERIOD_S = 0.09
_PEN_ZOOM = 2


class Story(QWidget):
    def __init__(self, parent: QWidget, opengl: bool) -> None:
        super().__init__(parent)
        self.depth_view, self.face_view = DepthView(bare=True), FaceView(opengl, theme.STAGE)
        self.ring = ProgressRing(theme.DARK)
        for widget in (self.depth_view, self.face_view, self.ring):
            widget.setParent(self)
        self.ring.hide()
        self.encoded, self.normalized, self.match = Picture(self), Picture(self), Picture(self)
        self.normalized_name, self.match_name = Lettering(self, tone="muted"), Lettering(self, bold=True)
        self.odds = Lettering(self, lines=3, tone="muted")
        self.titles = [Lettering(self, bold=True) for _ in _CARDS]
        self.captions = [Lettering(self, lines=2, tone="muted") for _ in _CARDS]
        self._caption(_DEPTH, _HHA, _AVERAGE, _MATCH)
        self._shown: object = None
        self._stills_of: object = None
        self._stills_at_s = 0.0
        self._best: Person | None = None

    def show_face(
        self, seen: FaceResult, steady: Face, fused: FusedHead | None, best: Person | None, mirrored: bool
    ) -> None:
        face, best = seen.face, best if seen.name else None
        # The ring's arrows point as in a mirror.
        if (wanted := (steady, fused, mirrored or self.ring.isVisible())) != self._shown:
            self._shown = wanted
            self.face_view.show_face(steady.reconstruction, steady.pose, wanted[-1], fused)
        if best is not self._best or best is None:
            self._best = best
            self.match.show_image(
                pictures.normalized_image(best.normalized_mm, _PEN_ZOOM) if best else None, "?"
            )
            no_match = "No match" if seen.status is Status.UNKNOWN else "Not judged"
            self.match_name.say(*((best.name, "good") if best else (no_match, "muted")))
        stills_of = face, is_average(fused), mirrored
        if self._stills_of != stills_of and time.monotonic() > self._stills_at_s + _STILLS_PERIOD_S:
            self._stills_of, self._stills_at_s = stills_of, time.monotonic()
            self._show_stills(*stills_of)
        head = (
            _HEAD if face.reconstruction.shape.size else _SURFACE,
            wording.head(face, fused).replace(". ", ".\n"),
        )
        self._caption(_DEPTH, _HHA if face.hha is not None else _CURVATURE, head, _MATCH)
        self.odds.say(wording.odds(seen) if seen.name else "")

    def show_nobody(self) -> None:
        """The model's average head looks about."""
        self._shown = self._stills_of = self._best = None
        for picture in (self.encoded, self.normalized, self.match):
            picture.show_image(None)
        for lettering in (self.normalized_name, self.match_name, self.odds):
            lettering.say("")
        self.captions[2].say(_AVERAGE[1])
        bust, pose = self.face_view.bust, HeadPose(28 * math.sin(0.6 * time.monotonic()), 0, 0)
        self.face_view.show_face(bust.average if bust else None, pose)

    def show_ring(self, ring: ProgressRing | None) -> None:
        """As another ring has it. The head makes room."""
        if ring:
            self.ring.show_steps(ring.steps, ring.asked)
        if self.ring.isHidden() != (ring is None):
            self.ring.setVisible(ring is not None)
            self._lay_out()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.STAGE))
            painter.scale(*[self.width() / SIZE[0]] * 2)
            for left, width in _CARDS:
                painter.setPen(round_pen(theme.DARK.control, 2))
                painter.drawRoundedRect(QRectF(left + 1, 1, width - 2, _CARD_HEIGHT - 2), 14, 14)
                if left:
                    x, y = left - 16, _CARD_HEIGHT / 2
                    painter.setPen(round_pen(theme.DARK.accent, 4))
                    painter.drawPolyline([QPointF(x - 5, y - 14), QPointF(x + 5, y), QPointF(x - 5, y + 14)])

    def _show_stills(self, face: Face, unjudged: bool, mirrored: bool) -> None:
        if face.hha is not None:
            self.encoded.show_image(pictures.hha_image(face.hha[:, :: -1 if mirrored else 1]))
        elif face.curvature is not None:
            self.encoded.show_image(curvature_pictures.curvature_image(face.curvature, mirrored))
        self.normalized.show_image(
            None if unjudged else pictures.normalized_image(face.normalized_mm, _PEN_ZOOM), "?"
        )
        self.normalized_name.say("Now")

    def _caption(self, *texts: tuple[str, str]) -> None:
        for (title, caption), upper, lower in zip(texts, self.titles, self.captions, strict=True):
            upper.say(title)
            lower.say(caption)

    def _lay_out(self) -> None:
        zoom = self.width() / SIZE[0]

        def place(widget: QWidget, *rectangle: float) -> None:
            widget.setGeometry(QRect(*(round(zoom * value) for value in rectangle)))

        for (left, width), title, caption in zip(_CARDS, self.titles, self.captions, strict=True):
            place(title, left, _CARD_HEIGHT + 8, width, 38)
            place(caption, left, _CARD_HEIGHT + 48, width, 60)
        encoded, head, pair = ((left + _RIM, width - 2 * _RIM) for left, width in _CARDS[1:])
        tall, middle = _CARD_HEIGHT - 2 * _RIM, _CARD_HEIGHT / 2
        place(self.depth_view, _CARDS[0][0] + 3, 3, _CARDS[0][1] - 6, _CARD_HEIGHT - 6)
        place(self.encoded, encoded[0], middle - 185, encoded[1], 370)
        place(self.ring, head[0], _RIM, head[1], tall)
        self.ring.zoom = 1.4 * zoom
        inset = 0 if self.ring.isHidden() else 96
        place(self.face_view, head[0] + 0.8 * inset, _RIM + inset, head[1] - 1.6 * inset, tall - 2 * inset)
        for y, picture, name in (
            (4, self.normalized, self.normalized_name),
            (256, self.match, self.match_name),
        ):
            place(picture, pair[0], y + _RIM, pair[1], 210)
            place(name, pair[0], y + 212, pair[1], 40)
        place(self.odds, pair[0], 518, pair[1], 84)
