"""Covers of no particular kind, size or place, so that training does not learn a list of covers."""

from dataclasses import replace

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.people import SKULL_CENTRE_MM, Person
from sensors.simulated.covers.outline import Outline
from sensors.simulated.materials import Material
from sensors.simulated.scenery.solids import sheet, smoothstep, waves

_RADII_MM = (12, 55)


def draped_patch(outline: Outline, rng: np.random.Generator) -> Mesh:
    """A sheet with a random outline, from limp to stiff."""
    turn, out = np.meshgrid(np.linspace(0, 2 * np.pi, 33), np.linspace(0, 1, 12))
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=-1)
    places_mm = circle * (out * (1 + 0.15 * waves(circle, 3, rng)))[..., None] @ _random_axes_mm(2, rng)
    around, up = np.moveaxis(places_mm + rng.uniform((-70, -85), (70, 65)), -1, 0)
    radii_mm = outline.radii_mm(around, up, rng.uniform(2, 24)) + rng.uniform(2, 8)
    radii_mm += rng.exponential(3) * (1 - out**2) + rng.uniform(0, 1) * waves(places_mm, 50, rng)
    return sheet(outline.points_mm(around, up, radii_mm))


def with_lump(person: Person, rng: np.random.Generator, material: Material) -> Person:
    """A layer that follows the skin, and moves with it."""
    mean = person.heads.mean_mm
    place_mm = np.array([*rng.uniform((-65, -90), (65, 65)), 0])
    centre_mm = mean[np.square((mean - place_mm) * (1, 1, 0.3)).sum(axis=1).argmin()]
    reach = np.linalg.norm((mean - centre_mm) @ np.linalg.inv(1.15 * _random_axes_mm(3, rng)), axis=1)
    thickness_mm = (2.5 + rng.exponential(4)) * smoothstep((1 - reach) / rng.uniform(0.05, 0.5))
    thickness_mm *= 1 + rng.uniform(0, 0.2) * waves(mean, 50, rng)
    outward = mean - SKULL_CENTRE_MM
    offsets_mm = outward * (thickness_mm / np.linalg.norm(outward, axis=1))[:, None]
    materials = np.where(thickness_mm > 1.5, material, person.scalp.material)
    return replace(
        person, scalp=Mesh(person.scalp.vertices_mm + offsets_mm, person.scalp.triangles, materials)
    )


def _random_axes_mm(count: int, rng: np.random.Generator) -> np.ndarray:
    """The half-axes (count, count) of an ellipse or ellipsoid, as rows."""
    return rng.uniform(*_RADII_MM, (count, 1)) * np.linalg.qr(rng.standard_normal((count, count))).Q
