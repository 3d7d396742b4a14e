"""A simulated person: a head with hair, and a clothed torso."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sensors.geometry.pose import FACING_CAMERA, head_rotation, turn
from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.materials import Material
from sensors.simulated.scenery.solids import blob, joined, limb, sheet, smoothstep, waves, wrinkled

# Places in head axes, from the nose tip.
SKULL_CENTRE_MM = np.array([0.0, 35.0, -110.0], np.float32)
NECK_PIVOT_MM = np.array([0.0, -80.0, -120.0], np.float32)


@dataclass(frozen=True, eq=False)
class Person:
    heads: HeadModel
    coefficients: np.ndarray
    neutral_mm: np.ndarray
    """(V, 3): the true bare head."""
    scalp: Mesh
    """The head with its hair."""
    worn: list[Mesh]
    """What turns with the head."""
    torso: Mesh
    torso_share: np.ndarray
    """(V, 1): how far each head vertex stays with the torso when the head turns."""

    @classmethod
    def random(cls, heads: HeadModel, seed: int) -> "Person":
        rng = np.random.default_rng(seed)
        return cls.dressed(heads, rng.standard_normal(len(heads.identity_basis)), rng)

    @classmethod
    def dressed(cls, heads: HeadModel, coefficients: np.ndarray, rng: np.random.Generator) -> "Person":
        """The person with these identity coefficients, in random hair and clothes."""
        neutral = heads.neutral_mm(coefficients)
        worn = [_long_hair(rng)] if rng.random() < 0.3 else []
        _, y, z = heads.mean_mm.T
        share = smoothstep((-y - 0.35 * (z + 115) - 75) / 70)[:, None]
        return cls(heads, coefficients, neutral, _with_hair(heads, neutral, rng), worn, _torso(rng), share)

    def meshes(
        self,
        nose_mm: np.ndarray,
        angles_deg: tuple[float, float, float] = (0.0, 0.0, 0.0),
        expression: Mapping[str, float] | None = None,
        torso_yaw_deg: float = 0.0,
    ) -> list[Mesh]:
        """The person in camera axes, head first, with the nose tip at `nose_mm`.

        The angles are yaw, pitch and roll from the line of sight.
        """
        vertices = self.scalp.vertices_mm + self.heads.expression_offsets_mm(expression or {})
        rotation = head_rotation(nose_mm, *angles_deg)
        origin = nose_mm - rotation @ vertices[self.heads.nose_vertex]
        body_rotation = FACING_CAMERA @ turn(torso_yaw_deg)
        body_origin = origin + (rotation - body_rotation) @ NECK_PIVOT_MM
        head = vertices @ rotation.T + origin
        head += self.torso_share * (vertices @ body_rotation.T + body_origin - head)
        return [
            Mesh(head, self.scalp.triangles, self.scalp.material),
            self.torso.moved(body_rotation, body_origin),
            *(mesh.moved(rotation, origin) for mesh in self.worn),
        ]


def with_fuller_cheeks(person: Person, gain_mm: float, rng: np.random.Generator) -> Person:
    """As after gaining weight or, with a negative gain, losing it. Where the cheeks fill varies."""
    mean = person.heads.mean_mm
    centre_mm, width_mm = rng.normal((50, -22, -48), (4, 7, 3)), rng.uniform(16, 28)
    folded = np.column_stack([np.abs(mean[:, 0]), mean[:, 1:]])
    fullness = np.exp(-np.square(folded - centre_mm).sum(axis=1) / (2 * width_mm**2))
    outward = (mean - SKULL_CENTRE_MM) * (1, 0, 1)
    offsets_mm = outward * (gain_mm * fullness / fullness.max() / np.linalg.norm(outward, axis=1))[:, None]
    return replace(person, scalp=replace(person.scalp, vertices_mm=person.scalp.vertices_mm + offsets_mm))


def hand(rng: np.random.Generator) -> Mesh:
    """A hand and forearm, with the palm at the origin and the fingers along y."""
    spread, curl = rng.uniform(0, 14), rng.uniform(-50, 10)
    parts = [blob((0, 0, 0), (42, 50, 14), 0.7, 10), limb((0, -55, 0), (0, -300, rng.uniform(-60, 120)), 29)]
    for place, length in zip((-1.5, -0.5, 0.5, 1.5), (68, 82, 88, 80), strict=True):
        parts.append(limb((20 * place, 40, 0), ((20 + spread) * place, 40 + length + curl / 2, curl), 9.5))
    return joined([*parts, limb((35, -20, 0), (60 + 2 * spread, 35, curl / 3), 11)])


def _with_hair(heads: HeadModel, neutral_mm: np.ndarray, rng: np.random.Generator) -> Mesh:
    outward = heads.mean_mm - SKULL_CENTRE_MM
    around_deg = np.degrees(np.abs(np.arctan2(outward[:, 0], outward[:, 2])))
    fringe = rng.uniform(50, 70) if rng.random() < 0.2 else rng.uniform(75, 110)
    hairline = np.interp(around_deg, (25, 70, 100, 130), (fringe, rng.uniform(25, 65), 45, -35))
    hairline += rng.normal(0, 0.1) * outward[:, 0]
    cover = smoothstep((heads.mean_mm[:, 1] - hairline) / 18).astype(np.float32)
    grown = cover > 0
    thickness = rng.uniform(3, 26) * cover[grown] * (1 + 0.2 * waves(outward[grown], 90, rng))
    vertices = neutral_mm.copy()
    vertices[grown] += outward[grown] * (thickness / np.linalg.norm(outward[grown], axis=1))[:, None]
    return Mesh(vertices, heads.triangles, np.where(cover > 0.25, Material.HAIR, Material.SKIN))


def _long_hair(rng: np.random.Generator) -> Mesh:
    parting = np.radians(rng.uniform(48, 85, 2))
    around, y = np.meshgrid(
        np.linspace(parting[0], 2 * np.pi - parting[1], 24), np.linspace(125, -rng.uniform(50, 260), 16)
    )
    girth = rng.uniform(0.98, 1.15) * np.sqrt(1 - (np.maximum(y - 40, 0) / 105) ** 2)
    points = np.stack([88 * girth * np.sin(around), y, 108 * girth * np.cos(around) - 112], axis=-1)
    return wrinkled(sheet(points, Material.HAIR), 2.5, 80, rng)


def _torso(rng: np.random.Generator) -> Mesh:
    width, depth, top = rng.uniform(165, 225), rng.uniform(95, 135), rng.uniform(-150, -110)
    parts = [blob((0, top - 330, -125), (width, 330, depth), rng.uniform(0.5, 0.75), 24)]
    for side in (-1, 1):
        elbow = (side * (width + rng.uniform(10, 90)), top - 360, rng.uniform(-150, 0))
        parts.append(limb((side * (width - 25), top - 95, -130), elbow, rng.uniform(42, 56)))
    if rng.random() < 0.6:
        collar = rng.uniform((66, 20, 68), (100, 50, 100))
        parts.append(blob((0, top - rng.uniform(0, 20), -128), collar, 0.7, 12))
    return wrinkled(joined(parts), rng.uniform(1, 5), 110, rng)
