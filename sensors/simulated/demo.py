"""The simulated camera: a room in which people come, look about, talk and go."""

import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from sensors.frame import DepthFrame
from sensors.geometry.rasterizer import Rendering, render
from sensors.lens import ray_map
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import Camera, measure
from sensors.simulated.scenery.rooms import wall_mm
from sensors.simulated.scenery.solids import blob, limb
from sensors.simulated.visits import LOOK_ABOUT_S, Act, Mark, Visit
from sensors.source import DEFAULT_FRAME_PERIOD_S, DepthSource

# The empty room is measured only this many times, and the frames take turns.
_ROOM_FRAMES = 5
# Room for the blur of the noise and for a stereo camera's shadow.
_MARGIN_PX = 24

_CENTRE, _LEFT, _RIGHT = (0.0, 20.0, 680.0), (-215.0, 10.0, 760.0), (215.0, 25.0, 740.0)
_LEFT_DOOR, _RIGHT_DOOR = (-950.0, -10.0, 950.0), (950.0, -10.0, 950.0)
_WALK_S = 1.2
# In head axes: below any chin, and as wide as a neck.
_NECK_BASE_MM, _NECK_HALF_WIDTH_MM = -100.0, 62.0


def script(first: Person, second: Person, third: Person, last: Person) -> list[Visit]:
    """Each is alone for at least two rounds of looking about, so that a guided enrollment can finish."""
    twice, thrice = 2 * LOOK_ABOUT_S, 3 * LOOK_ABOUT_S
    looks, talks = Act.LOOK_ABOUT, Act.TALK
    return [
        _visit(first, -_WALK_S, _LEFT_DOOR, (_CENTRE, looks, twice), (_LEFT, talks, 4)),
        _visit(second, 12, _RIGHT_DOOR, (_RIGHT, talks, 4)),
        _visit(last, 18.5, _LEFT_DOOR, (_CENTRE, looks, thrice), (_LEFT, talks, 4)),
        _visit(third, 37.6, _RIGHT_DOOR, (_RIGHT, talks, 4), (_CENTRE, looks, twice)),
        _visit(second, 57, _LEFT_DOOR, (_CENTRE, looks, twice), (_CENTRE, talks, 2)),
        _visit(first, 74.5, _RIGHT_DOOR, (_RIGHT, talks, 3)),
    ]


def tucked_in(person: Person) -> Person:
    """A head model ends in a ragged piece of the shoulders, which would stick out of the clothes."""
    x, y, z = person.scalp.vertices_mm.T
    excess_mm = np.maximum(np.abs(x) - _NECK_HALF_WIDTH_MM, 0) * (y < _NECK_BASE_MM)
    vertices_mm = np.stack([x - np.sign(x) * excess_mm, y - excess_mm, z], axis=1)
    return replace(person, scalp=replace(person.scalp, vertices_mm=vertices_mm))


def _visit(
    person: Person,
    time_s: float,
    door_mm: tuple[float, float, float],
    *stays: tuple[tuple[float, float, float], Act, float],
) -> Visit:
    """In by a door, through stays given as place, act and seconds, and out by the same door."""
    marks = [Mark(time_s, door_mm)]
    for place_mm, act, duration_s in stays:
        arrival_s = marks[-1].time_s + _WALK_S
        marks += [Mark(arrival_s, place_mm, act), Mark(arrival_s + duration_s, place_mm)]
    return Visit(person, [*marks, Mark(marks[-1].time_s + _WALK_S, door_mm)])


class DemoCamera(DepthSource):
    """Plays the visits over and over. Nothing but depth comes out, so nobody downstream knows who is who."""

    name = "demo"
    live = True

    def __init__(self, visits: Sequence[Visit], sensor: Camera) -> None:
        self._visits, self._sensor = visits, sensor
        self._start_s = min(visit.marks[0].time_s for visit in visits)
        self.loop_s = max(visit.marks[-1].time_s for visit in visits) - self._start_s
        self._rng = np.random.default_rng(0)
        self._room = _room(sensor)
        self._empty = itertools.cycle([measure(self._room, sensor, self._rng) for _ in range(_ROOM_FRAMES)])
        self._stopped = threading.Event()

    def __iter__(self) -> Iterator[DepthFrame]:
        """At 30 fps; on a computer that cannot keep up the people slow down, and no frame is lost."""
        due_s = time.monotonic()
        for index in itertools.count():
            frame = self.frame_at(index * DEFAULT_FRAME_PERIOD_S)
            if self._stopped.wait(due_s - time.monotonic()):
                return
            due_s = max(due_s + DEFAULT_FRAME_PERIOD_S, time.monotonic())
            yield frame

    def frame_at(self, time_s: float) -> DepthFrame:
        now_s = (time_s - self._start_s) % self.loop_s + self._start_s
        empty = next(self._empty)
        depth = empty.depth.copy()
        meshes = [mesh for visit in self._visits if visit.is_on(now_s) for mesh in visit.meshes(now_s)]
        scene = render(meshes, self._sensor.lens, self._room.depth_mm)
        # Noise is the costly part, so it is drawn only where the people are.
        left, top, width, height = cv2.boundingRect((scene.depth_mm != self._room.depth_mm).view(np.uint8))
        if width:
            rows = slice(max(top - _MARGIN_PX, 0), top + height + _MARGIN_PX)
            columns = slice(max(left - _MARGIN_PX, 0), left + width + _MARGIN_PX)
            true_mm = scene.depth_mm[rows, columns]
            lens = scene.lens.cropped(columns.start, rows.start, true_mm.shape[1], true_mm.shape[0])
            part = Rendering(true_mm, scene.material[rows, columns], lens)
            depth[rows, columns] = measure(part, self._sensor, self._rng).depth
        return replace(empty, depth=depth, timestamp_s=time_s, origin=self.name)

    def interrupt(self) -> None:
        self._stopped.set()

    close = interrupt


def _room(sensor: Camera) -> Rendering:
    """A corner with a cupboard, shelves and a standing lamp."""
    planes = (((0, 0, 2500), (0.25, 0, 1)), ((-1350, 0, 2000), (-1, 0, 0.3)), ((0, 1150, 0), (0, 1, 0)))
    walls = np.stack([wall_mm(sensor.lens, np.array(point), np.array(normal)) for point, normal in planes])
    ray_map.cache_clear()  # nothing else in a demo needs those megabytes
    nearest = np.nan_to_num(np.where(walls > 0, walls, np.inf).min(axis=0), posinf=0)
    furniture = [
        blob((800, 720, 2000), (420, 430, 220), 0.12, 24),
        *(blob((780, height, 2150), (400, 14, 130), 0.1) for height in (-520, -160)),
        *(blob((480 + 75 * book, -280, 2130), (28, 105 - 9 * (book % 3), 80), 0.1, 8) for book in range(5)),
        limb((-900, 1150, 1950), (-900, -380, 1950), 16),
        blob((-900, -480, 1950), (170, 120, 170), 0.35),
    ]
    return render(furniture, sensor.lens, nearest)
