"""depthface reconstruct"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, job_options, output_folder_option
from app.cli.terminal import say
from sensors.errors import DepthFaceError

if TYPE_CHECKING:
    from app.cli.job import Job
    from recognition.face import Face
    from sensors.source import DepthSource


@click.command()
@click.argument("spec", metavar="SOURCE")
@output_folder_option
@force_option
@job_options
def reconstruct(spec: str, output: Path, force: bool, **options: Any) -> None:
    """Write the 3D face from the best frame of SOURCE."""
    from app.cli.face_files import FILE_NAMES, write_face_files
    from app.cli.job import Job
    from app.cli.output_folder import check_free
    from recognition.face import STATUS_TEXT

    check_free(output, FILE_NAMES, force)
    job = Job(**options)
    with job.open(spec) as source:
        best = _best_face(job, source)
    if best is None:
        job.finish()
        raise DepthFaceError(f"{spec}: no face found; check the intrinsics and depth unit, or come closer.")
    face, origin, index = best
    written = write_face_files(output, face, origin, index, force, job.models)
    if face.problem is not None:
        say(f"Warning: even the best face is unreliable ({STATUS_TEXT[face.problem].lower()}).", err=True)
    say(f"Wrote {', '.join(written)} to {output}, from frame {index} ({origin})")
    job.finish()


def _best_face(job: "Job", source: "DepthSource") -> tuple["Face", str, int] | None:
    """The face, and the origin and index of its frame."""
    best, best_rank = None, (False, -1.0)
    if source.live and job.frames is None and job.seconds is None:
        say("Looking for the best frame; press Ctrl+C to finish.", err=True)
    with job.until_interrupted(source), job.carrying_on():
        for index, frame in enumerate(job.read(source)):
            for face in job.recognizer.analyze(frame)[:1]:
                if (rank := (face.problem is None, face.quality)) > best_rank:
                    best, best_rank = (face, frame.origin or source.name, index), rank
    return best
