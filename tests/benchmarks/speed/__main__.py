"""Times every feature. docs/measurements/speed.md has the figures and says what each means.

python -m tests.benchmarks.speed [PART]... [--method M] [--device D]
"""

import tempfile
import time
from pathlib import Path

import click

from recognition.methods import DEVICES, METHODS
from tests.benchmarks.speed import batches, commands, files, frames, watching
from tests.benchmarks.speed.bench import Bench

# The classical method suits a few hundred people.
CROWDS = {"hmm": 200}
PARTS = {
    "frames": frames.report,
    "watch": watching.report,
    "files": files.report,
    "commands": commands.report,
    "batches": batches.report,
    "scans": batches.report_scans,
    "window": commands.report_window,
}


@click.command(help=__doc__.splitlines()[0])
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--method", "methods", multiple=True, type=click.Choice(list(METHODS)), help="Else all.")
@click.option("--device", type=click.Choice(DEVICES), default="cpu")
@click.option("--crowd", type=int, help="People in the large gallery; else 10,000, or 200 for hmm.")
@click.option("--views", default=1, type=click.IntRange(1, 5), help="Of each of them; 0.1 MB apiece.")
@click.option("--cpu-time", is_flag=True, help="Count CPU time, not wall time, for a machine that is busy.")
def main(parts, methods, device, crowd, views, cpu_time):
    clock = time.process_time if cpu_time else time.perf_counter
    for method in methods or METHODS:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(method, device, crowd or CROWDS.get(method, 10_000), views, clock, Path(folder))
            for part in parts or PARTS:
                print(f"\n== {part}: {method} on {bench.recognizer.device_name} ==", flush=True)
                PARTS[part](bench)


if __name__ == "__main__":
    main()
