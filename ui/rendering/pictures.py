"""Depth made visible: the live colour map, and the normalized face as a lit relief."""

from functools import lru_cache

import cv2
import numpy as np
from PySide6.QtGui import QColor, QImage

from sensors.frame import DepthFrame
from ui import theme

NEAR_MM, FAR_MM = 250, 4000
FLATTERING_MM = 620
"""Here the scale is the colour of clay; at a metre it is red."""
_RAMP = np.interp(np.linspace(0, 1, 255), (0, 0.4, 0.8, 1), (255, 212, 62, 30))
"""Bends the colour map so that people stand out bright before a dark room."""
_COLOURS = cv2.applyColorMap(np.rint(_RAMP[:, None]).astype(np.uint8), cv2.COLORMAP_MAGMA)[:, 0]
STAGE_BGR = QColor(theme.STAGE).getRgb()[2::-1]  # type: ignore[index]
_PALETTE = np.vstack([STAGE_BGR, _COLOURS]).astype(np.uint8)[:, None]
"""Entry 0 is for no measurement; the rest run from near to far."""
_RELIEF = np.linspace(STAGE_BGR, (255, 240, 228), 256).astype(np.uint8)[:, None]
_FLAT_LIGHT, _FULL_LIGHT = 185, 215
"""A surface that faces the camera is dimmed by this ratio, which leaves room for highlights."""


def scale_position(distance_mm: np.ndarray | float) -> np.ndarray:
    """0 (near) to 1 (far). Logarithmic, to spend most of the colours where faces are."""
    return np.log(np.clip(distance_mm, NEAR_MM, FAR_MM) / NEAR_MM) / np.log(FAR_MM / NEAR_MM)


def scale_image() -> QImage:
    """The colour scale as one column, with near at the bottom."""
    return bgr_image((_COLOURS[::-1, None] * (_FLAT_LIGHT / _FULL_LIGHT)).astype(np.uint8))


@lru_cache(maxsize=4)
def _palette_index(unit_mm: float) -> np.ndarray:
    index = (1 + 254 * scale_position(np.arange(65536) * unit_mm)).astype(np.uint8)
    index[[0, -1]] = 0
    return index


def depth_image(
    frame: DepthFrame, width: int, height: int, mirrored: bool, focus_mm: float = FLATTERING_MM
) -> QImage:
    """The frame in colour, lit from the upper left: a face spans too little depth for colour alone.

    A picture without a scale may give the distance of its subject, who then has the same colour anywhere.
    """
    depth: np.ndarray = cv2.resize(frame.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    if mirrored:
        depth = cv2.flip(depth, 1)
    index = _palette_index(frame.unit_mm).take(depth)
    shift = round(254 * float(scale_position(focus_mm) - scale_position(FLATTERING_MM)))
    colours = cv2.applyColorMap(index, _PALETTE[np.append(0, (np.arange(1, 256) - shift).clip(1, 255))])
    # Blurred over the measured pixels only, or every hole would get a halo.
    weight = (index > 0).astype(np.float32)
    z = cv2.GaussianBlur(depth * weight, (5, 5), 0) / cv2.GaussianBlur(weight + 1e-6, (5, 5), 0)
    focal_px = frame.intrinsics.fx * width / frame.intrinsics.width
    rise = cv2.filter2D(z, -1, np.array([[0, -1, 0], [-0.7, 0, 0.7], [0, 1, 0]], np.float32))
    slope = cv2.divide(rise, z + 1, scale=focal_px / 2)
    # The steepest slopes are edges between objects, so the light fades back to neutral there.
    light = cv2.convertScaleAbs(slope / (1 + 0.3 * slope * slope), alpha=78, beta=_FLAT_LIGHT)
    return bgr_image(cv2.multiply(colours, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / _FULL_LIGHT))


def normalized_image(height_mm: np.ndarray, zoom: int = 1) -> QImage:
    """A PEN image (height toward the viewer, 0 off the face): brighter where nearer, and lit."""
    # The outermost pixels are left out, since their slope is that of the cliff down to 0.
    inside = cv2.erode((height_mm != 0).astype(np.uint8), np.ones((3, 3), np.uint8))
    down, across = (cv2.Sobel(height_mm, cv2.CV_32F, *order, scale=1 / 8) for order in ((0, 1), (1, 0)))
    lit = (0.8 + 0.35 * across + 0.45 * down) / np.sqrt(1 + across**2 + down**2)
    nearness = 1 - (height_mm.max() - height_mm) / 120
    grey = cv2.convertScaleAbs(np.clip(0.35 * nearness + 0.7 * lit, 0.08, 1), alpha=255)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    grey = cv2.multiply(grey, smooth_outline(inside > 0, zoom), scale=1 / 255)
    return bgr_image(cv2.applyColorMap(grey, _RELIEF))


def smooth_outline(covered: np.ndarray, zoom: int = 1) -> np.ndarray:
    """Opacity from a mask. Blurring averages its stairs, and steepening leaves a sharp edge just inside."""
    blurred = cv2.resize(cv2.GaussianBlur(covered * np.uint8(255), (7, 7), 0), None, fx=zoom, fy=zoom)
    return cv2.addWeighted(blurred, 3.2 * zoom, blurred, 0, 128 - 165 * 3.2 * zoom)


def hha_image(hha: np.ndarray) -> QImage:
    return bgr_image(np.where(hha.any(axis=-1, keepdims=True), hha[..., ::-1], np.uint8(STAGE_BGR)))


def bgr_image(pixels: np.ndarray) -> QImage:
    """A copy of (height, width, 3) uint8 in the format that Qt paints fastest."""
    padded = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
    return QImage(padded.data, padded.shape[1], padded.shape[0], QImage.Format.Format_RGB32).copy()
