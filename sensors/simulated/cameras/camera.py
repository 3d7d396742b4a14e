"""What all simulated cameras share: a scene goes in, and a frame comes out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from sensors.camera_limits import CameraLimits
from sensors.frame import DepthFrame
from sensors.geometry.rasterizer import Rendering, render
from sensors.lens import Intrinsics
from sensors.simulated.processing.chain import Processing

_WALL_PATCH_PX = 96


@dataclass(frozen=True)
class Camera(ABC):
    name: str
    lens: Intrinsics
    _: KW_ONLY
    near_limit_mm: float = 0.0
    """Anything nearer returns nothing."""
    processing: Processing = Processing()

    @abstractmethod
    def depth_mm(self, scene: Rendering, rng: np.random.Generator, still_seed: int | None) -> np.ndarray:
        """The measured z (height, width), and 0 where there is none. See `measure`."""

    def noise_at_mm(self, distance_mm: float) -> float:
        """One sigma on a wall before any processing, and infinite if the wall is not seen."""
        side = _WALL_PATCH_PX
        # The wall slants a little, since a matcher errs least at whole pixels of disparity.
        wall_mm = np.broadcast_to(distance_mm * np.linspace(0.98, 1.02, side), (side, side))
        scene = render([], Intrinsics.centred(side, side, self.lens.fx), wall_mm)
        depth_mm = self.depth_mm(scene, np.random.default_rng(0), None)
        return float(np.std((depth_mm - wall_mm)[depth_mm > 0])) if depth_mm.any() else math.inf


def measure(
    scene: Rendering,
    camera: Camera,
    rng: np.random.Generator,
    still_seed: int | None = None,
    unit_mm: float = 1.0,
    timestamp_s: float = 0.0,
) -> DepthFrame:
    """The frame that `camera` would give of a scene, which may be any window of its image.

    Frames of a still scene with one `still_seed` share the part of the noise that stays fixed in a video.
    """
    depth_mm = camera.depth_mm(scene, rng, still_seed)
    counts = np.where((depth_mm < 0) | (depth_mm > 65534 * unit_mm), 0, np.round(depth_mm / unit_mm))
    limits = replace(CameraLimits.nominal(camera.name, scene.lens.fx), near_mm=camera.near_limit_mm)
    name = f"Simulated {camera.name}"
    frame = DepthFrame(counts.astype(np.uint16), scene.lens, unit_mm, timestamp_s, name, limits=limits)
    return camera.processing.of_still(frame, rng)


def measure_video(
    scenes: Iterable[Rendering], camera: Camera, rng: np.random.Generator, fps: float
) -> Iterator[DepthFrame]:
    """The frames share their fixed noise, and pass through the temporal filter if there is one."""
    still_seed, temporal = int(rng.integers(1 << 30)), camera.processing.temporal
    frames = (
        measure(scene, camera, rng, still_seed, timestamp_s=index / fps) for index, scene in enumerate(scenes)
    )
    return temporal(frames) if temporal else frames
