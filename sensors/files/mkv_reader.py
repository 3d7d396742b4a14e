"""Reads our `.mkv` recordings and the Azure Kinect's, with no camera SDK."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from sensors.errors import SourceError, one_line, reading
from sensors.files.calibration import Calibration
from sensors.files.kinect_calibration import KINECT_MODES, kinect_calibration
from sensors.files.limits import check_frame_size
from sensors.files.writers.mkv import CALIBRATION_TAG, FRAME_NOTE, ffmpeg_url, pixel_checksum
from sensors.frame import DepthFrame
from sensors.source import DepthSource

_END_SLACK_S = 0.5
"""A Kinect's other tracks may run on a little after its depth."""


class MkvRecording(DepthSource):
    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        with self._open() as container:
            try:
                self._stream_index, self._calibration = _describe(container)
            except ValueError as error:
                raise SourceError(f"{path}: {one_line(error)}") from error
            # A recording that was cut off while it was made has no duration, and ends where it ends.
            self._stated_duration_s = (container.duration or 0) / av.time_base
        intrinsics = self._calibration.intrinsics
        check_frame_size(path, intrinsics.width, intrinsics.height)

    def __iter__(self) -> Iterator[DepthFrame]:
        return self.frames_from(-math.inf)

    def timeline_s(self) -> tuple[float, float] | None:
        with self._open() as container:
            if (first := next(self._packets(container), None)) is None:
                return None
            last_s = _timestamp_s(first)
            if self._stated_duration_s:
                container.seek(int(self._stated_duration_s * av.time_base))
            for packet in self._packets(container):
                last_s = _timestamp_s(packet)
            return _timestamp_s(first), last_s

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        reached_s, damaged = None, 0
        with self._open() as container:
            if math.isfinite(timestamp_s) and (first := next(self._packets(container), None)):
                position_s = _position_s(first) + timestamp_s - _timestamp_s(first)
                container.seek(int(max(position_s - 0.002, 0) * av.time_base))
            for packet in self._packets(container):
                reached_s = _position_s(packet)
                if _timestamp_s(packet) < timestamp_s:
                    continue
                if frame := self._decode(packet):
                    yield frame
                else:
                    damaged += 1
        if reached_s is None:
            raise SourceError(f"{self._path}: holds no whole depth frame; copy or record it again")
        if reached_s < self._stated_duration_s - _END_SLACK_S:
            raise SourceError(
                f"{self._path}: cut short at {reached_s:.1f} of {self._stated_duration_s:.1f} s; "
                "copy it again"
            )
        if damaged:
            raise SourceError(f"{self._path}: skipped {damaged} damaged frames; copy it again")

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        with (
            reading(self._path, "a Matroska file", av.FFmpegError),
            av.open(ffmpeg_url(self._path), "r", "matroska") as container,
        ):
            yield container

    def _packets(self, container: InputContainer) -> Iterator[av.Packet]:
        return (packet for packet in container.demux(container.streams[self._stream_index]) if packet.size)

    def _decode(self, packet: av.Packet) -> DepthFrame | None:
        try:
            (picture,) = packet.decode()
            depth = picture.to_ndarray()
            frame = self._calibration.frame(depth, _timestamp_s(packet), self.name)
        except (av.FFmpegError, ValueError):
            return None
        note = _note(packet)
        return frame if note is None or note[1] == pixel_checksum(frame.depth) else None


def _describe(container: InputContainer) -> tuple[int, Calibration]:
    """Which stream holds depth, and how to measure in it."""
    for stream in container.streams.video:
        if CALIBRATION_TAG in container.metadata:
            return stream.index, Calibration.from_json(json.loads(container.metadata[CALIBRATION_TAG]))
        if stream.metadata.get("title") == "DEPTH":
            mode = KINECT_MODES.get(stream.metadata.get("K4A_DEPTH_MODE", ""))
            attached = [file for file in container.streams.attachments if file.name == "calibration.json"]
            if not (mode and attached):
                raise ValueError("its depth mode or calibration is missing; record it again with k4arecorder")
            return stream.index, kinect_calibration(attached[0].data, mode)
    raise ValueError("holds no calibrated depth; use a recording made by DepthFace or by k4arecorder")


def _note(packet: av.Packet) -> tuple[float, int] | None:
    """The exact time and the checksum that our recorder adds."""
    note = packet.get_sidedata("matroska_block_additional")
    return FRAME_NOTE.unpack(bytes(note))[1:] if note.data_size == FRAME_NOTE.size else None


def _position_s(packet: av.Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)


def _timestamp_s(packet: av.Packet) -> float:
    return note[0] if (note := _note(packet)) else _position_s(packet)
