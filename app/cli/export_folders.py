"""Where `reconstruct` puts the faces of many sources and frames."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from app.sources import is_live
from sensors.errors import DepthFaceError
from sensors.files.scans.suffixes import suffix_of
from sensors.frame import DepthFrame
from sensors.source import DepthSource


def source_folders(output: Path, specs: Sequence[str]) -> dict[str, Path]:
    """One source has `output` to itself. Several lie in it as they do in the folder that they share."""
    if len(specs) == 1:
        return {specs[0]: output}
    paths = {spec: _path(spec) for spec in specs}
    parents = [path.parent.parts for path in paths.values() if path.is_absolute()]
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*parents, strict=False))
    shared = max(len(list(levels)), 1)
    whole = {spec: Path(*path.parts[shared if path.is_absolute() else 0 :]) for spec, path in paths.items()}
    short = {spec: path.parent / _stem(path) for spec, path in whole.items()}
    # Some disks take either case for the same name.
    uses = Counter(str(path).casefold() for path in short.values())
    folders = {
        spec: output / (short if uses[str(short[spec]).casefold()] == 1 else whole)[spec] for spec in paths
    }
    taken: dict[str, str] = {}
    for spec, folder in folders.items():
        if (other := taken.setdefault(str(folder).casefold(), spec)) != spec:
            raise DepthFaceError(
                f"{other} and {spec} would both be written to {folder}; give them one at a time."
            )
    return folders


def frame_name(source: DepthSource, frame: DepthFrame, index: int) -> str:
    """Its number and, for an image in a folder, that image's name."""
    is_image = frame.origin and frame.origin != source.name and os.path.isdir(source.name)  # noqa: PTH112
    return f"{index:06d}" + (f"-{_stem(Path(frame.origin))}" if is_image else "")


def _path(spec: str) -> Path:
    """Links are not followed, since their own names are the ones that the user knows."""
    return Path(re.sub(r"\W", "-", spec) if is_live(spec) else os.path.abspath(spec))  # noqa: PTH100


def _stem(path: Path) -> str:
    stem = path.name[: len(path.name) - len(suffix_of(path))]
    return stem if stem.strip(".") else path.name
