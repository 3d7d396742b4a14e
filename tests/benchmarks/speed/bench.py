"""One method with its galleries, and the clock."""

import itertools
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.gallery import rows
from recognition.gallery.database import GalleryFile
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from tests.benchmarks.speed.clips import ENROLLED, IN_VIEW, stills


@dataclass
class Bench:
    method: str
    device: str
    crowd_size: int
    crowd_views: int
    clock: Callable[[], float]
    folder: Path

    @cached_property
    def recognizer(self):
        return load_recognizer(self.method, self.device)

    @cached_property
    def gallery(self):
        return self.enrolled("people", ENROLLED)

    def enrolled(self, file_name, count, first=0):
        """People are named after their numbers. Whoever cannot be enrolled gives their place to the next."""
        gallery, numbers = Gallery(self.folder / file_name), itertools.count(first)
        while len(gallery.people()) < count:
            index = next(numbers)
            try:
                enroll_from_frames(self.recognizer, gallery, str(index), stills(index)).save(gallery)
            except EnrollmentError:
                if index >= 2 * ENROLLED:
                    raise
                print(f"(person {index} could not be enrolled)")
        return gallery

    @cached_property
    def crowd(self):
        """The enrolled, and made-up people whose pixels and portraits are copies of theirs.

        Each number of a made-up embedding is that of someone who is never in view, drawn at random. That
        holds for any method's layout.
        """
        path, version, rng = self.folder / "crowd", self.recognizer.version, np.random.default_rng(0)
        self.gallery.export_to(path)
        donors = self.gallery.people()[IN_VIEW:]
        views = [(self.gallery.views(donor.name) * self.crowd_views)[: self.crowd_views] for donor in donors]
        packed = [[rows.ViewRow.of(view) for view in own] for own in views]
        vectors = np.array([[view.embeddings[version] for view in own] for own in views])
        with GalleryFile(path).writing() as database:
            for index in range(ENROLLED, self.crowd_size):
                choice = rng.integers(len(donors), size=(1, 1, vectors.shape[2]))
                mixed, donor = np.take_along_axis(vectors, choice, axis=0)[0], index % len(donors)
                # Digests of their own, or a repeated view would be stored once.
                made_up = (
                    replace(row, digest=f"{number:064}", vectors={version: rows.pack_vector(vector)})
                    for number, (row, vector) in enumerate(zip(packed[donor], mixed, strict=True))
                )
                rows.write_person(database, replace(donors[donor], name=f"Crowd {index}"), made_up)
        return Gallery(path)

    def times_ms(self, work, items):
        """How long `work` takes for each item."""
        times = []
        for item in items:
            started_s = self.clock()
            work(item)
            times.append(1000 * (self.clock() - started_s))
        return np.array(times)

    @contextmanager
    def timing(self, title, count=1):
        """Prints the block's time, shared among `count` items."""
        started_s = self.clock()
        yield
        print(f"{title:<58}{1000 * (self.clock() - started_s) / count:9.1f} ms", flush=True)
