"""Random scenes, wider in every respect than what a camera is likely to meet."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from recognition.training.data.populations import Population
from sensors.geometry.pose import head_rotation, turn
from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.people import Person, hand
from sensors.simulated.materials import Material
from sensors.simulated.scenery.rooms import clutter
from sensors.simulated.scenery.solids import blob, joined, limb, sheet, wrinkled

# Units that move together, and how far at full strength.
GESTURES: tuple[dict[str, float], ...] = (
    {"jawOpen": 1.3},
    {"jawOpen": 1.2, "mouthLowerDown": 0.5, "mouthUpperUp": 0.5, "browInnerUp": 0.5},
    {"jawOpen": 1.1, "mouthFunnel": 0.5, "mouthPucker": 0.3},
    {"jawOpen": 0.4, "mouthStretch": 0.4},
    {"mouthSmile": 1.0},
    {"mouthSmile": 1.0, "cheekSquint": 0.6, "eyeSquint": 0.5, "jawOpen": 0.2, "mouthUpperUp": 0.4},
    {"mouthPucker": 1.0},
    {"mouthFrown": 1.0},
    {"browDown": 1.0, "noseSneer": 0.5, "eyeSquint": 0.5, "mouthShrugLower": 0.4},
    {"browInnerUp": 1.0, "browOuterUp": 1.0, "eyeWide": 0.7},
    {"eyeBlink": 1.0},
    {"cheekPuff": 0.8, "mouthPress": 0.5},
)


@dataclass(frozen=True, eq=False)
class Scene:
    meshes: list[Mesh]
    wall: tuple[np.ndarray, np.ndarray] | None
    """A point and a normal."""
    nose_mm: np.ndarray
    rotation: np.ndarray
    expression: dict[str, float]


def random_coefficients(population: Population, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(len(population.heads.identity_basis)) * rng.uniform(0.7, 1.1)


def random_expression(units: list[str], rng: np.random.Generator) -> dict[str, float]:
    expression: dict[str, float] = defaultdict(float)
    for _ in range(rng.choice(3, p=(0.25, 0.6, 0.15))):
        strength = rng.uniform(0.15, 1.05)
        for unit, weight in GESTURES[rng.integers(len(GESTURES))].items():
            expression[unit] = max(expression[unit], strength * weight * rng.uniform(0.7, 1.1))
    for unit in rng.choice(units, rng.integers(4)):
        expression[str(unit)] += rng.exponential(0.12)
    return dict(expression)


def random_place(distance_mm: float, rng: np.random.Generator) -> np.ndarray:
    return np.array([*np.clip(rng.normal(0, (0.33, 0.22)), -0.9, 0.9), 1]) * distance_mm


def face_scene(
    person: Person,
    nose_mm: np.ndarray,
    angles_deg: tuple[float, float, float],
    expression: dict[str, float],
    rng: np.random.Generator,
    hand_chance: float = 0.15,
) -> Scene:
    """A person among things, perhaps in a chair and perhaps with a hand near the face."""
    meshes = person.meshes(
        nose_mm, angles_deg, expression, angles_deg[0] * rng.uniform(0.3, 1) + rng.normal(0, 10)
    )
    toward = -nose_mm / np.linalg.norm(nose_mm)
    if rng.random() < hand_chance:
        direction = rng.uniform(-0.3, np.pi + 0.3)
        aside = np.array([np.cos(direction), np.sin(direction), 0]) * rng.uniform(60, 170)
        meshes.append(_raised_hand(nose_mm + aside + toward * rng.uniform(10, 90), rng))
    rotation = head_rotation(nose_mm, *angles_deg)
    if rng.random() < 0.25:
        meshes.append(_hood(rng).moved(rotation, nose_mm))
    if rng.random() < 0.15:
        meshes += _jumble(nose_mm - toward * rng.uniform(260, 500), rng)
    if rng.random() < 0.25:
        rest = blob((0, rng.uniform(0, 250), 0), rng.uniform((100, 100, 20), (260, 250, 50)), 0.4)
        meshes.append(rest.moved(turn(rng.normal(0, 20)), nose_mm - toward * rng.uniform(240, 340)))
    meshes += _things_around(nose_mm - toward * 450, 3, rng)
    return Scene(meshes, _wall(nose_mm, 280, rng), nose_mm, rotation, expression)


def faceless_scene(place_mm: np.ndarray, rng: np.random.Generator) -> Scene:
    """Things or a hand, where a face might have been."""
    if rng.random() < 0.5:
        wall = np.add(place_mm, (0, 0, rng.uniform(20, 200))), turn(*rng.normal(0, (20, 10)))[:, 2]
        meshes, has_wall = _jumble(place_mm, rng), rng.random() < 0.7
        return Scene(meshes, wall if has_wall else None, place_mm, np.eye(3), {})
    first = _raised_hand(place_mm, rng) if rng.random() < 0.2 else clutter(np.add(place_mm, (0, 0, 80)), rng)
    meshes = [first, *_things_around(np.add(place_mm, (0, 0, 150)), 5, rng)]
    if rng.random() < 0.2:  # a stand, which might pass for shoulders
        meshes.append(
            blob(np.add(place_mm, (0, rng.uniform(330, 420), 120)), (200, 250, 110), rng.uniform(0.2, 0.8))
        )
    return Scene(meshes, _wall(place_mm, 30, rng), place_mm, np.eye(3), {})


def _hood(rng: np.random.Generator) -> Mesh:
    """A hood, a scarf or a mane: it hides the outline of head and neck, which would be too easy a cue."""
    around, back = np.meshgrid(np.linspace(0, 2 * np.pi, 28), np.linspace(0, 1, 9))
    below = np.maximum(-np.cos(around), 0)
    opening = rng.uniform((58, 80), (80, 115))
    swell = rng.uniform(20, 60) * np.sqrt(back) * (1 + rng.uniform(0, 2.5) * below)
    x = np.sin(around) * (opening[0] + swell) * (1 + rng.uniform(0, 0.5) * below)
    y = np.cos(around) * (opening[1] + swell) - below**2 * back**0.5 * rng.uniform(0, 150)
    z = -rng.uniform(30, 75) - 170 * back**2 - below**6 * rng.choice([0, rng.uniform(0, 90)])
    material = Material.HAIR if rng.random() < 0.3 else Material.OTHER
    return wrinkled(sheet(np.stack([x, y, z], axis=-1), material), rng.uniform(0, 5), 80, rng)


def _jumble(place_mm: np.ndarray, rng: np.random.Generator) -> list[Mesh]:
    """Small things close together, as on a shelf, perhaps behind a railing."""
    scale, meshes = rng.uniform(0.15, 0.7), []
    for _ in range(rng.integers(2, 7)):
        meshes.append(
            clutter(np.zeros(3), rng).moved(np.eye(3) * scale, place_mm + rng.normal(0, (110, 110, 40)))
        )
    if rng.random() < 0.4:
        gap, bar = rng.uniform(25, 110), rng.uniform((3, 80, 3), (16, 400, 30))
        bars = joined([blob((gap * index, 0, 0), bar, 0.3, 5) for index in range(-4, 5)])
        lean = rng.choice([0, 90, rng.uniform(0, 180)])
        meshes.append(bars.moved(turn(rng.normal(0, 25), 0, lean), place_mm + rng.normal(0, (80, 80, 20))))
    if rng.random() < 0.4:  # a lamp or a screen on its foot
        size = rng.uniform((50, 60, 10), (130, 140, 110))
        parts = [
            blob((0, 0, 0), size, rng.uniform(0.15, 0.9)),
            limb((0, 0, 0), (0, 350, 0), rng.uniform(8, 45)),
        ]
        meshes.append(joined(parts).moved(turn(rng.normal(0, 30)), np.add(place_mm, (0, 0, size[2] - 45))))
    return meshes


def _raised_hand(place_mm: np.ndarray, rng: np.random.Generator) -> Mesh:
    return hand(rng).moved(head_rotation(place_mm, *rng.normal(0, (35, 15, 35))), place_mm)


def _things_around(place_mm: np.ndarray, fewer_than: int, rng: np.random.Generator) -> list[Mesh]:
    return [
        clutter(np.add(place_mm, (*rng.normal(0, 230, 2), rng.exponential(250))), rng)
        for _ in range(rng.integers(fewer_than))
    ]


def _wall(
    place_mm: np.ndarray, gap_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    if rng.random() < 0.25:
        return None
    point_mm = place_mm * (1 + (gap_mm + rng.exponential(900)) / place_mm[2])
    return point_mm, turn(*rng.normal(0, (25, 15)))[:, 2]
