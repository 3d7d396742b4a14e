"""How a scene takes infrared light."""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.geometry.rasterizer import Rendering
from sensors.simulated.materials import Material
from sensors.simulated.noise import correlated_noise

# Near 850 nm all skin is about equally bright, while hair and cloth run from black to white.
_ALBEDOS = {
    Material.OTHER: (0.3, 0.8),
    Material.SKIN: (0.45, 0.65),
    Material.HAIR: (0.05, 0.5),
    Material.ABSORBING: (0.0, 0.0),
}
_HAIR_ROUGHNESS_MM = 1.5
# Where a scene shows nothing, there is a black wall this far away.
_VOID_MM = 10_000.0


@dataclass(frozen=True, eq=False)
class Surface:
    """Images (height, width) and vectors (3, height, width), in float32."""

    points_mm: np.ndarray
    range_mm: np.ndarray
    normals: np.ndarray
    facing: np.ndarray
    """The cosine between the normal and the line of sight."""
    albedo: np.ndarray
    skin: np.ndarray
    """1 on skin, and 0 elsewhere."""
    near_pixel_mm: float
    """How wide a pixel is on the nearest surface, which is the subject."""

    @classmethod
    def of(cls, scene: Rendering, rng: np.random.Generator) -> "Surface":
        """With random albedos. The lens is taken to have no distortion."""
        lens, seen = scene.lens, scene.depth_mm > 0
        albedos = np.array([rng.uniform(*_ALBEDOS[material]) for material in Material], np.float32)
        z = np.where(seen, scene.depth_mm, np.float32(_VOID_MM))
        z += _HAIR_ROUGHNESS_MM * correlated_noise(z.shape, 1.0, rng) * (scene.material == Material.HAIR)

        column = np.arange(lens.width, dtype=np.float32) - np.float32(lens.cx)
        row = np.arange(lens.height, dtype=np.float32)[:, None] - np.float32(lens.cy)
        across, down = (cv2.Sobel(z, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        points = np.array([column * z / lens.fx, row * z / lens.fy, z], np.float32)
        normals = np.array([lens.fx * across, lens.fy * down, -z - column * across - row * down], np.float32)
        normals /= np.linalg.norm(normals, axis=0)
        range_mm = np.linalg.norm(points, axis=0)
        return cls(
            points,
            range_mm,
            normals,
            -(normals * points).sum(axis=0) / range_mm,
            albedos[scene.material] * seen,
            (scene.material == Material.SKIN).astype(np.float32),
            float(z.min() / lens.fx),
        )

    @property
    def returned(self) -> np.ndarray:
        """What comes back of a lamp at the camera, as a share of what a white wall at 1 m returns."""
        return self.albedo * self.facing * (1000 / self.range_mm) ** 2
