"""A simulated person's way through a room, and what their head does meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sensors.geometry.rasterizer import Mesh
from sensors.simulated.bodies.people import Person

# Seconds, yaw and pitch of one round: ahead, left, right, up, down. Each pose is held for half a second.
_LOOK_ABOUT = np.array(
    [
        (0.0, 0, 0),
        (1.2, 0, 0),
        (1.7, 26, 0),
        (2.1, 26, 0),
        (3.0, -26, 0),
        (3.4, -26, 0),
        (4.0, 0, 18),
        (4.4, 0, 18),
        (5.1, 0, -18),
        (5.5, 0, -18),
        (5.9, 0, 0),
    ]
)
LOOK_ABOUT_S = float(_LOOK_ABOUT[-1, 0])
_ACT_BLEND_S = 0.5


class Act(Enum):
    REST = auto()
    LOOK_ABOUT = auto()
    TALK = auto()


@dataclass(frozen=True)
class Mark:
    """Where the nose tip is at a moment, and what the person does from then until the next mark."""

    time_s: float
    nose_mm: tuple[float, float, float]
    act: Act = Act.REST


@dataclass(frozen=True, eq=False)
class Visit:
    """The person is in the room from the first mark until the last."""

    person: Person
    marks: Sequence[Mark]
    rest_deg: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The yaw, pitch and roll about which the head moves."""

    def is_on(self, time_s: float) -> bool:
        return self.marks[0].time_s <= time_s < self.marks[-1].time_s

    def nose_mm(self, time_s: float) -> np.ndarray:
        path = np.array([(mark.time_s, *mark.nose_mm) for mark in self.marks])
        return _eased(time_s, path) + self._sway(time_s) * (5, 3, 5)

    def meshes(self, time_s: float) -> list[Mesh]:
        index = max(i for i, mark in enumerate(self.marks[:-1]) if mark.time_s <= time_s)
        mark, into_s = self.marks[index], time_s - self.marks[index].time_s
        strength = min(into_s, self.marks[index + 1].time_s - time_s, _ACT_BLEND_S) / _ACT_BLEND_S
        angles_deg, expression = 2 * self._sway(time_s + 100) + self.rest_deg, {}
        if mark.act is Act.LOOK_ABOUT:
            angles_deg[:2] += strength * _eased(into_s % LOOK_ABOUT_S, _LOOK_ABOUT)
        elif mark.act is Act.TALK:
            angles_deg += strength * self._sway(2 * time_s) * (10, 4, 3)
            expression = {
                "jawOpen": strength * 0.25 * np.sin(7 * into_s) ** 2,
                "mouthSmile": strength * 0.6 * np.sin(0.7 * into_s) ** 2,
            }
        yaw, pitch, roll = angles_deg.tolist()
        return self.person.meshes(self.nose_mm(time_s), (yaw, pitch, roll), expression, yaw / 4)

    def _sway(self, time_s: float) -> np.ndarray:
        """Three slow waves from -1 to 1, out of step between people: nobody holds quite still."""
        return np.sin(np.array([0.9, 1.3, 0.7]) * time_s + 5 * self.person.coefficients[:3])


def _eased(time_s: float, keys: np.ndarray) -> np.ndarray:
    """Interpolate between rows (time, values...), coming to rest at each."""
    place = np.interp(time_s, keys[:, 0], np.arange(len(keys)))
    row = min(int(place), len(keys) - 2)
    share = (1 - np.cos(np.pi * (place - row))) / 2
    return keys[row, 1:] + share * (keys[row + 1, 1:] - keys[row, 1:])
