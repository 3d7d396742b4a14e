"""Cameras and processing by name, for `simulate` and for tests. Training uses `random_camera`."""

from dataclasses import replace
from typing import Any

from sensors.simulated.cameras.camera import Camera
from sensors.simulated.cameras.dots import Dots, jittered, one_in_nine
from sensors.simulated.cameras.infrared import Imager
from sensors.simulated.cameras.matchers import Census, Correlation
from sensors.simulated.cameras.time_of_flight import TimeOfFlight
from sensors.simulated.cameras.triangulation import Triangulation
from sensors.simulated.held_out.bilateral import BilateralFilter
from sensors.simulated.held_out.stereo import SemiGlobalMatching, wavy_honeycomb
from sensors.simulated.noise import SENSORS
from sensors.simulated.processing.chain import Processing
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.realsense_filters import Decimation, SpatialFilter, TemporalFilter
from sensors.simulated.processing.registration import Registration


def _model(key: str, how: str) -> dict[str, Any]:
    sensor = SENSORS[key]
    return {"name": f"{sensor.name} ({how})", "lens": sensor.lens, "near_limit_mm": sensor.near_limit_mm}


def _realsense(key: str) -> Triangulation:
    dots = Dots(jittered, spacing_px=9.0, radius_px=1.7)
    return Triangulation(
        **_model(key, "stereo matching"), baseline_mm=SENSORS[key].baseline_mm, dots=dots, matcher=Census()
    )


_D435 = _realsense("d435")
CAMERAS: dict[str, Camera] = {
    **SENSORS,
    "azure-kinect-tof": TimeOfFlight(
        **_model("azure-kinect", "time of flight"),
        modulation_mhz=190,
        noise_floor_mm=0.6,
        shot_noise_mm=0.55,
        noise_blur_px=1.5,
        lens_blur_px=0.5,
        max_slope=6,
    ),
    "kinect-v2-tof": TimeOfFlight(
        **_model("kinect-v2", "time of flight"),
        modulation_mhz=100,
        noise_floor_mm=1.2,
        shot_noise_mm=0.4,
        noise_blur_px=0.8,
        lens_blur_px=0.6,
        max_slope=60,
    ),
    "kinect-v1-dots": Triangulation(
        **_model("kinect-v1", "structured light"),
        baseline_mm=SENSORS["kinect-v1"].baseline_mm,
        dots=Dots(one_in_nine, spacing_px=3.0, radius_px=0.6),
        matcher=Correlation(),
        imager=Imager(ambient=0.05),
        stored_pattern=True,
        disparity_step_px=SENSORS["kinect-v1"].disparity_step_px,
    ),
    "d415-stereo": _realsense("d415"),
    "d435-stereo": _D435,
    "d455-stereo": _realsense("d455"),
    "d435-held-out": replace(
        _D435,
        name="D435 (held-out matcher)",
        dots=replace(_D435.dots, layout=wavy_honeycomb),
        matcher=SemiGlobalMatching(),
    ),
}

PROCESSING = {
    "spatial filter": Processing((SpatialFilter(),)),
    "strongest spatial filter": Processing((SpatialFilter(alpha=0.25, delta=50, iterations=5),)),
    "viewer's filters": Processing(
        (Decimation(), SpatialFilter(baseline_mm=_D435.baseline_mm)), temporal=TemporalFilter()
    ),
    "held-out filter": Processing((BilateralFilter(),)),
    **{f"registered to {scale} times": Processing(registration=Registration(scale)) for scale in (1.3, 2, 3)},
    "30% lost": Processing(lost_pixels=LostPixels(0.3)),
}
