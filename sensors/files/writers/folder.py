"""Writes a recording as numbered 16-bit PNGs beside an `intrinsic.json`."""

import json
import math
import time
from pathlib import Path
from typing import Any

from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.files.images.sequence import list_images
from sensors.files.limits import MAX_JSON_MB
from sensors.files.provenance import is_marked, marked_json, marked_png
from sensors.files.writers.destination import Destination
from sensors.frame import DepthFrame
from sensors.private_file import atomic_write

_SIDECAR_PERIOD_S = 0.25
"""The sidecar grows with every frame, so it is rewritten only now and then."""
_UNMARKED_KEYS = "format_version width height intrinsic_matrix distortion depth_unit_mm camera timestamps"


class FolderWriter:
    frames_held = 0

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self._folder = folder
        unmarked = _unmarked_recording(folder)

        def is_ours(path: Path) -> bool:
            # What `simulate` and `reconstruct` write is marked too, but is no recording.
            is_frame = path.suffix == ".png" and path.stem.isdecimal()
            return path.name in unmarked or ((is_frame or path.name == SIDECAR_NAME) and is_marked(path))

        self._destination = Destination(folder, overwrite, self._files, is_ours)
        self._calibration: Calibration | None = None
        self._exceptions: dict[str, Any] = {}
        self._timestamps_s: list[float] = []
        self._sidecar_due_s = -math.inf

    def write(self, frame: DepthFrame) -> None:
        name, calibration = _image_name(len(self._timestamps_s)), Calibration.of(frame)
        if self._calibration is None:
            self._destination.claim(self._folder, frame)
            self._calibration = calibration
        if calibration != self._calibration:
            self._exceptions[name] = calibration.to_json()
        # The sidecar goes first, so that no image is ever on disk without its own calibration.
        if name in self._exceptions or time.monotonic() >= self._sidecar_due_s:
            self._write_sidecar(float(frame.timestamp_s))
        self._write_file(name, marked_png(frame.depth))
        self._timestamps_s.append(float(frame.timestamp_s))

    def close(self) -> None:
        try:
            if self._timestamps_s:
                self._write_sidecar()
        finally:
            self._destination.release()

    def _files(self) -> list[Path]:
        """Every image, since any that stayed would play as part of the new recording."""
        return [*list_images(self._folder), self._folder / SIDECAR_NAME] if self._folder.is_dir() else []

    def _write_sidecar(self, *coming_s: float) -> None:
        assert self._calibration
        fields = self._calibration.to_json() | {"timestamps": [*self._timestamps_s, *coming_s]}
        if self._exceptions:
            fields["images"] = self._exceptions
        self._write_file(SIDECAR_NAME, marked_json(fields))
        self._sidecar_due_s = time.monotonic() + _SIDECAR_PERIOD_S

    def _write_file(self, name: str, content: bytes) -> None:
        with atomic_write(self._folder / name) as draft:
            draft.write_bytes(content)


def _image_name(index: int) -> str:
    return f"{index:06d}.png"


def _unmarked_recording(folder: Path) -> set[str]:
    """The files of a recording that version 0.1 made, which marked none.

    Its sidecar is known by its exact keys and layout, and counts the images that belong to it.
    """
    sidecar = folder / SIDECAR_NAME
    try:
        if not sidecar.is_file() or sidecar.stat().st_size > MAX_JSON_MB * 2**20:
            return set()
        text = sidecar.read_bytes()
        fields = json.loads(text)
        if " ".join(fields).removesuffix(" images") == _UNMARKED_KEYS and json.dumps(fields).encode() == text:
            return {SIDECAR_NAME, *map(_image_name, range(len(fields["timestamps"])))}
    except (OSError, ValueError, TypeError, RecursionError):
        pass
    return set()
