"""Which of a person's files enroll them, and which are probes under which condition."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from natsort import natsorted

from recognition.enrollment.person_folders import is_shown, person_folders
from recognition.gallery.names import clean_name
from sensors.errors import DepthFaceError, SourceError
from sensors.files.images.realsense_snapshot import without_clutter
from sensors.files.scans.suffixes import SCAN_SUFFIXES, suffix_of
from sensors.opening import FILE_SUFFIXES

UNNAMED_CONDITION = "other"
TRUTH_STEM = ".truth"
"""Of the scan of a person's neutral face. It is hidden, so that nothing enrolls or probes with it."""


@dataclass(frozen=True)
class PersonFiles:
    name: str
    enroll: list[Path]
    probes: dict[Path, str]
    """Each with its condition."""
    truth: Path | None = None
    """A scan of their neutral face."""


def read_protocol(
    root: Path,
    enroll: Sequence[str],
    probe: Sequence[str],
    on_error: Callable[[DepthFaceError], None],
    person: re.Pattern[str] | None = None,
) -> list[PersonFiles]:
    """Everyone who has a file to enroll or to probe with. Globs match the end of a file's path.

    People are the subfolders of `root`, unless `person` finds their names in the paths.
    """
    files = _by_pattern(root, person, on_error) if person else _by_folder(root, on_error)
    for glob in (*enroll, *probe):
        if not any(_matches(path, glob) for paths in files.values() for path in paths):
            raise DepthFaceError(
                f"No person's depth file in {root} matches '{glob}'; "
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
        conditions = {path: _condition(path, text, probe) for path, text in paths.items()}
        probes = {path: kind for path, kind in conditions.items() if kind and _identity(path) not in enrolled}
        if enrolling[name] or probes:
            people.append(PersonFiles(name, enrolling[name], probes))
    return people


def with_truths(root: Path, people: Sequence[PersonFiles]) -> list[PersonFiles]:
    """Each with the true face in their subfolder, if there is one."""

    def truth(name: str) -> Path | None:
        paths = (root / name / f"{TRUTH_STEM}{suffix}" for suffix in SCAN_SUFFIXES)
        return next(filter(os.path.isfile, paths), None)

    return [replace(person, truth=truth(person.name)) for person in people]


def check_meaningful(people: Sequence[PersonFiles]) -> None:
    if not any(person.probes for person in people):
        raise DepthFaceError("No file is left to probe with, since enrolled files never are; enroll fewer.")
    if not any(person.probes and person.enroll for person in people):
        raise DepthFaceError(
            f"Nobody has both a file to enroll and one to probe with, so no probe could be right; if "
            f"'{people[0].name}' is not one person's name, use --person or --dataset."
        )


def depth_files(folder: Path, on_error: Callable[[DepthFaceError], None]) -> list[Path]:
    """At any depth, in natural order."""
    if not os.path.isdir(folder):  # noqa: PTH112 - unlike Path, it does not raise
        raise DepthFaceError(f"{folder} is not a folder; give the one that holds the people's files.")
    return natsorted(_walk(folder, on_error))


def _by_folder(root: Path, on_error: Callable[[DepthFaceError], None]) -> dict[str, dict[Path, str]]:
    """Each person's files, each with the rest of its path once the person's name is taken out."""
    files = {}
    for name, folder in person_folders(root, on_error).items():
        own_name = re.compile(rf"(?<![^\W_]){re.escape(folder.name)}(?![^\W_])")
        paths = depth_files(folder, on_error)
        files[name] = {path: own_name.sub(" ", str(path.relative_to(folder))) for path in paths}
    return files


def _by_pattern(
    root: Path, person: re.Pattern[str], on_error: Callable[[DepthFaceError], None]
) -> dict[str, dict[Path, str]]:
    """The name is the pattern's first group, or without one all that it matches."""
    files: dict[str, dict[Path, str]] = {}
    paths = depth_files(root, on_error)
    for path in paths:
        text = path.relative_to(root).as_posix()
        if (match := person.search(text)) and (name := match[min(person.groups, 1)]):
            files.setdefault(clean_name(name), {})[path] = text.replace(name, " ")
    if not files:
        example = f", such as {paths[0].relative_to(root).as_posix()}" if paths else ""
        raise DepthFaceError(
            f"'{person.pattern}' finds no name in the path of any depth file in {root}{example}."
        )
    return files


def _walk(folder: Path, on_error: Callable[[DepthFaceError], None]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        on_error(SourceError(f"{error.filename}: cannot be listed ({error.strerror}); check its permissions"))

    walked = set()
    for parent, subfolders, names in os.walk(folder, onerror=report, followlinks=True):
        walked.add(_identity(Path(parent)))
        inner = (Path(parent, name) for name in subfolders)
        subfolders[:] = [path.name for path in inner if is_shown(path) and _identity(path) not in walked]
        paths = (Path(parent, name) for name in names)
        files = [path for path in paths if is_shown(path) and suffix_of(path) in FILE_SUFFIXES]
        yield from without_clutter(files)


def _identity(path: Path) -> str:
    return os.path.realpath(path)


def _matches(path: Path, glob: str) -> bool:
    """Whatever the case, so that `*.png` takes `A.PNG` on every system."""
    return bool(Path(glob).parts) and Path(str(path.absolute()).lower()).match(glob.lower())


def _condition(path: Path, text: str, globs: Sequence[str]) -> str | None:
    """The first of several globs that matches, or else the words of its `text`. None if it is no probe."""
    matching = next((glob for glob in globs if _matches(path, glob)), None)
    if len(globs) > 1 or (globs and matching is None):
        return matching
    text = re.sub(re.escape(suffix_of(path)) + "$", "", text, flags=re.IGNORECASE)
    return " ".join(dict.fromkeys(re.findall(r"[^\W\d_]+", text))) or UNNAMED_CONDITION
