"""`.oni` recordings, through the real OpenNI2."""

import numpy as np
import pytest

from sensors.errors import SourceError
from sensors.lens import Intrinsics
from sensors.opening import open_source
from tests.sensors.kinect_files import KINECT_V1_FOV_DEG, need, write_kinect2_oni, write_oni
from tests.sensors.rig import PROJECT
from tests.sensors.samples import index_of, noise_frames


@pytest.fixture(autouse=True)
def openni(monkeypatch):
    need("kinect2")
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))


def depths(count, *size):
    frames = noise_frames(count, Intrinsics.centred(*size, 500)) if size else noise_frames(count)
    return np.array([frame.depth for frame in frames])


def read(path):
    with open_source(path) as recording:
        return list(recording)


@pytest.mark.parametrize(("mirror", "pixel_format", "unit_mm"), [(False, 100, 1), (True, 101, 0.1)])
def test_every_frame_comes_once_and_unmirrored(tmp_path, mirror, pixel_format, unit_mm):
    sent, folder = depths(200), tmp_path / ("long " * 40) / ("é" * 60)
    folder.mkdir(parents=True)
    path = write_oni(
        folder / "take.oni", sent[:, :, ::-1] if mirror else sent, (90, 90), mirror, pixel_format
    )
    with open_source(path) as recording:
        frames = list(recording)
        assert list(map(index_of, recording.frames_from(frames[190].timestamp_s))) == list(range(190, 200))
        assert np.ptp(recording.timeline_s()) == pytest.approx(199 / 30)
    np.testing.assert_array_equal([frame.depth for frame in frames], sent)
    lens = frames[0].intrinsics
    assert (lens.fx, lens.fy, lens.cx, frames[0].unit_mm) == pytest.approx((32, 24, 31.5, unit_mm))


@pytest.mark.parametrize("padded", [False, True])
def test_kinect_v2_recording_is_put_right(tmp_path, padded):
    sent = depths(2, 512, 424)
    frames = read(write_kinect2_oni(tmp_path / "TAKE.ONI", sent, padded))
    np.testing.assert_array_equal([frame.depth for frame in frames], sent)
    assert (frames[0].intrinsics, frames[0].camera) == (Intrinsics.centred(512, 424, 365), "Kinect v2")


def test_kinect_v1_recording_is_not_taken_for_a_padded_one(tmp_path):
    sent = depths(1, 640, 480)
    (frame,) = read(write_oni(tmp_path / "take.oni", sent, KINECT_V1_FOV_DEG))
    np.testing.assert_array_equal(frame.depth, sent[0])
    assert frame.intrinsics.fx == pytest.approx(571.4, abs=0.1)


def test_recording_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path):
    path, frames = write_oni(tmp_path / "take.oni", depths(10), (60, 45)), []
    path.write_bytes(path.read_bytes()[: -64 * 48 * 2 * 3])
    with pytest.raises(SourceError, match="7 of 10 frames"), open_source(path) as recording:
        frames.extend(recording)
    assert list(map(index_of, frames)) == list(range(7))


def test_unusable_recordings_are_one_line(tmp_path):
    (tmp_path / "noise.oni").write_bytes(b"not a recording" * 100)
    write_oni(tmp_path / "no-lens.oni", depths(1), None)
    write_oni(tmp_path / "raw.oni", depths(1), (60, 45), pixel_format=102)
    for name, cause in {"noise": "not an OpenNI", "no-lens": "field of view", "raw": "disparities"}.items():
        with pytest.raises(SourceError, match=cause) as caught:
            read(tmp_path / f"{name}.oni")
        assert "\n" not in str(caught.value)
