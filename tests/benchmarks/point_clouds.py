"""Whole-head point clouds with one person enrolled: how often a stranger is named, and how often the person.

    python -m tests.benchmarks.point_clouds [--face-model ../shared/data/ict-face-model/model.npz]

Each rendered head is sampled twice at random over its whole surface, hidden parts included, and saved as PLY.
The first sampling enrolls, alone in a gallery, and everyone's second sampling is identified against it.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import trimesh

from app.api import DepthFaceError, Gallery, Identifier, enroll_from_frames, load_recognizer, open_source
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.subjects import Subject


def scanned(subject, points, take, folder):
    vertices_mm = subject.heads.neutral_mm(subject.coefficients)
    head = trimesh.Trimesh(vertices_mm, subject.heads.triangles, process=False)
    seed = int(subject.rng(f"cloud {points} {take}").integers(2**32))
    trimesh.PointCloud(trimesh.sample.sample_surface(head, points, seed=seed)[0]).export(folder / "head.ply")
    with open_source(folder / "head.ply") as source:
        (frame,) = source
    return frame


def measure(recognizer, subjects, points, folder):
    first, second = ([scanned(subject, points, take, folder) for subject in subjects] for take in (0, 1))
    counts, statuses = Counter(), Counter()
    for subject, enrolling in zip(subjects, first, strict=True):
        gallery = Gallery(folder / f"{subject.name}-{points}.sqlite")
        try:
            enroll_from_frames(recognizer, gallery, subject.name, [enrolling]).save(gallery)
        except DepthFaceError:
            continue
        counts["enrolled"] += 1
        identifier = Identifier(recognizer, gallery)
        for other, probe in zip(subjects, second, strict=True):
            identifier.reset()
            faces = identifier.identify(probe).faces
            counts["own" if other is subject else "strangers"] += any(face.name for face in faces)
            if other is subject:
                statuses[str(faces[0].status) if faces else "no face"] += 1
    pixel_mm = np.median([np.min(f.millimetres()[f.depth > 0]) / f.intrinsics.fx for f in first])
    enrolled = counts["enrolled"]
    print(
        f"{points:>7,} points, pixels of {pixel_mm:.1f} mm: enrolled {enrolled} of {len(subjects)}; "
        f"strangers named {counts['strangers']} of {enrolled * (len(subjects) - 1)}; "
        f"second sampling named {counts['own']} of {enrolled} {dict(statuses)}"
    )


@click.command(help=__doc__)
@click.option("--face-model", type=click.Path(path_type=Path), default=SHIPPED.path(Part.FACE_MODEL))
@click.option("--people", default=17, show_default=True, help="N people make N(N-1) pairs.")
@click.option("--points", multiple=True, type=int, default=(8_000, 20_000, 100_000), show_default=True)
@click.option("--seed", default=120, show_default=True)
@click.option("--method", default="deep", show_default=True)
def main(face_model, people, points, seed, method):
    heads, recognizer = HeadModel.load(face_model), load_recognizer(method, "cpu")
    subjects = [Subject(heads, seed, index) for index in range(people)]
    with TemporaryDirectory() as folder:
        for count in points:
            measure(recognizer, subjects, count, Path(folder))


if __name__ == "__main__":
    main()
