"""Writes a recording as numbered 16-bit PNGs beside an `intrinsic.json`."""

import json
import math
import re
import time
from io import BufferedWriter
from pathlib import Path
from typing import Any

import cv2

from sensors.errors import RecordingError
from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.files.images import list_images
from sensors.files.safeguards import check_not_source, create_private
from sensors.frame import DepthFrame

_OUR_IMAGE = re.compile(r"\d{6,}\.png")
_SIDECAR_PERIOD_S = 0.25
"""The sidecar grows with every frame, so it is rewritten only now and then."""


class FolderWriter:
    frames_held = 0

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self._folder = folder
        self._old_images = list_images(folder) if folder.is_dir() else []
        if strangers := [path for path in self._old_images if not _OUR_IMAGE.fullmatch(path.name)]:
            raise RecordingError(
                f"{folder}: holds other images, such as {strangers[0].name}, which would play as part of "
                "the recording; choose a new folder"
            )
        if not overwrite and (self._old_images or (folder / SIDECAR_NAME).exists()):
            raise RecordingError(f"{folder}: already holds a recording; choose a new folder, or use --force")
        self._calibration: Calibration | None = None
        self._exceptions: dict[str, Any] = {}
        self._timestamps_s: list[float] = []
        self._sidecar_due_s = -math.inf

    def write(self, frame: DepthFrame) -> None:
        name, calibration = f"{len(self._timestamps_s):06d}.png", Calibration.of(frame)
        if self._calibration is None:
            check_not_source(frame, self._old_images)
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in self._old_images:
                path.unlink(missing_ok=True)
            self._calibration = calibration
        if calibration != self._calibration:
            self._exceptions[name] = calibration.to_json()
        # The sidecar goes first, so that no image is ever on disk without its own calibration.
        if name in self._exceptions or time.monotonic() >= self._sidecar_due_s:
            self._write_sidecar(float(frame.timestamp_s))
        self._write_whole(name, cv2.imencode(".png", frame.depth)[1].tobytes())
        self._timestamps_s.append(float(frame.timestamp_s))

    def close(self) -> None:
        if self._timestamps_s:
            self._write_sidecar()

    def _write_sidecar(self, *coming_s: float) -> None:
        assert self._calibration
        fields = self._calibration.to_json() | {"timestamps": [*self._timestamps_s, *coming_s]}
        if self._exceptions:
            fields["images"] = self._exceptions
        self._write_whole(SIDECAR_NAME, json.dumps(fields).encode())
        self._sidecar_due_s = time.monotonic() + _SIDECAR_PERIOD_S

    def _write_whole(self, name: str, content: bytes) -> None:
        """A kill or a full disk leaves the old file or the new, never half of one."""
        unfinished = self._folder / ".unfinished"
        unfinished.unlink(missing_ok=True)
        try:
            with BufferedWriter(create_private(unfinished)) as file:
                file.write(content)
            unfinished.replace(self._folder / name)
        finally:
            unfinished.unlink(missing_ok=True)
