"""A test person's sitting as a folder of depth images."""

import re
from contextlib import suppress
from pathlib import Path

from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.files.provenance import check_replaceable, is_marked, marked_json, marked_png
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.subjects import TAKES, Subject

_FILES = {
    f"{condition}-{take + 1}.png": (condition, take)
    for condition, takes in TAKES.items()
    for take in range(takes)
}
_OUR_FOLDER = re.compile(r"sim-\d+-\d{4,}")


def write_sitting(root: Path, subject: Subject, sensor: Camera, distance_mm: float) -> None:
    folder = root / subject.name
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, (condition, take)) in enumerate(_FILES.items()):
        frame = subject.sit(sensor, distance_mm, condition, take, whole_image=True).frame
        (folder / name).write_bytes(marked_png(frame.depth))
        if index == 0:
            (folder / SIDECAR_NAME).write_bytes(marked_json(Calibration.of(frame).to_json()))


def check_sitting(root: Path, subject: Subject) -> None:
    """Raises if `write_sitting` would replace a file that is not its own."""
    check_replaceable([root / subject.name / name for name in (*_FILES, SIDECAR_NAME)], overwrite=True)


def remove_sittings(root: Path) -> None:
    """Remove what `write_sitting` has written, and nothing else."""
    for folder in root.iterdir():
        if not _OUR_FOLDER.fullmatch(folder.name) or folder.is_symlink():
            continue
        # Beside no image of ours, a marked sidecar is that of a recording.
        if images := [folder / name for name in _FILES if is_marked(folder / name)]:
            for path in filter(is_marked, [folder / SIDECAR_NAME, *images]):
                path.unlink()
            with suppress(OSError):
                folder.rmdir()
