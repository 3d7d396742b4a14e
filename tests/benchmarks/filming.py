"""Simulated video of a small window of the image, and a guided enrollment on it."""

import math

import numpy as np

from recognition.enrollment.guided import GuidedEnrollment
from sensors.simulated.cameras.camera import measure_video
from sensors.simulated.portraits import before_a_wall, window
from sensors.simulated.visits import Act, Mark, Visit

FPS = 30
ENROLLMENT_LIMIT_S = 15
HALF_WINDOW_MM = 170


def film(sensor, visits, nearest_mm, length_s, rng, fps=FPS, reach_mm=0.0):
    """The window holds a head on the axis at `nearest_mm`."""
    lens = window(sensor.lens, np.array([0, 0, nearest_mm]), HALF_WINDOW_MM)
    extra = round(reach_mm * lens.fx / nearest_mm)
    lens = lens.cropped(-extra, 0, lens.width + 2 * extra, lens.height)

    def scene(time_s):
        meshes = [mesh for visit in visits if visit.is_on(time_s) for mesh in visit.meshes(time_s)]
        return before_a_wall(meshes, lens, nearest_mm)

    yield from measure_video((scene(index / fps) for index in range(round(length_s * fps))), sensor, rng, fps)


def place_mm(distance_mm, rng):
    return tuple(rng.normal((0, 0, distance_mm), 10))


def enroll_guided(identifier, name, person, sensor, distance_mm, rng, fps=FPS):
    """Enrolls in the identifier's gallery. Returns the seconds of video needed; infinite if it fails."""
    place = place_mm(distance_mm, rng)
    visit = Visit(person, [Mark(0, place, Act.LOOK_ABOUT), Mark(ENROLLMENT_LIMIT_S + 1, place)])
    guide = GuidedEnrollment(identifier.recognizer, identifier.gallery, name)
    identifier.reset()
    for frame in film(sensor, [visit], distance_mm, ENROLLMENT_LIMIT_S, rng, fps):
        guidance = guide.update(identifier.identify(frame))
        if guidance.enrollment and not guidance.enrollment.conflict:
            guidance.enrollment.save(identifier.gallery)
            return frame.timestamp_s
        if guidance.finished:
            break
    return math.inf
