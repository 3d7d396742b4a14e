import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import measure, measure_video
from sensors.simulated.cameras.matchers import BlockMatching, Census, Correlation
from sensors.simulated.catalogue import CAMERAS, PROCESSING
from sensors.simulated.held_out.stereo import SemiGlobalMatching
from sensors.simulated.materials import Material
from sensors.simulated.noise import SENSORS, correlated_noise
from sensors.simulated.portraits import portrait
from sensors.simulated.random_camera import random_camera
from tests.simulated_sitters import sitter

BY_MECHANISM = [name for name in CAMERAS if name not in SENSORS]
HEIGHT, WIDTH = 80, 160
COLUMNS = np.arange(WIDTH) - (WIDTH - 1) / 2
QUIET_KINECT = replace(CAMERAS["kinect-v2-tof"], noise_floor_mm=0, shot_noise_mm=0)


def scene(camera, depth_mm, material=Material.OTHER):
    lens = Intrinsics.centred(WIDTH, HEIGHT, camera.lens.fx)
    rendering = render([], lens, np.broadcast_to(depth_mm, (HEIGHT, WIDTH)))
    return replace(rendering, material=rendering.material + np.uint8(material))


def measured_mm(camera, depth_mm, material=Material.OTHER):
    return measure(
        scene(camera, depth_mm, material), camera, np.random.default_rng(0), unit_mm=0.1
    ).millimetres()


@pytest.mark.parametrize("matcher", [Census(), Correlation(), BlockMatching(), SemiGlobalMatching()])
@pytest.mark.parametrize("shift_px", [2.0, 7.25, 16.5])
def test_a_matcher_finds_a_known_shift(matcher, shift_px):
    right = 128 + 30 * correlated_noise((40, 79), 1.1, np.random.default_rng(0))
    left = np.array([np.interp(np.arange(60) + shift_px, np.arange(79), row) for row in right])
    shifts = matcher(*(np.clip(image, 0, 255).astype(np.uint8) for image in (left, right)))
    assert np.isfinite(shifts).mean() > 0.95
    assert np.nanmedian(shifts) == pytest.approx(shift_px, abs=0.15)


@pytest.mark.parametrize("name", BY_MECHANISM)
def test_a_wall_is_where_it_is_with_about_the_published_noise(name):
    camera, published = CAMERAS[name], next(SENSORS[key] for key in SENSORS if name.startswith(key))
    assert np.median(measured_mm(camera, 1000 + COLUMNS / 4)) == pytest.approx(1000, abs=2)
    assert 0.7 < camera.noise_at_mm(1000) / published.noise_at_mm(1000) < 1.6


@pytest.mark.parametrize("name", BY_MECHANISM)
def test_darkness_and_what_is_too_near_return_nothing(name):
    camera = CAMERAS[name]
    assert not measured_mm(camera, np.where(COLUMNS > 0, 700, 0))[:, : WIDTH // 2 - 10].any()
    assert not measured_mm(camera, camera.near_limit_mm - 20).any()


@pytest.mark.parametrize("name", ["d435-stereo", "d435-held-out", "kinect-v1-dots"])
def test_matching_keeps_broad_shapes_and_loses_narrow_ones(name):
    def kept(period_px):
        ripple_mm = 10 * np.sin(2 * np.pi * np.arange(HEIGHT) / period_px)
        rows_mm = np.median(measured_mm(CAMERAS[name], 700 + ripple_mm[:, None] + COLUMNS / 4), axis=1)
        return np.polyfit(ripple_mm, rows_mm, 1)[0]

    assert kept(80) > 0.8
    assert kept(10) < 0.35


@pytest.mark.parametrize("name", ["d435-stereo", "d435-held-out", "kinect-v1-dots"])
def test_a_near_edge_casts_a_shadow_to_its_left_only(name):
    camera = CAMERAS[name]
    shadow_px = camera.lens.fx * camera.baseline_mm * (1 / 600 - 1 / 1200)
    left, right = (
        (measured_mm(camera, np.where(side * COLUMNS > 0, 600, 1200)) == 0).sum() / HEIGHT for side in (1, -1)
    )
    assert left == pytest.approx(shadow_px, rel=0.35)
    assert right < 5


def test_time_of_flight_reads_skin_further_away():
    skin, paint = (measured_mm(QUIET_KINECT, 700, material) for material in (Material.SKIN, Material.OTHER))
    np.testing.assert_allclose(paint[2:-2, 2:-2], 700, atol=0.1)
    np.testing.assert_allclose(skin[2:-2, 2:-2], 700 + QUIET_KINECT.skin_depth_mm, atol=0.2)


def test_time_of_flight_deepens_a_hollow_and_not_a_ridge():
    def error_mm(depth_mm):
        return np.median(measured_mm(QUIET_KINECT, depth_mm) - depth_mm)

    assert error_mm(800 - 2 * np.abs(COLUMNS)) > 2
    assert error_mm(700 + 2 * np.abs(COLUMNS)) == pytest.approx(0, abs=0.2)


def test_video_passes_through_the_temporal_filter():
    def flicker_mm(processing):
        camera = replace(CAMERAS["d435-stereo"], processing=processing)
        frames = measure_video([scene(camera, 700)] * 4, camera, np.random.default_rng(0), 30)
        *_, before, last = (frame.millimetres() for frame in frames)
        return np.abs(last - before).mean()

    viewer = PROCESSING["viewer's filters"]
    assert flicker_mm(viewer) < 0.7 * flicker_mm(replace(viewer, temporal=None))


@pytest.mark.filterwarnings("error")
def test_every_random_camera_shows_a_face_where_the_truth_has_it():
    """The strongest filters level the nose with the cheeks, which lie some 35 mm behind its tip."""
    cameras = [random_camera(np.random.default_rng(seed)) for seed in range(30)]
    assert len({camera.name for camera in cameras}) == 3
    for camera in cameras:
        shot = portrait(sitter(0), camera, np.random.default_rng(0), 900)
        column, row = np.rint(shot.frame.intrinsics.project(shot.nose_mm)).astype(int)
        around_mm = shot.frame.cropped(column - 5, row - 5, 11, 11).millimetres()
        assert 890 < np.median(around_mm[around_mm > 0]) < 940, camera


def test_the_random_cameras_cannot_reach_what_is_held_out():
    script = (
        "import sys, sensors.simulated.random_camera, sensors.simulated.covers.wardrobe; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "simulated.cameras.matchers" in loaded
    assert "held_out" not in loaded
