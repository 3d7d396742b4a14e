"""Active stereo and structured light, which both match dots between two images."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sensors.geometry.rasterizer import Rendering
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.cameras.dots import Dots
from sensors.simulated.cameras.infrared import Imager, grey
from sensors.simulated.cameras.matchers import Matcher
from sensors.simulated.cameras.parallax import columns_seen, shadowed
from sensors.simulated.cameras.surface import Surface
from sensors.simulated.noise import DISPARITY_STEP_PX

_SEARCH_MARGIN_PX = 3
"""For speed, only the disparities that the scene holds are searched, and this many more on either side."""
_MAX_DISPARITY_PX = 240
"""Matchers keep a shift in one byte."""
_DARKEST_GREY = 14
"""A darker patch shows only the imager's own noise, and is not matched."""


@dataclass(frozen=True)
class Triangulation(Camera):
    """The depth image is that of the left imager."""

    baseline_mm: float
    dots: Dots
    matcher: Matcher
    imager: Imager = Imager()
    stored_pattern: bool = False
    """True for structured light, where the projector and its stored pattern take the right imager's place."""
    disparity_step_px: float = DISPARITY_STEP_PX

    def depth_mm(self, scene: Rendering, rng: np.random.Generator, still_seed: int | None) -> np.ndarray:
        still_rng = rng if still_seed is None else np.random.default_rng(still_seed)
        lens, surface = scene.lens, Surface.of(scene, still_rng)
        disparity_at_1mm_px = float(lens.fx * self.baseline_mm)
        true_px = disparity_at_1mm_px / surface.points_mm[2]
        highest = min(math.ceil(true_px.max()), _MAX_DISPARITY_PX) + _SEARCH_MARGIN_PX
        lowest = min(math.floor(true_px.min()), _MAX_DISPARITY_PX) - _SEARCH_MARGIN_PX

        # An active stereo camera's projector lies between its imagers.
        projector_share = 1.0 if self.stored_pattern else 0.5
        lighting = self.imager.lighting(surface, shadowed(projector_share * true_px))

        def dots(columns: np.ndarray) -> np.ndarray:
            across, down = np.broadcast_arrays(columns - lens.cx, np.arange(lens.height)[:, None] - lens.cy)
            return self.dots.at(across.astype(np.float32), down.astype(np.float32))

        def image(lighting: np.ndarray, projector_columns: np.ndarray) -> np.ndarray:
            return self.imager.image(lighting, dots(projector_columns), surface.near_pixel_mm, rng, still_rng)

        left = image(lighting, np.arange(lens.width) - projector_share * true_px)
        right_columns = np.arange(-highest, lens.width - lowest)
        if self.stored_pattern:
            pattern = dots(right_columns)
            right = grey(pattern / pattern.max())
        else:
            seen = columns_seen(true_px, right_columns)
            rows = np.indices(seen.shape, np.float32)[0]
            lighting, right_px = (
                cv2.remap(ours, seen, rows, cv2.INTER_LINEAR) for ours in (lighting, true_px)
            )
            right = image(lighting, right_columns + (1 - projector_share) * right_px)

        steps = np.round((highest - self.matcher(left, right)) / self.disparity_step_px)
        depth_mm = disparity_at_1mm_px / self.disparity_step_px / np.maximum(steps, 1)
        lit = cv2.blur(left, (5, 5)) >= _DARKEST_GREY
        return np.where(lit & (steps > 0) & (depth_mm >= self.near_limit_mm), depth_mm, 0)
