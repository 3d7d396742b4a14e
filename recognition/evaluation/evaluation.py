"""Runs a protocol: enrolls everyone in a gallery of its own, and then tries every probe."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from natsort import natsorted

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.evaluation.metrics import Metrics, metrics_of
from recognition.evaluation.protocol import PersonFiles
from recognition.evaluation.trials import Trial, TrialRunner
from recognition.gallery.gallery import Gallery
from recognition.recognizer import Recognizer
from sensors.frame import DepthFrame

# With more groups than this, the file names merely differ and do not name conditions.
MAX_CONDITIONS = 30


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


def evaluate(
    recognizer: Recognizer,
    people: Sequence[PersonFiles],
    read: Callable[[Iterable[str]], Iterable[DepthFrame]],
    stranger_rate: float,
    progress: Callable[..., Iterable[Any]],
) -> Evaluation:
    """`read` gives the frames of files, and skips those that it reports as bad."""
    with tempfile.TemporaryDirectory(prefix="depthface-") as folder:
        gallery, not_enrolled = Gallery(Path(folder) / "people.sqlite"), {}
        # Looking for look-alikes among those enrolled so far would take quadratic time, for a warning.
        nobody = Gallery(Path(folder) / "nobody.sqlite")
        for person in progress(people, desc="Enrolling", unit="person"):
            try:
                if not person.enroll:
                    raise EnrollmentError(f"No file of '{person.name}' matches --enroll.")
                frames = read(map(str, person.enroll))
                enroll_from_frames(recognizer, nobody, person.name, frames, stranger_rate).save(gallery)
            except EnrollmentError as error:
                not_enrolled[person.name] = str(error)
        if len(not_enrolled) == len(people):
            raise EnrollmentError(f"Nobody could be enrolled. {next(iter(not_enrolled.values()))}")

        runner = TrialRunner(recognizer, gallery, stranger_rate)
        probes = [(person.name, *probe) for person in people for probe in person.probes.items()]
        trials = [
            runner.trial(name, condition, frame)
            for name, path, condition in progress(probes, desc="Probing", unit="file")
            for frame in read([str(path)])
        ]
    if not trials:
        raise EnrollmentError("No probe could be read; mend the files named above.")
    return Evaluation(runner.names, not_enrolled, runner.left_out_together, trials)
