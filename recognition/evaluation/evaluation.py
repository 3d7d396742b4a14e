"""Runs a protocol: enrolls everyone in a gallery in memory, and then tries every probe."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from recognition.enrollment.views import Enrollment, enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.evaluation.journal import Journal
from recognition.evaluation.metrics import Metrics, metrics_of
from recognition.evaluation.protocol import PersonFiles
from recognition.evaluation.trials import NO_FACE, Trial, TrialRunner
from recognition.gallery.gallery import Gallery
from recognition.gallery.memory import MEMORY
from recognition.recognizer import Recognizer
from sensors.frame import DepthFrame

# With more groups than this, the file names merely differ and do not name conditions.
MAX_CONDITIONS = 30

Read = Callable[[Iterable[str]], Iterable[DepthFrame]]
"""Gives the frames of files, and skips those that it reports as bad."""
Batch = Callable[[Callable[[Read, Any], Any], Sequence[Any]], Iterator[Any]]
"""An ordered map, which may use several threads, of work that is given a way to read and an item."""


@dataclass(frozen=True)
class Evaluation:
    enrolled: list[str]
    not_enrolled: dict[str, str]
    """The reason for each person. Their probes count as wrong."""
    left_out_together: int
    trials: list[Trial]

    @cached_property
    def overall(self) -> Metrics:
        return metrics_of(self.trials)

    @cached_property
    def conditions(self) -> dict[str, Metrics]:
        groups = defaultdict(list)
        for trial in self.trials:
            groups[trial.condition].append(trial)
        if len(groups) > MAX_CONDITIONS:
            return {}
        return {condition: metrics_of(groups[condition]) for condition in natsorted(groups)}

    def by_cosine(self) -> "Evaluation":
        return replace(self, trials=[trial.by_cosine for trial in self.trials if trial.by_cosine])

    def score_matrix(self) -> np.ndarray:
        """(probes, enrolled people). A probe without a face has a row of NaN."""
        columns = {name: column for column, name in enumerate(self.enrolled)}
        matrix = np.full((len(self.trials), len(columns)), np.nan, np.float32)
        for row, trial in zip(matrix, self.trials, strict=True):
            if trial.status != NO_FACE:
                own = [columns[trial.person]] if trial.person in columns else []
                row[:] = np.insert(trial.impostor_scores, own, trial.genuine_score)
        return matrix


def enroll_everyone(
    recognizer: Recognizer,
    people: Sequence[PersonFiles],
    batch: Batch,
    stranger_rate: float,
    progress: Callable[..., Iterable[Any]],
) -> tuple[Gallery, dict[str, np.ndarray], dict[str, str]]:
    """The gallery, the features of each person in it, and the reason for each who is not."""
    gallery, features, reasons = Gallery(MEMORY), {}, {}

    @contextmanager
    def noting_failure(person: PersonFiles) -> Iterator[None]:
        try:
            yield
        except EnrollmentError as error:
            reasons[person.name] = str(error)

    def prepare(read: Read, person: PersonFiles) -> Enrollment | None:
        with noting_failure(person):
            if not person.enroll:
                raise EnrollmentError(f"No file of '{person.name}' is one to enroll from.")
            # Looking for look-alikes among those enrolled so far would take quadratic time, for a warning.
            return enroll_from_frames(
                recognizer, gallery, person.name, read(map(str, person.enroll)), stranger_rate, {}
            )
        return None

    for person, ready in zip(
        progress(people, desc="Enrolling", unit="person"), batch(prepare, people), strict=True
    ):
        if ready:
            with noting_failure(person):
                ready.save(gallery)
                features[ready.name] = ready.features
    not_enrolled = {person.name: reasons[person.name] for person in people if person.name in reasons}
    if not any(person.probes for person in people if person.name not in not_enrolled):
        nobody = "Nobody" if gallery.is_empty() else "Nobody who has probes"
        raise EnrollmentError(f"{nobody} could be enrolled. {next(iter(not_enrolled.values()))}")
    return gallery, features, not_enrolled


def try_probes(
    runner: TrialRunner,
    people: Sequence[PersonFiles],
    pending: Sequence[Path],
    batch: Batch,
    progress: Callable[..., Iterable[Any]],
    journal: Journal,
) -> list[Trial]:
    """`pending` is what `journal.resume` gave. The other probes' trials come from the journal."""
    owners = {path: person for person in people for path in person.probes}

    def run(read: Read, path: Path) -> list[Trial]:
        person = owners[path]
        return [
            runner.trial(person.name, person.probes[path], frame, person.truth) for frame in read([str(path)])
        ]

    fresh = batch(run, pending)
    trials = [
        trial
        for path in progress(owners, desc="Probing", unit="file")
        for trial in journal.trials(path, partial(next, fresh))
    ]
    if not trials:
        raise EnrollmentError("No probe could be read; mend the files named above.")
    if all(trial.status == NO_FACE for trial in trials):
        raise EnrollmentError(
            "No probe shows a face; check which files are probes, their intrinsics and unit."
        )
    return trials
