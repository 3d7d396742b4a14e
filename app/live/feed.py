"""One opened source and all that is known of it, so that nothing carries over to the next."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from app.live.guest_mode import GuestMode
from app.live.heads import LiveHeads
from recognition.enrollment.guided import GuidedEnrollment
from recognition.fusion.fused_head import FusedHead
from recognition.gallery.gallery import Gallery
from recognition.gallery.view import View
from recognition.tracking.identifier import FaceResult, FrameResult, Identifier
from recognition.tracking_settings import TRACKING
from sensors.driver import Driver, DriverStatus, SourceState
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.recorder import RecordingStatus

# A camera's frame may carry the tags of one this much older: nobody can take another's place so fast.
MAX_TAG_AGE_S = 0.15
# When no result has come for this long, frames are shown without waiting for theirs.
PATIENCE_S = 1.0
# A face in a recording is enrolled from every third of this many frames up to the one on screen.
RECENT_FRAMES, RECENT_STRIDE = 30, 3


@dataclass(frozen=True, eq=False)
class Picture:
    """What to show."""

    frame: DepthFrame
    result: FrameResult | None


@dataclass(eq=False)
class Feed:
    """The driver's thread writes `newest`, the recognition worker `result`, and the window `picture`."""

    spec: str
    stored_gallery: Gallery | None
    """None while the demo's cast is being enrolled."""
    guest_mode: GuestMode
    options: SourceOptions | None = None
    rotation_deg: int | None = None
    """The clockwise turn that the user has fixed; None if the faces tell."""
    driver: Driver | None = None
    identifier: Identifier | None = None
    sculptor: LiveHeads | None = None
    heads: WeakKeyDictionary[FaceResult, FusedHead] = field(default_factory=WeakKeyDictionary)
    """Of the faces of every result that is still in use."""
    guide: GuidedEnrollment | None = None
    picture: Picture | None = None
    result: FrameResult | None = None
    recent: deque[FrameResult] = field(default_factory=lambda: deque(maxlen=RECENT_FRAMES))
    """Of a stored source only."""
    latency_ms: float = 0.0
    """From the frame's arrival to its result."""
    reach_mm: float = 0.0
    """The furthest that a face has been when enough was seen of it to decide."""
    problem: str = ""
    """Why frames are not being recognized."""
    lacks_intrinsics: bool = False
    recorded_bytes: int = 0
    newest: DepthFrame | None = None
    arrivals: int = 0
    answered_at_s: float = 0.0
    is_stored: bool = False
    may_play: threading.Event = field(default_factory=threading.Event)
    """A stored source stays on its first frame until that has been judged, or cannot be."""
    _pictured: tuple[DepthFrame | None, FrameResult | None] = (None, None)
    """`newest` and `result` when the picture was last updated."""

    @property
    def gallery(self) -> Gallery | None:
        return self.guest_mode.over(stored) if (stored := self.stored_gallery) else None

    @property
    def status(self) -> DriverStatus:
        return driver.status if (driver := self.driver) else DriverStatus(SourceState.CONNECTING)

    @property
    def recording(self) -> RecordingStatus | None:
        return driver.recording if (driver := self.driver) else None

    def mounted(self, frame: DepthFrame) -> DepthFrame:
        return frame if self.rotation_deg is None else replace(frame, rotation_deg=self.rotation_deg)

    def update_picture(self) -> None:
        """The newest frame if the result's tags fit it, and otherwise the frame that the result is of."""
        (last_frame, last_result), result, frame = self._pictured, self.result, self.newest
        self._pictured = frame, result
        if frame and (frame is not last_frame or result is not last_result):
            if result and self.tags_fit(result, frame):
                self.picture = Picture(frame.turned(result.rotation_deg), result)
            elif result and result is not last_result:
                self.picture = Picture(result.frame, result)
            elif result is None or time.monotonic() > self.answered_at_s + PATIENCE_S:
                stated_deg, found_deg = self.mounted(frame).rotation_deg, result.rotation_deg if result else 0
                self.picture = Picture(frame.turned(found_deg if stated_deg is None else stated_deg), None)
        if self.picture and self.picture.result and self.status.state is SourceState.WAITING:
            # The camera has stopped, and those people may have left.
            self.picture = Picture(self.picture.frame, None)

    def tags_fit(self, result: FrameResult, frame: DepthFrame) -> bool:
        """Never in a stored sequence, where the next image may be of anyone."""
        return self.status.live and 0 <= frame.timestamp_s - result.frame.timestamp_s <= MAX_TAG_AGE_S

    def heads_of(self, seen: FaceResult) -> list[DepthFrame]:
        """This face's recent frames, cut to its head; just one if they may be unrelated stills."""
        run = [
            (result.frame, one.face)
            for result in list(self.recent)
            for one in result.faces
            if one.track == seen.track
        ]
        length = seen.pooled_frames if seen.pooled_frames >= TRACKING.steady_frames else 1
        return [View.of(frame, face, "").head for frame, face in run[-length:][::-RECENT_STRIDE]]
