"""depthface reconstruct"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, job_options, output_folder_option
from sensors.errors import SourceError
from sensors.plural import count

if TYPE_CHECKING:
    from app.cli.job import Job
    from recognition.face import Face
    from sensors.frame import DepthFrame
    from sensors.source import DepthSource


@click.command()
@click.argument("specs", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--every-frame", is_flag=True, help="Write a folder for each frame that shows a face.")
@output_folder_option
@force_option
@job_options
def reconstruct(specs: tuple[str, ...], every_frame: bool, output: Path, force: bool, **options: Any) -> None:
    """Write the 3D face, normalized image and embedding from the best frame of each SOURCE."""
    from app.cli.export_folders import source_folders
    from app.cli.face_files import FILE_NAMES
    from app.cli.job import Job
    from app.cli.output_folder import check_free

    folders = source_folders(output, specs)
    for folder in folders.values() if not every_frame else ():
        check_free(folder, FILE_NAMES, force)

    def work(job: Job, spec: str, source: "DepthSource") -> None:
        errors = len(job.errors)
        written = (_write_every if every_frame else _write_best)(job, source, folders[spec], force)
        if not written and len(job.errors) == errors:
            raise SourceError(f"{spec}: no face found; check the intrinsics and depth unit, or come closer.")

    job = Job(**options)
    job.for_each_source(work, list(folders))
    job.finish()


def _write_best(job: "Job", source: "DepthSource", folder: Path, force: bool) -> bool:
    from app.cli.face_files import write_face_files
    from recognition.face import STATUS_TEXT

    if (best := _best_face(job, source)) is None:
        return False
    face, origin, index = best
    written = write_face_files(folder, face, origin, index, force, job.models)
    if face.problem is not None:
        job.say(f"Warning: even the best face is unreliable ({STATUS_TEXT[face.problem].lower()}).", err=True)
    job.say(f"Wrote {', '.join(written)} to {folder}, from frame {index} ({origin})")
    return True


def _write_every(job: "Job", source: "DepthSource", folder: Path, force: bool) -> bool:
    """Each frame is measured on its own, as a still would be."""
    from app.cli.export_folders import frame_name
    from app.cli.face_files import write_face_files

    frames = faces = unreliable = 0
    with job.until_interrupted(source), job.carrying_on():
        for index, (frame, face) in enumerate(_nearest_faces(job, source)):
            frames += 1
            if face:
                own = folder if source.frame_count == 1 else folder / frame_name(source, frame, index)
                write_face_files(own, face, frame.origin or source.name, index, force, job.models)
                faces, unreliable = faces + 1, unreliable + (face.problem is not None)
    if faces:
        job.say(
            f"Wrote the faces of {faces} of {count(frames, 'frame')} to {folder}; {unreliable} unreliable"
        )
    return bool(faces)


def _best_face(job: "Job", source: "DepthSource") -> tuple["Face", str, int] | None:
    """The face, and the origin and index of its frame."""
    best, best_rank = None, (False, -1.0)
    if source.live and job.frames is None and job.seconds is None:
        job.say("Looking for the best frame; press Ctrl+C to finish.", err=True)
    with job.until_interrupted(source), job.carrying_on():
        for index, (frame, face) in enumerate(_nearest_faces(job, source)):
            if face and (rank := (face.problem is None, face.quality)) > best_rank:
                best, best_rank = (face, frame.origin or source.name, index), rank
    return best


def _nearest_faces(job: "Job", source: "DepthSource") -> Iterator[tuple["DepthFrame", "Face | None"]]:
    from recognition.tracking.mounting import Mounting, as_sensed

    mounting = Mounting(job.recognizer)
    for frame in job.read(source):
        upright, faces = mounting.analyze(frame)
        face = as_sensed(faces[0], upright, mounting.rotation_deg) if faces else None
        source.meter_on(face.box if face else None)
        yield frame, face
