import numpy as np
import pytest

from sensors.camera_limits import CameraLimits
from sensors.frame import DepthFrame
from sensors.geometry.near_limit import has_near_limit_hole
from sensors.lens import Intrinsics

LENS = Intrinsics.centred(640, 480, 500)
ROWS, COLUMNS = np.indices((480, 640))
RADII = np.hypot(COLUMNS - 320, ROWS - 240)
BALL = np.where(RADII < 100, 500 - np.sqrt(np.maximum(100**2 - RADII**2, 0)), 1500)


def seen(z_mm, cut_mm=450, **fields):
    return DepthFrame(np.where(z_mm < cut_mm, 0, z_mm).astype(np.uint16), LENS, **fields)


def test_a_ball_that_reaches_inside_the_limit_leaves_a_hole():
    assert has_near_limit_hole(seen(BALL))
    assert has_near_limit_hole(seen(BALL, limits=CameraLimits(440)))


@pytest.mark.parametrize(
    "frame",
    [
        pytest.param(seen(BALL + 100), id="outside the limit"),
        pytest.param(seen(BALL, limits=CameraLimits(170)), id="a hole far beyond the stated limit"),
        pytest.param(seen(np.where(RADII < 100, 0, 1500)), id="a black screen on the wall"),
        pytest.param(seen(np.where(RADII < 100, 600, 0)), id="a board before nothing"),
        pytest.param(seen(1500 - 2.5 * ROWS), id="a desk that runs into the limit"),
        pytest.param(seen(0 * BALL), id="nothing"),
    ],
)
def test_other_holes_are_not_taken_for_it(frame):
    assert not has_near_limit_hole(frame)
