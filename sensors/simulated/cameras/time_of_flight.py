"""Continuous-wave time of flight. A pixel sums all light that reaches it, as phasors, and reads one phase."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from sensors.geometry.rasterizer import Rendering
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.cameras.surface import Surface
from sensors.simulated.noise import half_fixed_noise
from sensors.simulated.processing.edges import too_steep

_LIGHT_MM_PER_US = 299_792.458
_PATCH_MM = 5.0
"""Bounced light varies slowly, so it is computed on patches of about this width."""
_RINGS, _RING_GROWTH, _PATCHES_PER_RING = 8, 1.75, 6
"""A patch is lit by samples on rings around it, which reach from its neighbours to a wall beside the head."""
_MIN_FACING = 0.2
"""A patch that is seen edge on is a step in depth, and not a vast surface."""


@dataclass(frozen=True)
class TimeOfFlight(Camera):
    modulation_mhz: float
    noise_floor_mm: float
    shot_noise_mm: float
    """One sigma on a white wall at 1 m. It grows as the light fades."""
    noise_blur_px: float
    lens_blur_px: float
    """It mixes near and far light at an edge, which makes flying pixels."""
    max_slope: float
    """The camera drops pixels that lie on a steeper slope, as a tangent, and so most flying ones."""
    skin_depth_mm: float = 3.0
    """Light wanders under the skin, which therefore reads this much further away when seen head on."""
    multipath: float = 0.5
    """The share of the light that has bounced once which the camera fails to tell from direct light."""
    max_noise_mm: float = 12.0
    """Pixels that are too dark for this precision are dropped."""

    def depth_mm(self, scene: Rendering, rng: np.random.Generator, still_seed: int | None) -> np.ndarray:
        surface = Surface.of(scene, rng if still_seed is None else np.random.default_rng(still_seed))
        radians_per_mm = 4 * np.pi * self.modulation_mhz / _LIGHT_MM_PER_US
        path_mm = surface.range_mm + self.skin_depth_mm * surface.skin * (1 + surface.facing) / 2
        carrier = np.cos(radians_per_mm * path_mm) + 1j * np.sin(radians_per_mm * path_mm)
        light = carrier * (surface.returned + self.multipath * _bounced(surface, radians_per_mm))
        light = _complex(cv2.GaussianBlur(_channels(light), (0, 0), self.lens_blur_px))
        # Cameras unwrap the phase with further frequencies. Here they always succeed.
        range_mm = path_mm + np.angle(light * carrier.conj()) / radians_per_mm

        sigma_mm = np.sqrt(self.noise_floor_mm**2 + self.shot_noise_mm**2 / (np.abs(light) + 1e-9))
        range_mm += sigma_mm * half_fixed_noise(range_mm.shape, self.noise_blur_px, rng, still_seed)
        depth_mm = range_mm * surface.points_mm[2] / surface.range_mm
        steep = too_steep(depth_mm, scene.lens.fx, self.max_slope)
        return np.where(steep | (sigma_mm > self.max_noise_mm) | (depth_mm < self.near_limit_mm), 0, depth_mm)


def _bounced(surface: Surface, radians_per_mm: float) -> np.ndarray:
    """The light (height, width) that returns by way of one other surface. Direct light has phase 0."""
    height, width = surface.albedo.shape
    patch_px = max(_PATCH_MM / surface.near_pixel_mm, 1)
    z_mm = surface.points_mm[2]
    area_mm2 = np.square(patch_px * surface.near_pixel_mm * z_mm / z_mm.min())
    power = surface.returned * area_mm2 / np.maximum(surface.facing, _MIN_FACING)
    fine = np.array([*surface.points_mm, *surface.normals, surface.range_mm, power], np.float32)
    size = max(round(width / patch_px), 1), max(round(height / patch_px), 1)
    patches = cv2.merge([cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT) for image in fine])

    ring, turn = np.indices((_RINGS, _PATCHES_PER_RING)).reshape(2, -1)
    radii, angles = _RING_GROWTH**ring, 2 * np.pi * (turn + ring / 2) / _PATCHES_PER_RING
    offsets = np.rint(radii * [np.sin(angles), np.cos(angles)]).astype(np.int64).T
    stands_for = np.pi * radii**2 * (_RING_GROWTH - 1 / _RING_GROWTH) / _PATCHES_PER_RING
    gathered = cv2.GaussianBlur(_gather(patches, offsets, stands_for, radians_per_mm), (0, 0), 0.8)
    return surface.albedo * _complex(cv2.resize(gathered, (width, height)))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gather(
    patches: np.ndarray, offsets: np.ndarray, stands_for: np.ndarray, radians_per_mm: float
) -> np.ndarray:
    """Radiosity between patches that face each other, as phasors (H, W, 2). Nothing casts shadows.

    The patches (H, W, 8) hold a point, a normal, the range, and the power that they send out.
    """
    height, width = patches.shape[:2]
    light = np.zeros((height, width, 2), np.float32)
    for sample in range(len(offsets)):
        down, across = offsets[sample]
        for v in range(max(-down, 0), min(height - down, height)):
            for u in range(max(-across, 0), min(width - across, width)):
                square_mm2 = arriving = leaving = 0.0
                for axis in range(3):
                    way_mm = patches[v + down, u + across, axis] - patches[v, u, axis]
                    square_mm2 += way_mm**2
                    arriving += way_mm * patches[v, u, 3 + axis]
                    leaving -= way_mm * patches[v + down, u + across, 3 + axis]
                if arriving > 0 and leaving > 0:
                    power = patches[v + down, u + across, 7] * stands_for[sample]
                    power *= arriving * leaving / (np.pi * square_mm2**2)
                    detour_mm = patches[v + down, u + across, 6] + np.sqrt(square_mm2) - patches[v, u, 6]
                    light[v, u, 0] += power * np.cos(radians_per_mm * detour_mm / 2)
                    light[v, u, 1] += power * np.sin(radians_per_mm * detour_mm / 2)
    return light


def _channels(phasors: np.ndarray) -> np.ndarray:
    return phasors.astype(np.complex64)[..., None].view(np.float32)


def _complex(channels: np.ndarray) -> np.ndarray:
    return channels.view(np.complex64)[..., 0]
