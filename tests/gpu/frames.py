"""Rendered 640x576 frames, kept in a fixture because the simulator needs numba.

`python -m tests.gpu.frames` renders them again.
"""

from functools import cache
from pathlib import Path

import numpy as np

from sensors.frame import DepthFrame
from sensors.lens import Intrinsics

FIXTURE = Path(__file__).parents[1] / "fixtures" / "turning-heads.npz"
LENS, HEAD_BOX, WALL_MM = Intrinsics.centred(640, 576, 505), np.s_[170:400, 220:420], 1600
PEOPLE = 4
STILL_YAW_DEG, VIDEO_YAWS_DEG = 0, (6, 7.5, 9, 10.5, 12, 13.5)


@cache
def _images():
    """(people, 1 + video frames, height, width)"""
    with np.load(FIXTURE) as file:
        heads = file["heads"]
    images = np.full((*heads.shape[:2], LENS.height, LENS.width), WALL_MM, np.uint16)
    images[(..., *HEAD_BOX)] = heads
    return images


def still(person):
    return DepthFrame(_images()[person, 0], LENS)


def video(person, count):
    """The head turns forth and back."""
    images = [*_images()[person, 1:], *_images()[person, -2:1:-1]]
    return [DepthFrame(images[index % len(images)], LENS, timestamp_s=index / 30) for index in range(count)]


def _render():
    from sensors.simulated.noise import SENSORS
    from tests.simulated_sitters import sitting

    poses = [(yaw, 0, 0) for yaw in (STILL_YAW_DEG, *VIDEO_YAWS_DEG)]
    people = (sitting(person, SENSORS["azure-kinect"], (0, 0, 700), poses) for person in range(PEOPLE))
    heads = np.array([[frame.depth[HEAD_BOX] for frame in frames] for frames in people])
    np.savez_compressed(FIXTURE, heads=heads.clip(max=WALL_MM))


if __name__ == "__main__":
    _render()
