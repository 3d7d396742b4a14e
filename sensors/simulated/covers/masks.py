"""Masks and scarves over nose and mouth."""

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.covers.outline import Outline
from sensors.simulated.scenery.solids import sheet, smoothstep, waves


def surgical_mask(outline: Outline, rng: np.random.Generator) -> Mesh:
    """A pleated or beaked shell that is shaped without regard to the face, and pushed out to clear it."""
    around, up, down = _panel(rng.uniform(85, 125), rng.uniform(10, 28), rng.uniform(-105, -80), rng)
    peak_mm, ridge = rng.uniform(-35, -5), rng.uniform(1.1, 2.2)
    shell = -rng.uniform(26, 40) * np.tanh(np.abs(around) / 62) ** ridge
    shell -= (up - peak_mm) ** 2 / np.where(up > peak_mm, rng.uniform(160, 400), rng.uniform(160, 330))
    shell += _pleats_mm(around, up, down, rng)
    skin = outline.radii_mm(around, up)
    shell += np.quantile(skin - shell, 0.97) + rng.uniform(1, 5)
    shell = np.maximum(shell, outline.radii_mm(around, up, 14) + 2)
    # The wire and the ear loops draw the rim in to the skin.
    loose = smoothstep(np.minimum(down / rng.uniform(0.03, 0.25), (1 - down) / 0.1) + rng.uniform(0, 0.6))
    loose *= smoothstep((np.abs(around).max() - np.abs(around)) / 40)
    hem = outline.radii_mm(around, up, 8) + 2
    return sheet(outline.points_mm(around, up, hem + loose * (shell - hem)))


def cloth_mask(outline: Outline, rng: np.random.Generator) -> Mesh:
    """From a skin-tight mask to a loose scarf. It may have slipped below the nose."""
    top_mm = rng.uniform(6, 28) if rng.random() < 0.8 else rng.uniform(-60, -10)
    around, up, down = _panel(rng.uniform(80, 160), top_mm, rng.uniform(-150, -80), rng)
    radii_mm = outline.radii_mm(around, up, rng.uniform(4, 26)) + rng.uniform(2.5, 9)
    radii_mm += rng.uniform(0, 12) * np.sin(np.pi * down) * np.exp(-((around / 60) ** 2))
    return sheet(outline.points_mm(around, up, radii_mm + _pleats_mm(around, up, down, rng)))


def _panel(
    half_width_mm: float, top_mm: float, bottom_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid of places around and up the head, and how far down the panel each lies, from 0 to 1."""
    across, down = np.meshgrid(np.linspace(-1, 1, 45), np.linspace(0, 1, 30))
    top = top_mm - rng.uniform(-3, 20) * np.tanh(2.5 * np.abs(across)) + rng.normal(0, 3) * across
    bottom = bottom_mm + rng.uniform(0, 45) * across**2
    bottom = np.minimum(bottom, top - 15)
    return across * half_width_mm, top + down * (bottom - top), down


def _pleats_mm(around: np.ndarray, up: np.ndarray, down: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    folds = rng.choice([0, rng.uniform(0.5, 2)]) * np.sin(2 * np.pi * rng.integers(3, 6) * down)
    return folds + rng.uniform(0, 1.3) * waves(np.stack([around, up], axis=-1), 60, rng)
