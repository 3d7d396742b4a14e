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
from sensors.files.writers.destination import Destination
from sensors.frame import DepthFrame

CALIBRATION_TAG = "DEPTHFACE"
FRAME_NOTE = struct.Struct(">QdI")
"""Each frame's BlockAdditional: an ID, the exact time (Matroska's is in ms) and a CRC of the pixels."""
_NOTE_ID = 1
_BLOCK_ADDITIONAL = packet_sidedata_type_from_literal("matroska_block_additional")
_FLUSH_EVERY_FRAME = {"cluster_time_limit": "0", "flush_packets": "1"}
"""Every frame is a cluster of its own, which goes to the disk when the next frame comes."""
_INTRA_ONLY = {"level": "3", "g": "1", "threads": "1"}
_MIN_SIDE_PX = 16
"""FFV1 cuts a frame into slices, and fails on slivers."""


def pixel_checksum(depth: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(depth, "<u2").data)


def ffmpeg_url(path: Path) -> str:
    """Without the prefix, FFmpeg takes what comes before a colon in a file's name for a protocol."""
    return f"file:{path}"


def mixed_frames(path: Path) -> RecordingError:
    return RecordingError(
        f"{path}: the frames differ in size, intrinsics or depth unit, and an .mkv holds only one kind; "
        "record to a folder instead"
    )


def _is_our_recording(path: Path) -> bool:
    """A copy to which another program has added tracks keeps our tag, but is no longer ours."""
    try:
        with av.open(ffmpeg_url(path), "r", "matroska") as container:
            codecs = [stream.codec_context and stream.codec_context.name for stream in container.streams]
            return CALIBRATION_TAG in container.metadata and codecs == ["ffv1"]
    except av.FFmpegError:
        return False


class MkvWriter:
    frames_held = 1

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._path = path
        self._destination = Destination(path, overwrite, lambda: [path], _is_our_recording)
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
        try:
            if self._container:
                self._container.close()
        finally:
            self._destination.release()

    def _begin(self, frame: DepthFrame) -> OutputContainer:
        if min(frame.depth.shape) < _MIN_SIDE_PX:
            raise RecordingError(
                f"{self._path}: an .mkv needs {_MIN_SIDE_PX} pixels a side; record to a folder instead"
            )
        self._calibration, self._start_s = Calibration.of(frame), frame.timestamp_s
        self._destination.claim(self._path.parent, frame)
        # A face's depth is biometric data, and FFmpeg would make the file readable by everyone.
        self._path.touch(mode=0o600, exist_ok=False)
        container = av.open(ffmpeg_url(self._path), "w", "matroska", container_options=_FLUSH_EVERY_FRAME)
        container.metadata[CALIBRATION_TAG] = json.dumps(self._calibration.to_json())
        self._stream = container.add_stream("ffv1", rate=30, options=_INTRA_ONLY)
        codec = self._stream.codec_context
        codec.height, codec.width = frame.depth.shape
        codec.pix_fmt, codec.time_base = "gray16le", Fraction(1, 1000)
        self._container = container
        return container
