"""The covers by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.people import Person
from sensors.simulated.covers.glasses import glasses
from sensors.simulated.covers.hair import bearded, fringe
from sensors.simulated.covers.hats import cap
from sensors.simulated.covers.masks import cloth_mask, surgical_mask
from sensors.simulated.covers.outline import Outline
from sensors.simulated.materials import Material

Cover = Callable[[Person, np.random.Generator], Person]


def worn(make: Callable[..., Mesh], **style: object) -> Cover:
    """The cover that puts on what `make(outline, rng, **style)` gives."""
    return lambda person, rng: replace(person, worn=[*person.worn, make(Outline(person), rng, **style)])


COVERS: dict[str, Cover] = {
    "clear lenses": worn(glasses),
    "lens holes": worn(glasses, lenses=Material.ABSORBING),
    "opaque lenses": worn(glasses, lenses=Material.OTHER),
    "fringe over an eye": worn(fringe),
    "straight fringe": worn(fringe, over_an_eye=False),
    "cap": worn(cap),
    "woollen hat": worn(cap, brim=False),
    "beard": partial(bearded, length_mm=20.0),
    "surgical mask": worn(surgical_mask),
    "cloth mask": worn(cloth_mask),
}
