"""The protocols on video, after guided enrollment."""

import math
from collections import Counter

from recognition.evaluation.rates import Bootstrap
from recognition.evaluation.trials import NO_FACE
from recognition.tracking.identifier import Identifier
from sensors.simulated.subjects import SMALL_POSE_DEG
from sensors.simulated.visits import Act, Mark, Visit
from tests.benchmarks.filming import FPS, film, place_mm
from tests.benchmarks.rendered.bench import FIRST_STRANGER, Setup
from tests.benchmarks.rendered.stills import KINECT, PEOPLE

D435 = Setup("d435", 500)
STRANGERS, HOSTS = 300, 50
VISIT_S = 30
# From close by to as far as the camera still names anyone.
VISIT_RANGES_MM = {KINECT: (500, 1200), D435: (400, 750)}
ACT_LENGTHS_S = (3, 7)


def video(bench):
    """Enrolled on the D435 at 0.5 m; one second on the same camera."""
    _seconds(bench, [D435])


def distances(bench):
    """Enrolled on the D435 at 0.5 m; one second on the same camera, further away."""
    _seconds(bench, [Setup("d435", 700), Setup("d435", 1000)])


def cross_camera(bench):
    """Enrolled on the D435 at 0.5 m; one second on another camera."""
    _seconds(bench, [Setup("azure-kinect", 800), Setup("d415", 800)])


def visits(bench):
    """Strangers turn, talk and change distance for 30 s. The closest calls are replayed at the full rate."""
    options = bench.options
    strangers = range(FIRST_STRANGER, FIRST_STRANGER + options.scaled(STRANGERS))
    for setup in VISIT_RANGES_MM:
        gallery = bench.gallery(setup, options.scaled(HOSTS))
        screened = bench.run(_visits, strangers, gallery, setup, options.screening_fps)
        named = _rate([named > 0 for _, _, named, _ in screened])
        judged = sum(judged for *_, judged in screened) / len(screened) / VISIT_S / options.screening_fps
        print(
            f"    visits named at {options.screening_fps:g} fps: {named}; {judged:.0%} of frames were judged"
        )
        closest = sorted(screened, key=lambda visit: -visit[1])[: options.replays]
        replayed = (
            bench.run(_visits, [index for index, *_ in closest], gallery, setup, FPS) if closest else []
        )
        named = sum(frames > 0 for _, _, frames, _ in replayed)
        print(f"    closest calls named at {FPS} fps: {named} of {len(closest)}")
        for (index, before, *_), (_, after, frames, _) in zip(closest, replayed, strict=True):
            print(
                f"      {options.subject(index).name}: best score less threshold {before:+.3f}, "
                f"replayed {after:+.3f} with {frames} frames named"
            )


def _rate(events):
    """Of one event for each person."""
    return Bootstrap([str(index) for index in range(len(events))]).rate(events)


def _seconds(bench, setups):
    count = bench.options.scaled(PEOPLE)
    gallery = bench.gallery(D435, count)
    for setup in setups:
        right, wrong, statuses = zip(*bench.run(_one_second, range(count), gallery, setup), strict=True)
        print(f"  {setup}")
        print(f"    Named rightly on the last frame: {_rate(right)}")
        print(f"    Named wrongly on any frame: {_rate(wrong)}")
        print(f"    Last status: {dict(Counter(statuses).most_common())}")


def _visit(subject, marks, rng):
    return Visit(subject.dressed(rng), marks, tuple(rng.normal(0, SMALL_POSE_DEG, 3)))


def _one_second(options, gallery, setup, indices):
    identifier, outcomes = Identifier(options.recognizer, gallery), []
    for subject in map(options.subject, indices):
        rng = subject.rng(f"one second on {setup}")
        place = place_mm(setup.distance_mm, rng)
        visit = _visit(subject, [Mark(0, place), Mark(1, place)], rng)
        identifier.reset()
        frames = [
            identifier.identify(f).faces for f in film(setup.sensor, [visit], setup.distance_mm, 1, rng)
        ]
        wrong = any(seen.name not in (None, subject.name) for faces in frames for seen in faces)
        last = next(iter(frames[-1]), None)
        outcomes.append(
            (last.name == subject.name, wrong, last.status.value) if last else (False, wrong, NO_FACE)
        )
    return outcomes


def _visits(options, gallery, setup, fps, indices):
    """For each: the index, the best score less its threshold, and how many frames were named and judged."""
    identifier, outcomes = Identifier(options.recognizer, gallery), []
    range_mm = VISIT_RANGES_MM[setup]
    for index in indices:
        subject = options.subject(index)
        rng = subject.rng(f"visit on {setup}")
        acts, marks, time_s = rng.permutation(list(Act)), [], 0.0
        while not marks or marks[-1].time_s < VISIT_S:
            marks.append(Mark(time_s, place_mm(rng.uniform(*range_mm), rng), acts[len(marks) % len(acts)]))
            time_s += rng.uniform(*ACT_LENGTHS_S)
        identifier.reset()
        margin, named, judged = -math.inf, 0, 0
        for frame in film(setup.sensor, [_visit(subject, marks, rng)], range_mm[0], VISIT_S, rng, fps):
            faces = identifier.identify(frame).faces
            margins = [
                seen.candidates[0].score - seen.threshold for seen in faces if seen.face.problem is None
            ]
            margin = max([margin, *margins])
            named, judged = named + any(seen.name for seen in faces), judged + bool(margins)
        outcomes.append((index, margin, named, judged))
    return outcomes
