"""Folders to enroll from: that of one person, and one with a subfolder for each person."""

import os
from collections.abc import Callable
from pathlib import Path

from natsort import natsorted

from recognition.errors import EnrollmentError, GalleryError
from recognition.gallery.names import clean_name
from sensors.errors import DepthFaceError, reading
from sensors.files.images.sequence import list_images
from sensors.files.scans.suffixes import SCAN_SUFFIXES, suffix_of
from sensors.opening import RECORDING_SUFFIXES, is_ros_folder


def person_folders(root: Path, on_error: Callable[[DepthFaceError], None]) -> dict[str, Path]:
    """By name, in natural order. A subfolder whose name is unfit or taken goes to `on_error`."""
    with reading(root, "a folder"):
        if not root.is_dir():
            raise EnrollmentError(f"{root} is not a folder; give one that has a subfolder for each person.")
        folders = natsorted(path for path in root.iterdir() if path.is_dir() and is_shown(path))
    if not folders:
        raise EnrollmentError(
            f"{root} has no subfolders; give each person one, "
            f"or for one person use `depthface enroll NAME {root}`."
        )
    people: dict[str, Path] = {}
    for folder in folders:
        try:
            if people.setdefault(clean_name(folder.name), folder) != folder:
                raise GalleryError(f"{folder} gives the same name as another folder; rename one of them.")
        except GalleryError as error:
            on_error(error)
    return people


def sources_in(spec: str) -> list[str]:
    """A file itself, or a folder's images as one sequence, its recordings and its scans."""
    # Unlike Path, os.path neither raises nor takes "" for ".".
    if not os.path.isdir(spec) or is_ros_folder(Path(spec)):  # noqa: PTH112
        return [spec]
    folder, suffixes = Path(spec), (*RECORDING_SUFFIXES, *SCAN_SUFFIXES)
    with reading(folder, "a folder"):
        files = sorted(
            str(path)
            for path in folder.iterdir()
            if (suffix_of(path) in suffixes or is_ros_folder(path)) and is_shown(path)
        )
    return [spec, *files] if list_images(folder) or not files else files


def is_shown(path: Path) -> bool:
    return not path.name.startswith(".") and path.name != "__MACOSX"
