"""Whole frames of simulated people, as a chosen camera would send them."""

from dataclasses import replace
from functools import cache

import numpy as np

from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from sensors.geometry.rasterizer import render
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import measure
from sensors.simulated.portraits import FIRST_TEST_SEED
from sensors.simulated.subjects import ENROLLMENT_POSES_DEG as ENROLLMENT_POSES_DEG

VISIT_POSES_DEG = ((4, -3, 2), (5, -2, 2), (6, -2, 1))


@cache
def sitter(index):
    return Person.random(HeadModel.load(SHIPPED.path(Part.FACE_MODEL)), FIRST_TEST_SEED + index)


def sitting(index, sensor, nose_mm, poses_deg, unit_mm=1.0):
    """One frame for each pose, before a wall."""
    rng = np.random.default_rng([index, len(poses_deg)])
    wall_mm = np.full((sensor.lens.height, sensor.lens.width), 1800.0)
    scenes = (
        render(sitter(index).meshes(np.array(nose_mm), pose), sensor.lens, wall_mm) for pose in poses_deg
    )
    return [
        replace(measure(scene, sensor, rng, unit_mm=unit_mm), timestamp_s=number / 30)
        for number, scene in enumerate(scenes)
    ]
