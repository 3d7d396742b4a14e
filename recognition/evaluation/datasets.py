"""The two papers' databases: how their files are named, each paper's protocol, and its rank-1 rates."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from recognition.evaluation.protocol import PersonFiles, depth_files
from sensors.errors import DepthFaceError
from sensors.files.images.pixels import IMAGE_SUFFIXES


@dataclass(frozen=True)
class Dataset:
    title: str
    paper: str
    """Which method's paper uses it."""
    pattern: re.Pattern[str]
    """Finds the `person` and the `kind` in a path."""
    example: str
    gallery_kind: str
    """The first file of this kind enrolls the person."""
    conditions: Mapping[str, str]
    """By kind. Files of other kinds take no part."""
    paper_rank_1: Mapping[str, float]
    """By condition."""
    focal_px: float | None = None
    """The camera's nominal one, for images that come without intrinsics."""

    def match(self, path: Path) -> re.Match[str] | None:
        return self.pattern.search(path.absolute().as_posix())


DATASETS = {
    "lock3dface": Dataset(
        "Lock3DFace",
        "the deep method's paper",
        re.compile(r"/(?P<person>\d+)_Kinect_(?P<kind>[a-z]+)_\d+DEPTH[/_][^/]*\.png$", re.IGNORECASE),
        "depth/001_Kinect_FE_1DEPTH/01.png",
        "nu",
        {"fe": "probe set 1, expressions", "ps": "probe set 2, poses"},
        {"probe set 1, expressions": 0.92, "probe set 2, poses": 0.80},
        focal_px=365.0,
    ),
    "gavabdb": Dataset(
        "GavabDB",
        "the classical method's paper",
        re.compile(r"/(?P<person>cara\d+)_(?P<kind>[a-z]+\d?)\.[^/]*$", re.IGNORECASE),
        "cara1_frontal1.wrl",
        "frontal1",
        {
            "frontal2": "neutral 2",
            "gesto": "random",
            "risa": "laugh",
            "sonrisa": "smile",
            "arriba": "look up",
            "abajo": "look down",
        },
        {
            "neutral 2": 0.951,
            "random": 0.738,
            "laugh": 0.721,
            "smile": 0.902,
            "look up": 0.803,
            "look down": 0.885,
        },
    ),
}


def read_dataset(
    root: Path, dataset: Dataset, on_error: Callable[[DepthFaceError], None]
) -> list[PersonFiles]:
    """A clip that has a folder of its own is one source."""
    enroll: dict[str, list[Path]] = defaultdict(list)
    probes: dict[str, dict[Path, str]] = defaultdict(dict)
    for path in depth_files(root, on_error):
        if match := dataset.match(path):
            person, kind = match["person"].lower(), match["kind"].lower()
            in_clip = path.suffix.lower() in IMAGE_SUFFIXES and match.group().count("/") > 1
            if kind == dataset.gallery_kind:
                enroll[person].append(path)
            elif kind in dataset.conditions:
                probes[person][path.parent if in_clip else path] = dataset.conditions[kind]
    if not enroll:
        raise DepthFaceError(
            f"{root} holds none of {dataset.title}'s {dataset.gallery_kind} files, which enroll its people; "
            f"give the folder as it is distributed, with files such as {dataset.example}."
        )
    return [PersonFiles(name, enroll[name][:1], probes[name]) for name in natsorted({*enroll, *probes})]


def check_layout(people: Iterable[PersonFiles]) -> None:
    """Refuses a known database in which a folder, or the user's pattern, does not stand for one person."""
    files = [(person.name, path) for person in people for path in (*person.enroll, *person.probes)]
    for key, dataset in DATASETS.items():
        pairs = {(name, match["person"].lower()) for name, path in files if (match := dataset.match(path))}
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            raise DepthFaceError(
                f"These files are named as in {dataset.title}, and by those names they would not be grouped "
                f"into people; use --dataset {key}, or a --person that finds each person's number."
            )
