"""Which of a person's files enroll them, and which are probes under which condition."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from recognition.enrollment.person_folders import is_shown, person_folders
from sensors.errors import DepthFaceError, SourceError
from sensors.opening import FILE_SUFFIXES

UNNAMED_CONDITION = "other"


@dataclass(frozen=True)
class PersonFiles:
    name: str
    enroll: list[Path]
    probes: dict[Path, str]
    """Each with its condition."""


def read_protocol(
    root: Path, enroll: Sequence[str], probe: Sequence[str], on_error: Callable[[DepthFaceError], None]
) -> list[PersonFiles]:
    """Everyone who has a file to enroll or to probe with. Globs match the end of a file's path."""
    folders = person_folders(root, on_error)
    files = {name: natsorted(_depth_files(folder, on_error)) for name, folder in folders.items()}
    for glob in (*enroll, *probe):
        if not any(_matches(path, glob) for paths in files.values() for path in paths):
            raise DepthFaceError(
                f"No depth file in the subfolders of {root} matches '{glob}'; "
                "give the end of a file's path in quotes, as in '*-1.png' or 'neutral/*'."
            )
    enrolling = {
        name: [path for path in paths if any(_matches(path, glob) for glob in enroll)]
        for name, paths in files.items()
    }
    # Not even through a link may a file be compared with itself.
    enrolled = {_identity(path) for paths in enrolling.values() for path in paths}
    people = []
    for name, paths in files.items():
        conditions = {path: _condition(path, folders[name], probe) for path in paths}
        probes = {path: kind for path, kind in conditions.items() if kind and _identity(path) not in enrolled}
        if enrolling[name] or probes:
            people.append(PersonFiles(name, enrolling[name], probes))
    if not any(person.probes for person in people):
        raise DepthFaceError("No file is left to probe with, since enrolled files never are; enroll fewer.")
    return people


def _depth_files(folder: Path, on_error: Callable[[DepthFaceError], None]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        on_error(SourceError(f"{error.filename}: cannot be listed ({error.strerror}); check its permissions"))

    walked = set()
    for parent, subfolders, names in os.walk(folder, onerror=report, followlinks=True):
        walked.add(_identity(Path(parent)))
        inner = (Path(parent, name) for name in subfolders)
        subfolders[:] = [path.name for path in inner if is_shown(path) and _identity(path) not in walked]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if is_shown(path) and path.suffix.lower() in FILE_SUFFIXES)


def _identity(path: Path) -> str:
    return os.path.realpath(path)


def _matches(path: Path, glob: str) -> bool:
    """Whatever the case, so that `*.png` takes `A.PNG` on every system."""
    return bool(Path(glob).parts) and Path(str(path.absolute()).lower()).match(glob.lower())


def _condition(path: Path, folder: Path, globs: Sequence[str]) -> str | None:
    """The first of several globs that matches, or else the words of the path. None if it is no probe."""
    matching = next((glob for glob in globs if _matches(path, glob)), None)
    if len(globs) > 1 or (globs and matching is None):
        return matching
    own_name = rf"(?<![^\W_]){re.escape(folder.name)}(?![^\W_])"
    text = re.sub(own_name, " ", str(path.relative_to(folder).with_suffix("")))
    return " ".join(dict.fromkeys(re.findall(r"[^\W\d_]+", text))) or UNNAMED_CONDITION
