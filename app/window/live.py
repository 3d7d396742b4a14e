"""Puts the session's newest picture and result on the screen."""

import statistics
import time
from collections import deque
from collections.abc import Callable

from app.live.feed import Feed, Picture
from app.live.session import Session
from app.live.steadying import SteadyFace
from recognition.enrollment.guided import setback_mm
from recognition.face import Face
from recognition.gallery.rows import Person
from recognition.tracking.identifier import FaceResult, FrameResult
from sensors.driver import SourceState
from ui import wording
from ui.main_window import MainWindow

_AVERAGED_S = 2.0
# The face panel costs as much to draw as the live picture; at every other frame it leaves time to recognize.
_FACE_PERIOD_S = 0.05
# Another face is selected only once it is this far ahead, or two people side by side would take turns.
_LOYALTY_MM = 80
# The presentation outlasts a live face that is missed for this long, rather than flash its invitation.
_BLINK_S = 0.4


class LiveDisplay:
    def __init__(self, window: MainWindow, session: Session, find: Callable[[str], Person | None]) -> None:
        self._window, self._session, self._find = window, session, find
        self._feed: Feed | None = None
        self._picture: Picture | None = None
        self._result: FrameResult | None = None
        self._clicked_track: int | None = None
        self._track: int | None = None
        self._seen_at_s = 0.0
        self._face_drawn_at_s = 0.0
        self._steadying = SteadyFace()
        self._steady_face: Face | None = None
        self._shown_at_s: deque[float] = deque(maxlen=240)
        self._latencies_ms: deque[float] = deque(maxlen=30)
        window.depth_view.face_clicked.connect(self._select)
        for changed in (
            window.bar.mirror,
            window.face.neutral,
            window.face.model_only,
            window.follow,
            window.numbers,
        ):
            changed.toggled.connect(self._redraw)
        window.tabs.currentChanged.connect(self._redraw)
        window.mode_changed.connect(self._redraw)

    def show_picture(self) -> None:
        feed, window = self._session.feed, self._window
        if feed is not self._feed:
            self._feed, self._picture, self._result, self._clicked_track = feed, None, None, None
            self._latencies_ms.clear()
            self._steadying, self._track = SteadyFace(), None
            window.scores.forget()
            self._redraw()
        feed.update_picture()
        picture, shown = feed.picture, self._picture
        if picture is None or picture is shown:
            return
        if shown is None or picture.frame.timestamp_s != shown.frame.timestamp_s:
            self._shown_at_s.append(time.monotonic())
        self._picture, fresh, self._result = picture, picture.result is not self._result, picture.result
        if fresh:
            self._steady_selected()
        self._draw_frame()
        if fresh and (window.presenting or time.monotonic() > self._face_drawn_at_s + _FACE_PERIOD_S):
            self._draw_face()
        if fresh and picture.result:
            self._latencies_ms.append(feed.latency_ms)
            window.scores.add(picture.result.frame.timestamp_s, self.selected())

    def show_figures(self) -> None:
        window, session, feed = self._window, self._session, self._session.feed
        if window.scores.isVisible():
            window.candidates.show_face(self.selected())
            window.scores.redraw()
        if window.presenting:
            window.presentation.show_notes(self._notes())
        if time.monotonic() > self._face_drawn_at_s + 2 * _FACE_PERIOD_S:
            self._draw_face()
        recent_s = [at_s for at_s in self._shown_at_s if at_s > time.monotonic() - _AVERAGED_S]
        figures = []
        if len(recent_s) > 1 and recent_s[-1] > recent_s[0] and feed.status.state is SourceState.STREAMING:
            figures.append(f"{(len(recent_s) - 1) / (recent_s[-1] - recent_s[0]):.0f} fps")
        if self._latencies_ms:
            figures.append(f"Latency {statistics.median(self._latencies_ms):.0f} ms")
        if recognizer := session.recognizer:
            figures.append(f"Running on {recognizer.device_name}")
        if feed.reach_mm:
            near_mm = feed.newest.limits.near_mm if feed.newest else 0
            start = f"from {near_mm / 1000:.2f}" if 0 < near_mm < feed.reach_mm else "out"
            figures.append(f"Faces seen well enough {start} to {feed.reach_mm / 1000:.1f} m")
        window.readout.setText("   ·   ".join(figures) if window.numbers.isChecked() else "")

    def selected(self) -> FaceResult | None:
        """The face that was clicked, for as long as it is tracked; otherwise the nearest."""
        return next((seen for seen in self._faces() if seen.track == self._track), None)

    def _faces(self) -> tuple[FaceResult, ...]:
        return self._result.faces if self._result else ()

    def _select(self, track: int) -> None:
        self._clicked_track = track
        self._steady_selected()
        self._redraw()

    def _steady_selected(self) -> None:
        """Whoever is being enrolled comes first."""
        guide = self._session.feed.guide
        guided = guide.track if guide else None

        def rank(one: FaceResult) -> tuple[bool, bool, float]:
            loyalty_mm = _LOYALTY_MM * (one.track == self._track)
            # An audience sees the head of whoever would be enrolled.
            back_mm = setback_mm(one.face) if self._window.presenting else one.face.nose_mm[2]
            return one.track != guided, one.track != self._clicked_track, back_mm - loyalty_mm

        if faces := self._faces():
            self._track, self._seen_at_s = min(faces, key=rank).track, time.monotonic()
        seen = self.selected()
        self._steady_face = self._steadying.update(seen) if seen else None

    def _redraw(self) -> None:
        self._draw_frame()
        self._draw_face()

    def _draw_frame(self) -> None:
        window = self._window
        view = window.presentation.story.depth_view if window.presenting else window.depth_view
        view.mirrored, view.numbers = window.bar.mirror.isChecked(), window.numbers.isChecked()
        view.follows, view.dimmed = window.follow.isChecked(), window.depth_view.dimmed
        frame = self._picture.frame if self._picture else None
        view.show_frame(frame, self._faces(), self.selected())

    def _draw_face(self) -> None:
        window, seen = self._window, self.selected()
        self._face_drawn_at_s = time.monotonic()
        steady, mirrored = self._steady_face if seen else None, window.bar.mirror.isChecked()
        best = self._find(seen.candidates[0].name) if seen and seen.candidates else None
        fused = self._session.feed.heads.get(seen) if seen else None
        # The model's fit to a face that shows too little would be just as misleading.
        if fused and fused.frames and window.face.model_only.isChecked():
            fused = None
        if window.presenting:
            if seen and steady:
                window.presentation.show_verdict(seen)
                window.presentation.story.show_face(seen, steady, fused, best, mirrored)
            elif time.monotonic() > self._seen_at_s + _BLINK_S:
                window.presentation.show_words(*self._invitation())
                window.presentation.story.show_nobody()
            return
        if window.enroll.isVisible():
            window.enroll.show_live_face(steady, fused)
        if seen is None or steady is None:
            window.face.show_nothing(*self._why_no_face())
        elif window.face.isVisible():
            window.face.show_face(seen, steady, fused, best, mirrored, window.numbers.isChecked())

    def _invitation(self) -> tuple[str, str, str]:
        card = self._window.source_card
        if not card.isHidden():
            return card.title.text(), card.message.text(), card.title.property("tone") or ""
        if self._result and not self._result.too_close and self._session.feed.status.live:
            return "Step up to the camera", "It knows faces by their shape alone", ""
        return *self._why_no_face(), ""

    def _notes(self) -> list[str]:
        notes = {
            wording.SIMULATED: self._picture and self._picture.frame.is_simulated,
            "Recording": self._session.feed.recording,
            "Visits are logged": self._session.visits.path,
            "Learning enrolled faces": self._session.log.rules.learn,
            "Guests are forgotten at the end": self._session.guest_mode.on,
        }
        return [note for note, holds in notes.items() if holds]

    def _why_no_face(self) -> tuple[str, str]:
        session, feed = self._session, self._session.feed
        if problem := session.problem or feed.problem:
            return "Faces cannot be recognized", problem
        if session.recognizer is None:
            return "Loading the models…", "Names appear in a few seconds."
        if feed.gallery is None and feed.picture:
            return "Enrolling the demo's cast…", "This happens only once."
        if self._result is None:
            return "Waiting for a picture", "The selected face is shown here in 3D."
        near_mm = self._result.frame.limits.near_mm
        nearest = f" It measures nothing nearer than {near_mm / 1000:.2f} m." if near_mm else ""
        if self._result.too_close:
            return "Move back", f"You are too close to the camera.{nearest}"
        advice = f"Face the camera from about an arm's length.{nearest}"
        return "No face in view", advice if feed.status.live else ""
