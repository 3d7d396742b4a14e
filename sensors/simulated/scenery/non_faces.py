"""Things that are no face, held where a face would be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from sensors.geometry.pose import head_rotation, turn
from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person, hand
from sensors.simulated.portraits import FIRST_TEST_SEED
from sensors.simulated.scenery.solids import blob, joined, limb, sheet, wrinkled

ALONE, ON_A_BODY, BEFORE_A_HEAD = "alone", "on a body", "before a head"
BACK_OF_A_HEAD = "back of a head"


@dataclass(frozen=True, eq=False)
class NonFace:
    kind: str
    setting: str
    meshes: list[Mesh]
    """In camera axes."""
    place_mm: np.ndarray
    """Where the nose tip would be."""


def non_face(heads: HeadModel, seed: int, distance_mm: float) -> NonFace:
    """Consecutive seeds go through all of KINDS."""
    rng = np.random.default_rng([FIRST_TEST_SEED, seed, *b"non-face"])
    kind = KINDS[seed % len(KINDS)]
    person = Person.dressed(heads, rng.standard_normal(len(heads.identity_basis)), rng)
    place = np.array([*rng.normal(0, 0.04 * distance_mm, 2), distance_mm])
    return staged(kind, person, place, rng)


def staged(kind: str, person: Person, place: np.ndarray, rng: np.random.Generator) -> NonFace:
    """The person lends the body that may carry the thing, or the head that may hide behind it."""
    yaw, pitch, roll = rng.normal(0, (10, 7, 5))
    if kind == BACK_OF_A_HEAD:
        yaw = rng.uniform(140, 220)
        nose = place + head_rotation(place, yaw, pitch, roll)[:, 2] * 110 + (0, 0, 110)
        return NonFace(kind, ON_A_BODY, person.meshes(nose, (yaw, pitch, roll), torso_yaw_deg=180), place)

    thing = (_PICTURES | _SOLIDS)[kind](rng)
    rotation = head_rotation(place, yaw, pitch, roll)
    # Only a picture is wide enough to hide a face, and a face that shows is no non-face.
    setting = (ALONE, ON_A_BODY, BEFORE_A_HEAD)[rng.integers(3 if kind in _PICTURES else 2)]
    meshes = [thing.moved(rotation, place)]
    if setting == ON_A_BODY:
        neck = limb((0, -50, -115), (0, -150, -125), rng.uniform(45, 60))
        meshes += [part.moved(head_rotation(place, 0, 0, 0), place) for part in (neck, person.torso)]
    elif setting == BEFORE_A_HEAD:
        behind_mm = _clearance_mm(thing, person) + rng.uniform(2, 50)
        meshes += person.meshes(place - rotation[:, 2] * behind_mm, (yaw, pitch, roll))
    return NonFace(kind, setting, meshes, place)


def _clearance_mm(picture: Mesh, person: Person) -> float:
    """How far behind the picture's origin the nose must stay for no part of the head to poke through."""
    head = person.scalp.vertices_mm - person.neutral_mm[person.heads.nose_vertex]
    paper = picture.vertices_mm
    aside_mm, nearest = KDTree(paper[:, :2]).query(head[:, :2], distance_upper_bound=10)
    behind = np.isfinite(aside_mm)
    return float((head[behind, 2] - paper[nearest[behind], 2]).max())


# The shapes below are in head axes, with their front at the origin.


def _paper(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A grid of x and y on a sheet from a face's size to A4, perhaps cut to an oval."""
    x, y = np.mgrid[-1:1:61j, -1:1:61j]
    if rng.random() < 0.5:
        x, y = x * np.sqrt(1 - y**2 / 2), y * np.sqrt(1 - x**2 / 2)
    return x * rng.uniform(85, 110), y * rng.uniform(105, 150)


def _printed(x: np.ndarray, y: np.ndarray, z: np.ndarray, rng: np.random.Generator) -> Mesh:
    return wrinkled(sheet(np.stack([x, y, z], axis=-1)), rng.uniform(0, 1.5), 150, rng)


def _rolled(x: np.ndarray, radius_mm: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The x and z of paper that is wrapped round an upright axis."""
    return radius_mm * np.sin(x / radius_mm), radius_mm * (np.cos(x / radius_mm) - 1)


def _flat_print(rng: np.random.Generator) -> Mesh:
    x, y = _paper(rng)
    return _printed(x, y, 0 * x, rng)


def _cylinder(rng: np.random.Generator) -> Mesh:
    x, y = _paper(rng)
    x, z = _rolled(x, rng.uniform(70, 160))
    return _printed(x, y, z, rng)


def _cone(rng: np.random.Generator) -> Mesh:
    x, y = _paper(rng)
    widening_mm = rng.uniform(0.08, 0.25) * y
    x, z = _rolled(x, rng.uniform(85, 130) + widening_mm)
    return _printed(x, y, z + rng.uniform(0, 1) * widening_mm, rng)


def _creased(rng: np.random.Generator) -> Mesh:
    """Folded down the middle, and across at the height of the nose."""
    x, y = _paper(rng)
    down, across = np.radians(rng.uniform((10, 0), (40, 20)))
    z = -np.abs(x) * np.sin(down) - np.abs(y) * np.sin(across)
    return _printed(x * np.cos(down), y * np.cos(across), z, rng)


def _nose_fold(rng: np.random.Generator) -> Mesh:
    """Rolled to a face's width, with a wedge of a nose's size pushed out."""
    x, y = _paper(rng)
    height_mm, length_mm, half_width_mm = rng.uniform((12, 35, 14), (30, 55, 24))
    wedge = (np.minimum(1 - y / length_mm, 1 + y / 10) - np.abs(x) / half_width_mm).clip(0)
    x, z = _rolled(x, rng.uniform(70, 130))
    return _printed(x, y, z + height_mm * (wedge - 1) - y**2 * rng.uniform(0, 1 / 400), rng)


def _screen(rng: np.random.Generator) -> Mesh:
    """A tablet or a laptop's lid."""
    x, y = np.mgrid[-1:1:31j, -1:1:31j]
    return sheet(np.stack([x * rng.uniform(85, 170), y * rng.uniform(105, 140), 0 * x], axis=-1))


def _ball(rng: np.random.Generator) -> Mesh:
    """A football, or a balloon of a head's proportions."""
    radii_mm = rng.uniform(70, 120) * (rng.uniform((0.75, 1, 0.9), (1, 1.2, 1)) ** rng.integers(2))
    return blob((0, 0, -radii_mm[2]), radii_mm, steps=32)


def _open_hand(rng: np.random.Generator) -> Mesh:
    return hand(rng).moved(
        turn(rng.choice([0, 180]) + rng.normal(0, 25), 0, rng.normal(0, 25)), (0, -20, -20)
    )


def _fist(rng: np.random.Generator) -> Mesh:
    parts = [blob((0, 0, 0), (44, 45, 24), 0.7), limb((0, -55, 0), (0, -300, rng.uniform(-120, 60)), 29)]
    for x in (-31, -10, 10, 31):
        knuckle, joint = (x, 42 - abs(x) / 5, 2), (x, 36 - abs(x) / 5, rng.uniform(36, 44))
        parts += [limb(knuckle, joint, 11), limb(joint, (x, 0, 32), 10)]
    parts.append(limb((42, -15, 15), (8, 5, 48), 11))
    return joined(parts).moved(turn(rng.uniform(-180, 180), *rng.normal(0, 20, 2)), (0, 0, -45))


_Shape = Callable[[np.random.Generator], Mesh]
_PICTURES: dict[str, _Shape] = {
    "flat print": _flat_print,
    "print bent to a cylinder": _cylinder,
    "print bent to a cone": _cone,
    "creased print": _creased,
    "print with a nose fold": _nose_fold,
    "screen": _screen,
}
_SOLIDS: dict[str, _Shape] = {"ball": _ball, "hand": _open_hand, "fist": _fist}
KINDS = (*_PICTURES, *_SOLIDS, BACK_OF_A_HEAD)
