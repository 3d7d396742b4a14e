"""The classical method's curvature made visible."""

import cv2
import numpy as np
from PySide6.QtGui import QImage

from recognition.face import CurvatureMap
from ui.rendering.pictures import STAGE_BGR, bgr_image

_SIZE_PX = 192
_PIT_FLAT_PEAK_BGR = np.array([(235, 130, 40), (232, 232, 232), (60, 70, 230)])
_REGIONS_BGR = np.array([(170, 110, 60), (78, 72, 70), (80, 90, 175)])
# About the curvature of a nose tip.
_FULL_COLOUR_PER_MM = 0.05


def curvature_image(curvature: CurvatureMap, mirrored: bool) -> QImage:
    level = curvature.mean_per_mm / _FULL_COLOUR_PER_MM
    colours = np.stack([np.interp(level, (-1, 0, 1), channel) for channel in _PIT_FLAT_PEAK_BGR.T], axis=-1)
    return bgr_image(_enlarged(colours, curvature)[:, :: -1 if mirrored else 1])


def landmarks_image(curvature: CurvatureMap, mirrored: bool) -> QImage:
    pixels = _enlarged(_REGIONS_BGR[curvature.regions + 1], curvature)
    marks = ((curvature.landmarks_px + 0.5) * _SIZE_PX / len(curvature.regions)).astype(np.int32)
    cv2.polylines(pixels, [marks], True, (255, 255, 255), 1, cv2.LINE_AA)
    for mark in marks.tolist():
        cv2.circle(pixels, mark, 5, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
    return bgr_image(pixels[:, :: -1 if mirrored else 1])


def _enlarged(colours: np.ndarray, curvature: CurvatureMap) -> np.ndarray:
    pixels = np.where(np.isnan(curvature.mean_per_mm)[..., None], STAGE_BGR, colours).astype(np.uint8)
    return cv2.resize(pixels, (_SIZE_PX, _SIZE_PX))
