"""The window beside an SDK that holds the GIL for 15 s, crashes, or never returns."""

import threading
import time

import pytest
from PySide6.QtCore import QEvent, QObject

from tests.sensors.samples import noise_frames, wait_until

pytestmark = pytest.mark.usefixtures("scripted")


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


def assert_paints(desk):
    counter, view = PaintCounter(), desk.window.depth_view
    view.installEventFilter(counter)
    desk.until(lambda: view.update() or counter.count >= 10)
    view.removeEventFilter(counter)


def assert_closes_within_two_seconds(desk, rig):
    """Not only the window: the threads and the SDK's process must be gone too."""
    began_s = time.monotonic()
    assert desk.window.close()
    wait_until(lambda: not any(t.name.startswith(("driver", "tasks")) for t in threading.enumerate()))
    wait_until(lambda: not rig.children_alive())
    assert time.monotonic() - began_s < 2


@pytest.fixture
def camera(rig):
    pytest.importorskip("pyrealsense2")
    rig.plug_in("realsense", noise_frames(5))
    return "realsense"


@pytest.mark.parametrize("moment", ["while_opening", "while_streaming"])
def test_sdk_that_holds_the_gil(launch, rig, camera, moment):
    rig.set(**{moment: "hold_gil"})
    desk = launch(source=camera)
    desk.until(lambda: rig.notes("misbehaved"))
    (holder,) = rig.children_alive()
    assert_paints(desk)
    assert holder in rig.children_alive(), "the painting did not happen beside the stuck SDK"
    assert_closes_within_two_seconds(desk, rig)


def test_sdk_that_crashes_is_reported_and_started_again(launch, rig, camera):
    desk = launch(source=camera)
    desk.until(lambda: desk.window.depth_view.frame)
    rig.set(while_streaming="crash", while_opening="crash")
    desk.reads(desk.window.source_card.message, "the SDK crashed")
    assert_paints(desk)
    rig.set(while_streaming=None, while_opening=None)
    desk.until(desk.window.source_card.isHidden)
    assert_closes_within_two_seconds(desk, rig)


@pytest.mark.parametrize("how", ["hang", "hold_gil"])
def test_sdk_that_never_returns_from_stop(launch, rig, camera, how):
    rig.set(while_stopping=how)
    desk = launch(source=camera)
    desk.until(lambda: desk.window.depth_view.frame)
    assert_closes_within_two_seconds(desk, rig)
    assert not rig.notes("stopped")


def test_sdk_that_hangs_in_the_search_for_a_camera(launch, rig):
    rig.set(while_counting="hold_gil")
    desk = launch(source=None)
    desk.until(lambda: rig.notes("misbehaved"))
    assert_closes_within_two_seconds(desk, rig)
