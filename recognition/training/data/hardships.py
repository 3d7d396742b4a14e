"""What covers the faces of training scenes."""

import numpy as np

from sensors.simulated.bodies.people import Person
from sensors.simulated.covers.hair import bearded, fringe
from sensors.simulated.covers.patches import draped_patch, with_lump
from sensors.simulated.covers.wardrobe import COVERS, Cover, worn
from sensors.simulated.materials import Material


def _hair(rng: np.random.Generator) -> Material:
    """Not every camera shows hair as rough, so its shape must be cue enough."""
    return Material.HAIR if rng.random() < 0.65 else Material.OTHER


def _any_beard(person: Person, rng: np.random.Generator) -> Person:
    half_width_mm = 100.0 if rng.random() < 0.75 else rng.uniform(28, 45)
    return bearded(person, rng, rng.uniform(4, 30), half_width_mm, _hair(rng))


def _any_fringe(person: Person, rng: np.random.Generator) -> Person:
    return worn(fringe, over_an_eye=rng.random() < 0.6, material=_hair(rng))(person, rng)


def _any_lump(person: Person, rng: np.random.Generator) -> Person:
    return with_lump(person, rng, Material.HAIR if rng.random() < 0.3 else Material.OTHER)


# At most one cover of each group is worn, with these chances.
_GROUPS: tuple[tuple[tuple[Cover, float], ...], ...] = (
    ((_any_beard, 0.11), (COVERS["surgical mask"], 0.06), (COVERS["cloth mask"], 0.06)),
    ((COVERS["clear lenses"], 0.08), (COVERS["opaque lenses"], 0.08), (COVERS["lens holes"], 0.04)),
    ((_any_fringe, 0.09), (COVERS["cap"], 0.06), (COVERS["woollen hat"], 0.02)),
    ((_any_lump, 0.09), (worn(draped_patch), 0.09)),
)


def randomly_covered(person: Person, rng: np.random.Generator) -> Person:
    """Two in five stay bare."""
    for group in _GROUPS:
        chosen = int(np.searchsorted(np.cumsum([chance for _, chance in group]), rng.random()))
        if chosen < len(group):
            person = group[chosen][0](person, rng)
    return person
