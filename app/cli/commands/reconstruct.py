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
    from app.cli.sittings import Sighting
    from sensors.source import DepthSource


@click.command()
@click.argument("specs", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--every-frame", is_flag=True, help="Write a folder for each frame that shows a face.")
@output_folder_option
@force_option
@job_options
def reconstruct(specs: tuple[str, ...], every_frame: bool, output: Path, force: bool, **options: Any) -> None:
    """Write the 3D face, normalized image and features from the best frame of each SOURCE.

    The whole head is fused from the frames around that one which show the same person.
    """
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
    from app.cli.sittings import Sitting
    from recognition.face import STATUS_TEXT

    sitting = Sitting(job.recognizer, job.models)
    if source.live and job.frames is None and job.seconds is None:
        job.say("Looking for the best frame; press Ctrl+C to finish.", err=True)
    with job.until_interrupted(source), job.carrying_on():
        for sighting in _sightings(job, source):
            sitting.add(sighting)
    if not (best := sitting.best) or not (face := best.face):
        return False
    origin = best.frame.origin or source.name
    written = write_face_files(folder, face, sitting.head(), origin, best.index, force)
    if face.problem is not None:
        job.say(f"Warning: even the best face is unreliable ({STATUS_TEXT[face.problem].lower()}).", err=True)
    job.say(f"Wrote {', '.join(written)} to {folder}, from frame {best.index} ({origin})")
    return True


def _write_every(job: "Job", source: "DepthSource", folder: Path, force: bool) -> bool:
    """Each frame is measured on its own, as a still would be."""
    from app.cli.export_folders import frame_name
    from app.cli.face_files import write_face_files
    from app.cli.sittings import Sitting

    frames = faces = unreliable = 0
    with job.until_interrupted(source), job.carrying_on():
        for sighting in _sightings(job, source):
            frames += 1
            if face := sighting.face:
                frame, index, still = sighting.frame, sighting.index, Sitting(job.recognizer, job.models)
                still.add(sighting)
                own = folder if source.frame_count == 1 else folder / frame_name(source, frame, index)
                write_face_files(own, face, still.head(), frame.origin or source.name, index, force)
                faces, unreliable = faces + 1, unreliable + (face.problem is not None)
    if faces:
        job.say(
            f"Wrote the faces of {faces} of {count(frames, 'frame')} to {folder}; {unreliable} unreliable"
        )
    return bool(faces)


def _sightings(job: "Job", source: "DepthSource") -> Iterator["Sighting"]:
    from app.cli.sittings import Sighting
    from recognition.tracking.mounting import Mounting, as_sensed

    mounting = Mounting(job.recognizer)
    for index, frame in enumerate(job.read(source)):
        upright, faces = mounting.analyze(frame)
        face = as_sensed(faces[0], upright, mounting.rotation_deg) if faces else None
        source.meter_on(face.box if face else None)
        yield Sighting(index, frame, face, upright, faces)
