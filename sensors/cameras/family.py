"""What the rest of the program knows of a family of cameras, and the failures that all of them have."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sensors.cameras import usb
from sensors.cameras.sdk_process.wire import Message
from sensors.errors import CameraError, CameraProblem, SourceError

REPLUG = "unplug the camera and plug it in again, straight into a USB 3 port"
FIRST_FRAME_MS = 5000
NEXT_FRAME_MS = 2000


@dataclass(frozen=True)
class Family:
    kind: str
    """How its sources begin."""
    title: str
    name: str
    """What messages call one of its cameras."""
    sdk: str
    usb: usb.UsbMatch
    survey: Callable[[], Iterator[Message]]
    """In the SDK's process: yields its `version`, then the `spec`, `model` and `link` of each camera."""
    stream: Callable[[str, str], Iterator[Message]]
    """In the SDK's process, given which camera and mode: yields frames with `number`, `mode` and `link`."""
    near_limit: str
    """In words, for the manual. Frames carry the number."""
    modes: Mapping[str, str] = field(default_factory=dict)
    """Each fixed mode's size and rate by its name, the default first."""
    selector: str = "INDEX"
    needs_usb3: bool = True
    plugging: str = "plug in both its power supply and a USB 3 cable"
    viewer: str = ""
    """The SDK's own program, which is the likeliest to be holding the camera."""

    @property
    def syntax(self) -> str:
        return f"{self.kind}[:{self.selector}]"

    def index(self, text: str) -> int:
        if text and not text.isdecimal():
            raise SourceError(f"{self.name}s are numbered from 0, not {text}; `depthface devices` lists them")
        return int(text or 0)

    def mode(self, text: str) -> str:
        for name in self.modes:
            if text.lower() in ("", name.lower()):
                return name
        raise SourceError(f"A {self.name} has no mode {text}; use one of {', '.join(self.modes)}")

    def model_and_link(self, default_model: str) -> tuple[str, str]:
        """For an SDK that tells neither. Its numbering is not the system's, so all cameras must agree."""
        seen = {(camera.model, camera.link) for camera in usb.plugged_in(self.usb)}
        return seen.pop() if len(seen) == 1 else (default_model, "")

    def listing(self, count: int, default_model: str) -> Iterator[Message]:
        """The part of a survey that lists numbered cameras."""
        usb.check_access(self.usb)
        model, link = self.model_and_link(default_model)
        for index in range(count):
            yield Message({"spec": f"{self.kind}:{index}", "model": model, "link": link})

    def check_present(self, index: int, count: int) -> None:
        if index < count:
            return
        usb.check_access(self.usb)
        others = f"{self.kind}:0" + (f" to {self.kind}:{count - 1}" if count > 1 else "")
        raise CameraError(
            CameraProblem.NO_CAMERA,
            f"There is no {self.name} {index}; use {others}"
            if count
            else f"No {self.name} is connected; {self.plugging}",
        )

    def not_opened(self, model: str) -> CameraError:
        """Why a camera that is listed does not open."""
        usb.check_access(self.usb)
        return CameraError(
            CameraProblem.BUSY,
            f"The {model} is in use; close {self.viewer} or whichever other program has it",
        )


def went_silent(model: str, unplugged: bool) -> CameraError:
    if unplugged:
        return CameraError(CameraProblem.UNPLUGGED, f"The {model} was unplugged; plug it in again")
    return CameraError(
        CameraProblem.STALLED, f"The {model} sends no frames; check its power supply, then {REPLUG}"
    )


class FrameCounter:
    """Numbers the frames of an SDK that does not, in which a dropped one shows only as a gap in time."""

    def __init__(self, fps: float) -> None:
        self._fps, self._number = fps, 0
        self._last_s: float | None = None

    def number(self, time_s: float) -> int:
        self._number += 1 if self._last_s is None else max(round((time_s - self._last_s) * self._fps), 1)
        self._last_s = time_s
        return self._number


class Patience:
    """How long to wait for a frame, where the SDK's own wait may end without one."""

    def __init__(self) -> None:
        self._until_s = time.monotonic() + FIRST_FRAME_MS / 1000

    @property
    def left_ms(self) -> int:
        return max(round(1000 * (self._until_s - time.monotonic())), 0)

    def renew(self) -> None:
        self._until_s = time.monotonic() + NEXT_FRAME_MS / 1000
