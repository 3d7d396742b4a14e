"""depthface enroll"""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import gallery_option, job_options, stranger_rate_option
from app.cli.terminal import progress, say
from recognition.errors import EnrollmentError
from recognition.gallery.names import clean_name
from sensors.errors import DepthFaceError, SourceError
from sensors.plural import count

if TYPE_CHECKING:
    from app.cli.job import Job
    from recognition.enrollment.views import Embeddings, Enrollment
    from recognition.gallery.gallery import Gallery

# A hint must last this long to be printed, or a face at the edge of a limit would flood the terminal.
HINT_FRAMES = 5


@click.command()
@click.argument("name", required=False)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--folders",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Enroll each subfolder of DIR as one person, named after it.",
)
@click.option("--force", is_flag=True, help="Enroll even frames that show two different people.")
@gallery_option
@stranger_rate_option
@job_options
def enroll(
    name: str | None, sources: tuple[str, ...], folders: Path | None, force: bool, **options: Any
) -> None:
    """Enroll a person, or add views to one who is known.

    Everything given is one person. One usable still is enough; a camera guides you through head turns.
    """
    from app.cli.job import Job
    from app.sources import is_live
    from sensors.opening import FILE_SUFFIXES

    job = Job(**options)
    if folders is not None and name is None:
        _enroll_folders(job, folders, force)
    elif folders is not None or name is None or not sources:
        raise click.UsageError("Give either NAME and at least one SOURCE, or --folders DIR.")
    elif Path(name).suffix.lower() in FILE_SUFFIXES and os.path.isfile(name):  # noqa: PTH113
        raise click.UsageError("The first argument is a file; put the person's NAME before the files.")
    elif not any(map(is_live, sources)):
        gallery, name = job.gallery(), clean_name(name)
        with job.reading_ahead(_readable_sources(sources)):
            _enroll_files(job, gallery, name, sources, force)
    elif len(sources) == 1:
        _enroll_live(job, clean_name(name), sources[0], force)
    else:
        raise click.UsageError("Give a camera on its own, and enroll the other sources in a second command.")
    job.finish()


def _enroll_folders(job: "Job", root: Path, force: bool) -> None:
    from recognition.enrollment.person_folders import person_folders

    folders, gallery = person_folders(root, job.report), job.gallery()
    enrolled = gallery.embeddings(job.recognizer)
    with job.reading_ahead(_readable_sources(map(str, folders.values()))):
        for name, folder in progress(folders.items(), unit="person"):
            with job.carrying_on(DepthFaceError):
                _enroll_files(job, gallery, name, [str(folder)], force, enrolled)
                if stored := gallery.stored_name(name):
                    enrolled.update(gallery.embeddings(job.recognizer, [stored]))


def _readable_sources(specs: Iterable[str]) -> Iterator[str]:
    """What cannot be listed is reported in its turn."""
    from recognition.enrollment.person_folders import sources_in

    for spec in specs:
        with suppress(SourceError):
            yield from sources_in(spec)


def _enroll_files(
    job: "Job",
    gallery: "Gallery",
    name: str,
    specs: Sequence[str],
    force: bool,
    enrolled: "Embeddings | None" = None,
) -> None:
    from recognition.enrollment.person_folders import sources_in
    from recognition.enrollment.views import enroll_from_frames

    errors_before = len(job.errors)
    sources = []
    for spec in specs:
        with job.carrying_on():
            sources += sources_in(spec)
    frames = job.frames_of(sources)
    first = next(frames, None)
    if first is None and len(job.errors) > errors_before:
        return
    readable = chain([first] if first else [], frames)
    _save(enroll_from_frames(job.recognizer, gallery, name, readable, job.rate, enrolled), gallery, force)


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
