"""What `watch` costs while nobody is there. It is always CPU time, of all threads."""

import itertools
import time
from contextlib import closing
from dataclasses import replace

from app.live.watching import events_of, live_news, stored_news
from recognition.tracking.identifier import Identifier
from sensors.opening import open_source
from sensors.recorder import Recorder
from sensors.simulated.noise import SENSORS
from sensors.source import DepthSource
from tests.benchmarks.speed.clips import FPS
from tests.empty_rooms import furnished_room

# The first seconds are searched in full, as after any change.
WARM_UP_S, TIMED_S = 3, 10
ROOMS = {
    "640x576": ("azure-kinect", 0),
    "848x480, a D435's noise": ("d435", 0),
    "1280x720": ("d415", 0),
    "1280x720, a camera on its side": ("d415", 90),
}


class PacedCamera(DepthSource):
    """Hands over ready frames in turn."""

    live = True

    def __init__(self, frames):
        self._frames = frames

    def __iter__(self):
        started_s = time.monotonic()
        for index, frame in enumerate(itertools.cycle(self._frames)):
            time.sleep(max(started_s + index / FPS - time.monotonic(), 0))
            yield replace(frame, timestamp_s=index / FPS)


def report(bench):
    identifier = Identifier(bench.recognizer, bench.gallery, top=1)
    for title, (sensor, rotation_deg) in ROOMS.items():
        room = itertools.islice(furnished_room(SENSORS[sensor]), FPS)
        camera = PacedCamera([replace(frame, rotation_deg=rotation_deg or None) for frame in room])
        with closing(live_news(lambda camera=camera: camera, identifier)) as news:
            _print(f"An empty room, {title}", _watched_s(news, identifier))
    started_s = time.process_time()
    for _ in itertools.islice(camera, 3 * FPS):
        pass
    _print("Of which the source's own", (time.process_time() - started_s) / 3)

    path = bench.folder / "empty.mkv"
    with closing(Recorder(path)) as recorder:
        room = itertools.cycle(itertools.islice(furnished_room(SENSORS["azure-kinect"]), FPS))
        for index in range((WARM_UP_S + TIMED_S) * FPS + 1):
            recorder.add(replace(next(room), timestamp_s=index / FPS), wait=True)
    _print("A recording of it, 640x576", _watched_s(stored_news(lambda: open_source(path)), identifier))
    started_s = time.process_time()
    with open_source(path) as source:
        seconds = sum(1 for _ in source) / FPS
    _print("Of which decoding", (time.process_time() - started_s) / seconds)


def _watched_s(news, identifier):
    """CPU seconds for each second of video."""
    marks = []

    def timed():
        for item in news:
            time_s = getattr(item, "timestamp_s", 0)
            if time_s >= WARM_UP_S:
                marks.append((time_s, time.process_time()))
            if time_s >= WARM_UP_S + TIMED_S:
                return
            yield item

    assert not list(events_of(timed(), identifier, lambda: False))
    return (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])


def _print(title, share):
    print(f"{title:<58}{share:9.1%} of a core", flush=True)
