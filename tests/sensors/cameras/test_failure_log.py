import pytest

from sensors.cameras.sdk_process import failure_log
from sensors.errors import SourceError
from sensors.opening import open_source
from tests.sensors.samples import noise_frames


def failure_of(spec):
    with pytest.raises(SourceError) as caught, open_source(spec) as source:
        next(iter(source))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(("how", "cause"), [("raise", "TypeError: incompatible"), ("abort", "Aborted")])
def test_traceback_is_logged_once_without_pixels_and_the_error_says_where(rig, how, cause):
    rig.plug_in("kinect", noise_frames(1), while_opening=how)
    for _ in range(2):
        assert str(failure_log.log_path()) in failure_of("kinect")
    log = failure_log.log_path().read_text()
    assert (log.count(cause), "in misbehave" in log) == (1, True)
    assert "4321" not in log
    assert "Ada" not in log
    assert failure_log.log_path().stat().st_mode & 0o077 == 0


def test_a_recordings_name_stays_out_of_the_log(tmp_path):
    pytest.importorskip("pyrealsense2")
    (tmp_path / "Lovelace.bag").write_bytes(b"not a recording" * 100)
    assert str(failure_log.log_path()) in failure_of(tmp_path / "Lovelace.bag")
    log = failure_log.log_path().read_text()
    assert "load_device" in log
    assert "Lovelace" not in log


def test_an_absent_camera_logs_nothing(rig):
    assert "No Kinect is connected" in failure_of("kinect")
    assert not failure_log.log_path().exists()


def test_a_log_that_cannot_be_written_does_not_hide_the_error(rig):
    failure_log.log_path().mkdir(parents=True)
    rig.plug_in("kinect", noise_frames(1), while_opening="raise")
    assert "bug report" not in (message := failure_of("kinect"))
    assert "the SDK failed" in message
