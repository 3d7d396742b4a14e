"""The Azure Kinect's depth modes, and each one's intrinsics from the factory calibration."""

import json
from dataclasses import dataclass

from sensors.camera_limits import CameraLimits
from sensors.files.calibration import Calibration
from sensors.lens import Intrinsics

KINECT_MODEL = "Azure Kinect"
_LENS_MODELS = ("CALIBRATION_LensDistortionModelBrownConrady", "CALIBRATION_LensDistortionModelRational6KT")
"""The second, of pre-production units, differs by a small fraction of a pixel, which we ignore."""


@dataclass(frozen=True)
class KinectMode:
    width: int
    height: int
    sensor_px: int
    """The side of the whole sensor after binning, by which the calibration is normalized."""
    left: int
    top: int
    near_limit_mm: float
    """The near end of the range that Microsoft specifies."""
    fps: int = 30


KINECT_MODES = {
    "NFOV_UNBINNED": KinectMode(640, 576, 1024, 192, 180, 500),
    "NFOV_2X2BINNED": KinectMode(320, 288, 512, 96, 90, 500),
    "WFOV_UNBINNED": KinectMode(1024, 1024, 1024, 0, 0, 250, fps=15),
    "WFOV_2X2BINNED": KinectMode(512, 512, 512, 0, 0, 250),
}


def kinect_calibration(calibration_json: bytes, mode: KinectMode, model: str = KINECT_MODEL) -> Calibration:
    return Calibration(
        kinect_intrinsics(calibration_json, mode), 1.0, model, CameraLimits(mode.near_limit_mm)
    )


def kinect_intrinsics(calibration_json: bytes, mode: KinectMode) -> Intrinsics:
    """Raises ValueError if the text is not a Kinect's calibration."""
    # Orbbec's libk4a leaves out the closing NUL, so whatever lay next in memory may follow the JSON.
    text = calibration_json.decode("utf-8-sig", "replace").lstrip()
    try:
        cameras = json.JSONDecoder().raw_decode(text)[0]["CalibrationInformation"]["Cameras"]
        by_purpose = {camera["Purpose"]: camera for camera in cameras}
        stated = by_purpose["CALIBRATION_CameraPurposeDepth"]["Intrinsics"]
        model, parameters = stated["ModelType"], [float(value) for value in stated["ModelParameters"]]
    except (KeyError, TypeError) as error:
        raise ValueError(f"the calibration lacks {error}") from error
    if model not in _LENS_MODELS:
        raise ValueError(f"the lens model {model} is not supported")
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = parameters[:14]
    side = mode.sensor_px
    whole = Intrinsics(
        side, side, fx * side, fy * side, cx * side - 0.5, cy * side - 0.5, (k1, k2, p1, p2, k3, k4, k5, k6)
    )
    return whole.cropped(mode.left, mode.top, mode.width, mode.height)
