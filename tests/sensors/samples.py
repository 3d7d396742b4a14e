"""Small made-up frames, and waiting without a fixed sleep."""

import time

import numpy as np

from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.recorder import Recorder

LENS = Intrinsics(64, 48, 60.5, 61.25, 31.75, 23.5)
PATIENCE_S = 60
"""Only a failing test waits this long."""


def noise_frames(count, lens=LENS, unit_mm=1.0, camera="Test camera", start_s=0.0):
    """Each frame's first pixel is 500 plus its index."""
    depths = np.random.default_rng(0).integers(500, 2000, (count, lens.height, lens.width), np.uint16)
    depths[:, 0, 0] = 500 + np.arange(count)
    return [DepthFrame(depth, lens, unit_mm, start_s + i / 30, camera) for i, depth in enumerate(depths)]


def index_of(frame):
    return int(frame.depth[0, 0]) - 500


def record(frames, path, overwrite=False):
    recorder = Recorder(path, overwrite)
    for frame in frames:
        recorder.add(frame, wait=True)
    return recorder.close()


def assert_same_frames(read, written):
    for back, original in zip(read, written, strict=True):
        np.testing.assert_array_equal(back.depth, original.depth)
        for name in ("intrinsics", "unit_mm", "timestamp_s", "camera"):
            assert getattr(back, name) == getattr(original, name)


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.005)
    return result
