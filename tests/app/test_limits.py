"""Input past a stated limit is refused in one line, before memory is taken for it."""

import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sensors.files.limits import MAX_FRAME_SIDE_PX, MAX_JSON_MB, MAX_SCAN_MB
from sensors.simulated.bodies import heads
from tests.command_line import depthface

TOO_WIDE = (MAX_FRAME_SIDE_PX, MAX_FRAME_SIDE_PX + 1)
LITTLE_BYTES = 4 * 2**20
TOO_MANY, POINTS = 11_000_000, "limit of 10,000,000 points"
PLY = b"ply\nformat binary_little_endian 1.0\nelement vertex %d\nproperty float x\nend_header\n" % TOO_MANY
GLTF = b"""{"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}, {"mesh": 0}],
"accessors": [{"count": 6000000}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}"""


def hollow(size_bytes):
    def make(name):
        with Path(name).open("wb") as file:
            file.truncate(size_bytes + 1)

    return make


def headed(header):
    """As long as eleven million points of twelve bytes."""

    def make(name):
        with Path(name).open("wb") as file:
            file.write(header)
            file.truncate(len(header) + 12 * TOO_MANY)

    return make


def stl(name):
    with Path(name).open("wb") as file:
        file.write(struct.pack("<80xI", TOO_MANY // 3))
        file.truncate(84 + 50 * (TOO_MANY // 3))


def model(name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("mean.npy", b"")
        archive.getinfo("mean.npy").file_size = heads.MAX_MODEL_MB * 2**20 + 1


@pytest.mark.parametrize(
    ("line", "make", "limit"),
    [
        ("identify --intrinsics 365 a.png", lambda name: Image.new("I;16", TOO_WIDE).save(name), "4096"),
        ("identify --intrinsics 365 a.npy", lambda name: np.save(name, np.zeros(TOO_WIDE, "u2")), "4096"),
        ("identify a.ply", hollow(MAX_SCAN_MB * 2**20), "256 MB"),
        ("identify a.ply", headed(PLY), POINTS),
        ("identify a.pcd", headed(b"FIELDS x y z\nWIDTH 11000\nHEIGHT 1000\nDATA binary\n"), POINTS),
        ("identify a.glb", headed(struct.pack("<4s8xI4x", b"glTF", len(GLTF)) + GLTF), POINTS),
        ("identify a.abs", headed(b"4000 rows\n4000 columns\npixels (flag X Y Z):\n"), POINTS),
        ("identify a.bnt", headed(struct.pack("<HH", 4000, 4000)), POINTS),
        ("identify a.stl", stl, POINTS),
        ("identify a.xyz", lambda name: Path(name).write_bytes(b"1 2 3\n" * TOO_MANY), POINTS),
        ("identify small.npy --intrinsics a.json", hollow(MAX_JSON_MB * 2**20), "64 MB"),
        ("people import a.sqlite", hollow(3 * 2**30), "not a DepthFace gallery"),
        ("simulate -o out --camera d435 --people 1 --face-model a.npz", model, "1024 MB"),
        (f"enroll {'x' * 101} a.png", hollow(0), "at most 100"),
    ],
    ids=[
        "image",
        "array",
        "scan",
        *("ply", "pcd", "glb", "abs", "bnt", "stl", "xyz"),
        "intrinsics",
        "import",
        "face model",
        "name",
    ],
)
def test_refused_before_memory_is_taken(tmp_path, monkeypatch, line, make, limit):
    monkeypatch.chdir(tmp_path)
    np.save("small.npy", np.ones((9, 9), "u2"))
    make(line.split()[-1])
    # Pillow's pixels are not among the memory that Python traces.
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", lambda image: pytest.fail("pixels were read"))
    # Once unmeasured, for the imports.
    depthface(*line.split(), status=1)
    tracemalloc.start()
    try:
        (message,) = depthface(*line.split(), status=1).stderr.splitlines()
        assert tracemalloc.get_traced_memory()[1] < LITTLE_BYTES
    finally:
        tracemalloc.stop()
    assert limit in message
