"""Faces beyond those of the head models: children's, flat ones and deep-set ones."""

from dataclasses import dataclass, replace

import numpy as np

from sensors.simulated.bodies.people import Person
from sensors.simulated.scenery.solids import smoothstep

# In head axes, from the nose tip: the centre and the sigmas of a Gaussian over each part.
_SOCKET_MM, _NOSE_MM = ((27, 35), (19, 13)), ((0, 12), (13, 24))
_CHEEK_Z_MM, _EAR_Z_MM = -35.0, -100.0
CHILD_SHARE = 0.3


@dataclass(frozen=True)
class Physique:
    size: float = 1.0
    """A five-year-old's face is about 0.82 of an adult's. Too short a focal length widens any face."""
    relief: float = 1.0
    """A factor on the depth of the front of the face."""
    nose: float = 1.0
    """A further factor on how far the nose and its bridge stand out."""
    socket_mm: float = 0.0
    """How much shallower the eye sockets are; negative where they are deep-set."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Physique":
        child = rng.random() < CHILD_SHARE
        size, nose = rng.uniform((0.78, 0.7), (0.92, 0.95)) if child else rng.uniform((0.9, 0.75), (1.2, 1.1))
        return cls(size, rng.uniform(0.8, 1.12), nose, rng.uniform(-5, 7))

    def of(self, person: Person) -> Person:
        mean = person.heads.mean_mm - person.heads.mean_mm[person.heads.nose_vertex]
        folded, z = np.column_stack([np.abs(mean[:, 0]), mean[:, 1]]), mean[:, 2]
        socket, nose = (
            np.exp(-np.square((folded - centre) / sigmas).sum(axis=1) / 2)
            for centre, sigmas in (_SOCKET_MM, _NOSE_MM)
        )
        forward_mm = (self.relief - 1) * (z - _EAR_Z_MM).clip(0)
        forward_mm += (self.nose - 1) * nose * (z - _CHEEK_Z_MM).clip(0)
        forward_mm += self.socket_mm * socket * smoothstep((z - _EAR_Z_MM) / 30)
        offsets_mm = np.outer(forward_mm, (0, 0, 1))
        # The nose tip stays in place, since hair and covers are fitted from there.
        offsets_mm -= offsets_mm[person.heads.nose_vertex]
        head = replace(person.scalp, vertices_mm=self.size * (person.scalp.vertices_mm + offsets_mm))
        return replace(
            person,
            neutral_mm=self.size * (person.neutral_mm + offsets_mm),
            scalp=head,
            worn=[mesh.moved(self.size * np.eye(3), np.zeros(3)) for mesh in person.worn],
        )
