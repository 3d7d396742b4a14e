"""Writes a recording as lossless FFV1 video in Matroska."""

import json
from fractions import Fraction
from pathlib import Path

import av

from sensors.errors import RecordingError
from sensors.files.calibration import Calibration
from sensors.files.private import create_private
from sensors.frame import DepthFrame

CALIBRATION_TAG = "DEPTHFACE"


class MkvWriter:
    def __init__(self, path: Path, overwrite: bool) -> None:
        if path.exists() and not overwrite:
            raise RecordingError(f"{path}: already exists; choose another name, or use --force")
        self._path = path
        self._calibration: Calibration | None = None

    def write(self, frame: DepthFrame) -> None:
        if self._calibration is None:
            self._calibration, self._start_s = Calibration.of(frame), frame.timestamp_s
            self._path.unlink(missing_ok=True)
            self._file = create_private(self._path)
            self._container = av.open(self._file, "w", format="matroska")
            self._container.metadata[CALIBRATION_TAG] = json.dumps(self._calibration.to_json())
            self._stream = self._container.add_stream("ffv1", rate=30)
            self._stream.height, self._stream.width = frame.depth.shape
            self._stream.pix_fmt = "gray16le"
            self._stream.codec_context.time_base = Fraction(1, 1000)
        picture = av.VideoFrame.from_ndarray(frame.depth, format="gray16le")
        picture.pts = round((frame.timestamp_s - self._start_s) * 1000)
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        if self._calibration:
            self._container.close()
            self._file.close()
