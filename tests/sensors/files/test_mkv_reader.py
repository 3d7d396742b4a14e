import av
import numpy as np
import pytest

from sensors.errors import SourceError
from sensors.opening import open_source
from tests.sensors.samples import index_of, noise_frames, record


def read_until_error(path):
    frames = []
    with pytest.raises(SourceError) as caught:
        frames.extend(open_source(path))
    return list(map(index_of, frames)), str(caught.value)


@pytest.fixture
def recording(tmp_path):
    return record(noise_frames(60, start_s=1234.5), tmp_path / "a.mkv").path


def test_kinect_recording_opens_with_its_intrinsics(shared_data):
    (frame,) = open_source(shared_data / "recordings" / "azure-kinect" / "recording.mkv")
    lens = frame.intrinsics
    assert (lens.width, lens.height, frame.unit_mm, frame.camera) == (640, 576, 1.0, "Azure Kinect")
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((504.6076, 504.7325, 332.7811, 348.8297))
    assert len(lens.distortion) == 8
    assert np.median(frame.depth) == 1076, "big-endian pixels were not swapped"


def test_seeking_lands_on_the_very_frame(recording):
    source = open_source(recording)
    times_s = [frame.timestamp_s for frame in source]
    assert source.timeline_s() == (times_s[0], times_s[-1])
    assert [index_of(next(source.frames_from(time_s))) for time_s in times_s] == list(range(60))


def test_truncated_copy_gives_what_it_has_and_says_so(recording):
    recording.write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    indices, message = read_until_error(recording)
    assert indices == list(range(len(indices))) and len(indices) >= 28
    assert "cut short" in message
    assert open_source(recording).timeline_s()[1] == pytest.approx(1234.5 + indices[-1] / 30)


def test_damaged_frame_is_never_passed_off_as_measured(recording):
    with av.open(recording) as container:
        packet = [packet for packet in container.demux() if packet.size][20]
        middle = packet.pos + packet.size // 2
    content = bytearray(recording.read_bytes())
    content[middle] ^= 0xFF
    recording.write_bytes(content)
    indices, message = read_until_error(recording)
    assert indices == [index for index in range(60) if index != 20]
    assert "1 damaged" in message


def test_ordinary_video_and_garbage_are_refused(tmp_path):
    with av.open(tmp_path / "film.mkv", "w") as container:
        stream = container.add_stream("ffv1", rate=30, width=64, height=48)
        container.mux(stream.encode(av.VideoFrame(64, 48, "yuv420p")))
    assert "no calibrated depth" in read_until_error(tmp_path / "film.mkv")[1]
    for content in (b"", b"garbage" * 100):
        (tmp_path / "film.mkv").write_bytes(content)
        assert "not a Matroska file" in read_until_error(tmp_path / "film.mkv")[1]
