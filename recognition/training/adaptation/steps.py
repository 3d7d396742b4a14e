"""Tries each step of the adaptation in turn, and keeps those that help the people who were left out."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from tqdm import tqdm

from recognition.deep.pipeline import DeepRecognizer
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.training.adaptation.networks import tune_net_f, tune_net_n
from recognition.training.adaptation.outcome import Outcome, outcome_of
from recognition.training.adaptation.people import MIN_FRAMES, MeasuredPerson
from recognition.training.adaptation.scorer import adapt_scorer
from recognition.training.adaptation.workspace import Workspace
from recognition.training.deep.export import export_stages
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError

MIN_PEOPLE = 6
HELD_OUT_SHARE = 1 / 3
SCORER, NET_N, NET_F = "scorer", "net-n", "net-f"
_SEED = 0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    step: str
    outcome: Outcome
    kept: bool


def adapt(
    base: ModelBundle,
    named: Mapping[str, MeasuredPerson],
    workspace: Workspace,
    device: torch.device,
    report: Callable[[Verdict], None],
    budget: float = 1.0,
) -> list[Verdict]:
    """`named` is as `base` measures them. The first verdict is on `base` itself."""
    people = _with_enough_frames(named)
    order = np.random.default_rng(_SEED).permutation(len(people)).tolist()
    held_out = order[: round(HELD_OUT_SHARE * len(people))]
    taught = order[len(held_out) :]
    work = workspace.begin(people, budget)
    networks_of_base = base.fingerprint(Part.NET_N, Part.NET_F)

    @cache
    def measured(bundle: ModelBundle) -> list[MeasuredPerson]:
        if bundle.fingerprint(Part.NET_N, Part.NET_F) == networks_of_base:
            return people
        recognizer = DeepRecognizer(device.type, bundle)
        bar = tqdm(people, "Measuring", unit="person", disable=None, leave=False)
        return [person.measured_by(recognizer) for person in bar]

    def chosen(bundle: ModelBundle, rows: Sequence[int]) -> list[MeasuredPerson]:
        return [measured(bundle)[row] for row in rows]

    def teachers(bundle: ModelBundle, rows: Sequence[int]) -> list[MeasuredPerson]:
        return [person for person in chosen(bundle, rows) if len(person.usable) > 1]

    def judged(bundle: ModelBundle) -> Outcome:
        return outcome_of(
            DeepRecognizer(device.type, bundle), chosen(bundle, held_out), chosen(bundle, taught)
        )

    def recipe(bundle: ModelBundle) -> Recipe:
        return Recipe(bundle.folder, work, None, _SEED, device, budget)

    def refit(draft: ModelBundle, measuring: ModelBundle, rows: Sequence[int]) -> None:
        adapt_scorer(recipe(draft), base, [person.embeddings for person in teachers(measuring, rows)])

    def run(step: str, start: ModelBundle) -> tuple[ModelBundle, Outcome]:
        draft = workspace.draft(step, start)
        if step == NET_F:
            tune_net_f(recipe(draft), teachers(start, taught))
            export_stages(recipe(draft), [Part.NORMALIZE])
        elif step == NET_N:
            tune_net_n(recipe(draft), teachers(start, taught))
            export_stages(recipe(draft), [Part.REGRESS])
        _carry_over_scorer(draft)
        if step == SCORER or SCORER in kept:
            refit(draft, draft, taught)
        workspace.note(step, outcome := judged(draft))
        return draft, outcome

    best, best_outcome = base, judged(base)
    verdicts, kept = [Verdict("before", best_outcome, True)], set[str]()
    report(verdicts[0])
    for step in (SCORER, NET_N, NET_F):
        bundle, outcome = workspace.finished(step) or run(step, best)
        if outcome.names_better_than(best_outcome):
            best, best_outcome = bundle, outcome
            kept.add(step)
        verdicts.append(Verdict(step, outcome, step in kept))
        report(verdicts[-1])
    final = workspace.draft("final", best)
    if SCORER in kept:
        refit(final, best, order)
    steps = [{"step": verdict.step, "kept": verdict.kept, **vars(verdict.outcome)} for verdict in verdicts]
    workspace.publish(final, {"people": len(people), "held_out": len(held_out), "steps": steps})
    return verdicts


def _with_enough_frames(named: Mapping[str, MeasuredPerson]) -> list[MeasuredPerson]:
    people = [person for person in named.values() if len(person.usable) >= MIN_FRAMES]
    if len(people) < MIN_PEOPLE:
        raise DepthFaceError(
            f"Only {len(people)} of {len(named)} people have {MIN_FRAMES} or more frames with a usable face, "
            f"and training needs {MIN_PEOPLE}; add more, or check the intrinsics and depth unit."
        )
    for name, person in named.items():
        if person not in people:
            _log.warning("'%s' is left out, with fewer than %d usable frames.", name, MIN_FRAMES)
    return people


def _carry_over_scorer(bundle: ModelBundle) -> None:
    """A fine-tuned network errs much as before, and the held-out people show if the scorer suits it."""
    for part in (Part.ERROR_MODEL, Part.PLDA):
        bundle.register(part, bundle.manifest()[part].made_by)
