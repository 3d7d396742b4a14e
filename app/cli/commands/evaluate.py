"""depthface evaluate"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, job_options, output_folder_option, stranger_rate_option
from app.cli.terminal import progress, say
from sensors.plural import count

if TYPE_CHECKING:
    from recognition.evaluation.datasets import Dataset
    from recognition.evaluation.evaluation import Evaluation


def _pattern(ctx: click.Context, param: click.Parameter, text: str | None) -> re.Pattern[str] | None:
    try:
        return None if text is None else re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise click.BadParameter(f"it is no regular expression: {error}") from error


@click.command()
@click.argument("root", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--enroll",
    multiple=True,
    metavar="GLOB",
    help="The files that enroll each person, by the end of their path. Quote it; it may repeat.",
)
@click.option(
    "--probe",
    multiple=True,
    metavar="GLOB",
    help="The files to identify. If it repeats, each is a condition.  [default: all the others]",
)
@click.option(
    "--person",
    callback=_pattern,
    metavar="REGEX",
    help="Finds the person in a file's path below DIR, by its first group.  [default: the subfolder]",
)
@click.option(
    "--dataset",
    "dataset_name",
    type=click.Choice(["lock3dface", "gavabdb"], case_sensitive=False),
    help="Run a paper's protocol on its database, in place of the three options above.",
)
@click.option(
    "--scorer",
    type=click.Choice(["plda", "cosine"]),
    help="For the deep method: ours, or its paper's cosine of NetF's features.  [default: plda]",
)
@output_folder_option
@force_option
@stranger_rate_option
@job_options
def evaluate(
    root: Path,
    enroll: tuple[str, ...],
    probe: tuple[str, ...],
    person: re.Pattern[str] | None,
    dataset_name: str | None,
    scorer: str | None,
    output: Path,
    force: bool,
    **options: Any,
) -> None:
    """Measure accuracy on the people in DIR. Your gallery is not touched.

    A run that was stopped resumes when the command is repeated.
    """
    if not (enroll or dataset_name) or (dataset_name and (enroll or probe or person)):
        raise click.UsageError("Give either --dataset alone, or --enroll with any --probe and --person.")
    is_deep = options["method"] == "deep"
    if scorer and not is_deep:
        raise click.UsageError("--scorer is for the deep method; --method hmm has neither NetF nor a PLDA.")
    own_scorer = "plda" if is_deep else "hmm"
    scorer = scorer or own_scorer

    from importlib.metadata import version

    from app.cli.job import Job
    from app.cli.output_folder import check_free, make_folder
    from recognition.evaluation.datasets import DATASETS, check_layout, read_dataset
    from recognition.evaluation.evaluation import Evaluation, enroll_everyone, try_probes
    from recognition.evaluation.journal import Journal
    from recognition.evaluation.protocol import check_meaningful, read_protocol, with_truths
    from recognition.evaluation.reconstruction_error import read_truth
    from recognition.evaluation.report import OUTPUT_NAMES, write_report
    from recognition.evaluation.trials import TrialRunner
    from recognition.methods import open_bundle
    from sensors.files.calibration import SIDECAR_NAME

    check_free(output, OUTPUT_NAMES, force)
    job, dataset = Job(**options), DATASETS.get(dataset_name or "")
    if dataset:
        people = read_dataset(root, dataset, job.report)
    else:
        people = read_protocol(root, enroll, probe, job.report, person)
        check_layout(people)
    check_meaningful(people)
    people = with_truths(root, people)
    # An unfit one is refused before any work is spent.
    for truth in filter(None, (one.truth for one in people)):
        read_truth(truth)
    enrolling = [path for person in people for path in person.enroll]
    if (
        dataset
        and dataset.focal_px
        and not job.intrinsics
        and not enrolling[0].with_name(SIDECAR_NAME).exists()
    ):
        job.intrinsics = options["intrinsics"] = f"{dataset.focal_px:g}"
    settings = {
        "folder": str(root),
        "dataset": dataset_name,
        "person": person and person.pattern,
        "enroll": enroll,
        "probe": probe,
        "scorer": scorer,
        **options,
        "stranger_rate": job.rate,
        "version": job.recognizer.version,
    }
    make_folder(output)
    run = settings, open_bundle(job.models).manifest(), version("depthface")
    journal = Journal(output, run, job.errors, force)

    def batch(work: Callable[..., Any], items: Sequence[Any]) -> Iterator[Any]:
        return job.map(lambda own, item: work(own.frames_of, item), items)

    gallery, features, not_enrolled = enroll_everyone(job.recognizer, people, batch, job.rate, progress)
    pending = journal.resume(people, gallery, job.intrinsics)
    if done := sum(len(person.probes) for person in people) - len(pending):
        say(f"Resuming after {count(done, 'probe file')}.", err=True)
    runner = TrialRunner(job.recognizer, gallery, job.rate, features if is_deep else None)
    trials = try_probes(runner, people, pending, batch, progress, journal)
    outcome = Evaluation(runner.names, not_enrolled, runner.left_out_together, trials)
    by_scorer = ({"cosine": outcome.by_cosine()} if is_deep else {}) | {own_scorer: outcome}
    check_free(output, OUTPUT_NAMES, force)
    write_report(output, by_scorer, settings, job.errors, dataset)
    journal.remove()
    _summarize(by_scorer[scorer])
    if dataset:
        _compare_with_paper(by_scorer, dataset)
    say(f"Wrote {', '.join(OUTPUT_NAMES)} to {output}")
    job.finish()


def _summarize(outcome: "Evaluation") -> None:
    from recognition.evaluation.metrics import LABELS

    for reason in outcome.not_enrolled.values():
        say(f"Warning: {reason}", err=True)
    if len(outcome.enrolled) == 1:
        say("Warning: with one person enrolled, rank-1 tells only whether a face was found.", err=True)
    people = count(len(outcome.enrolled) + len(outcome.not_enrolled), "person", "people")
    say(f"Enrolled {len(outcome.enrolled)} of {people}; {count(len(outcome.trials), 'probe')}")
    for key, rate in outcome.overall.rates.items():
        if rate:
            say(f"{LABELS[key]}: {rate}")
    if error := outcome.overall.reconstruction:
        say(f"Reconstruction error: {error}, over {count(error.probes, 'probe')}")


def _compare_with_paper(by_scorer: Mapping[str, "Evaluation"], dataset: "Dataset") -> None:
    from recognition.evaluation.metrics import SCORER_LABELS

    for condition, published in dataset.paper_rank_1.items():
        measured = "; ".join(
            f"{outcome.conditions[condition].rates['rank_1']} by {SCORER_LABELS[scorer]}"
            for scorer, outcome in by_scorer.items()
            if condition in outcome.conditions
        )
        say(f"Rank-1, {condition}: {measured or 'no probes'}; the paper has {published:.1%}")
