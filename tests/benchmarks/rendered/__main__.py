"""Naming and strangers at default settings, on rendered ICT people whom training never saw.

python -m tests.benchmarks.rendered [PART...] [--size X] [--seed S] [--work DIR]
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from recognition.methods import DEFAULT_METHOD, METHODS
from tests.benchmarks.rendered import naming, stills, tracking
from tests.benchmarks.rendered.bench import Bench, Options

PARTS = {
    "one-shot": stills.one_shot,
    "video": naming.video,
    "cross-camera": naming.cross_camera,
    "covered": naming.covered,
    "shared": naming.shared,
    "changed": naming.changed,
    "mixed-enrollment": naming.mixed_enrollment,
    "visits": naming.visits,
    "looking-away": tracking.looking_away,
    "swaps": tracking.swaps,
    "masked-looks": tracking.masked_looks,
    "crowd": stills.crowd,
    "non-faces": stills.non_faces,
    "stereo": naming.stereo,
    "fresh-speckle": naming.fresh_speckle,
    "filtered": naming.filtered,
    "gaps": naming.gaps,
    "unseen-covers": naming.unseen_covers,
    "distorted-visits": naming.distorted_visits,
}
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD)
@click.option("--seed", type=click.IntRange(0), default=0, help="Each seed has people of its own.")
@click.option("--size", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales the head counts.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps probes and enrollments for later runs. Those are embedded anew, but not guided anew.",
)
@click.option("--processes", type=click.IntRange(1), default=2, help="Of one thread each.")
@click.option("--visit-fps", type=click.FloatRange(0.6, 30), default=1.0)
@click.option("--rows", default="", help="A regular expression. Only the rows whose titles match are run.")
@click.option("--models", type=click.Path(file_okay=False, path_type=Path), help="Another bundle.")
def main(parts, work, **options):
    """Measure PARTS, or all of them."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    with (
        tempfile.TemporaryDirectory() as fresh,
        ProcessPoolExecutor(options["processes"], multiprocessing.get_context("spawn")) as pool,
    ):
        bench = Bench(Options(work=work or Path(fresh), **options), pool)
        for name in parts or PARTS:
            started_s = time.monotonic()
            print(f"{name}: {PARTS[name].__doc__}", flush=True)
            PARTS[name](bench)
            print(f"  took {time.monotonic() - started_s:.0f} s", flush=True)


if __name__ == "__main__":
    main()
