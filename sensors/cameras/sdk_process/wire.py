"""What an SDK's process tells its parent: a line of JSON, followed by a frame's pixels if it has one."""

import json
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from sensors.errors import CameraError
from sensors.files.calibration import Calibration
from sensors.frame import DepthFrame

WISHES: dict[str, Any] = {}
"""In the SDK's process: what the parent has last asked for under each key. A job may heed it."""


@dataclass(frozen=True)
class Message:
    fields: dict[str, Any] = field(default_factory=dict)
    frame: DepthFrame | None = None


def report(error: CameraError) -> Message:
    return Message({"error": str(error), "problem": error.problem})


def if_it_crashes(error: CameraError | None) -> Message:
    """For a job to yield before a call that fails by ending the process, and with None after it."""
    return Message({"if_it_crashes": error and report(error).fields})


def send(pipe: IO[bytes], message: Message) -> None:
    frame = message.frame
    about_frame = frame and (Calibration.of(frame).to_json(), frame.timestamp_s, frame.origin)
    pipe.write(json.dumps([message.fields, about_frame]).encode() + b"\n")
    if frame:
        pipe.write(frame.depth.data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Message:
    """Raises ValueError when the sender has gone, even in the middle of a message."""
    fields, about_frame = json.loads(pipe.readline())
    if about_frame is None:
        return Message(fields)
    calibration = Calibration.from_json(about_frame[0])
    height, width = calibration.intrinsics.height, calibration.intrinsics.width
    depth = np.frombuffer(pipe.read(2 * height * width), np.uint16).reshape(height, width)
    return Message(fields, calibration.frame(depth, *about_frame[1:]))
