"""Writes a recording as lossless FFV1 video in Matroska."""

import json
import struct
import zlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from sensors.errors import RecordingError
from sensors.files.calibration import Calibration
from sensors.files.safeguards import check_not_source, create_private
from sensors.frame import DepthFrame

CALIBRATION_TAG = "DEPTHFACE"
FRAME_NOTE = struct.Struct(">QdI")
"""Each frame's BlockAdditional: an ID, the exact time (Matroska's is in ms) and a CRC of the pixels."""
_NOTE_ID = 1
_BLOCK_ADDITIONAL = packet_sidedata_type_from_literal("matroska_block_additional")
_SURVIVE_A_KILL = {"cluster_time_limit": "0", "flush_packets": "1"}
"""Every frame is a cluster of its own, which goes to the disk when the next frame comes."""
_EVERY_FRAME_ON_ITS_OWN = {"level": "3", "g": "1", "threads": "1"}
_MIN_SIDE_PX = 16
"""FFV1 cuts a frame into slices, and fails on slivers."""


def pixel_checksum(depth: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(depth, "<u2").data)


def ffmpeg_url(path: Path) -> str:
    """Without the prefix, FFmpeg takes what comes before a colon in a file's name for a protocol."""
    return f"file:{path}"


def mixed_frames(path: Path) -> RecordingError:
    return RecordingError(
        f"{path}: the frames differ in size, lens or depth unit, and an .mkv holds only one kind; "
        "record to a folder instead"
    )


class MkvWriter:
    frames_held = 1

    def __init__(self, path: Path, overwrite: bool) -> None:
        if path.exists() and not overwrite:
            raise RecordingError(f"{path}: already exists; choose another name, or use --force")
        self._path, self._overwrite = path, overwrite
        self._container: OutputContainer | None = None
        self._stream: av.VideoStream
        self._pts = -1

    def write(self, frame: DepthFrame) -> None:
        container = self._container or self._begin(frame)
        if Calibration.of(frame) != self._calibration:
            raise mixed_frames(self._path)
        picture = av.VideoFrame.from_ndarray(frame.depth, format="gray16le")
        picture.pts = self._pts = max(round((frame.timestamp_s - self._start_s) * 1000), self._pts + 1)
        (packet,) = self._stream.encode(picture)
        note: Any = PacketSideData(_BLOCK_ADDITIONAL, FRAME_NOTE.size)  # type: ignore[call-arg]
        note.update(FRAME_NOTE.pack(_NOTE_ID, frame.timestamp_s, pixel_checksum(frame.depth)))
        packet.set_sidedata(note)
        container.mux(packet)

    def close(self) -> None:
        if self._container:
            self._container.close()

    def _begin(self, frame: DepthFrame) -> OutputContainer:
        if min(frame.depth.shape) < _MIN_SIDE_PX:
            raise RecordingError(
                f"{self._path}: an .mkv needs {_MIN_SIDE_PX} pixels a side; record to a folder instead"
            )
        check_not_source(frame, [self._path])
        self._calibration, self._start_s = Calibration.of(frame), frame.timestamp_s
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._overwrite:
            self._path.unlink(missing_ok=True)
        create_private(self._path).close()
        container = av.open(ffmpeg_url(self._path), "w", "matroska", container_options=_SURVIVE_A_KILL)
        container.metadata[CALIBRATION_TAG] = json.dumps(self._calibration.to_json())
        self._stream = container.add_stream("ffv1", rate=30, options=_EVERY_FRAME_ON_ITS_OWN)
        self._stream.height, self._stream.width = frame.depth.shape
        self._stream.pix_fmt = "gray16le"
        self._stream.codec_context.time_base = Fraction(1, 1000)
        self._container = container
        return container
