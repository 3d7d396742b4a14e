"""An evaluation as JSON, and as one HTML file that needs no other."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from recognition.evaluation.datasets import Dataset
from recognition.evaluation.evaluation import Evaluation
from recognition.evaluation.metrics import LABELS, REPORTED_FARS, SCORER_LABELS, Metrics
from recognition.evaluation.plots import plots
from recognition.evaluation.trials import SINGLE_GALLERIES, Trial
from recognition.gallery.names import spelled_out
from sensors.files.provenance import MARK, marked_json
from sensors.private_file import private_file

OUTPUT_NAMES = RESULTS_NAME, REPORT_NAME, SCORES_NAME = "results.json", "report.html", "scores.npz"
FORMAT_VERSION = 1
MAX_LISTED_MISTAKES = 50


def write_report(
    folder: Path,
    by_scorer: Mapping[str, Evaluation],
    settings: Mapping[str, Any],
    errors: Sequence[str],
    dataset: Dataset | None,
) -> None:
    """`settings` says how it was run and which scorer it is about, and `errors` what was left out."""
    evaluation = by_scorer[settings["scorer"]]
    results = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "enrolled": evaluation.enrolled,
        "not_enrolled": evaluation.not_enrolled,
        "left_out_together": evaluation.left_out_together,
        "errors": errors,
        **_figures_record(evaluation),
        "scorers": {scorer: _figures_record(one) for scorer, one in by_scorer.items()},
        "paper_rank_1": dataset and dict(dataset.paper_rank_1),
        "probes": [_trial_record(trial) for trial in evaluation.trials],
    }
    with private_file(folder / RESULTS_NAME) as draft:
        draft.write_bytes(marked_json(results, indent=1))
    with private_file(folder / REPORT_NAME) as draft:
        draft.write_text(_page(by_scorer, settings, errors, dataset), encoding="utf-8")
    with private_file(folder / SCORES_NAME) as draft, draft.open("wb") as file:
        np.savez(
            file,
            comment=np.bytes_(MARK),
            scores=evaluation.score_matrix(),
            people=evaluation.enrolled,
            probe_sources=[trial.origin for trial in evaluation.trials],
            probe_people=[trial.person for trial in evaluation.trials],
            probe_conditions=[trial.condition for trial in evaluation.trials],
        )


def _figures_record(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "overall": _metrics_record(evaluation.overall),
        "conditions": {name: _metrics_record(metrics) for name, metrics in evaluation.conditions.items()},
    }


def _metrics_record(metrics: Metrics) -> dict[str, Any]:
    return {
        "people": metrics.people,
        "probes": metrics.probes,
        **{key: rate and asdict(rate) for key, rate in metrics.rates.items()},
        "reconstruction_error": metrics.reconstruction and asdict(metrics.reconstruction),
        "statuses": metrics.statuses,
        "cmc": [{"rank": rank, **asdict(rate)} for rank, rate in enumerate(metrics.cmc, 1)],
        "roc": [{"far": far, **asdict(rate)} for far, rate in metrics.roc],
    }


def _trial_record(trial: Trial) -> dict[str, Any]:
    ranked = math.isfinite(trial.rank)
    return {
        "source": trial.origin,
        "person": trial.person,
        "condition": trial.condition,
        "status": trial.status,
        "name": trial.name,
        "best": trial.best,
        "rank": trial.rank if ranked else None,
        "score": round(trial.genuine_score, 4) if ranked else None,
        "named_when_left_out": trial.named_when_left_out if trial.naming_tries else None,
    }


def _columns(evaluation: Evaluation, dataset: Dataset | None) -> list[tuple[str, Metrics]]:
    conditions = evaluation.conditions if len(evaluation.conditions) > 1 or dataset else {}
    return [("All probes", evaluation.overall), *conditions.items()]


def _page(
    by_scorer: Mapping[str, Evaluation],
    settings: Mapping[str, Any],
    errors: Sequence[str],
    dataset: Dataset | None,
) -> str:
    scorer = settings["scorer"]
    evaluation = by_scorer[scorer]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recognition.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        # A macro's markup is a subclass of str, whose values have been through here already.
        finalize=lambda value: spelled_out(value) if type(value) is str else value,
    )
    mistakes = [trial for trial in evaluation.trials if trial.rank > 1 or trial.named_when_left_out]
    # Wrong names are the worst, and next come the names that a stranger would get.
    mistakes.sort(key=lambda trial: (trial.name in (None, trial.person), not trial.named_when_left_out))
    return environment.get_template("report.html").render(
        mark=MARK,
        dataset=dataset,
        evaluation=evaluation,
        columns=_columns(evaluation, dataset),
        scorer=SCORER_LABELS[scorer],
        scorers={SCORER_LABELS[name]: _columns(one, dataset) for name, one in by_scorer.items()},
        compared=("rank_1", *REPORTED_FARS),
        labels=LABELS,
        plots={
            caption: base64.b64encode(svg.encode()).decode() for caption, svg in plots(evaluation).items()
        },
        mistakes=[_trial_record(trial) for trial in mistakes[:MAX_LISTED_MISTAKES]],
        mistake_count=len(mistakes),
        settings=settings,
        errors=errors,
        single_galleries=SINGLE_GALLERIES,
    )
