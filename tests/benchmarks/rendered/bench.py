"""What the rendered protocols share: test people, a recognizer in each process, and cached enrollments."""

import math
import pickle
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.gallery.gallery import Gallery
from recognition.gallery.memory import MEMORY
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.private_file import private_file
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.subjects import Subject
from tests.benchmarks.filming import enroll_guided
from tests.conftest import SHARED_DATA

ICT_MODEL = SHARED_DATA / "ict-face-model" / "model.npz"
PEOPLE = 166
# The people from this index on are strangers to those before it.
FIRST_STRANGER = 100_000
# Guided enrollment counts frames and limits speeds per second, so a slower camera only makes it take longer.
ENROLLMENT_FPS = 10
BATCHES_PER_PROCESS = 3

_recognizer = cache(load_recognizer)


@cache
def ict_heads():
    return HeadModel.load(ICT_MODEL)


@dataclass(frozen=True)
class Options:
    method: str
    seed: int
    size: float
    work: Path
    processes: int
    visit_fps: float
    models: Path | None
    rows: str = ""

    @property
    def recognizer(self):
        return _recognizer(self.method, "cpu", self.models)

    def subject(self, index):
        return Subject(ict_heads(), self.seed, index)

    def frames(self, setup, subject):
        """Rendered once, for every gallery and bundle that meets them."""
        path = self.work / "frames" / f"{setup}, {subject.name}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with private_file(path) as draft:
                draft.write_bytes(pickle.dumps([*setup.frames(subject)]))
        return pickle.loads(path.read_bytes())

    def scaled(self, count):
        return max(round(count * self.size), 2)


class LoadedGallery(Gallery):
    """People's embeddings in memory, to be read only."""

    def __init__(self, people):
        self.loaded, self.path = people, Path(MEMORY)

    def revision(self):
        return ""

    def is_own_change(self, revision):
        return True

    def stored_name(self, name):
        return name if name in self.loaded else None

    def view_digests(self):
        return {name: name for name in self.loaded}

    def embeddings(self, recognizer):
        return dict(self.loaded)

    def load_embeddings(self, recognizer, names):
        return ((name, self.loaded[name]) for name in names)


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

    def gallery(self, setup, count, stills=None, first=0):
        """The first people, enrolled from so many stills each or else guided. Those who fail are missing."""
        people = dict(self.run(_enrolled, range(first, first + count), setup, stills))
        if len(people) < count:
            print(f"  only {len(people)} of {count} could be enrolled on {setup}")
        return LoadedGallery(people)


def _enrolled(options, setup, stills, indices):
    """Each person has a file of their own, so that galleries of any size share the work."""
    folder = options.work / f"{options.method}-{setup}-{stills or 'guided'}"
    recognizer, people = options.recognizer, []
    for subject in map(options.subject, indices):
        gallery = Gallery(folder / f"{subject.name}.sqlite")
        if not gallery.people():
            _enroll(recognizer, gallery, subject, setup, stills)
        people += gallery.embeddings(recognizer).items()
    return people


def _enroll(recognizer, gallery, subject, setup, stills):
    if stills:
        frames = setup.enrollment(subject, stills)
        with suppress(EnrollmentError):
            enroll_from_frames(recognizer, gallery, subject.name, frames).save(gallery)
    else:
        rng, identifier = subject.rng(f"guided on {setup}"), Identifier(recognizer, gallery)
        person = subject.dressed(rng)
        enroll_guided(identifier, subject.name, person, setup.sensor, setup.distance_mm, rng, ENROLLMENT_FPS)
