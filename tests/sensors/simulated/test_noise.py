import numpy as np
import pytest

from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS


def wall(sensor, depth_mm):
    return render([], Intrinsics.centred(400, 400, sensor.lens.fx), np.broadcast_to(depth_mm, (400, 400)))


def noise_mm(sensor, seed, still_seed=None):
    frame = measure(wall(sensor, 700.0), sensor, np.random.default_rng(seed), still_seed, unit_mm=0.1)
    return frame.millimetres() - 700


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize(
    ("name", "sigma_mm"),
    [
        ("d415", 0.7),
        ("d435", 1.8),
        ("d455", 0.9),
        ("kinect-v1", 1.4),
        ("kinect-v2", 1.3),
        ("azure-kinect", 0.8),
    ],
)
def test_noise_has_the_published_size_and_is_not_white(name, sigma_mm):
    noise = noise_mm(SENSORS[name], 0)
    assert noise.std() == pytest.approx(sigma_mm, rel=0.12)
    assert correlation(noise[1:], noise[:-1]) > 0.6


def test_half_of_the_variance_stays_while_the_scene_is_still():
    sensor = SENSORS["azure-kinect"]
    assert correlation(noise_mm(sensor, 1, 9), noise_mm(sensor, 2, 9)) == pytest.approx(0.5, abs=0.05)


def test_stereo_leaves_a_shadow_as_wide_as_the_step_in_disparity():
    sensor = SENSORS["d435"]
    frame = measure(
        wall(sensor, np.where(np.arange(400) < 200, 2000.0, 500.0)), sensor, np.random.default_rng(0)
    )
    assert (frame.depth[100] == 0).sum() == pytest.approx(424 * 50 * (1 / 500 - 1 / 2000), abs=2)
