import gc
import subprocess
import sys
import threading
import weakref
from dataclasses import replace
from queue import Queue

import pytest

from app.live import session as session_module
from app.live.feed import MAX_TAG_AGE_S
from app.live.session import Session
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from sensors.errors import RecordingError
from sensors.source import DepthSource
from tests.scripted import ANN, BOB, ScriptedRecognizer, Seen, enroll, frame_of
from tests.sensors.samples import noise_frames, record, wait_until


class HandFedCamera(DepthSource):
    live = True

    def __init__(self):
        self.frames = Queue()

    def __iter__(self):
        return iter(self.frames.get, None)

    def interrupt(self):
        self.frames.put(None)


class GatedRecognizer(ScriptedRecognizer):
    def __init__(self):
        super().__init__()
        self.gate, self.times_s = threading.Event(), []
        self.gate.set()

    def detect(self, frame, taken=()):
        self.times_s.append(frame.timestamp_s)
        self.gate.wait(60)
        return super().detect(frame, taken)


@pytest.fixture
def session(monkeypatch):
    cameras = {"first": HandFedCamera(), "second": HandFedCamera()}
    monkeypatch.setattr(session_module, "open_source", lambda spec, options: cameras[spec])
    monkeypatch.setitem(METHODS, "deep", lambda *_: GatedRecognizer())
    enroll(Gallery(), Ann=ANN, Bob=BOB)
    session = Session()
    session.load("deep")
    session.open("first")
    session.send = lambda look, time_s: cameras[session.feed.spec].frames.put(
        frame_of(Seen(look), time_s=time_s)
    )
    wait_until(lambda: session.recognizer and session.feed.driver)
    yield session
    session.recognizer.gate.set()
    session.close(wait=True)


def shown(session):
    session.feed.update_picture()
    picture = session.feed.picture
    names = picture and picture.result and [seen.name for seen in picture.result.faces]
    return picture and (picture.frame.timestamp_s, names)


def test_a_slow_recognizer_takes_the_newest_frame_and_the_recorder_every_one(session, tmp_path):
    session.recognizer.gate.clear()
    session.send(ANN, 0)
    wait_until(lambda: session.recognizer.times_s)
    session.start_recording(tmp_path / "all.mkv").result()
    for index in range(1, 11):
        session.send(ANN, index)
    wait_until(lambda: shown(session) == (10, None))

    session.recognizer.gate.set()

    wait_until(lambda: shown(session) == (10, ["Ann"]))
    assert session.recognizer.times_s == [0, 10]
    assert session.stop_recording().result().kept == 10


def test_a_name_is_never_drawn_on_a_much_later_frame(session):
    session.send(ANN, 0)
    wait_until(lambda: shown(session) == (0, ["Ann"]))
    session.recognizer.gate.clear()
    session.send(ANN, 0.03)
    wait_until(lambda: shown(session) == (0.03, ["Ann"]))

    later_s = 2 * MAX_TAG_AGE_S
    session.send(BOB, later_s)
    wait_until(lambda: session.feed.arrivals == 3)

    assert shown(session) in ((0.03, ["Ann"]), (later_s, None))
    session.recognizer.gate.set()
    wait_until(lambda: shown(session) == (later_s, ["Bob"]))


def test_a_stored_image_never_carries_the_tags_of_the_one_before(session):
    session.send(ANN, 0)
    wait_until(lambda: session.feed.result)
    feed, following = session.feed, frame_of(Seen(BOB), time_s=0.03)
    assert feed.tags_fit(feed.result, following)
    feed.driver.status = replace(feed.status, live=False)
    assert not feed.tags_fit(feed.result, following)


def test_a_late_result_does_not_reach_the_next_source(session):
    session.recognizer.gate.clear()
    session.send(ANN, 0)
    wait_until(lambda: session.recognizer.times_s)
    session.open("second")
    session.recognizer.gate.set()
    session.with_recognizer(lambda recognizer: None).result()
    assert shown(session) is None
    session.send(BOB, 0)
    wait_until(lambda: shown(session) == (0, ["Bob"]))


def test_a_bug_in_recognition_is_reported_once_and_survived(session, caplog):
    recognizer = session.recognizer
    recognizer.detect = recognizer.follow = lambda *_: 1 / 0
    for index in (1, 2):
        session.send(ANN, index)
        wait_until(lambda index=index: shown(session) == (index, None) and session.feed.problem)
    assert "division by zero" in session.feed.problem
    del recognizer.detect, recognizer.follow
    session.send(ANN, 3)
    wait_until(lambda: shown(session) == (3, ["Ann"]) and not session.feed.problem)
    assert len(caplog.records) == 1


def test_recording_needs_a_picture(session, tmp_path):
    with pytest.raises(RecordingError, match="no picture"):
        session.start_recording(tmp_path / "nothing.mkv").result()


def test_importing_the_window_loads_nothing_slow():
    code = (
        "import sys, app.window; print(*{'torch', 'numba', 'trimesh', 'pyqtgraph', 'av'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_a_source_that_is_left_is_let_go_without_a_garbage_collection(tmp_path):
    """Or its file could not be deleted on Windows, and memory would grow with every switch."""
    session = Session()
    gc.disable()
    try:
        session.open(str(record(noise_frames(300), tmp_path / "take.mkv").path))
        wait_until(lambda: session.feed.newest)
        left = [
            weakref.ref(part) for part in (session.feed, session.feed.driver, session.feed.driver._source)
        ]
        session.open("absent")
        wait_until(lambda: not any(part() for part in left))
    finally:
        gc.enable()
        session.close(wait=True)
