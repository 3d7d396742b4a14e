"""`depthface watch` on rendered ICT people: its events over many visits, and its memory over many more.

python -m tests.benchmarks.kiosk.visits events|memory [--visits N] [--fps N] [--seed S] [--method M]

The real command runs in this process, with its log, and with a source that renders or replays the frames.
"""

import argparse
import itertools
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from app.api import DepthSource, Gallery, enroll_from_frames, load_recognizer
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import before_a_wall, window
from sensors.simulated.subjects import TAKES, Subject
from tests.command_line import depthface
from tests.conftest import SHARED_DATA

SENSOR, DISTANCE_MM, HALF_WINDOW_MM, OUT_OF_VIEW_MM = SENSORS["azure-kinect"], 700.0, 230.0, 450.0
LENS = window(SENSOR.lens, np.array([0, 0, DISTANCE_MM]), HALF_WINDOW_MM)
ENROLLED, STRANGER_SHARE, QUEUE_SHARE = 20, 0.3, 0.3
MOVE_S = 0.6
REPLAYED_PEOPLE, REPLAYED_FRAMES = 30, 5


@dataclass
class Stay:
    """One true visit. Its keys are rows of time, x and yaw."""

    subject: Subject
    name: str | None
    keys: np.ndarray

    @classmethod
    def random(cls, subject, name, start_s, rng):
        """In from one side; a turn away and a short exit, in either order; and out."""
        x, side = rng.normal(0, 25), rng.choice([-1, 1])
        door, here = (side * OUT_OF_VIEW_MM, 0), (x, 0)
        breaks = [((x, side * rng.uniform(70, 120)), rng.uniform(1, 3)), (door, rng.uniform(1, 3.5))]
        holds = [(here, rng.uniform(2, 3))]
        for index in rng.permutation(2):
            holds += [breaks[index], (here, rng.uniform(1, 2))]
        keys = [(start_s, *door)]
        for place, length_s in holds:
            keys += [(keys[-1][0] + MOVE_S, *place), (keys[-1][0] + MOVE_S + length_s, *place)]
        return cls(subject, name, np.array([*keys, (keys[-1][0] + MOVE_S, *door)]))

    def frames(self, times_s, rng):
        person, still_seed = self.subject.dressed(rng), int(rng.integers(1 << 30))
        distance_mm, rest_deg = DISTANCE_MM + rng.uniform(-80, 80), rng.normal(0, 4, 3)
        for time_s in times_s:
            x, yaw = (np.interp(time_s, self.keys[:, 0], column) for column in self.keys.T[1:])
            angles_deg = rest_deg + (yaw, 0, 0) + np.sin(np.array([1.1, 1.7, 0.7]) * time_s) * (8, 4, 2)
            talk = {"jawOpen": 0.25 * np.sin(7 * time_s) ** 2, "mouthSmile": 0.6 * np.sin(0.7 * time_s) ** 2}
            meshes = person.meshes(np.array([x, 0, distance_mm]), tuple(angles_deg), talk, yaw / 2)
            yield measure(
                before_a_wall(meshes, LENS, DISTANCE_MM), SENSOR, rng, still_seed, timestamp_s=time_s
            )


class Bench:
    def __init__(self, folder, options):
        self.folder, self.options, self.rng = folder, options, np.random.default_rng(options.seed)
        self.heads = HeadModel.load(SHARED_DATA / "ict-face-model" / "model.npz")
        self.empty = measure(before_a_wall([], LENS, DISTANCE_MM), SENSOR, self.rng)
        recognizer, gallery = load_recognizer(options.method, "cpu"), Gallery(folder / "people.sqlite")
        for subject in map(self.subject, range(ENROLLED)):
            stills = (
                subject.sit(SENSOR, DISTANCE_MM, "enroll", take).frame for take in range(TAKES["enroll"])
            )
            enroll_from_frames(recognizer, gallery, subject.name, stills).save(gallery)

    def subject(self, index):
        return Subject(self.heads, self.options.seed, index)

    def stay(self, index, start_s):
        subject = self.subject(index)
        return Stay.random(subject, subject.name if index < ENROLLED else None, start_s, self.rng)

    def watch(self, frames):
        class Rendered(DepthSource):
            def __iter__(self):
                return frames

        files = "--gallery", self.folder / "people.sqlite", "--log", self.folder / "log.csv"
        with patch("app.cli.job.open_source", lambda *_: Rendered()):
            printed = depthface("watch", "rendered", *files, "--method", self.options.method).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def events(self):
        rng, fps, stays, start_s = self.rng, self.options.fps, [], 1.0
        regulars, strangers = itertools.cycle(range(ENROLLED)), itertools.count(ENROLLED)
        for _ in range(self.options.visits or 100):
            stays.append(self.stay(next(strangers if rng.random() < STRANGER_SHARE else regulars), start_s))
            start_s = stays[-1].keys[-1, 0] + (rng.uniform(0.5, 2) if rng.random() < QUEUE_SHARE else 7)

        def frames():
            done = 0
            for stay in stays:
                first, last = np.ceil(fps * stay.keys[[0, -1], 0]).astype(int).tolist()
                yield from (replace(self.empty, timestamp_s=index / fps) for index in range(done, first))
                yield from stay.frames([index / fps for index in range(first, last)], rng)
                done = last

        starts_s, owners, seen = [stay.keys[0, 0] for stay in stays], {}, [[] for _ in stays]
        for event in self.watch(frames()):
            seen[owners.setdefault(event["visit"], np.searchsorted(starts_s, event["time_s"]) - 1)].append(
                event
            )
        tally, delays_s = Counter(), {True: [], False: []}
        for stay, events in zip(stays, seen, strict=True):
            kinds = Counter(event["event"] for event in events)
            tally["exactly one arrived and one left"] += (once := kinds["arrived"] == kinds["left"] == 1)
            tally["a wrong name"] += any(event["name"] not in (None, stay.name) for event in events)
            tally["enrolled"] += bool(stay.name)
            tally["named on arrival"] += bool(stay.name and events and events[0]["name"] == stay.name)
            delays_s[bool(stay.name)] += [event["time_s"] - stay.keys[1, 0] for event in events[:1]]
            if not once:
                print(stay.name, stay.keys.round(1).tolist(), *events, sep="\n  ")
        print(
            f"Of {len(stays)} visits at {fps} fps:", *(f"{n} {what}" for what, n in tally.items()), sep="\n  "
        )
        print(
            "Median from standing still to arrived: {:.1f} s enrolled, {:.1f} s strangers".format(
                *(np.median(delays_s[known]) for known in (True, False))
            )
        )

    def memory(self):
        """Each visit is a few frames, and ends in an empty frame much later."""
        count, times_s = self.options.visits or 1000, 0.3 * np.arange(REPLAYED_FRAMES)
        clips = [
            list(self.stay(index, -MOVE_S).frames(times_s, self.rng)) for index in range(REPLAYED_PEOPLE)
        ]
        # A name needs no second to think it over.
        clips[:ENROLLED] = [clip[:2] for clip in clips[:ENROLLED]]
        held_mb = []

        def frames():
            for visit, clip in zip(range(count), itertools.cycle(clips)):
                yield from (replace(frame, timestamp_s=10 * visit + frame.timestamp_s) for frame in clip)
                yield replace(self.empty, timestamp_s=10 * visit + 8)
                if (visit + 1) % (count // 10) == 0:
                    held_mb.append(
                        int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 976.6
                    )

        print(dict(Counter(event["event"] for event in self.watch(frames()))))
        print(f"Resident MB after each {count // 10} visits:", *(f"{mb:.1f}" for mb in held_mb))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["events", "memory"])
    parser.add_argument("--visits", type=int)
    parser.add_argument("--fps", type=int, default=5)
    parser.add_argument("--seed", type=int, default=17)
    parser.add_argument("--method", default="deep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(Path(folder), options), options.part)()


if __name__ == "__main__":
    main()
