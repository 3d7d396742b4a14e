"""Beards and fringes."""

from dataclasses import replace

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.people import Person
from sensors.simulated.covers.outline import Outline
from sensors.simulated.materials import Material
from sensors.simulated.scenery.solids import sheet, smoothstep, waves

# In head axes. Hair grows away from the first; the second is where the lips meet.
_JAW_CENTRE_MM, _MOUTH_Y_MM = np.array([0.0, -15.0, -90.0]), -34.0
# Shorter stubble is within any camera's noise, and counts as skin.
_STUBBLE_MM = 1.5


def bearded(
    person: Person,
    rng: np.random.Generator,
    length_mm: float,
    half_width_mm: float = 100.0,
    material: Material = Material.HAIR,
) -> Person:
    """With a beard that moves with the jaw. A half width of 30 mm makes it a goatee."""
    mean = person.heads.mean_mm
    x, y, z = np.abs(mean[:, 0]), mean[:, 1], mean[:, 2]
    edge_mm = rng.uniform(4, 14)
    moustache_y = rng.uniform(-17, -11) if rng.random() < 0.85 else _MOUTH_Y_MM - 6
    cheek_line = np.interp(x, (22, 42, 70), (moustache_y, rng.uniform(-32, -5), rng.uniform(-15, 20)))
    lips = np.hypot(x / rng.uniform(22, 29), (y - _MOUTH_Y_MM) / rng.uniform(5, 11))
    growth = smoothstep((cheek_line - y) / edge_mm) * smoothstep((half_width_mm - x) / edge_mm)
    growth *= smoothstep((z + 115) / 20) * smoothstep((y + rng.uniform(100, 125)) / 20)
    growth *= smoothstep((lips - 0.8) / 0.6) * np.where((y > _MOUTH_Y_MM) & (x < 30), rng.uniform(0.3, 1), 1)
    grown = growth > 0
    outward = mean[grown] - _JAW_CENTRE_MM
    thickness_mm = np.zeros(len(mean))
    thickness_mm[grown] = length_mm * growth[grown] * (1 + rng.uniform(0, 0.2) * waves(outward, 70, rng))
    vertices_mm = person.scalp.vertices_mm.copy()
    vertices_mm[grown] += outward * (thickness_mm[grown] / np.linalg.norm(outward, axis=1))[:, None]
    materials = np.where(thickness_mm > _STUBBLE_MM, material, person.scalp.material)
    return replace(person, scalp=Mesh(vertices_mm, person.scalp.triangles, materials))


def fringe(
    outline: Outline, rng: np.random.Generator, over_an_eye: bool = True, material: Material = Material.HAIR
) -> Mesh:
    """Hair that hangs over one eye, or straight across down to about the brows."""
    side = rng.choice([-1, 1])
    start_mm = rng.uniform(-25, 12) if over_an_eye else -rng.uniform(60, 95)
    across, down = np.meshgrid(np.linspace(start_mm, rng.uniform(70, 105), 26), np.linspace(0, 1, 20))
    if over_an_eye:
        sweep = smoothstep((across - start_mm) / rng.uniform(2, 40))
        ends_mm = 75 - sweep * (75 - rng.uniform(-25, 20))
    else:
        ends_mm = rng.uniform(38, 65) + rng.normal(0, 0.12) * across - across**2 * rng.uniform(0, 0.004)
    ends_mm = ends_mm + rng.uniform(0, 3) * waves(across[..., None], 25, rng)
    around, up = side * across, 112 + down * (ends_mm - 112)
    radii_mm = outline.radii_mm(around, up, rng.uniform(6, 24)) + rng.uniform(3, 14)
    radii_mm += rng.uniform(0, 1.5) * waves(np.stack([around, up / 5], axis=-1), 30, rng)
    return sheet(outline.points_mm(around, up, radii_mm), material)
