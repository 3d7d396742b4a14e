"""Whether a scan gets its name in any format, axes, unit and surroundings, and what a huge one costs.

    python -m tests.benchmarks.research.scans [--every-unit]

There are 48 scans: every orientation, alone and before a wall. The units and the formats take turns. A third
are repeated with a stranger. People are rendered from ICT's model.
"""

import itertools
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import trimesh

from app.api import Gallery, Identifier, SourceOptions, enroll_from_frames, load_recognizer, open_source
from recognition.threads import one_thread
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.subjects import Subject
from tests.benchmarks.rendered.bench import ICT_MODEL
from tests.conftest import SHARED_DATA
from tests.scan_files import ORIENTATIONS, UNITS_MM, WRITERS, Grid, saved

ENROLLED = 11


class Desk:
    def __init__(self, folder):
        self.folder, self.gallery = folder, Gallery(folder / "people.sqlite")
        self.recognizer = load_recognizer("deep", "cpu")
        self.identifier = Identifier(self.recognizer, self.gallery)

    def enroll(self, name, path):
        enroll_from_frames(self.recognizer, self.gallery, name, open_source(path)).save(self.gallery)

    def names(self, path):
        self.identifier.reset()
        return [face.name for frame in open_source(path) for face in self.identifier.identify(frame).faces]


def scanned(subject, occasion, **options):
    rng = subject.rng(occasion)
    return Grid.scanned(subject.dressed(rng), rng, angles_deg=rng.normal(0, 4, 3), **options)


def any_way(desk, heads, seed, every_unit):
    places, units = itertools.product(range(len(ORIENTATIONS)), (False, True)), itertools.cycle(UNITS_MM)
    cases = [
        (turn, unit, wall) for turn, wall in places for unit in (UNITS_MM if every_unit else [next(units)])
    ]
    # Seventeen turns, so that no format keeps to one unit or to walls.
    counts, formats = Counter(), itertools.cycle([*WRITERS, "cloud.ply", "one.wrl"])
    for number, (orientation, unit_mm, wall) in enumerate(cases):
        name = next(formats)
        for index in [number % ENROLLED] + [ENROLLED + number] * (number // 6 % 3 == number % 3):
            subject, kind = Subject(heads, seed, index), "own" if index < ENROLLED else "stranger"
            offset_mm = subject.rng(f"place {number}").normal(0, 500, 3)
            grid = scanned(subject, f"probe {number}", wall=wall)
            names = desk.names(
                saved(grid.placed(ORIENTATIONS[orientation], unit_mm, offset_mm), desk.folder, name)
            )
            counts[kind] += 1
            if names == [subject.name if kind == "own" else None]:
                counts[f"{kind} right"] += 1
            else:
                print(f"  {kind}, {name}, orientation {orientation}, unit {unit_mm}, wall {wall}: {names}")
    print(f"own name: {counts['own right']} of {counts['own']}")
    print(f"strangers found and left unnamed: {counts['stranger right']} of {counts['stranger']}", flush=True)


def shared_clouds(desk):
    near = SHARED_DATA / "other-sensors" / "structured-light-near"
    failing = SHARED_DATA / "failing"
    desk.enroll("near", near / "next-frame.png")
    frames = open_source(failing / "wrong-lens" / "a.png", SourceOptions(505))
    enroll_from_frames(desk.recognizer, desk.gallery, "room", frames).save(desk.gallery)
    print(f"cloud.ply: {desk.names(near / 'cloud.ply')}")
    print(f"room.ply: {desk.names(failing / 'clouds' / 'room.ply')}")


def a_million_points(desk, subject):
    head = scanned(subject, "huge", pixel_mm=0.19).cloud[:1_000_000]
    person = scanned(subject, "room").cloud + np.array([400, 300, -1200])
    walls = trimesh.sample.sample_surface(
        trimesh.creation.box((4000, 2600, 5000)), 10**6 - len(person), seed=0
    )[0]
    for title, points_mm in (("a head", head), ("a closed room", np.vstack([person, walls]))):
        trimesh.PointCloud(points_mm @ ORIENTATIONS[7] / 1000).export(desk.folder / "huge.ply")
        command = [sys.executable, "-m", "app", "identify", "huge.ply", "--gallery", desk.gallery.path]
        before, start_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        shown = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True, check=True).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"{len(points_mm):,} points of {title}: {time.monotonic() - start_s:.1f} s, "
            f"{cpu_s:.1f} s on a core, at most {after.ru_maxrss / 2**20:.2f} GB; "
            f"named: {f': {subject.name}' in shown}"
        )


@click.command(help=__doc__)
@click.option("--every-unit", is_flag=True, help="Three times as many scans.")
@click.option("--seed", default=182, show_default=True)
@one_thread()
def main(every_unit, seed):
    heads = HeadModel.load(ICT_MODEL)
    with TemporaryDirectory() as folder:
        desk = Desk(Path(folder))
        for subject in (Subject(heads, seed, index) for index in range(ENROLLED)):
            desk.enroll(subject.name, saved(scanned(subject, "enroll"), desk.folder, "mesh.ply"))
        any_way(desk, heads, seed, every_unit)
        shared_clouds(desk)
        a_million_points(desk, Subject(heads, seed, 0))


if __name__ == "__main__":
    main()
