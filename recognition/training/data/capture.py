"""Random cameras, and the frames that they give of training scenes."""

from dataclasses import replace

import cv2
import numpy as np

from recognition.training.data.scenes import Scene
from sensors.frame import DepthFrame
from sensors.geometry.fine_gaps import without_fine_gaps
from sensors.geometry.rasterizer import Rendering, render
from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import Camera, measure
from sensors.simulated.noise import SENSORS, Sensor, correlated_noise
from sensors.simulated.portraits import window
from sensors.simulated.random_camera import random_camera, random_processing
from sensors.simulated.scenery.rooms import wall_mm

MOUTH_MM = np.array([0.0, -38.0, -20.0])
# Crops have 2 mm pixels, so rendering much finer only costs time. A matcher's windows need a little more.
FINEST_PIXEL_MM, FINEST_MATCHED_PIXEL_MM = 1.5, 1.05
# The others only add noise, and stand for the cameras that keep a face sharp.
MECHANISM_SHARE = 0.72


def training_camera(distance_mm: float, max_noise_mm: float, rng: np.random.Generator) -> Camera:
    """Any camera with no more noise than this on a wall at that distance."""
    while True:
        camera = random_camera(rng) if rng.random() < MECHANISM_SHARE else noisy_sensor(rng)
        if camera.noise_at_mm(distance_mm) < max_noise_mm:
            return camera


def noisy_sensor(rng: np.random.Generator) -> Sensor:
    sensor = [*SENSORS.values()][rng.choice(len(SENSORS), p=(0.25, 0.35, 0.1, 0.1, 0.14, 0.06))]
    sensor = replace(
        sensor.noisier(np.exp(rng.uniform(-1.0, 0.7))),
        noise_blur_px=sensor.noise_blur_px * rng.uniform(0.6, 1.4),
        shape_blur_px=sensor.shape_blur_px * rng.uniform(0.6, 1.6),
        max_slope=float(np.exp(rng.uniform(0.9, 2.8))),
        flying_share=0.0 if sensor.baseline_mm else float(np.clip(rng.uniform(-0.4, 1.3), 0, 1)),
        hair_loss=rng.choice([0.0, rng.uniform(0, 0.5), 1.0], p=(0.45, 0.4, 0.15)),
        near_limit_mm=0.0,
    )
    return replace(sensor, processing=random_processing(rng)) if rng.random() < 0.35 else sensor


def lens_around(camera: Camera, centre_mm: np.ndarray, half_width_mm: float) -> Intrinsics:
    """The part of the camera's image around a point, in pixels no finer than is worth rendering."""
    finest_mm = FINEST_PIXEL_MM if isinstance(camera, Sensor) else FINEST_MATCHED_PIXEL_MM
    focal_px = min(camera.lens.fx, centre_mm[2] / finest_mm)
    return window(Intrinsics.centred(1, 1, focal_px), centre_mm, half_width_mm)


def capture(
    scene: Scene, camera: Camera, lens: Intrinsics, rng: np.random.Generator, still_seed: int | None = None
) -> DepthFrame:
    """The scene through a camera with this lens, with faults that the simulated cameras leave out.

    Frames of one lens and `still_seed` share their bias and their fixed noise, as those of a video do.
    """
    if isinstance(camera, Sensor):
        binning = lens.fx / camera.lens.fx
        camera = replace(
            camera,
            noise_blur_px=max(camera.noise_blur_px * binning, 0.3),
            shape_blur_px=max(camera.shape_blur_px * binning, 0.3),
            disparity_step_px=camera.disparity_step_px * binning,
        )
    rendering = _rendered(scene, lens, np.zeros(3))
    bias_rng = rng if still_seed is None else np.random.default_rng([still_seed, 1])
    rendering = replace(rendering, depth_mm=_biased(rendering.depth_mm, scene, lens, bias_rng))
    frame = measure(rendering, camera, rng, still_seed)

    depth, px_per_mm = frame.depth.copy(), frame.intrinsics.fx / scene.nose_mm[2]
    if rng.random() < 0.2:
        blotches = correlated_noise(depth.shape, max(rng.uniform(2, 9) * px_per_mm, 0.4), rng)
        depth[blotches > rng.uniform(1.5, 3)] = 0
    depth = without_fine_gaps(replace(frame, depth=depth)).depth.copy()
    if rng.random() < 0.2:
        depth[cv2.erode(depth, np.ones((2, 2), np.uint8)) == 0] = 0
    if rng.random() < 0.3:
        stray = (depth == 0) & (rng.random(depth.shape, np.float32) < rng.uniform(0, 0.15))
        depth[stray] = rng.integers(500, 6000, stray.sum())
    return replace(frame, depth=depth)


def truth_of(scene: Scene, camera: Camera, frame: DepthFrame) -> Rendering:
    """What the pixels of a captured frame should show."""
    return _rendered(scene, frame.intrinsics, camera.processing.viewpoint_mm)


def _rendered(scene: Scene, lens: Intrinsics, viewpoint_mm: np.ndarray) -> Rendering:
    wall = None if scene.wall is None else wall_mm(lens, *scene.wall)
    return render([mesh.moved(np.eye(3), -viewpoint_mm) for mesh in scene.meshes], lens, wall)


def _biased(z_mm: np.ndarray, scene: Scene, lens: Intrinsics, rng: np.random.Generator) -> np.ndarray:
    """Add slow bias, light bouncing in hollows, flesh that no blend shape moves, and rough skin."""
    px_per_mm = lens.fx / scene.nose_mm[2]
    bias = correlated_noise(z_mm.shape, rng.uniform(20, 50) * px_per_mm, rng)
    bias *= np.float32(rng.uniform(0, 0.7))
    near = np.clip(z_mm, scene.nose_mm[2] - 40, scene.nose_mm[2] + 120, dtype=np.float32)
    near[z_mm == 0] = scene.nose_mm[2] + 120
    hollows = near - cv2.blur(near, (2 * round(9 * px_per_mm) + 1,) * 2)
    bias += np.clip(hollows, -6, 6) * np.float32(rng.normal(0, 0.08))

    strength = max(scene.expression.values(), default=0) + 0.15
    column, row = lens.project(scene.nose_mm + scene.rotation @ MOUTH_MM)
    across, down = (np.arange(lens.width) - column) / 48, (np.arange(lens.height) - row) / 36
    around_mouth = np.outer(*(np.exp(-((a / px_per_mm) ** 2) / 2).astype(np.float32) for a in (down, across)))
    flesh = correlated_noise(z_mm.shape, 9 * px_per_mm, rng) * around_mouth
    bias += flesh * np.float32(strength * rng.uniform(0, 1.6))
    grain = correlated_noise(z_mm.shape, max(rng.uniform(1, 5) * px_per_mm, 0.4), rng)
    bias += np.float32(rng.uniform(0, 0.6)) * grain * correlated_noise(z_mm.shape, 20 * px_per_mm, rng)
    return np.where(z_mm > 0, z_mm + bias, 0)
