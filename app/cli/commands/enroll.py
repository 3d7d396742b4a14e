"""depthface enroll"""

import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import FiniteRange, gallery_option, job_options, stranger_rate_option
from app.cli.terminal import progress, say
from recognition.errors import EnrollmentError
from recognition.gallery.names import clean_name
from sensors.errors import DepthFaceError
from sensors.plural import count

if TYPE_CHECKING:
    import numpy as np

    from app.cli.job import Job
    from recognition.enrollment.views import Enrollment
    from recognition.face import Evidence
    from recognition.gallery.gallery import Gallery
    from recognition.gallery.shots import Shot

# A hint must last this long to be printed, or a face at the edge of a limit would flood the terminal.
HINT_FRAMES = 5
# Indexing a large gallery takes as long as enrolling several people, so this many share one search for
# look-alikes. Their evidence waits in memory until then.
PEOPLE_PER_INDEX = 200


@click.command()
@click.argument("name", required=False)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--folders",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Enroll each subfolder of DIR as one person, named after it.",
)
@click.option(
    "--at",
    "at_s",
    type=FiniteRange(0),
    metavar="SECONDS",
    help="From a recording of many, take whoever is nearest at this time.",
)
@click.option("--force", is_flag=True, help="Enroll even frames that show two different people.")
@gallery_option
@stranger_rate_option
@job_options
def enroll(
    name: str | None,
    sources: tuple[str, ...],
    folders: Path | None,
    at_s: float | None,
    force: bool,
    **options: Any,
) -> None:
    """Enroll a person, or add views to one who is known.

    Everything given is one person. One usable still is enough; a camera guides you through head turns.
    """
    from app.cli.job import Job
    from app.sources import is_live
    from recognition.enrollment.person_folders import person_folders
    from sensors.opening import FILE_SUFFIXES

    job = Job(**options)
    if at_s is not None and (len(sources) != 1 or is_live(sources[0])):
        raise click.UsageError("With --at, give NAME and one recording.")
    if folders is not None and name is None:
        people = {name: [str(folder)] for name, folder in person_folders(folders, job.report).items()}
        _enroll_files(job, job.gallery(), people, force)
    elif folders is not None or name is None or not sources:
        raise click.UsageError("Give either NAME and at least one SOURCE, or --folders DIR.")
    elif Path(name).suffix.lower() in FILE_SUFFIXES and os.path.isfile(name):  # noqa: PTH113
        raise click.UsageError("The first argument is a file; put the person's NAME before the files.")
    elif not any(map(is_live, sources)):
        _enroll_files(job, job.gallery(), {clean_name(name): sources}, force, at_s)
    elif len(sources) == 1:
        _enroll_live(job, clean_name(name), sources[0], force)
    else:
        raise click.UsageError("Give a camera on its own, and enroll the other sources in a second command.")
    job.finish()


def _enroll_files(
    job: "Job",
    gallery: "Gallery",
    people: Mapping[str, Sequence[str]],
    force: bool,
    at_s: float | None = None,
) -> None:
    from recognition.enrollment.look_alikes import look_alike_warning, look_alikes

    stored = _store_each(job, gallery, people, force, at_s)
    enrolled: dict[str, np.ndarray] = {}
    while newcomers := dict(islice(stored, PEOPLE_PER_INDEX)):
        enrolled |= gallery.embeddings(job.recognizer, list(newcomers) if enrolled else None)
        for name, other in look_alikes(job.recognizer, enrolled, newcomers, job.rate).items():
            say(f"Warning: {look_alike_warning(name, other)}", err=True)


def _store_each(
    job: "Job", gallery: "Gallery", people: Mapping[str, Sequence[str]], force: bool, at_s: float | None
) -> Iterator[tuple[str, "Evidence"]]:
    """Yields each stored name, with what to seek look-alikes by."""
    from recognition.enrollment.views import enrollment_of

    outcomes = job.map(lambda own, name: _shots(own, name, people[name], at_s), list(people))
    for name, outcome in zip(progress(people, unit="person"), outcomes, strict=True):
        if outcome is None:
            continue
        kept, skipped = outcome
        with job.carrying_on(DepthFaceError):
            enrollment = enrollment_of(job.recognizer, gallery, name, kept, job.rate, enrolled={})
            enrollment.skipped.update(skipped)
            _save(enrollment, gallery, force)
            yield gallery.stored_name(name) or name, job.recognizer.pool([shot.face for shot in kept])


def _shots(
    job: "Job", name: str, specs: Sequence[str], at_s: float | None
) -> tuple[list["Shot"], Counter[str]] | None:
    """None once it has been reported why there are none."""
    from recognition.enrollment.views import best_shots
    from recognition.enrollment.visitors import shots_at

    if frames := job.frames_in(specs):
        given = job.recognizer, name, frames
        with job.carrying_on(DepthFaceError):
            return best_shots(*given) if at_s is None else shots_at(*given, at_s)
    return None


def _enroll_live(job: "Job", name: str, spec: str, force: bool) -> None:
    from recognition.enrollment.guided import GuidedEnrollment
    from recognition.tracking.identifier import Identifier

    gallery = job.gallery(spec)
    with job.open(spec) as source:
        identifier = Identifier(job.recognizer, gallery, job.rate)
        guide = GuidedEnrollment(job.recognizer, gallery, name, job.rate)
        shown, hint = None, None
        hints: deque[str | None] = deque(maxlen=HINT_FRAMES)
        for frame in job.read(source):
            guidance = guide.update(identifier.identify(frame))
            source.meter_on(identifier.nearest_box)
            if guidance.finished:
                break
            hints.append(guidance.hint)
            if hints.count(guidance.hint) == HINT_FRAMES:
                hint = guidance.hint
            if (line := hint or guidance.prompt) != shown:
                say(f"[{guidance.progress:4.0%}] {line}", err=True)
                shown = line
    outcome = guide.guidance
    if not outcome.finished:
        raise EnrollmentError(f"{spec} stopped before the last pose, so nothing was stored; allow more time.")
    if outcome.enrollment is None:
        raise EnrollmentError(outcome.prompt)
    say(f"[100%] {outcome.prompt}", err=True)
    _save(outcome.enrollment, gallery, force)


def _save(enrollment: "Enrollment", gallery: "Gallery", force: bool) -> None:
    from recognition.enrollment.views import describe_skipped

    name, skipped = enrollment.name, enrollment.skipped
    added = enrollment.save(gallery, force)
    line = f"Enrolled {name}: {count(added, 'new view')}, {len(gallery.views(name))} in all"
    if skipped:
        line += f"; skipped {count(skipped.total(), 'frame')} ({describe_skipped(skipped)})"
    say(line)
    for warning in filter(None, (enrollment.conflict, *enrollment.warnings)):
        say(f"Warning: {warning}", err=True)
