"""depthface record"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, limit_options, source_options
from app.cli.terminal import progress, say
from sensors.plural import count

if TYPE_CHECKING:
    from app.cli.job import Job
    from sensors.recorder import Recorder
    from sensors.source import DepthSource


@click.command()
@click.argument("spec", metavar="SOURCE")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="An .mkv file, or a folder for 16-bit PNGs.",
)
@force_option
@source_options
@limit_options
def record(spec: str, output: Path, force: bool, **options: Any) -> None:
    """Record SOURCE without loss, or convert it. A camera runs until Ctrl+C, --frames or --seconds."""
    from app.cli.job import Job
    from recognition.methods import DEFAULT_METHOD
    from sensors.errors import RecordingError
    from sensors.recorder import Recorder

    job = Job(DEFAULT_METHOD, "cpu", **options)
    with closing(Recorder(output, force)) as recorder, job.carrying_on(), job.open(spec) as source:
        _refuse_mixed_sizes(source, output, job.frames)
        with job.until_interrupted(source):
            _copy(job, source, recorder)
    status = recorder.status
    if status.kept:
        kept = count(status.kept, "frame")
        say(f"{output}: kept {kept} ({status.duration_s:.1f} s), dropped {status.dropped}")
    if status.error:
        raise RecordingError(status.error)
    job.finish()


def _refuse_mixed_sizes(source: "DepthSource", output: Path, limit: int | None) -> None:
    """Checked first, since failing half-way would lose the recording that --force replaces."""
    from itertools import islice

    from sensors.files.calibration import Calibration
    from sensors.files.images.sequence import ImageSequence
    from sensors.files.writers.formats import is_mkv
    from sensors.files.writers.mkv import mixed_frames
    from sensors.source import FixedRotation

    source = source.inner if isinstance(source, FixedRotation) else source
    if is_mkv(output) and isinstance(source, ImageSequence):
        frames = progress(islice(source.readable_frames(), limit), total=source.frame_count, desc="Checking")
        if len({Calibration.of(frame) for frame in frames}) > 1:
            raise mixed_frames(output)


def _copy(job: "Job", source: "DepthSource", recorder: "Recorder") -> None:
    frames = job.read(source)
    try:
        for frame in (
            progress(frames, desc="Recording, Ctrl+C stops", unit="frame") if source.live else frames
        ):
            recorder.add(frame, wait=not source.live)
            if recorder.status.error:
                break
    finally:
        recorder.count_dropped(source.dropped)
