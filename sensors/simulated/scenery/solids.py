"""The few shapes from which bodies, hands and furniture are put together."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.materials import Material

Vector = Sequence[float] | np.ndarray


def sheet(points_mm: np.ndarray, material: Material = Material.OTHER) -> Mesh:
    """The surface through a grid of points (rows, columns, 3)."""
    return Mesh(points_mm.reshape(-1, 3), _grid_triangles(*points_mm.shape[:2]), material)


def blob(centre_mm: Vector, radii_mm: Vector, roundness: float = 1.0, steps: int = 16) -> Mesh:
    """A superellipsoid: an ellipsoid at roundness 1, and nearly a box at 0.1."""
    sphere = _sphere(steps)
    return sheet(np.sign(sphere) * np.abs(sphere) ** roundness * radii_mm + centre_mm)


def limb(start_mm: Vector, end_mm: Vector, radius_mm: float) -> Mesh:
    """A capsule."""
    axis = np.subtract(end_mm, start_mm)
    sphere = _sphere(10)
    ball = sphere[..., [1, 0, 2]] @ np.linalg.svd(axis[None])[2]
    return sheet(ball * radius_mm + start_mm + (ball @ axis > 0)[..., None] * axis)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices_mm) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.vertices_mm for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([np.full(len(mesh.vertices_mm), mesh.material) for mesh in meshes]),
    )


def waves(points_mm: np.ndarray, wavelength_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field (...) of about unit variance at points (..., D)."""
    count = 8
    frequencies = rng.normal(0, 4 / wavelength_mm, (points_mm.shape[-1], count))
    phases = (points_mm @ frequencies + rng.uniform(0, 2 * np.pi, count)).astype(np.float32)
    return np.sin(phases) @ np.full(count, (2 / count) ** 0.5, np.float32)


def smoothstep(x: np.ndarray) -> np.ndarray:
    """From 0 to 1 as `x` goes from 0 to 1."""
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)


def wrinkled(mesh: Mesh, depth_mm: float, wavelength_mm: float, rng: np.random.Generator) -> Mesh:
    offsets = np.stack([waves(mesh.vertices_mm, wavelength_mm, rng) for _ in range(3)], axis=-1)
    return Mesh(mesh.vertices_mm + depth_mm * offsets, mesh.triangles, mesh.material)


@cache
def _sphere(steps: int) -> np.ndarray:
    polar, around = np.meshgrid(np.linspace(0, np.pi, steps), np.linspace(0, 2 * np.pi, 2 * steps - 1))
    return np.stack([np.sin(polar) * np.sin(around), np.cos(polar), np.sin(polar) * np.cos(around)], axis=-1)


@cache
def _grid_triangles(rows: int, columns: int) -> np.ndarray:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    halves = np.array([[0, 1, columns], [1, columns + 1, columns]])
    return (corner + halves).reshape(-1, 3).astype(np.int32)
