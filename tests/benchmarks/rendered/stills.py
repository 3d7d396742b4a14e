"""The protocols on single frames."""

from collections import Counter, defaultdict

import numpy as np

from recognition.evaluation.evaluation import Evaluation
from recognition.evaluation.metrics import LABELS
from recognition.evaluation.trials import TrialRunner
from recognition.tracking.identifier import Identifier
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall, window
from sensors.simulated.scenery.non_faces import KINDS, non_face
from sensors.simulated.subjects import TAKES
from tests.benchmarks.rendered.bench import FIRST_STRANGER, PEOPLE, ict_heads
from tests.benchmarks.rendered.conditions import KINECT

CROWD, NON_FACES = 1000, 1000
NEAREST_NON_FACE_MM = 400
# A non-face must not pass the test merely for being too far away to be judged.
FURTHEST_NON_FACE_MM = defaultdict(lambda: 1000, d435=700)


def one_shot(bench):
    """One enrolled still; probes with expressions, turned by 30 to 60 degrees, and a quarter covered."""
    count = bench.options.scaled(PEOPLE)
    gallery = bench.gallery(KINECT, count, stills=1)
    conditions = ("expression", "yaw", "covered")
    shots = [
        (index, kind, take) for index in range(count) for kind in conditions for take in range(TAKES[kind])
    ]
    keys = ("rank_1", "named_rightly", "named_wrongly", "strangers_named", "not_detected", "not_judged")
    for condition, figures in _conditions(bench, gallery, shots).items():
        _show(condition, figures, keys)


def crowd(bench):
    """Five enrolled stills. Everyone, and as many strangers, shows one neutral frame and one expression."""
    count = bench.options.scaled(CROWD)
    gallery = bench.gallery(KINECT, count, stills=TAKES["enroll"])
    for first in (0, FIRST_STRANGER):
        shots = [(first + index, kind, index) for index in range(count) for kind in ("neutral", "expression")]
        for condition, figures in _conditions(bench, gallery, shots).items():
            if first:
                print(f"  strangers, {condition}\n    Named: {figures.rates['named_wrongly']}")
            else:
                _show(f"enrolled, {condition}", figures, ("rank_1", "named_rightly", "named_wrongly"))


def non_faces(bench):
    """Every kind on every camera, against the crowd's gallery. A usable non-face could be enrolled."""
    gallery = bench.gallery(KINECT, bench.options.scaled(CROWD), stills=TAKES["enroll"])
    outcomes = bench.run(_non_faces, range(bench.options.scaled(NON_FACES)), gallery)
    tallies = defaultdict(Counter)
    for kind, _, verdicts in outcomes:
        tallies[kind].update(verdicts)
    tallies["all"] = sum(tallies.values(), Counter())
    for kind, tally in tallies.items():
        print(
            f"  {kind}: " + ", ".join(f"{tally[key]} {key}" for key in ("shown", "found", "usable", "named"))
        )
    for kind, where, verdicts in outcomes:
        if "usable" in verdicts:
            print(f"    {verdicts[-1]}: {kind}, {where}")


def _conditions(bench, gallery, shots):
    return Evaluation(list(gallery.loaded), {}, 0, bench.run(_trials, shots, gallery)).conditions


def _show(title, figures, keys):
    print(f"  {title}")
    for key in keys:
        print(f"    {LABELS[key]}: {figures.rates[key]}")


def _trials(options, gallery, shots):
    runner, trials = TrialRunner(options.recognizer, gallery), []
    for index, condition, take in shots:
        subject = options.subject(index)
        frame = subject.sit(KINECT.sensor, KINECT.distance_mm, condition, take).frame
        trials.append(runner.trial(subject.name, condition, frame))
    return trials


def non_face_frame(seed):
    """The thing, and a camera's frame of it. Consecutive seeds go through each kind on each camera."""
    rng, camera = np.random.default_rng(seed), list(SENSORS)[seed // len(KINDS) % len(SENSORS)]
    sensor, distance_mm = SENSORS[camera], rng.uniform(NEAREST_NON_FACE_MM, FURTHEST_NON_FACE_MM[camera])
    thing = non_face(ict_heads(), seed, distance_mm)
    scene = before_a_wall(thing.meshes, window(sensor.lens, thing.place_mm, 240), distance_mm)
    return thing, measure(scene, sensor, rng)


def _non_faces(options, gallery, indices):
    identifier, outcomes = Identifier(options.recognizer, gallery), []
    for index in indices:
        seed = options.seed * NON_FACES + index
        thing, frame = non_face_frame(seed)
        identifier.reset()
        faces = identifier.identify(frame).faces
        verdicts = {
            "shown": True,
            "found": bool(faces),
            "usable": any(seen.face.problem is None for seen in faces),
            "named": any(seen.name for seen in faces),
        }
        where = f"{thing.setting}, {frame.camera} at {thing.place_mm[2]:.0f} mm, seed {seed}"
        outcomes.append((thing.kind, where, [key for key, holds in verdicts.items() if holds]))
    return outcomes
