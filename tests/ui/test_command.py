"""`depthface gui` in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

from app.window.settings import settings_path
from tests.sensors.samples import noise_frames, wait_until

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize(
    "screen",
    [{"QT_XCB_GL_INTEGRATION": "none"}, {"QT_SCALE_FACTOR": "1.5"}],
    ids=["no OpenGL at all", "high DPI"],
)
def test_ctrl_c_closes_the_window_although_the_camera_hangs(rig, screen):
    pytest.importorskip("pyrealsense2")
    rig.plug_in("realsense", noise_frames(5), while_opening="hold_gil")
    command = [sys.executable, "-m", "app", "gui", "--source", "realsense"]
    with subprocess.Popen(command, env=os.environ | screen, stderr=subprocess.PIPE, text=True) as window:
        try:
            wait_until(lambda: rig.notes("misbehaved") or window.poll() is not None)
            window.send_signal(signal.SIGINT)
            _, errors = window.communicate(timeout=90)
        finally:
            window.kill()
    assert (window.returncode, "Traceback" in errors) == (0, False), errors
    assert settings_path().exists()
    assert not rig.children_alive()
