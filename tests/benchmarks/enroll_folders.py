"""The time that `enroll --folders` takes for each person, in a large batch over that in a small one.

python -m tests.benchmarks.enroll_folders [--few N] [--many N] [--runs N] [--method M] [--models DIR]

Each is another rendered person, with one still. The command's start is timed on one person, and left out.
"""

import json
import time
from pathlib import Path
from statistics import median
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory

import click

from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.files.provenance import marked_png
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import Subject
from tests.benchmarks.speed.commands import depthface
from tests.simulated_sitters import sitter

SEED, DISTANCE_MM = 30, 700


def render(root, sizes):
    """A folder for each size, of that many people."""
    for index in range(max(sizes)):
        subject = Subject(sitter(0).heads, SEED, index)
        frame = subject.sit(SENSORS["azure-kinect"], DISTANCE_MM, "enroll", 0).frame
        for folder in (root / str(size) / subject.name for size in sizes if index < size):
            folder.mkdir(parents=True)
            (folder / "still.png").write_bytes(marked_png(frame.depth))
            (folder / SIDECAR_NAME).write_text(json.dumps(Calibration.of(frame).to_json()))


def enrolling_s(people, options):
    """Wall time in a fresh process, into a new gallery."""
    with TemporaryDirectory() as folder:
        gallery, started_s = Path(folder, "gallery"), time.perf_counter()
        try:
            depthface("enroll", "--folders", people, "--gallery", gallery, *options)
        except CalledProcessError as error:
            # Among thousands, a few stills are refused. Anything else would spoil the time.
            if len(Gallery(gallery).view_digests()) < 0.98 * len([*people.iterdir()]):
                raise click.ClickException(error.stderr.decode()) from error
        return time.perf_counter() - started_s


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--few", type=click.IntRange(2), default=500)
@click.option("--many", type=click.IntRange(2), default=5000)
@click.option("--runs", type=click.IntRange(1), default=1)
@click.option("--method", type=click.Choice(list(METHODS)), default="deep")
@click.option("--models", type=click.Path())
def main(few, many, runs, method, models):
    options, ratios = ["--method", method, "--device", "cpu", *(["--models", models] if models else [])], []
    with TemporaryDirectory() as folder:
        render(Path(folder), {1, few, many})
        for _ in range(runs):
            start_s = min(enrolling_s(Path(folder, "1"), options) for _ in range(2))
            few_ms, many_ms = (
                1000 * (enrolling_s(Path(folder, str(size)), options) - start_s) / (size - 1)
                for size in (few, many)
            )
            ratios.append(many_ms / few_ms)
            print(f"{few_ms:.1f} ms for each of {few:,}, {many_ms:.1f} ms for each of {many:,}", flush=True)
    print(f"ratio: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
