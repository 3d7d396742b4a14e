"""Endless video of a room with nobody in it."""

import itertools

import numpy as np

from sensors.geometry.rasterizer import render
from sensors.simulated.cameras.camera import measure
from sensors.simulated.scenery.rooms import wall_mm
from sensors.simulated.scenery.solids import blob, limb

FURNITURE = (
    ((0, 420, 900), (600, 20, 350)),
    ((-380, 230, 1050), (200, 150, 25)),
    ((700, 500, 1900), (400, 600, 220)),
    ((-700, -400, 2000), (350, 14, 130)),
)
"""The centres and half sizes of a desk, a screen, a cupboard and a shelf."""


def furnished_scene(lens):
    furniture = [blob(centre, size, 0.12, 24) for centre, size in FURNITURE]
    furniture.append(limb((-250, 900, 1600), (-250, -380, 1600), 16))
    return render(furniture, lens, wall_mm(lens, np.array([0, 0, 2300]), np.array([0.25, 0, 1])))


def furnished_room(sensor):
    """At 30 fps, each frame with noise of its own."""
    scene, rng = furnished_scene(sensor.lens), np.random.default_rng(0)
    return (measure(scene, sensor, rng, timestamp_s=index / 30) for index in itertools.count())
