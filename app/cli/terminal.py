"""Lines and progress bars. Results go to standard output, everything else to standard error."""

import logging
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from recognition.gallery.names import spelled_out
from sensors.errors import DepthFaceError

Item = TypeVar("Item")
_FLAGS = {"depth_unit_mm": "--depth-unit", "overwrite": "--force"}
"""The options whose flag is not their name in Python."""


def say(line: str, err: bool = False) -> None:
    """One line, with any control character of a file name spelled out so that the terminal cannot obey it."""
    from tqdm import tqdm

    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        tqdm.write(spelled_out(line).encode(encoding, "backslashreplace").decode(encoding), file=stream)
        stream.flush()
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except OSError as error:
        raise DepthFaceError(f"Cannot write the output: {error.strerror}; send it elsewhere.") from error


def say_error(error: DepthFaceError) -> None:
    """With the flag for the option that its remedy refers to."""
    line = f"Error: {error}"
    if error.option:
        flag = _FLAGS.get(error.option, "--" + error.option.replace("_", "-"))
        line = f"{line.removesuffix('.')} (use {flag})"
    say(line, err=True)


def progress(items: Iterable[Item], **style: Any) -> Iterable[Item]:
    """A bar that shows only on a terminal, and only once the work has proved long."""
    from tqdm import tqdm

    return tqdm(items, disable=None, leave=False, delay=0.5, **style)


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """A warning that finds no room, as on a full disk, must not end what it is about."""
        with suppress(BrokenPipeError, DepthFaceError):
            say(f"Warning: {record.getMessage()}", err=True)
