"""Three kinds of cover, each over up to a quarter of the face."""

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.covers.outline import Outline
from sensors.simulated.covers.wardrobe import Cover, worn
from sensors.simulated.scenery.solids import joined, sheet


def chin_cup(outline: Outline, rng: np.random.Generator) -> Mesh:
    """A helmet's hard cup, on a strap that runs up to the ears."""
    height_mm, half_size_mm = rng.uniform(-76, -68), rng.uniform((32, 20), (52, 30))
    around, across = np.meshgrid(np.linspace(-140, 140, 57), np.linspace(-1, 1, 5))
    up = height_mm + rng.uniform(60, 85) * (around / 140) ** 2 + rng.uniform(7, 12) * across
    strap = sheet(outline.points_mm(around, up, outline.radii_mm(around, up, 12) + rng.uniform(2, 4)))
    return joined([strap, _pad(outline, (0, height_mm), half_size_mm, rng.uniform(5, 16), rng)])


def cheek_dressing(outline: Outline, rng: np.random.Generator) -> Mesh:
    """A thick pad of gauze."""
    centre_mm = rng.choice([-1, 1]) * rng.uniform(48, 58), rng.uniform(-25, -5)
    return _pad(outline, centre_mm, rng.uniform((26, 30), (38, 46)), rng.uniform(4, 14), rng)


def nose_guard(outline: Outline, rng: np.random.Generator) -> Mesh:
    """A splint over the nose, with wings on the cheeks."""
    return _pad(outline, (0, rng.uniform(8, 16)), rng.uniform((20, 18), (42, 28)), rng.uniform(3, 8), rng)


def _pad(
    outline: Outline,
    centre_mm: tuple[float, float],
    half_size_mm: np.ndarray,
    thickness_mm: float,
    rng: np.random.Generator,
) -> Mesh:
    """A stiff dome, from oval to nearly square, whose rim lies on the skin. Places are around and up."""
    turn, out = np.meshgrid(np.linspace(0, 2 * np.pi, 41), np.sin(np.linspace(0, np.pi / 2, 14)))
    circle = np.array([np.cos(turn), np.sin(turn)])
    rim = np.sign(circle) * np.abs(circle) ** rng.uniform(0.5, 1)
    around, up = np.reshape(centre_mm, (2, 1, 1)) + half_size_mm[:, None, None] * out * rim
    skin, bridged = outline.radii_mm(around, up), outline.radii_mm(around, up, rng.uniform(8, 20))
    swell = np.sqrt(1 - out ** rng.uniform(2, 8))
    return sheet(outline.points_mm(around, up, skin + 1 + swell * (bridged - skin + thickness_mm)))


HELD_OUT_COVERS: dict[str, Cover] = {
    "chin cup": worn(chin_cup),
    "cheek dressing": worn(cheek_dressing),
    "nose guard": worn(nose_guard),
}
