"""Rooms and the things in them."""

import numpy as np

from sensors.geometry.pose import turn
from sensors.geometry.rasterizer import Mesh
from sensors.lens import Intrinsics, ray_map
from sensors.simulated.scenery.solids import blob, joined, limb, wrinkled


def wall_mm(lens: Intrinsics, point_mm: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The depth image of an endless plane; 0 where it is out of sight."""
    slope = ray_map(lens) @ normal.astype(np.float32)
    depth = np.float32(point_mm @ normal) / np.where(slope == 0, 1e-9, slope)
    return np.where((depth > 0) & (depth < 8000), depth, 0)


def clutter(centre_mm: np.ndarray, rng: np.random.Generator) -> Mesh:
    """One random thing: a box, a ball, a lump, shelves, a plant or a bundle of rods."""
    match rng.integers(6):
        case 0:
            thing = blob((0, 0, 0), rng.uniform(30, 300, 3), rng.uniform(0.1, 0.5))
        case 1:
            thing = blob((0, 0, 0), rng.uniform(60, 130) * rng.uniform(0.8, 1.2, 3), rng.uniform(0.7, 1))
        case 2:
            lump = blob((0, 0, 0), rng.uniform(55, 170, 3), rng.uniform(0.5, 1), 24)
            thing = wrinkled(lump, rng.uniform(3, 14), rng.uniform(50, 160), rng)
        case 3:
            step, board = rng.uniform((0, 50, -90), (1, 200, 90)), rng.uniform((80, 5, 30), (300, 35, 120))
            thing = joined([blob(step * level, board, 0.1, 7) for level in range(-2, 3)])
        case 4:
            leaves = [blob(rng.normal(0, 70, 3), rng.uniform(8, 50, 3), 1, 6) for _ in range(14)]
            thing = joined(leaves)
        case _:
            rods = rng.normal(0, 130, (4, 2, 3))
            thing = joined([limb(start, end, rng.uniform(5, 45)) for start, end in rods])
    tilt = rng.normal(0, 40 if rng.random() < 0.5 else 8, 2)
    return thing.moved(turn(rng.uniform(-180, 180), *tilt), centre_mm)
