"""A depth image, or a folder of them, as a sequence of frames."""

import math
import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from sensors.errors import SourceError, reading
from sensors.files.calibration import Calibration
from sensors.files.images.finding_lens import OtherSizeError, find_calibration
from sensors.files.images.pixels import IMAGE_SUFFIXES, measured, read_depth_values, to_steps
from sensors.files.images.realsense_snapshot import without_clutter
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.options import SourceOptions
from sensors.source import DEFAULT_FRAME_PERIOD_S, DepthSource

_FACE_RANGE_MM = (150, 3000)
"""A little more than any camera can see a face over."""
_CAMERA_RANGE_MM = (30, 30_000)
"""All that a depth camera can measure. A file that states its unit may be a recording of an empty hall."""
_LEAST_SHARE = 0.001
"""Of the measured pixels. Fewer are strays: the smallest face that can be found covers more."""
_SAMPLED_IMAGES = 16
"""Options are checked on this many, so that a large folder opens quickly."""


def list_images(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as the `._name.png` that macOS leaves on other disks."""
    with reading(folder, "a folder"), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not entry.name.startswith(".") and entry.is_file()]
    paths = [path for name in sorted(names) if (path := folder / name).suffix.lower() in IMAGE_SUFFIXES]
    return natsorted(without_clutter(paths), key=lambda path: path.stem, alg=ns.IGNORECASE)


class ImageSequence(DepthSource):
    """A bad file goes to `on_bad_file`; without one, it is raised after the last good frame."""

    def __init__(
        self, path: Path, options: SourceOptions, on_bad_file: Callable[[SourceError], None] | None = None
    ) -> None:
        self.name = str(path)
        self._is_folder = path.is_dir()
        self._paths = list_images(path) if self._is_folder else [path]
        if not self._paths:
            raise SourceError(
                f"{path}: no depth images ({', '.join(IMAGE_SUFFIXES)}) directly in this folder; "
                "name the folder that holds them, or a recording or scan itself"
            )
        self.frame_count = len(self._paths)
        self._on_bad_file = on_bad_file if self._is_folder else None
        self._unit_mm = options.depth_unit_mm
        # The first image is looked at before its turn, and is decoded only once.
        self._values = lru_cache(1)(read_depth_values)
        if not self._is_folder:
            # Read first, so that a file without depth is reported as such, not as lacking intrinsics.
            self._values(path)
        intrinsics_option = None if options.intrinsics is None else str(options.intrinsics)
        self._lens_of, self._sidecar = find_calibration(self._paths[0], intrinsics_option)
        self._timestamps_s = self._find_timestamps()
        stated = self._sidecar and self._sidecar.calibration.unit_mm and not self._unit_mm
        self._unit_file = self._sidecar.path if self._sidecar and stated else None
        self._range_mm = _CAMERA_RANGE_MM if self._unit_file else _FACE_RANGE_MM
        self._unit_doubt = self._check_options()

    def __iter__(self) -> Iterator[DepthFrame]:
        return self.frames_from(-math.inf)

    def timeline_s(self) -> tuple[float, float]:
        return self._timestamps_s[0], self._timestamps_s[-1]

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        unreported: list[SourceError] = []
        first = bisect_left(self._timestamps_s, timestamp_s)
        for index in range(first, len(self._paths)):
            try:
                frame = self._read(index)
            except SourceError as error:
                (self._on_bad_file or unreported.append)(error)
            else:
                if self._unit_doubt and _in_range(
                    frame.depth[measured(frame.depth)] * frame.unit_mm, self._range_mm
                ):
                    self._unit_doubt = None
                yield frame
        if self._unit_doubt and first == 0:
            raise self._unit_doubt
        if unreported:
            more = f" ({len(unreported) - 1} more files could not be read)" if unreported[1:] else ""
            raise SourceError(f"{unreported[0]}{more}", option=unreported[0].option)

    def readable_frames(self) -> Iterator[DepthFrame]:
        """A look ahead that reports nothing."""
        for index in range(len(self._paths)):
            with suppress(SourceError):
                yield self._read(index)

    def _read(self, index: int) -> DepthFrame:
        path = self._paths[index]
        values = self._values(path)
        stated = self._sidecar.of(path) if self._sidecar else None
        depth, unit_mm = to_steps(values, self._unit_of(path))
        intrinsics = self._intrinsics(path, values)
        calibration = replace(stated or Calibration(intrinsics), intrinsics=intrinsics, unit_mm=unit_mm)
        return calibration.frame(depth, self._timestamps_s[index], str(path))

    def _unit_of(self, path: Path) -> float:
        return self._unit_mm or (self._sidecar and self._sidecar.of(path).unit_mm) or 1.0

    def _intrinsics(self, path: Path, values: np.ndarray) -> Intrinsics:
        return self._lens_of(path, values.shape[1], values.shape[0])

    def _find_timestamps(self) -> list[float]:
        """Images beyond the stated times, which a killed recorder leaves, follow at the default rate."""
        stated = self._sidecar.timestamps_s if self._sidecar and self._is_folder else ()
        known = list(stated[: len(self._paths)]) or [0.0]
        missing = range(1, len(self._paths) - len(known) + 1)
        return known + [known[-1] + step * DEFAULT_FRAME_PERIOD_S for step in missing]

    def _check_options(self) -> SourceError | None:
        """Refuses intrinsics or a unit that a sample of the images shows to be wrong.

        One image with anything in range shows that the unit can be right. A sample with none may be of an
        empty hall, so the error is then returned, to be raised if the other images have none either.
        """
        stride, typical_mm, measurable = math.ceil(len(self._paths) / _SAMPLED_IMAGES), None, False
        for path in self._paths[::stride]:
            try:
                values = self._values(path)
            except SourceError:
                continue
            # A lens that no image could have is refused now. One of another size fails that image alone.
            with suppress(OtherSizeError):
                self._intrinsics(path, values)
            # From the stored values, since a frame has lost those that are absurdly near or far.
            with np.errstate(over="ignore"):
                z_mm = values[measured(values)].astype(np.float64) * self._unit_of(path)
                typical_mm = float(np.median(z_mm)) if z_mm.size else typical_mm
            if _in_range(z_mm, self._range_mm):
                return None
            measurable = measurable or _in_range(z_mm, _CAMERA_RANGE_MM)
        if typical_mm is None:
            return None
        place = f' as "depth_unit_mm" in {self._unit_file}' if self._unit_file else ""
        error = SourceError(
            f"{self.name}: at this depth unit the scene is {typical_mm:g} mm away, where nothing can be "
            f"a face; give the millimetres in one step{place}, such as 1000 for metres",
            option=None if self._unit_file else "depth_unit_mm",
        )
        if stride > 1 and measurable:
            return error
        raise error


def _in_range(z_mm: np.ndarray, range_mm: tuple[float, float]) -> bool:
    return bool(z_mm.size and np.mean((z_mm >= range_mm[0]) & (z_mm <= range_mm[1])) >= _LEAST_SHARE)
