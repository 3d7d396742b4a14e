"""The demo's cast: simulated people, enrolled in a gallery of their own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery, default_gallery_path
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.recognizer import Recognizer
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame
from sensors.private_file import private_file
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person
from sensors.simulated.demo import DemoCamera, script, tucked_in
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import FIRST_TEST_SEED, portrait

CAST = ("Demo A", "Demo B", "Demo C")
"""A fourth person, the stranger, is never enrolled."""
DEFAULT_SENSOR = "azure-kinect"
_ENROLLMENT_POSES_DEG = ((0, 0, 0), (20, 0, 0), (-20, 0, 0), (0, 12, 0), (0, -12, 0))


@cache
def _people() -> tuple[Person, ...]:
    heads = HeadModel.load(SHIPPED.path(Part.FACE_MODEL))
    people = [Person.random(heads, FIRST_TEST_SEED + index) for index in range(len(CAST) + 1)]
    # Their shapes are settled, and the basis is most of the model's memory.
    posing = replace(heads, identity_basis=heads.identity_basis[:0].copy())
    return tuple(replace(person, heads=posing) for person in people)


def demo_source(sensor: str = DEFAULT_SENSOR) -> DemoCamera:
    return DemoCamera(script(*map(tucked_in, _people())), SENSORS[sensor])


def is_of_demo(frame: DepthFrame) -> bool:
    """Whether it may be from a recording of the demo, which keeps no more than its camera's name and lens."""
    sensor = SENSORS[DEFAULT_SENSOR]
    return frame.is_simulated and frame.camera.endswith(sensor.name) and frame.intrinsics == sensor.lens


def enroll_cast(recognizer: Recognizer, gallery: Gallery) -> None:
    """From portraits taken beforehand, none of which the demo camera shows."""
    for name, person in zip(CAST, _people(), strict=False):
        enroll_from_frames(recognizer, gallery, name, _portraits(person)).save(gallery)


def _portraits(person: Person) -> Iterator[DepthFrame]:
    rng = np.random.default_rng(0)
    for angles_deg in _ENROLLMENT_POSES_DEG:
        yield portrait(person, SENSORS[DEFAULT_SENSOR], rng, angles_deg=angles_deg).frame


def demo_gallery_path() -> Path:
    """Named after the cast's faces, since another face model makes other people of the same seeds."""
    faces = SHIPPED.fingerprint(Part.FACE_MODEL)[:8]
    return default_gallery_path().with_name(f"demo-{faces}.sqlite")


def demo_gallery(recognizer: Recognizer) -> Gallery:
    """The cast is enrolled on first use, which takes a second or two. Later changes to it are kept."""
    path = demo_gallery_path()
    if not path.exists():
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DepthFaceError(
                f"Cannot make {path.parent}: {error.strerror}; name a gallery file elsewhere."
            ) from error
        with private_file(path) as draft:
            enroll_cast(recognizer, Gallery(draft))
    return Gallery(path)
