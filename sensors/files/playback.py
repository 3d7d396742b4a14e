"""Plays a stored sequence in real time, with pause, step and seek."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from sensors.errors import SourceError
from sensors.frame import DepthFrame
from sensors.source import DepthSource

_LONGEST_WAIT_S = 1.0
"""A longer gap is a camera that was unplugged, and nobody wants to sit through it again."""
_LOOK_BACK_S = 0.25
"""Holds the frame before at every usual frame rate."""


class Playback:
    """One thread runs `frames`; any other may call the rest."""

    def __init__(self, source: DepthSource, on_change: Callable[[], None]) -> None:
        self._source = source
        self._on_change = on_change
        self._start_s, self._end_s = source.timeline_s() or (0.0, 0.0)
        self.duration_s = self._end_s - self._start_s
        self.paused = False
        self.ended = False
        self.error = ""
        """Why the sequence ended early, if it did."""
        self._shown_s = self._start_s
        self._upcoming: Iterator[DepthFrame] = iter(source)
        self._stopped = False
        self._jumps: deque[Callable[[], DepthFrame | None]] = deque()
        self._changed = threading.Condition()

    @property
    def position_s(self) -> float:
        return self._shown_s - self._start_s

    def pause(self) -> None:
        with self._changed:
            self.paused = True
            self._changed.notify()

    def resume(self) -> None:
        with self._changed:
            if self.ended and not self._jumps:
                self.seek(0)
            self.paused = False
            self._changed.notify()

    def step(self, forward: bool) -> None:
        with self._changed:
            self._jumps.append(self._next if forward else self._previous)
            self.pause()

    def seek(self, position_s: float) -> None:
        with self._changed:
            self._jumps.clear()
            self._jumps.append(lambda: self._first_from(min(self._start_s + position_s, self._end_s)))
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def frames(self) -> Iterator[DepthFrame]:
        """Each frame when it is due, until `stop`. None is skipped: a slow reader slows the playback."""
        self._held: DepthFrame | None = None
        shown_at_s = -math.inf
        while not self._stopped:
            if self._held is None and not self.ended:
                self._held = self._attempt(self._next)
                self.ended = self._held is None
            self._on_change()
            gap_s = min(self._held.timestamp_s - self._shown_s, _LONGEST_WAIT_S) if self._held else 0.0
            with self._changed:
                wait_s = None if self.paused or self.ended else shown_at_s + gap_s - time.monotonic()
                if not (self._jumps or self._stopped) and (wait_s is None or wait_s > 0):
                    self._changed.wait(wait_s)
                    continue
                fetch = self._jumps.popleft() if self._jumps else self._next
            if frame := self._attempt(fetch):
                # Counting from when the frame was due keeps the pace; after a hold-up there is no rush.
                now_s, due_s = time.monotonic(), shown_at_s + gap_s
                shown_at_s = due_s if 0 <= now_s - due_s < _LOOK_BACK_S else now_s
                self._shown_s, self.ended = frame.timestamp_s, False
                yield frame

    def _attempt(self, fetch: Callable[[], DepthFrame | None]) -> DepthFrame | None:
        """What came before a damaged part can still be played."""
        try:
            return fetch()
        except SourceError as error:
            self.error = str(error)
            return None

    def _next(self) -> DepthFrame | None:
        frame, self._held = self._held or next(self._upcoming, None), None
        return frame

    def _first_from(self, timestamp_s: float) -> DepthFrame | None:
        self._upcoming, self._held = self._source.frames_from(timestamp_s), None
        return self._next()

    def _previous(self) -> DepthFrame | None:
        look_back_s, earlier_s = _LOOK_BACK_S, None
        while earlier_s is None and look_back_s < 4 * max(self.position_s, _LOOK_BACK_S):
            frame = self._first_from(self._shown_s - look_back_s)
            while frame and frame.timestamp_s < self._shown_s:
                earlier_s, frame = frame.timestamp_s, self._next()
            look_back_s *= 4
        return self._first_from(self._shown_s if earlier_s is None else earlier_s)
