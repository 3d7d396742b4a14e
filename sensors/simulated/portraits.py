"""Single frames of one simulated person, with the truth beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sensors.frame import DepthFrame
from sensors.geometry.pose import head_rotation
from sensors.geometry.rasterizer import Mesh, Rendering, render
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import Camera, measure
from sensors.simulated.covers.hand import cover

FIRST_TEST_SEED = 1_000_000
"""People from this seed on are never trained on."""
EXPRESSIONS = ("mouthSmile", "jawOpen", "mouthPucker", "mouthFrown")
WALL_BEHIND_MM = 900.0


@dataclass(frozen=True, eq=False)
class Portrait:
    frame: DepthFrame
    nose_mm: np.ndarray
    rotation: np.ndarray
    """(3, 3) from head axes to camera axes."""


def window(lens: Intrinsics, centre_mm: np.ndarray, half_width_mm: float) -> Intrinsics:
    """The square part of a lens's image around a point, which is cheaper to render than all of it."""
    column, row = lens.project(centre_mm)
    half = round(lens.fx * half_width_mm / centre_mm[2])
    return lens.cropped(round(column) - half, round(row) - half, 2 * half, 2 * half)


def portrait(
    person: Person,
    sensor: Camera,
    rng: np.random.Generator,
    distance_mm: float = 700.0,
    angles_deg: tuple[float, float, float] = (0.0, 0.0, 0.0),
    expression: Mapping[str, float] | None = None,
    whole_image: bool = False,
    covered: bool = False,
) -> Portrait:
    """A person near the optical axis before a wall."""
    nose = np.array([*rng.normal(0, 0.04 * distance_mm, 2), distance_mm])
    rotation = head_rotation(nose, *angles_deg)
    meshes = person.meshes(nose, angles_deg, expression, angles_deg[0] / 2)
    if covered:
        meshes.append(cover(meshes[0], nose, rotation, rng))
    lens = sensor.lens if whole_image else window(sensor.lens, nose, 220)
    frame = measure(before_a_wall(meshes, lens, distance_mm), sensor, rng)
    return Portrait(frame, nose - sensor.processing.viewpoint_mm, rotation)


def before_a_wall(meshes: Iterable[Mesh], lens: Intrinsics, distance_mm: float) -> Rendering:
    return render(meshes, lens, np.full((lens.height, lens.width), distance_mm + WALL_BEHIND_MM, np.float32))
