"""Spectacles and sunglasses."""

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.covers.outline import AXIS_BEHIND_NOSE_MM, Outline
from sensors.simulated.materials import Material
from sensors.simulated.scenery.solids import joined, limb, sheet


def glasses(outline: Outline, rng: np.random.Generator, lenses: Material | None = None) -> Mesh:
    """Without a material the lenses are clear, and the camera sees the eyes through them."""
    centre_x, centre_y = rng.uniform(31, 37), rng.uniform(26, 36)
    half_width, half_height = centre_x - rng.uniform(6, 10), rng.uniform(14, 25)
    rim_mm, wrap_mm, tilt = rng.uniform(1.2, 5), rng.uniform(170, 600), rng.uniform(0, 0.2)
    bridge_y = centre_y + rng.uniform(2, 9)
    front = outline.radii_mm(np.zeros(1), np.array([bridge_y]), 8)[0] - AXIS_BEHIND_NOSE_MM
    front += rng.uniform(2, 9)

    def placed(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.stack([x, y, front - x**2 / wrap_mm + tilt * (y - bridge_y)], axis=-1) + outline.nose_mm

    turn = np.linspace(0, 2 * np.pi, 25)
    circle = np.array([np.cos(turn), np.sin(turn)])
    across, up = np.sign(circle) * np.abs(circle) ** rng.uniform(0.45, 1)
    left, right = placed(np.array([-9.0, 9.0]), np.full(2, bridge_y))
    parts = [limb(left, right, rim_mm / 2)]
    for side in (-1, 1):
        border = np.array([[0], [rim_mm]])
        x, y = side * centre_x + (half_width + border) * across, centre_y + (half_height + border) * up
        parts.append(sheet(placed(x, y)))
        hinge = placed(np.array(side * (centre_x + half_width + rim_mm)), np.array(bridge_y))
        parts.append(limb(hinge, outline.nose_mm + np.array([side * 82, 33, -125]), rim_mm / 2 + 0.5))
        if lenses is not None:
            share = np.linspace(0, 1, 5)[:, None]
            x, y = side * centre_x + half_width * share * across, centre_y + half_height * share * up
            parts.append(sheet(placed(x, y) + (1 - share[..., None] ** 2) * (0, 0, 1.5), lenses))
    return joined(parts)
