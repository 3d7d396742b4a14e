"""What the rendered protocols share: test people, a recognizer in each process, and cached enrollments."""

import math
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import Subject
from tests.benchmarks.filming import enroll_guided
from tests.conftest import SHARED_DATA

ICT_MODEL = SHARED_DATA / "ict-face-model" / "model.npz"
# Nobody from this index on is ever enrolled.
FIRST_STRANGER = 100_000
# Guided enrollment counts frames and limits speeds per second, so a slower camera only makes it take longer.
ENROLLMENT_FPS = 10
BATCHES_PER_PROCESS = 3

_recognizer = cache(load_recognizer)


@cache
def ict_heads():
    return HeadModel.load(ICT_MODEL)


@dataclass(frozen=True)
class Setup:
    camera: str
    distance_mm: float

    @property
    def sensor(self):
        return SENSORS[self.camera]

    def __str__(self):
        return f"{self.sensor.name} at {self.distance_mm / 1000:g} m"


@dataclass(frozen=True)
class Options:
    method: str
    seed: int
    size: float
    work: Path
    processes: int
    screening_fps: float
    replays: int

    @property
    def recognizer(self):
        return _recognizer(self.method, "cpu")

    def subject(self, index):
        return Subject(ict_heads(), self.seed, index)

    def scaled(self, count):
        return max(round(count * self.size), 2)


class LoadedGallery(Gallery):
    """People's embeddings in memory, to be read only."""

    def __init__(self, people):
        self.loaded = people

    def revision(self):
        return ""

    def embeddings(self, recognizer):
        return dict(self.loaded)


@dataclass(frozen=True)
class Bench:
    options: Options
    pool: Executor

    def run(self, task, items, *arguments):
        """The joined lists that `task(options, *arguments, batch)` returns for batches of the items."""
        size = math.ceil(len(items) / (BATCHES_PER_PROCESS * self.options.processes))
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        outcomes = self.pool.map(partial(task, self.options, *arguments), batches)
        return [outcome for batch in outcomes for outcome in batch]

    def gallery(self, setup, count, stills=None):
        """The first people, enrolled from so many stills each or else guided. Those who fail are missing."""
        people = dict(self.run(_enrolled, range(count), setup, stills))
        how = {None: "guided", 1: "from one still"}.get(stills, f"from {stills} stills")
        views = np.mean([len(views) for views in people.values()])
        print(f"  {len(people)} of {count} enrolled, {how}, on {setup} ({views:.1f} views each)")
        return LoadedGallery(people)


def _enrolled(options, setup, stills, indices):
    """Each person has a file of their own, so that galleries of any size share the work."""
    folder = options.work / f"{options.method}-{setup.camera}-{setup.distance_mm:g}-{stills or 'guided'}"
    recognizer, people = options.recognizer, []
    for subject in map(options.subject, indices):
        gallery = Gallery(folder / f"{subject.name}.sqlite")
        if not gallery.people():
            _enroll(recognizer, gallery, subject, setup, stills)
        people += gallery.embeddings(recognizer).items()
    return people


def _enroll(recognizer, gallery, subject, setup, stills):
    if stills:
        frames = (
            subject.sit(setup.sensor, setup.distance_mm, "enroll", take).frame for take in range(stills)
        )
        with suppress(EnrollmentError):
            enroll_from_frames(recognizer, gallery, subject.name, frames).save(gallery)
    else:
        rng, identifier = subject.rng(f"guided on {setup}"), Identifier(recognizer, gallery)
        person = subject.dressed(rng)
        enroll_guided(identifier, subject.name, person, setup.sensor, setup.distance_mm, rng, ENROLLMENT_FPS)
