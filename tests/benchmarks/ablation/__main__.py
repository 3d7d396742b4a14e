"""What each choice of the deep method is worth, at equal training budgets.

python -m tests.benchmarks.ablation [PART...] [--work DIR] [--training DIR] [--budget X] [--seed S]
"""

from pathlib import Path

import click
import torch

from recognition.models.bundle import SHIPPED
from recognition.training.recipe import Recipe
from sensors.simulated.subjects import Subject
from tests.benchmarks.ablation.net_n_input import net_n_input
from tests.benchmarks.ablation.scorers import scorers
from tests.benchmarks.rendered.bench import ICT_MODEL, PEOPLE, ict_heads

PARTS = {"net-n-input": net_n_input, "scorers": scorers}
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--work", type=FOLDER, default="training-work/ablations", help="Cached samples and checkpoints."
)
@click.option("--training", type=FOLDER, default="training-work", help="Training's scenes are shared.")
@click.option(
    "--budget", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales samples and steps."
)
@click.option("--people", type=click.IntRange(2), default=PEOPLE, help="Rendered ICT test people.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the training.")
def main(parts, work, training, budget, people, seed):
    """Train and measure the arms of PARTS, or of all of them. Run it again to resume."""
    work.mkdir(parents=True, exist_ok=True)
    (training / "scenes").mkdir(parents=True, exist_ok=True)
    if not (work / "scenes").exists():
        (work / "scenes").symlink_to(training / "scenes")
    recipe = Recipe(SHIPPED.folder, work, ICT_MODEL, seed, torch.device("cpu"), budget)
    subjects = [Subject(ict_heads(), 0, index) for index in range(people)]
    for name in parts or PARTS:
        print(name, flush=True)
        PARTS[name](recipe, subjects)


if __name__ == "__main__":
    main()
