import errno
import json
import os
import shutil
import stat
import subprocess
import sys
import threading
import zlib
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensors.errors import RecordingError
from sensors.files.calibration import Calibration
from sensors.files.writers.mkv import MkvWriter
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.opening import open_source
from sensors.recorder import Recorder
from tests.scripted import frame_of
from tests.sensors.rig import PROJECT
from tests.sensors.samples import assert_same_frames, index_of, noise_frames, record, wait_until

both_formats = pytest.mark.parametrize("name", ["séance 1.MKV", "séance 1"])
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, signals and limits")


@st.composite
def sequences(draw):
    size, number = st.integers(16, 70), st.floats(-1, 1)
    focal, distortion = st.floats(20, 2000), st.lists(number, max_size=8).map(tuple)
    lens = draw(st.builds(Intrinsics, size, size, focal, focal, number, number, distortion))
    unit_mm, camera = draw(st.floats(0.01, 10)), draw(st.text(max_size=12))
    times_s = sorted(draw(st.lists(st.floats(0, 1e6), min_size=1, max_size=5)))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    depths = rng.integers(0, 2**16, (len(times_s), lens.height, lens.width), np.uint16)
    return [
        DepthFrame(depth, lens, unit_mm, time_s, camera)
        for depth, time_s in zip(depths, times_s, strict=True)
    ]


@both_formats
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(frames=sequences())
def test_round_trip_is_exact(tmp_path_factory, name, frames):
    status = record(frames, tmp_path_factory.mktemp("trip") / name)
    assert (status.kept, status.dropped, status.error) == (len(frames), 0, "")
    assert_same_frames(open_source(status.path), frames)


@both_formats
def test_kinect_file_converts_exactly(shared_data, tmp_path, name):
    frames = list(open_source(shared_data / "recordings" / "azure-kinect" / "recording.mkv"))
    assert_same_frames(open_source(record(frames, tmp_path / name).path), frames)


@pytest.mark.parametrize("name", ["recording-v1.mkv", "recording-v1"])
def test_recording_of_format_1_opens_whole(name):
    """The fixtures show a simulated person. Never make them anew: they stand for users' files."""
    frames = list(open_source(PROJECT / "tests" / "fixtures" / name))
    assert [zlib.crc32(frame.depth) for frame in frames] == [3458398418, 1829342052, 3782367299]
    assert [frame.timestamp_s for frame in frames] == [12.5, 12.533333, 12.6]
    lens = Intrinsics(200, 220, 504.5, 504.75, 99.25, 110.5, (0.5, -0.02, 1e-4, -1e-4, 0, 0.85, 0.08, 0))
    assert {Calibration.of(frame) for frame in frames} == {Calibration(lens, 0.25, "Simulated Azure Kinect")}


def test_other_programs_open_the_mkv(tmp_path):
    path = record(noise_frames(10), tmp_path / "a.mkv").path
    with av.open(path) as container:
        (stream,) = container.streams
        assert (stream.codec_context.name, stream.format.name) == ("ffv1", "gray16le")
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) == 10


def test_mixed_frames_fit_a_folder_but_not_an_mkv(tmp_path):
    first, second, third = noise_frames(3)
    frames = [first, replace(second.cropped(3, 4, 30, 20), unit_mm=0.5), third]
    assert_same_frames(open_source(record(frames, tmp_path / "folder").path), frames)
    status = record(frames, tmp_path / "a.mkv")
    assert "record to a folder" in status.error
    assert (status.kept, status.dropped) == (1, 2)


@both_formats
def test_time_only_goes_forward(tmp_path, name):
    path = record(noise_frames(3, start_s=5) * 2, tmp_path / name).path
    assert [frame.timestamp_s for frame in open_source(path)] == pytest.approx(5 + np.arange(6) / 30)


@both_formats
def test_nothing_is_overwritten_unasked_or_for_nothing(tmp_path, name):
    old, path = noise_frames(5), tmp_path / name
    record(old, path)
    with pytest.raises(RecordingError, match="exists; choose"):
        Recorder(path)
    record([], path, overwrite=True)
    assert "source itself" in record(list(open_source(path)), path, overwrite=True).error
    assert_same_frames(open_source(path), old)
    record(old[3:], path, overwrite=True)
    assert_same_frames(open_source(path), old[3:])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "never overwritten"),
        *((f"a.{end}", ".mkv") for end in ("mp4", "webm", "H264", "3gp")),
        ("me.png/a.mkv", "not a folder"),
    ],
)
def test_unfit_path_is_refused_at_once_even_when_forced(tmp_path, name, cause):
    (tmp_path / "me.png").write_text("mine")
    with pytest.raises(RecordingError, match=cause):
        Recorder(tmp_path / name, overwrite=True)


@pytest.mark.parametrize("name", ["take.2", "take.v2", "at-0.7m", "2027.01.02"])
def test_a_folder_may_have_a_dot_in_its_name(tmp_path, name):
    assert record(noise_frames(1), tmp_path / name).path.is_dir()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused_even_when_forced(path):
    before = files_in(path.parent)
    with pytest.raises(RecordingError, match="never overwritten"):
        Recorder(path, overwrite=True)
    assert files_in(path.parent) == before


@pytest.mark.parametrize("name", ["1700000000123.png", "000000.png", "000002.png", "intrinsic.json"])
@pytest.mark.parametrize("recorded", [0, 2])
def test_another_programs_file_is_never_replaced(tmp_path, name, recorded):
    frames, folder = noise_frames(2), tmp_path / "take"
    folder.mkdir()
    record(frames[:recorded], folder)
    sidecar = json.dumps(Calibration.of(frames[0]).to_json()).encode()
    (folder / name).write_bytes(sidecar if "json" in name else cv2.imencode(".png", frames[0].depth)[1])
    assert_refused_even_when_forced(folder)


def test_another_programs_video_is_never_replaced(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", width=64, height=48, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(noise_frames(1)[0].depth, "gray16le")))
    (tmp_path / "b.mkv").write_text("notes")
    for name in ("a.mkv", "b.mkv"):
        assert_refused_even_when_forced(tmp_path / name)


def test_recordings_of_format_1_are_known_as_ours_but_not_what_was_added(tmp_path):
    fixtures, frames = PROJECT / "tests" / "fixtures", noise_frames(2)
    shutil.copy(fixtures / "recording-v1.mkv", tmp_path / "a.mkv")
    shutil.copytree(fixtures / "recording-v1", tmp_path / "a")
    added = shutil.copy(tmp_path / "a" / "000000.png", tmp_path / "a" / "000003.png")
    assert_refused_even_when_forced(tmp_path / "a")
    added.unlink()
    for name in ("a", "a.mkv"):
        assert_same_frames(open_source(record(frames, tmp_path / name, overwrite=True).path), frames)


@both_formats
@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("first_has_ended", [False, True])
def test_of_two_recorders_started_into_one_place_the_later_fails(tmp_path, name, overwrite, first_has_ended):
    frames, path = noise_frames(4), tmp_path / name
    first, second = Recorder(path, overwrite), Recorder(path, overwrite)
    for frame in frames[:3]:
        first.add(frame)
    wait_until(lambda: first.status.kept == 3)
    if first_has_ended:
        first.close()
    second.add(frames[3])
    assert "another recorder" in second.close().error
    assert (first.close().error, second.status.kept) == ("", 0)
    assert_same_frames(open_source(path), frames[:3])
    assert not list(tmp_path.rglob(".*"))


@both_formats
def test_a_running_recording_is_not_replaced_even_when_forced(tmp_path, name):
    frames, running = noise_frames(3), Recorder(tmp_path / name)
    for frame in frames:
        running.add(frame)
    wait_until(lambda: running.status.kept == 3)
    assert "another recorder" in record(frames[:1], tmp_path / name, overwrite=True).error
    assert_same_frames(open_source(running.close().path), frames)


def test_a_drive_that_is_not_there_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(RecordingError, match="not a folder"):
        patch.setattr(type(tmp_path), "exists", lambda path: False)
        Recorder(tmp_path / "gone" / "take.mkv")


@posix_only
@both_formats
def test_only_the_owner_can_read_it(tmp_path, name):
    record(noise_frames(2), tmp_path / name)
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*")} == {0}


def test_frames_that_a_slow_disk_turns_away_are_counted(tmp_path, monkeypatch):
    disk_wakes, write = threading.Event(), MkvWriter.write
    monkeypatch.setattr(MkvWriter, "write", lambda *arguments: disk_wakes.wait() and write(*arguments))
    recorder = Recorder(tmp_path / "a.mkv")
    for frame in noise_frames(120):
        recorder.add(frame)
    disk_wakes.set()
    status = recorder.close()
    assert status.dropped > 0
    assert len(list(open_source(status.path))) == status.kept == 120 - status.dropped


def test_full_disk_shows_while_recording(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(MkvWriter, "write", full)
    recorder = Recorder(tmp_path / "a.mkv")
    recorder.add(noise_frames(1)[0])
    assert "disk is full" in wait_until(lambda: recorder.status.error)
    assert recorder.close().dropped == 1


def record_in_another_process(path, script):
    start = (
        "import os, resource, sys; from pathlib import Path; from tests.sensors.samples import *\n"
        "recorder = Recorder(Path(sys.argv[1]))\n"
    )
    command = [sys.executable, "-c", start + script, str(path)]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)


def assert_plays_all_but_half_a_second(path, count):
    source = open_source(path)
    frames = list(source)
    assert count - 15 <= len(frames) <= count
    sent = noise_frames(100)[: len(frames)]
    np.testing.assert_array_equal([frame.depth for frame in frames], [frame.depth for frame in sent])
    assert frames[-1].timestamp_s == pytest.approx(sent[-1].timestamp_s)
    assert index_of(next(source.frames_from(source.timeline_s()[1]))) == len(frames) - 1


@posix_only
@both_formats
def test_recording_survives_kill_9(tmp_path, name):
    script = (
        "for frame in noise_frames(100)[:50]: recorder.add(frame, wait=True)\n"
        "wait_until(lambda: recorder.status.kept == 50); os.kill(os.getpid(), 9)"
    )
    assert record_in_another_process(tmp_path / name, script).returncode == -9
    assert_plays_all_but_half_a_second(tmp_path / name, 50)
    assert record(noise_frames(1), tmp_path / name, overwrite=True).kept == 1


@posix_only
@pytest.mark.parametrize(("name", "room_bytes"), [("a.mkv", 150_000), ("folder", 1000)])
def test_recording_survives_running_out_of_room(tmp_path, name, room_bytes):
    """A limit on file size makes the real writes fail as a full disk does."""
    script = (
        "frames = noise_frames(100)\n"
        "for frame in frames[:20]: recorder.add(frame, wait=True)\n"
        "wait_until(lambda: recorder.status.kept == 20)\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room_bytes}, {room_bytes}))\n"
        "for frame in frames[20:]: recorder.add(frame, wait=True)\n"
        "status = recorder.close(); print(status.kept, status.dropped, status.error)"
    )
    kept, dropped, error = record_in_another_process(tmp_path / name, script).stdout.split(" ", 2)
    assert "disk is full" in error
    assert len(list(open_source(tmp_path / name))) == int(kept) == 100 - int(dropped)
    assert_plays_all_but_half_a_second(tmp_path / name, int(kept))


def test_recording_and_playing_lose_no_reference_to_none(tmp_path):
    """Before Python 3.12, a library that does ends the process once None's count reaches zero."""
    frames, before = [frame_of(time_s=index / 30) for index in range(300)], sys.getrefcount(None)
    with open_source(record(frames, tmp_path / "take.mkv").path) as source:
        assert len(list(source)) == len(frames)
    assert before - sys.getrefcount(None) < len(frames)
