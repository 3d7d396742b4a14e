"""Where an image's lens comes from: the option, the `intrinsic.json` beside it, or a snapshot's metadata."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sensors.errors import FrameError, SourceError
from sensors.files.calibration import SIDECAR_NAME, Sidecar, check_focal_lengths, read_sidecar
from sensors.files.images.lens_files import Lenses, read_lens_file
from sensors.files.images.realsense_snapshot import RAW_SUFFIX, read_snapshot_intrinsics
from sensors.lens import Intrinsics

_SIDECAR_SPELLINGS = (SIDECAR_NAME, "intrinsic.JSON", "Intrinsic.json", "INTRINSIC.JSON")
"""Windows takes them all for one name, so each of them arrives from there."""

LensOf = Callable[[Path, int, int], Intrinsics]
"""From an image's path, width and height."""


class OtherSizeError(SourceError):
    """A calibration describes no image of this size."""


def find_calibration(image: Path, option: str | None) -> tuple[LensOf, Sidecar | None]:
    """The source of the intrinsics, and the file that gives unit, camera and times."""
    spellings = [image.with_name(name) for name in _SIDECAR_SPELLINGS]
    beside = next(filter(Path.is_file, spellings), None)
    lens_of, named = lens_from_option(option) if option else (None, None)
    if lens_of and named and (named.calibration.unit_mm or not beside):
        return lens_of, named
    if beside:
        lens_beside, sidecar = _read_calibration(beside)
        return lens_of or lens_beside, sidecar
    if lens_of is None and image.suffix.lower() != RAW_SUFFIX:
        raise _no_intrinsics(image)
    return lens_of or _own_lens, None


def lens_from_option(option: str) -> tuple[LensOf, Sidecar | None]:
    if os.path.isfile(option):  # noqa: PTH113 - unlike Path, it does not raise
        return _read_calibration(Path(option))
    return lens_of_size(partial(_pinhole, _parse_pinhole(option)), option), None


def lens_of_size(lenses: Lenses, source: Path | str) -> LensOf:
    def lens_of(image: Path, width: int, height: int) -> Intrinsics:
        try:
            by_size = {(lens.width, lens.height): lens for lens in lenses(width, height)}
        except FrameError as error:
            raise SourceError(f"{image}: {error}", option="intrinsics") from error
        if (width, height) not in by_size:
            described = ", ".join(f"{size[0]}x{size[1]}" for size in by_size)
            raise OtherSizeError(
                f"{image}: {width}x{height} pixels, but {source} describes {described}; "
                "give this image's own intrinsics",
                option="intrinsics",
            )
        return by_size[width, height]

    return lens_of


def _read_calibration(file: Path) -> tuple[LensOf, Sidecar | None]:
    if found := read_lens_file(file):
        return lens_of_size(found[0], file), found[1]
    sidecar = read_sidecar(file)

    def lens_of(image: Path, width: int, height: int) -> Intrinsics:
        return lens_of_size(lambda *_: [sidecar.of(image).intrinsics], file)(image, width, height)

    return lens_of, sidecar


def _own_lens(image: Path, *size: int) -> Intrinsics:
    if image.suffix.lower() != RAW_SUFFIX:
        raise _no_intrinsics(image)
    return read_snapshot_intrinsics(image)


def _no_intrinsics(image: Path) -> SourceError:
    return SourceError(
        f"{image}: the camera's intrinsics are unknown; put an {SIDECAR_NAME} beside it, "
        "or give them as FX[,FY,CX,CY] or as a calibration file",
        option="intrinsics",
    )


def _pinhole(numbers: tuple[float, ...], width: int, height: int) -> list[Intrinsics]:
    if len(numbers) == 1:
        return [Intrinsics.centred(width, height, numbers[0])]
    fx, fy, cx, cy = numbers
    return [Intrinsics(width, height, fx, fy, cx, cy)]


def _parse_pinhole(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(part) for part in text.split(","))
    except ValueError:
        numbers = ()
    if len(numbers) not in (1, 4) or not all(map(math.isfinite, numbers)):
        raise SourceError(
            f"intrinsics {text}: give FX, or FX,FY,CX,CY, or the path of a JSON or YAML file",
            option="intrinsics",
        )
    try:
        check_focal_lengths(numbers[0], numbers[:2][-1])
    except ValueError as error:
        raise SourceError(f"intrinsics {text}: {error}", option="intrinsics") from error
    return numbers
