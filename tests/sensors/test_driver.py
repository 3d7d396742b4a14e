import threading
import time
from contextlib import closing
from itertools import groupby

import pytest

from sensors.driver import Driver, SourceState
from sensors.errors import CameraProblem
from sensors.opening import open_source
from tests.sensors.samples import index_of, noise_frames, record, wait_until


class Watched(Driver):
    def __init__(self, spec):
        self.shown, self.statuses = [], []
        super().__init__(lambda: open_source(spec), self.show, self.statuses.append, retry_s=0.05)

    def show(self, frame):
        self.shown.append((index_of(frame), time.monotonic()))

    def indices(self):
        return [index for index, _ in self.shown]

    def reach(self, state, index=None):
        wait_until(lambda: self.status.state == state and (index is None or self.indices()[-1:] == [index]))


@pytest.fixture(params=["a.mkv", "folder"])
def recording(request, tmp_path):
    return record(noise_frames(16, start_s=100), tmp_path / request.param).path


def test_stored_frames_all_play_and_no_faster_than_life(recording):
    began_s = time.monotonic()
    with closing(Watched(recording)) as driver:
        driver.reach(SourceState.ENDED)
    assert driver.indices() == list(range(16))
    assert driver.shown[-1][1] - began_s >= 15 / 30
    assert (driver.status.position_s, driver.status.duration_s) == pytest.approx((0.5, 0.5))
    assert index_of(driver.newest_frame) == 15


def test_pause_step_and_seek(recording):
    with closing(Watched(recording)) as driver:
        driver.reach(SourceState.ENDED)
        del driver.shown[:]
        driver.pause()
        driver.seek(0.19)
        driver.reach(SourceState.PAUSED, 6)
        for forward in (True, False, False):
            driver.step(forward)
        driver.reach(SourceState.PAUSED, 5)
        assert driver.indices() == [6, 7, 6, 5]
        driver.seek(99)
        driver.reach(SourceState.ENDED, 15)
        driver.step(forward=False)
        driver.reach(SourceState.PAUSED, 14)
        driver.resume()
        driver.reach(SourceState.ENDED, 15)
        del driver.shown[:]
        driver.resume()
        driver.reach(SourceState.ENDED, 15)
        assert driver.indices() == list(range(16)), "playing from the end starts again"


def test_missing_file_fails_for_good(tmp_path):
    with closing(Watched(tmp_path / "absent.mkv")) as driver:
        driver.reach(SourceState.FAILED)
    assert "no such file" in driver.status.message


def test_bad_image_is_reported_and_the_rest_play(tmp_path):
    record(noise_frames(3), tmp_path)
    (tmp_path / "000001.png").write_bytes(b"")
    with closing(Watched(tmp_path)) as driver:
        driver.reach(SourceState.ENDED)
    assert driver.indices() == [0, 2]
    assert "000001.png" in driver.status.message


def test_camera_comes_goes_and_returns_within_one_recording(rig, tmp_path):
    pytest.importorskip("pyrealsense2")
    threads = set(threading.enumerate())
    with closing(Watched("realsense")) as driver:
        driver.start_recording(tmp_path / "a.mkv")
        driver.reach(SourceState.WAITING)
        rig.plug_in("realsense", noise_frames(50))
        driver.reach(SourceState.STREAMING)
        rig.set(plugged=None)
        driver.reach(SourceState.WAITING)
        rig.set(plugged="realsense")
        driver.reach(SourceState.STREAMING)
        count = len(driver.shown)
        wait_until(lambda: len(driver.shown) > count + 3)
    problems = [problem for problem, _ in groupby(status.problem for status in driver.statuses)]
    assert problems[:3] == [CameraProblem.NO_CAMERA, None, CameraProblem.UNPLUGGED]
    recorded = list(map(index_of, open_source(tmp_path / "a.mkv")))
    assert len(recorded) > count + 3 and recorded == driver.indices()[: len(recorded)]
    wait_until(lambda: set(threading.enumerate()) <= threads and not rig.children_alive())
