"""Cameras that only add noise of the published size to a nearly sharp depth image."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import cv2
import numpy as np

from sensors.geometry.rasterizer import Rendering
from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.cameras.parallax import shadowed
from sensors.simulated.materials import Material

NOISE_DISTANCES_MM = (400.0, 700.0, 1000.0, 1500.0, 4000.0)
DISPARITY_STEP_PX = 1 / 32


@dataclass(frozen=True)
class Sensor(Camera):
    noise_mm: tuple[float, ...]
    """One sigma at each of NOISE_DISTANCES_MM."""
    noise_blur_px: float
    """The noise is white noise blurred by this much."""
    shape_blur_px: float
    baseline_mm: float = 0.0
    """0 for time of flight."""
    disparity_step_px: float = DISPARITY_STEP_PX
    max_slope: float = 6.0
    """Surfaces steeper than this, as a tangent, return nothing."""
    flying_share: float = 0.0
    """The share of edge pixels that float between foreground and background."""
    hair_loss: float = 0.1
    """The share of hair that returns nothing."""

    def noisier(self, factor: float) -> "Sensor":
        """The published figures are the best case; in use a camera has up to twice as much noise."""
        return replace(self, noise_mm=tuple(factor * sigma for sigma in self.noise_mm))

    def noise_at_mm(self, distance_mm: float) -> float:
        return float(np.interp(distance_mm, NOISE_DISTANCES_MM, self.noise_mm))

    def depth_mm(self, scene: Rendering, rng: np.random.Generator, still_seed: int | None) -> np.ndarray:
        true, hair = scene.depth_mm, scene.material == Material.HAIR
        focal_px = scene.lens.fx
        footprint = np.maximum(true, 1) / np.float32(focal_px)
        steepness = cv2.magnitude(*(cv2.Sobel(true, -1, *d, ksize=1, scale=0.5) for d in ((1, 0), (0, 1))))
        slope = steepness / footprint

        blurred = cv2.GaussianBlur(true, (0, 0), self.shape_blur_px)
        depth = np.where(np.abs(blurred - true) < 3 * self.shape_blur_px * footprint, blurred, true)

        noise = half_fixed_noise(true.shape, self.noise_blur_px, rng, still_seed)
        sigma = np.interp(true, NOISE_DISTANCES_MM, self.noise_mm).astype(np.float32)
        depth += noise * sigma * (1 + 0.3 * np.clip(slope - 1, 0, 4) + 2 * hair.astype(np.float32))

        luck = rng.random(true.shape, np.float32)
        edge = slope > self.max_slope
        flying = edge & (luck < self.flying_share) & (cv2.erode(true, np.ones((3, 3), np.uint8)) > 0)
        depth = np.where(flying, blurred, depth)
        hair_limit = NormalDist().inv_cdf(np.clip(self.hair_loss, 1e-12, 1 - 1e-12))
        lost = (true == 0) | (edge & ~flying) | (hair & (noise < hair_limit))
        lost |= (scene.material == Material.ABSORBING) | (depth < self.near_limit_mm)
        if self.baseline_mm:
            stereo = np.float32(focal_px * self.baseline_mm)
            lost |= shadowed(np.where(true > 0, stereo / np.maximum(true, 1), 0))
            steps = np.round(stereo / np.maximum(depth, 1) / self.disparity_step_px)
            depth = stereo / np.maximum(steps, 1) / self.disparity_step_px
        return np.where(lost, 0, depth)


_lens = Intrinsics.centred
SENSORS = {
    "azure-kinect": Sensor(
        "Azure Kinect", _lens(640, 576, 505), (0.8, 0.8, 1.1, 1.1, 3), 1.5, 0.5, near_limit_mm=250
    ),
    "kinect-v2": Sensor(
        "Kinect v2",
        _lens(512, 424, 365),
        (1.3, 1.3, 1.3, 1.4, 4),
        0.8,
        0.6,
        flying_share=0.6,
        near_limit_mm=500,
    ),
    "kinect-v1": Sensor(
        "Kinect v1", _lens(640, 480, 550), (1.2, 1.4, 1.9, 3.5, 25), 2, 1.8, 75, 1 / 8, 3.5, near_limit_mm=400
    ),
    "d415": Sensor(
        "D415", _lens(1280, 720, 1005), (0.2, 0.7, 1.4, 3.3, 23), 4, 2, 55, max_slope=4, near_limit_mm=450
    ),
    "d435": Sensor(
        "D435", _lens(848, 480, 424), (0.6, 1.8, 3.8, 8.5, 60), 4, 1.5, 50, max_slope=4, near_limit_mm=170
    ),
    "d455": Sensor(
        "D455", _lens(848, 480, 447), (0.3, 0.9, 1.9, 4.2, 30), 4, 1.5, 95, max_slope=4, near_limit_mm=340
    ),
}


def half_fixed_noise(
    shape: tuple[int, ...], blur_px: float, rng: np.random.Generator, still_seed: int | None
) -> np.ndarray:
    """As `correlated_noise`, but half the variance is the same for one shape and `still_seed`."""
    noise = correlated_noise(shape, blur_px, rng)
    if still_seed is None:
        return noise
    fixed = correlated_noise(shape, blur_px, np.random.default_rng(still_seed))
    return (noise + fixed) * np.float32(0.5**0.5)


def correlated_noise(shape: tuple[int, ...], blur_px: float, rng: np.random.Generator) -> np.ndarray:
    """Blurred white noise of unit variance. Wide blurs are drawn on a coarser grid, which is faster."""
    step = max(int(blur_px / 1.2), 1)
    kernel = cv2.getGaussianKernel(2 * int(3 * blur_px / step + 1) + 1, blur_px / step, cv2.CV_32F)
    kernel = kernel / np.linalg.norm(kernel)
    margin = len(kernel) // 2
    white = rng.standard_normal([side // step + 2 * margin + 1 for side in shape], np.float32)
    noise = cv2.sepFilter2D(white, -1, kernel, kernel)[margin:-margin, margin:-margin]
    if step > 1:
        noise = cv2.resize(noise, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
    return noise[: shape[0], : shape[1]]
