"""Caps and woollen hats."""

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.covers.outline import Outline
from sensors.simulated.scenery.solids import joined, sheet


def cap(outline: Outline, rng: np.random.Generator, brim: bool = True) -> Mesh:
    band_mm = rng.uniform(56, 82)
    around, rise = np.meshgrid(np.linspace(-170, 170, 35), np.linspace(0, np.pi / 2, 10))
    band_up = band_mm - rng.uniform(0, 30) * (around / 170) ** 2
    band_radii = outline.radii_mm(around, band_up, 25) + rng.uniform(3, 10)
    up = band_up + np.sin(rise) * (rng.uniform(140, 170) - band_up)
    radii_mm = np.maximum(band_radii * np.cos(rise) ** rng.uniform(0.5, 1), outline.radii_mm(around, up) + 3)
    crown = sheet(outline.points_mm(around, up, radii_mm))
    if not brim:
        return crown
    across, out = np.meshgrid(np.linspace(-1, 1, 21), np.linspace(0, 1, 6))
    around = across * rng.uniform(85, 115)
    up = band_mm + 2 - rng.uniform(0, 22) * across**2
    points = outline.points_mm(around, up, outline.radii_mm(around, up, 25))
    reach_mm = out * rng.uniform(55, 85) * (1 - across**2) ** rng.uniform(0.25, 0.6)
    droop = np.radians(rng.uniform(-8, 22))
    points += reach_mm[..., None] * (0, -np.sin(droop), np.cos(droop))
    return joined([crown, sheet(points), sheet(points + np.array([0, 3, 0]))])
