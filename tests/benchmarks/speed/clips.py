"""Whole frames of simulated people who never keep still."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sensors.geometry.pose import head_rotation
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source
from sensors.simulated.cameras.camera import Camera, measure
from sensors.simulated.catalogue import CAMERAS
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall
from tests.conftest import SHARED_DATA
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitter

ENROLLED, IN_VIEW = 17, 4
FPS, RENDERED_FRAMES = 30, 40
AZURE = SENSORS["azure-kinect"]
BINNED = replace(AZURE, lens=Intrinsics.centred(320, 288, 252))
STILL_NOSE_MM = np.array([30.0, -20, 700])


@dataclass(frozen=True)
class Clip:
    """Heads turn at up to 55 degrees a second, talk, and sway from side to side."""

    sensor: Camera
    noses_mm: tuple[tuple[float, float, float], ...]
    sway_mm: float = 15.0

    def pose(self, person, index):
        """The nose tip and the angles in one frame."""
        phase = np.pi * index / RENDERED_FRAMES + person
        nose_mm = self.noses_mm[person] + self.sway_mm * np.array([np.cos(phase), 0, 0.3 * np.sin(2 * phase)])
        return nose_mm, (23 * np.cos(phase), 8 * np.sin(2 * phase), 0)

    def meshes(self, index):
        talk = {"jawOpen": 0.25 * np.sin(index / 4) ** 2}
        for person in range(len(self.noses_mm)):
            yield from sitter(person).meshes(*self.pose(person, index), talk)


ONE_FACE = Clip(AZURE, ((30, -20, 700),))
STEREO = replace(ONE_FACE, sensor=CAMERAS["d435-stereo"])
REAL_AND_NOISY = SHARED_DATA / "other-sensors" / "structured-light-far" / "a"
OTHER_CLIPS = {
    "640x576, moving at up to 0.5 m/s": replace(ONE_FACE, sway_mm=200),
    "320x288": Clip(BINNED, ((10, -10, 480),)),
    "1280x720": Clip(SENSORS["d415"], ((30, -20, 700),)),
    "1280x720, four faces": Clip(
        SENSORS["d415"], ((-370, 60, 800), (-125, -60, 850), (125, 60, 780), (370, -60, 830))
    ),
}


@cache
def rendered(clip):
    rng = np.random.default_rng(0)
    scenes = (before_a_wall(clip.meshes(index), clip.sensor.lens, 800) for index in range(RENDERED_FRAMES))
    return [measure(scene, clip.sensor, rng) for scene in scenes]


def played(clip, count, turning_back=True):
    """A clip or a folder, forth and back. Cold frames go round, or the scorer would remember the last few."""
    frames = rendered(clip) if isinstance(clip, Clip) else _recorded(clip)
    frames = frames + frames[-2:0:-1] * turning_back
    return [replace(frames[index % len(frames)], timestamp_s=index / FPS) for index in range(count)]


@cache
def _recorded(folder):
    with open_source(folder, SourceOptions()) as source:
        return list(source)


@cache
def stills(person):
    """Five views, the first of them frontal, each a part of the image that is cheap to render."""
    rng, lens = np.random.default_rng(person), AZURE.lens.cropped(180, 110, 320, 320)
    meshes = (sitter(person).meshes(STILL_NOSE_MM, pose) for pose in ENROLLMENT_POSES_DEG)
    return [measure(before_a_wall(view, lens, STILL_NOSE_MM[2]), AZURE, rng) for view in meshes]


def truth(nose_mm, angles_deg):
    return nose_mm, head_rotation(nose_mm, *angles_deg)
