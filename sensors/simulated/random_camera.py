"""Cameras to train on, with every setting from a wide range. Nothing of `held_out` may come in here."""

from dataclasses import replace
from typing import Any

import numpy as np

from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.cameras.dots import Dots, jittered, one_in_nine
from sensors.simulated.cameras.infrared import Imager
from sensors.simulated.cameras.matchers import BlockMatching, Census, Correlation, Matcher
from sensors.simulated.cameras.time_of_flight import TimeOfFlight
from sensors.simulated.cameras.triangulation import Triangulation
from sensors.simulated.processing.chain import Processing
from sensors.simulated.processing.edges import EdgeTrimming
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.realsense_filters import (
    Decimation,
    HoleFilling,
    SpatialFilter,
    TemporalFilter,
)
from sensors.simulated.processing.registration import Registration
from sensors.simulated.processing.smoothing import GaussianSmoothing, MedianSmoothing

# Of the whole image, in focal lengths.
_VIEW = (1.7, 1.2)


def random_camera(rng: np.random.Generator) -> Camera:
    """Two in three are followed by some processing. None has a near limit."""
    kinds: list[Any] = [_active_stereo, _structured_light, _time_of_flight]
    return replace(rng.choice(kinds, p=(0.5, 0.15, 0.35))(rng), processing=random_processing(rng))


def _active_stereo(rng: np.random.Generator) -> Camera:
    spacing_px = _between(4, 12, rng)
    return Triangulation(
        "active stereo camera",
        _lens(_between(340, 1050, rng) if rng.random() < 0.3 else rng.uniform(380, 480)),
        baseline_mm=_between(40, 100, rng),
        dots=_dots(spacing_px, max(spacing_px * rng.uniform(0.13, 0.24), 0.7), rng),
        matcher=_matcher(spacing_px, rng),
        imager=_imager(rng),
        disparity_step_px=1 / rng.choice([8, 16, 32, 32]),
    )


def _structured_light(rng: np.random.Generator) -> Camera:
    spacing_px = _between(2.5, 5, rng)
    return Triangulation(
        "structured-light camera",
        _lens(rng.uniform(450, 620)),
        baseline_mm=_between(40, 90, rng),
        dots=_dots(spacing_px, spacing_px * rng.uniform(0.18, 0.26), rng),
        matcher=_matcher(spacing_px, rng),
        imager=_imager(rng),
        stored_pattern=True,
        disparity_step_px=1 / rng.choice([8, 8, 16, 32]),
    )


def _time_of_flight(rng: np.random.Generator) -> Camera:
    return TimeOfFlight(
        "time-of-flight camera",
        _lens(_between(250, 740, rng)),
        modulation_mhz=_between(30, 300, rng),
        noise_floor_mm=_between(0.2, 2, rng),
        shot_noise_mm=_between(0.15, 1.2, rng),
        noise_blur_px=_between(0.4, 2, rng),
        lens_blur_px=_between(0.35, 1.2, rng),
        max_slope=_between(3, 60, rng),
        skin_depth_mm=rng.uniform(0, 6),
        multipath=rng.uniform(0, 1),
        max_noise_mm=_between(6, 30, rng),
    )


def _dots(spacing_px: float, radius_px: float, rng: np.random.Generator) -> Dots:
    layout = jittered if rng.random() < 0.6 else one_in_nine
    return Dots(layout, spacing_px, radius_px, seed=int(rng.integers(1 << 30)))


def _matcher(spacing_px: float, rng: np.random.Generator) -> Matcher:
    """Its window holds a few dots, as any maker would see to."""
    window_px = float(np.clip(spacing_px * rng.uniform(1.3, 3), 7, 19))
    odd_px, uniqueness = int(window_px) | 1, rng.uniform(0.02, 0.25)
    matchers: list[Any] = [
        Census(int(rng.integers(2, 4)), window_px / 4, uniqueness, roundness=rng.random()),
        Correlation(odd_px, uniqueness),
        BlockMatching(odd_px, uniqueness),
    ]
    return rng.choice(matchers, p=(0.5, 0.25, 0.25))


def _imager(rng: np.random.Generator) -> Imager:
    return Imager(
        ambient=_between(0.03, 2, rng),
        speckle=_between(0.04, 0.3, rng),
        speckle_stays=rng.random() < 0.45,
        full_well_electrons=_between(1000, 10_000, rng),
        skin_diffusion=rng.uniform(0.1, 0.8),
    )


def random_processing(rng: np.random.Generator) -> Processing:
    def perhaps(chance: float, step: Any) -> Any:
        return step if rng.random() < chance else None

    alpha, delta, iterations = rng.uniform(0.25, 0.8), int(rng.integers(5, 51)), int(rng.integers(1, 6))
    filters = [
        perhaps(0.1, Decimation()),
        perhaps(0.1, EdgeTrimming(rng.uniform(2, 8), int(rng.integers(1, 4)))),
        perhaps(0.28, SpatialFilter(alpha, delta, iterations, baseline_mm=rng.choice([0.0, 50.0]))),
        perhaps(0.08, GaussianSmoothing(_between(0.6, 3.5, rng))),
        perhaps(0.06, MedianSmoothing(int(rng.choice([3, 5])))),
        perhaps(0.08, HoleFilling()),
    ]
    return Processing(
        tuple(filter(None, filters)),
        perhaps(0.1, LostPixels(rng.uniform(0.02, 0.4), clump_px=rng.choice([0, rng.uniform(0.5, 2)]))),
        perhaps(0.12, Registration(_between(0.9, 3.2, rng), rng.uniform(-55, 55), rng.random() < 0.4)),
        perhaps(0.15, TemporalFilter(rng.uniform(0.1, 0.7), int(rng.integers(10, 100)))),
    )


def _lens(focal_px: float) -> Intrinsics:
    return Intrinsics.centred(round(_VIEW[0] * focal_px), round(_VIEW[1] * focal_px), focal_px)


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** rng.random())
