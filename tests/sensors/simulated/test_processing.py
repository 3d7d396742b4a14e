from dataclasses import replace

import numpy as np
import pytest

from sensors.frame import DepthFrame
from sensors.lens import Intrinsics, ray_map
from sensors.simulated.held_out.bilateral import BilateralFilter
from sensors.simulated.processing.edges import EdgeTrimming
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.registration import Registration
from sensors.simulated.processing.smoothing import GaussianSmoothing, MedianSmoothing

LENS = Intrinsics.centred(100, 80, 400)
WALL = DepthFrame(np.full((80, 100), 800, np.uint16), LENS)
BOX = DepthFrame(np.pad(np.full((20, 20), 600, np.uint16), ((30, 30), (40, 40)), constant_values=1500), LENS)


@pytest.mark.parametrize("smooth", [GaussianSmoothing(2), MedianSmoothing(), BilateralFilter()])
def test_smoothing_lowers_noise_and_does_not_mix_holes_in(smooth):
    depth = np.random.default_rng(0).normal(800, 4, (80, 100)).round().astype(np.uint16)
    depth[:, :30] = 0
    smoothed = smooth(replace(WALL, depth=depth)).millimetres()
    assert not smoothed[:, :30].any()
    assert np.sqrt(np.mean((smoothed[:, 30:] - 800) ** 2)) < 1.5


@pytest.mark.parametrize("clump_px", [0, 2])
def test_the_stated_share_is_lost(clump_px):
    frame = LostPixels(0.3, clump_px)(WALL, np.random.default_rng(0))
    assert np.mean(frame.depth == 0) == pytest.approx(0.3, abs=0.01)


def test_trimming_drops_both_sides_of_a_step_and_nothing_else():
    row = EdgeTrimming(max_slope=4, radius_px=2)(BOX).depth[40]
    assert np.flatnonzero(row == 0).tolist() == [38, 39, 40, 41, 58, 59, 60, 61]


@pytest.mark.parametrize(("filled", "measured"), [(False, 1 / 4), (True, 1)])
def test_registration_leaves_gaps_unless_it_fills_them(filled, measured):
    depth = Registration(2, filled=filled)(WALL).depth
    assert depth.shape == (160, 200)
    assert np.mean(depth[:, :160] > 0) == pytest.approx(measured, abs=0.01)


@pytest.mark.parametrize("registration", [Registration(1.3, 25), Registration(3, -40, filled=True)])
def test_registration_shows_a_thing_from_the_colour_camera(registration):
    frame = registration(BOX)
    points_mm = 600 * ray_map(frame.intrinsics)[frame.depth == 600]
    assert points_mm.mean(axis=0) == pytest.approx((-registration.baseline_mm, 0, 600), abs=0.7)
    assert np.ptp(points_mm[:, :2], axis=0) == pytest.approx((30, 30), abs=2)
