import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from app.cli.commands.record import record as record_command
from sensors.errors import RecordingError
from sensors.opening import open_source
from tests.sensors.samples import assert_same_frames, index_of, noise_frames, record, wait_until


def run(*arguments):
    return CliRunner().invoke(record_command, list(map(str, arguments)))


def test_converts_both_ways_without_loss(tmp_path):
    frames = noise_frames(12, unit_mm=0.1, start_s=3.25)
    record(frames, tmp_path / "first")
    result = run(tmp_path / "first", "-o", tmp_path / "new" / "a.mkv")
    assert "kept 12 frames (0.4 s), dropped 0" in result.output
    assert run(tmp_path / "new" / "a.mkv", "-o", tmp_path / "second", "--frames", 10).exit_code == 0
    assert_same_frames(open_source(tmp_path / "second"), frames[:10])


def test_mixed_sizes_are_refused_before_anything_is_replaced(tmp_path):
    old = noise_frames(2)
    record(old, tmp_path / "a.mkv")
    record([old[0], old[1].cropped(0, 0, 32, 32)], tmp_path / "mixed")
    result = run(tmp_path / "mixed", "-o", tmp_path / "a.mkv", "--force")
    assert isinstance(result.exception, RecordingError)
    assert "differ in size" in str(result.exception)
    assert_same_frames(open_source(tmp_path / "a.mkv"), old)


def test_bad_image_fails_the_command_but_the_rest_are_kept(tmp_path):
    record(noise_frames(3), tmp_path / "in")
    (tmp_path / "in" / "000001.png").write_text("oops")
    result = run(tmp_path / "in", "-o", tmp_path / "a.mkv")
    assert (result.exit_code, result.stderr.count("000001.png:")) == (1, 1)
    assert list(map(index_of, open_source(tmp_path / "a.mkv"))) == [0, 2]


def test_no_camera_leaves_no_file(rig, tmp_path):
    result = run("kinect", "-o", tmp_path / "a.mkv")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "No Kinect is connected" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_camera_is_recorded_until_stopped_and_then_let_go(rig, tmp_path, stop):
    pytest.importorskip("pyrealsense2")
    sent, path = noise_frames(100), tmp_path / "a.mkv"
    rig.plug_in("realsense", sent)
    # A shell's background jobs ignore Ctrl+C and pass that on.
    with subprocess.Popen(
        [sys.executable, "-m", "app", "record", "realsense", "-o", str(path)],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: process.poll() is not None or (path.exists() and path.stat().st_size > 50_000))
        finally:
            process.send_signal(stop)
    assert process.returncode == (0 if stop == signal.SIGINT else -stop)
    frames = list(open_source(path))
    assert len(frames) >= 5
    for frame in frames:
        np.testing.assert_array_equal(frame.depth, sent[index_of(frame)].depth)
    wait_until(lambda: not rig.children_alive())
