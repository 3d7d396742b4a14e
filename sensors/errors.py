"""Errors that are the user's to mend, as opposed to bugs."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path


class DepthFaceError(Exception):
    """Its text is one line that names the cause and the remedy, fit to show as it is."""

    def __init__(self, message: str = "", *, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
        """The parameter that the remedy refers to, such as `overwrite`, by its name in Python."""


class SourceError(DepthFaceError):
    """A camera or file cannot give depth frames."""


class FrameError(SourceError, ValueError):
    """Pixels, intrinsics or a depth unit that no depth camera gives."""


class RecordingError(DepthFaceError):
    """Frames cannot be written."""


class CameraProblem(StrEnum):
    NO_SDK = "no_sdk"
    NO_CAMERA = "no_camera"
    NO_PERMISSION = "no_permission"
    BUSY = "busy"
    MODE_REFUSED = "mode_refused"
    STALLED = "stalled"
    UNPLUGGED = "unplugged"
    SDK_FAILED = "sdk_failed"


class CameraError(SourceError):
    """A camera gives no frames now, but may when it is opened again."""

    def __init__(self, problem: CameraProblem, message: str) -> None:
        super().__init__(message)
        self.problem = problem


def one_line(error: BaseException) -> str:
    """A library's own words for what went wrong."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__


@contextmanager
def reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Turns what a parser raises on an unreadable or damaged file into a SourceError."""
    failures: tuple[type[Exception], ...] = (OSError, ValueError, EOFError, *damage)
    try:
        yield
    except DepthFaceError:
        raise
    except PermissionError as error:
        raise SourceError(f"{path}: no permission to read it; ask its owner for access") from error
    except failures as error:
        raise SourceError(
            f"{path}: damaged, cut short or not {kind} ({one_line(error)}); copy or export it again"
        ) from error
