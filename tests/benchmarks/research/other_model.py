"""Builds a bundle from ICT's 100-mode model on a small budget, and tries it on the real people.

    python -m tests.benchmarks.research.other_model [--work DIR]

No real face takes part in building it.
"""

import subprocess
import sys
from pathlib import Path

import click

from tests.benchmarks.rendered.bench import ICT_MODEL
from tests.command_line import depthface
from tests.conftest import SHARED_DATA

BUDGETS = {("face-model", "detector", "net-n"): 0.01, ("net-f", "export", "calibration"): 0.1}
VIEWS = {"one-shot": ["26"], "five-view": ["08", "20", "26", "32", "44"]}


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), default="training-work/ict", show_default=True)
def main(work):
    options = ["--face-model", ICT_MODEL, "--models", work / "models", "--work", work, "--device", "cpu"]
    for stages, budget in BUDGETS.items():
        command = [sys.executable, "-m", "recognition.training", *stages, "--budget", str(budget)]
        subprocess.run([*command, *options], check=True)
    for name, views in VIEWS.items():
        enroll = [word for view in views for word in ("--enroll", f"{view}.png")]
        arguments = *enroll, "--intrinsics", 365, "--models", work / "models", "-o", work / name, "--force"
        print(f"{name}\n{depthface('evaluate', SHARED_DATA / 'kinect2-faces', *arguments).stdout}")


if __name__ == "__main__":
    main()
