"""realsense-viewer's snapshot: bare pixels in NAME.raw, described by NAME_metadata.csv."""

import re
from pathlib import Path

import numpy as np

from sensors.errors import SourceError, reading
from sensors.files.calibration import check_centre, check_focal_lengths
from sensors.files.limits import MAX_LENS_FILE_MB, check_file_size, check_frame_size
from sensors.lens import Intrinsics

RAW_SUFFIX = ".raw"
_OTHER_STREAM = re.compile(r".*_(color|infrared|confidence)[ _]?\d?", re.IGNORECASE)
# A spreadsheet may have saved it again, with quotes, semicolons and decimal commas.
_ROW = re.compile(r'^"?([^,;\t"\n]+)"? *[,;\t] *"?([^;\t"\n]*)', re.MULTILINE)


def without_clutter(paths: list[Path]) -> list[Path]:
    """Drops .raw files that hold no depth snapshot, and the coloured picture that comes with each."""
    raw = {path.with_suffix("") for path in paths if path.suffix.lower() == RAW_SUFFIX}
    return [path for path in paths if not (raw and path.with_suffix("") in raw and _is_clutter(path))]


def _is_clutter(path: Path) -> bool:
    described = _metadata_path(path).is_file()
    if path.suffix.lower() == RAW_SUFFIX:
        return not described or bool(_OTHER_STREAM.fullmatch(path.stem))
    return described and path.suffix.lower() == ".png"


def read_snapshot_values(path: Path) -> np.ndarray:
    intrinsics = read_snapshot_intrinsics(path)
    with reading(path, "a realsense-viewer snapshot"):
        if (size := path.stat().st_size) != 2 * intrinsics.width * intrinsics.height:
            raise ValueError(f"{size} bytes are not {intrinsics.width}x{intrinsics.height} pixels of 16 bits")
        return np.fromfile(path, "<u2").reshape(intrinsics.height, intrinsics.width)


def read_snapshot_intrinsics(path: Path) -> Intrinsics:
    """The viewer saves no distortion coefficients."""
    metadata = _metadata_path(path)
    if not metadata.is_file():
        raise SourceError(
            f"{path}: its size and lens are unknown; put the viewer's {metadata.name} beside it"
        )
    with reading(metadata, "realsense-viewer's metadata"):
        check_file_size(metadata, MAX_LENS_FILE_MB, "check that it is the right file")
        text = metadata.read_text("utf-8-sig", "replace")
        rows = {key.strip().lower(): value.strip(", ") for key, value in _ROW.findall(text)}
        keys = ("format", "resolution x", "resolution y", "fx", "fy", "ppx", "ppy")
        if missing := [key for key in keys if key not in rows]:
            raise ValueError(f"it has no row '{missing[0]}'")
        if rows["format"].upper() != "Z16":
            raise SourceError(
                f"{path}: its format is {rows['format']}, which is no depth; use the _Depth.raw"
            )
        width, height = int(rows["resolution x"]), int(rows["resolution y"])
        fx, fy, cx, cy = (float(rows[key].replace(",", ".")) for key in keys[3:])
        check_frame_size(path, width, height)
    try:
        check_focal_lengths(fx, fy)
        # A spreadsheet that expects decimal commas makes 331387878 of 331.387878.
        check_centre(lens := Intrinsics(width, height, fx, fy, cx, cy))
    except ValueError as error:
        raise SourceError(f"{metadata}: {error}; use the file as the viewer saved it") from error
    return lens


def _metadata_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}_metadata.csv")
