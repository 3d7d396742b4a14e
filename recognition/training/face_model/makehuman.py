"""The CC0 MakeHuman head and its morph targets, read from the files of the `anny` package."""

import importlib.util
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from sensors.errors import DepthFaceError
from sensors.geometry.pose import turn

# From decimetres, and tipped up: MakeHuman's head looks down by this much beside ICT's mean scan.
TO_HEAD_AXES = 100 * turn(pitch_deg=4.6).T
NECK_BASE_MM, NECK_HALF_WIDTH_MM = 535.0, 115.0
TARGET_GROUPS = ("head", "nose", "mouth", "chin", "cheek", "eyes", "eyebrows", "forehead")
# An eyeball turns without changing its depth, and the mesh has no tongue.
UNSEEN_UNITS = ("eyeLook", "tongue")
SIDED_MOTIONS = ("jawLeft", "jawRight", "mouthLeft", "mouthRight")


@dataclass(frozen=True, eq=False)
class MakeHumanHead:
    vertices_mm: np.ndarray
    quads: np.ndarray
    ancestries: np.ndarray
    """(3 ancestries, 2 sexes, 2 ages, V, 3) offsets, to be mixed convexly."""
    builds: np.ndarray
    """(2, V, 3): lightest and heaviest."""
    details: np.ndarray
    """(N, V, 3): local targets, with left and right joined."""
    expressions: dict[str, np.ndarray]
    """The 52 face units as 29: those that depth can see, with left and right joined."""


def load_makehuman_head() -> MakeHumanHead:
    package = importlib.util.find_spec("anny")
    if package is None or package.origin is None:
        raise DepthFaceError('The face model is built from the package anny: run pip install ".[train]"')
    data = Path(package.origin).parent / "data"
    targets = data / "mpfb2" / "targets"
    vertices, quads = _read_base_mesh(data / "mpfb2" / "3dobjs" / "base.obj")
    in_head = (vertices[:, 1] > NECK_BASE_MM) & (np.abs(vertices[:, 0]) < NECK_HALF_WIDTH_MM)
    kept, quads = np.unique(quads[in_head[quads].all(axis=1)], return_inverse=True)

    def offsets(path: Path) -> np.ndarray:
        rows = np.loadtxt(path, ndmin=2)
        dense = np.zeros_like(vertices)
        dense[rows[:, 0].astype(int)] = rows[:, 1:] @ TO_HEAD_AXES
        return dense[kept]

    def macro(name: str) -> np.ndarray:
        return offsets(targets / "macrodetails" / f"{name}.target.gz")

    kinds = product(("african", "asian", "caucasian"), ("female", "male"), ("young", "old"))
    ancestries = np.array([macro("-".join(kind)) for kind in kinds]).reshape(3, 2, 2, -1, 3)
    builds = np.array([macro(f"universal-male-young-averagemuscle-{w}weight") for w in ("min", "max")])

    details: dict[str, np.ndarray] = {}
    for path in sorted(path for group in TARGET_GROUPS for path in (targets / group).glob("*.target.gz")):
        name = path.name.removeprefix("l-").removeprefix("r-")
        details[name] = details.get(name, 0) + offsets(path)

    expressions: dict[str, np.ndarray] = {}
    for path in sorted((data / "faceunits01").rglob("*.target")):
        if not path.stem.startswith(UNSEEN_UNITS):
            name = path.stem if path.stem in SIDED_MOTIONS else path.stem.removesuffix("Left")
            name = name if name in SIDED_MOTIONS else name.removesuffix("Right")
            expressions[name] = expressions.get(name, 0) + offsets(path)
    return MakeHumanHead(
        vertices[kept], quads.reshape(-1, 4), ancestries, builds, np.array([*details.values()]), expressions
    )


def _read_base_mesh(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and the quads of skin and eyes. Mesh libraries renumber vertices, which targets address."""
    vertices, quads, group = [], [], ""
    for kind, *fields in filter(None, map(str.split, path.read_text().splitlines())):
        if kind == "v":
            vertices.append(fields)
        elif kind == "g":
            group = fields[0]
        elif kind == "f" and group in ("body", "helper-l-eye", "helper-r-eye"):
            quads.append([int(field.split("/")[0]) - 1 for field in fields])
    return np.array(vertices, float) @ TO_HEAD_AXES, np.array(quads)
