"""Guided enrollment, time to name, crossings and swaps, on simulated video of ICT people.

python -m tests.benchmarks.sequences [--people N] [--events N] [--seed S]
"""

import argparse
import math
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.bodies.people import Person
from sensors.simulated.noise import SENSORS, Sensor
from sensors.simulated.portraits import FIRST_TEST_SEED
from sensors.simulated.visits import Act, Mark, Visit
from tests.benchmarks.filming import FPS, enroll_guided, film, place_mm
from tests.conftest import SHARED_DATA

# The camera, and the distances at which people enroll and are then seen.
SETUPS = (("azure-kinect", 700.0, 700.0), ("d435", 500.0, 500.0), ("d435", 500.0, 800.0))
SWAP_AT_S, SWAP_ENDS_S, CROSSING_S = 8 / FPS, 24 / FPS, 24 / FPS
CROSSING_REACH_MM, CROSSING_BEHIND_MM = 130.0, 130.0
# A result whose nose is further than this from everyone's is of nobody, so any name on it is wrong.
SAME_FACE_MM = 60
# Clips start this far into a visit, so that the person is already talking or moving.
LEAD_IN_S = 20.0


@dataclass
class Stage:
    sensor: Sensor
    distance_mm: float
    rng: np.random.Generator

    def film(self, visits, length_s, reach_mm=0.0):
        return film(self.sensor, visits, self.distance_mm, length_s, self.rng, reach_mm=reach_mm)

    def place(self):
        return place_mm(self.distance_mm, self.rng)

    def swap(self, one, other):
        """From one frame to the next, another person is in the very same place."""
        place, start_s = self.place(), -self.rng.uniform(1, LEAD_IN_S)
        act = self.rng.choice([Act.REST, Act.TALK])
        return [
            Visit(one, [Mark(start_s, place, act), Mark(SWAP_AT_S, place)]),
            Visit(other, [Mark(SWAP_AT_S, place, act), Mark(LEAD_IN_S, place)]),
        ]

    def crossing(self, one, other):
        """One passes in front of the other, and hides them on the way."""
        side, visits = self.rng.choice([-1, 1]), []
        for person, way, behind_mm in (
            (one, side, -CROSSING_BEHIND_MM / 2),
            (other, -side, CROSSING_BEHIND_MM),
        ):
            _, y, z = self.place()
            start, end = ((x * way * CROSSING_REACH_MM, y, z + behind_mm) for x in (-1, 1))
            marks = [Mark(-self.rng.uniform(1, LEAD_IN_S), start, Act.TALK), Mark(0.1, start)]
            visits.append(Visit(person, [*marks, Mark(CROSSING_S, end)]))
        return visits


def watch(identifier, frames, visits, names, tally):
    """Counts verdicts into `tally`. Returns when each person was first given their own name."""
    identifier.reset()
    named_at_s = {}
    for frame in frames:
        present = [visit for visit in visits if visit.is_on(frame.timestamp_s)]
        tally["frames"] += 1
        for seen in identifier.identify(frame).faces:
            near = [
                v
                for v in present
                if math.dist(v.nose_mm(frame.timestamp_s), seen.face.nose_mm) < SAME_FACE_MM
            ]
            truth = names.get(near[0].person) if near else None
            tally["faces"] += 1
            if seen.status not in (Status.IDENTIFIED, Status.UNKNOWN):
                tally["not judged"] += 1
            elif truth is not None:
                tally["judged"] += 1
                tally["right"] += seen.name == truth
            if seen.name is not None and seen.name != truth:
                tally["wrong on enrolled" if truth else "wrong on stranger"] += 1
            elif seen.name is not None:
                named_at_s.setdefault(near[0].person, frame.timestamp_s)
    return named_at_s


def run(recognizer, heads, stage, enrolled_at_mm, options, gallery):
    seeds = iter(range(FIRST_TEST_SEED + options.seed, 2 * FIRST_TEST_SEED))
    identifier = Identifier(recognizer, gallery)
    people = {Person.random(heads, next(seeds)): f"p{index}" for index in range(options.people)}
    times_s = [
        enroll_guided(identifier, name, person, stage.sensor, enrolled_at_mm, stage.rng)
        for person, name in tqdm(people.items(), disable=None)
    ]
    names = {person: name for (person, name), s in zip(people.items(), times_s, strict=True) if s < math.inf}
    print(f"  enrollment: {len(names)} of {len(people)} done, {spread(times_s)}")

    tally, waits_s, spoiled = Counter(), [], 0
    for event in tqdm(range(options.events), disable=None):
        pair = list(stage.rng.choice(list(names), 2, replace=False))
        if event % 3 == 2:
            pair[1] = Person.random(heads, next(seeds))
        wrong_before = tally["wrong on enrolled"] + tally["wrong on stranger"]
        if event % 2:
            visits = stage.crossing(*stage.rng.permutation(pair))
            watch(identifier, stage.film(visits, CROSSING_S, CROSSING_REACH_MM), visits, names, tally)
        else:
            visits = stage.swap(*pair)
            named_at_s = watch(identifier, stage.film(visits, SWAP_ENDS_S), visits, names, tally)
            if pair[1] in names:
                waits_s.append(named_at_s.get(pair[1], math.inf) - SWAP_AT_S)
        spoiled += tally["wrong on enrolled"] + tally["wrong on stranger"] > wrong_before
    quick = sum(wait_s <= 0.5 for wait_s in waits_s)
    print(f"  time to name: {quick} of {len(waits_s)} within 0.5 s, {spread(waits_s)}")
    print(f"  clips with a wrong name: {spoiled} of {options.events} ({tally['frames']} frames)")
    print(
        f"  wrong names: {tally['wrong on enrolled']} on enrolled, {tally['wrong on stranger']} on strangers"
    )
    print(f"  right name: {tally['right'] / tally['judged']:.1%} of {tally['judged']} judged enrolled faces")
    print(f"  not judged: {tally['not judged'] / tally['faces']:.1%} of the faces found")


def spread(times_s):
    return f"median {np.median(times_s):.2f} s, longest {max(times_s):.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=8, help="enrolled for each camera")
    parser.add_argument("--events", type=int, default=100, help="crossings and swaps for each camera")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    recognizer = load_recognizer()
    heads = HeadModel.load(SHARED_DATA / "ict-face-model" / "model.npz")
    for camera, enrolled_at_mm, distance_mm in SETUPS:
        print(f"{SENSORS[camera].name} at {distance_mm / 1000:g} m")
        stage = Stage(SENSORS[camera], distance_mm, np.random.default_rng(options.seed))
        with tempfile.TemporaryDirectory() as folder:
            run(recognizer, heads, stage, enrolled_at_mm, options, Gallery(Path(folder) / "people.sqlite"))


if __name__ == "__main__":
    main()
