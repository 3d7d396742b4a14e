"""The log of SDK failures, made to be attached to a bug report: it holds no names and no depth."""

import re
import sys
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_log_path

from sensors.errors import DepthFaceError
from sensors.private_file import private_file

_MAX_CHARACTERS = 200_000
_DATA = re.compile(r"\[[^\]]*\d[, ]\s*\d.*\]|\bb['\"].*['\"]", re.DOTALL)
"""Arrays and bytes: pybind11 quotes a call's arguments in its errors, and they may be pixels."""


def log_path() -> Path:
    return user_log_path("depthface", appauthor=False) / "sdk.log"


def describe(error: BaseException, with_text: bool) -> str:
    """The traceback of an error and its causes. Their text may name a file, and so a person."""
    cause = error.__cause__ or error.__context__
    text = _DATA.sub("[data]", str(error)) if with_text else "[text left out]"
    return (
        (describe(cause, with_text) if cause else "")
        + "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(error.__traceback__))
        + f"{type(error).__name__}: {text}\n"
    )


def append(job: str, details: str) -> Path | None:
    """Returns the log's path, unless it cannot be written. The oldest entries make room."""
    path = log_path()
    entry = f"{job} on {sys.platform}, Python {sys.version.split()[0]}\n{details.strip()}\n\n"
    # The home folder is usually named after its owner.
    entry = re.sub(rf"{re.escape(str(Path.home()))}(?=[\\/])", "~", entry)
    # Addresses differ from run to run, which would make a repeated failure look new.
    entry = re.sub(r" 0x[0-9a-f]{12,}", "", entry)
    with suppress(OSError, DepthFaceError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        log = path.read_text("utf-8", "replace") if path.exists() else ""
        # The window tries a failing camera again every second.
        if not log.endswith(entry):
            log += f"{datetime.now():%Y-%m-%d %H:%M:%S} {entry}"
            with private_file(path) as draft:
                draft.write_text(log[-_MAX_CHARACTERS:], "utf-8", "replace")
        return path
    return None
