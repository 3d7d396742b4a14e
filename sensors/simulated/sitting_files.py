"""A test person's sitting as a folder of depth images."""

import json
import re
from contextlib import suppress
from pathlib import Path

import cv2

from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.simulated.noise import Sensor
from sensors.simulated.subjects import TAKES, Subject

_FILES = {
    f"{condition}-{take + 1}.png": (condition, take)
    for condition, takes in TAKES.items()
    for take in range(takes)
}
_OUR_FOLDER = re.compile(r"sim-\d+-\d{4,}")


def write_sitting(root: Path, subject: Subject, sensor: Sensor, distance_mm: float) -> None:
    folder = root / subject.name
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, (condition, take)) in enumerate(_FILES.items()):
        frame = subject.sit(sensor, distance_mm, condition, take, whole_image=True).frame
        if index == 0:
            (folder / SIDECAR_NAME).write_text(json.dumps(Calibration.of(frame).to_json()), encoding="utf-8")
        (folder / name).write_bytes(cv2.imencode(".png", frame.depth)[1].tobytes())


def remove_sittings(root: Path) -> None:
    """Remove what `write_sitting` has written, and nothing else."""
    for folder in root.iterdir():
        if _OUR_FOLDER.fullmatch(folder.name) and folder.is_dir() and not folder.is_symlink():
            for name in (*_FILES, SIDECAR_NAME):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
