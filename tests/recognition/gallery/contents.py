"""Filling a gallery with random people, and reading back all that it holds."""

import sqlite3
from contextlib import closing

import numpy as np

from recognition.gallery.view import View
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics


def add_random(gallery, name, seed, views=2, side=40):
    rng = np.random.default_rng(seed)
    lens = Intrinsics(side, side + 1, *rng.uniform(10, 900, 4), distortion=tuple(rng.normal(size=8)))
    frames = [
        DepthFrame(rng.integers(65536, size=(side + 1, side), dtype=np.uint16), lens, 0.1, camera="D405")
        for _ in range(views)
    ]
    made = [View(frame, (1.5, 2.5, 700.0), {"v": rng.normal(size=64).astype("f4")}) for frame in frames]
    gallery.add(name, made, rng.normal(size=(8, 8)))
    return made


def described(view):
    head, vectors = view.head, {version: vector.tobytes() for version, vector in view.embeddings.items()}
    return head.depth.tobytes(), head.intrinsics, head.unit_mm, head.camera, view.nose_mm, vectors


def contents(gallery):
    return {
        one.name: (one.enrolled_at, one.normalized_mm.tobytes(), [*map(described, gallery.views(one.name))])
        for one in gallery.people()
    }


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()
