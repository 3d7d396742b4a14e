"""`depthface watch --learn` on rendered ICT people whose faces drift, and on their relatives and strangers.

python -m tests.benchmarks.kiosk.months [beard] [cheeks] [shape] [--people N] [--seed S] [--first-day]

The real command runs in this process. Each drift has people and a gallery of its own. Strangers and relatives
come after the drift, when every person has a second look for them to match.
"""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from app.api import DepthSource, Gallery, enroll_from_frames, load_recognizer
from sensors.simulated.bodies.people import Person, with_fuller_cheeks
from sensors.simulated.covers.hair import bearded
from sensors.simulated.subjects import SMALL_POSE_DEG, Subject
from sensors.simulated.visits import Act, Mark, Visit
from tests.benchmarks.filming import film, place_mm
from tests.benchmarks.rendered.bench import FIRST_STRANGER, ict_heads
from tests.benchmarks.rendered.conditions import KINECT
from tests.command_line import depthface

DRIFTS = ("beard", "cheeks", "shape")
VISITS, OTHERS, KINSHIP = 20, 200, 0.75
FRAMES, FPS, PERIOD_S = 4, 4, 60


def drifted(subject, drift, share, rng):
    """`share` of the way to a beard of 20 mm, cheeks 8 mm fuller or thinner, or a correlation of 0.8."""
    course, coefficients = subject.rng(drift), subject.coefficients
    if drift == "shape":
        kept = 1 - 0.2 * share
        coefficients = kept * coefficients + (1 - kept**2) ** 0.5 * course.standard_normal(len(coefficients))
    person = Person.dressed(subject.heads, coefficients, rng)
    if drift == "cheeks":
        return with_fuller_cheeks(person, course.choice([-8, 8]) * share, course)
    return bearded(person, course, 20 * share) if drift == "beard" else person


def filmed(person, rng):
    """One visit, with its own place, pose and noise."""
    place = place_mm(KINECT.distance_mm, rng)
    marks = [Mark(-1, place, Act.REST), Mark(FRAMES / FPS + 1, place)]
    visit = Visit(person, marks, tuple(rng.normal(0, SMALL_POSE_DEG, 3)))
    return list(film(KINECT.sensor, [visit], KINECT.distance_mm, FRAMES / FPS, rng, FPS))


def names_given(gallery, visits, *options):
    """For each visit that got a name, by its place among the visits."""

    class Rendered(DepthSource):
        def __iter__(self):
            for number, frames in enumerate(visits):
                yield from (replace(one, timestamp_s=PERIOD_S * number + one.timestamp_s) for one in frames)

    with patch("app.cli.job.open_source", lambda *_: Rendered()):
        printed = depthface("watch", "rendered", "--gallery", gallery.path, *options).stdout
    events = (event for event in map(json.loads, printed.splitlines()) if event["event"] != "left")
    return {int(event["time_s"] // PERIOD_S): event["name"] for event in events if event["name"]}


def visited_by_others(gallery, subjects, rng):
    """Every visitor is a new one. Whatever is learned of them is counted, and then undone."""
    strangers = [
        replace(subjects[0], index=FIRST_STRANGER + int(i)) for i in rng.integers(10**9, size=OTHERS)
    ]
    relative = replace(KINECT, kinship=KINSHIP)
    for who, people in (
        ("strangers", (one.dressed(rng) for one in strangers)),
        ("relatives", (relative.person(subjects[i % len(subjects)], rng) for i in range(OTHERS))),
    ):
        trial = Gallery(shutil.copy(gallery.path, gallery.path.with_name("trial")))
        before = set(" ".join(trial.view_digests().values()).split())
        named = names_given(trial, (filmed(person, rng) for person in people), "--learn")
        learned = set(" ".join(trial.view_digests().values()).split()) - before
        print(f"  {OTHERS} {who}: {len(named)} named, {len(learned)} learned", flush=True)


def measure(drift, options, folder):
    first, recognizer = 1000 * DRIFTS.index(drift), load_recognizer(device="cpu")
    subjects = [Subject(ict_heads(), options.seed, first + index) for index in range(options.people)]
    gallery, rng = Gallery(folder / "learning"), subjects[0].rng("months")
    for subject in subjects:
        enroll_from_frames(recognizer, gallery, subject.name, KINECT.enrollment(subject, 5)).save(gallery)
    if options.first_day:
        visited_by_others(gallery, subjects, rng)
        return
    unchanged = Gallery(shutil.copy(gallery.path, folder / "unchanged"))
    print(f"{drift}: {len(subjects)} people, {VISITS} visits of {FRAMES} frames at {FPS} fps", flush=True)

    def visits(*numbers):
        return (filmed(drifted(one, drift, n / VISITS, rng), rng) for n in numbers for one in subjects)

    earlier = names_given(gallery, visits(*range(1, VISITS)), "--learn")
    last = list(visits(VISITS))
    for how, given in (
        ("the earlier visits", earlier),
        ("the last visit with learning", names_given(gallery, last, "--learn")),
        ("the last visit without", names_given(unchanged, last)),
    ):
        right = sum(name == subjects[place % len(subjects)].name for place, name in given.items())
        print(f"  {how}: {right} named, and {len(given) - right} wrongly", flush=True)
    learned = [sum(view.learned for view in gallery.views(one.name)) for one in subjects]
    print(f"  people with 0, 1, ... learned views: {np.bincount(learned).tolist()}")
    visited_by_others(gallery, subjects, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drifts", nargs="*", default=DRIFTS)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--seed", type=int, default=29, help="the rules were chosen on seeds 1 and 2")
    parser.add_argument("--first-day", action="store_true", help="only the others come, before any drift")
    options = parser.parse_args()
    for drift in options.drifts:
        with tempfile.TemporaryDirectory() as folder:
            measure(drift, options, Path(folder))


if __name__ == "__main__":
    main()
