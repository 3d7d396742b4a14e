"""The process in which an SDK runs. Its arguments are MODULE FUNCTION ARGUMENT...

The function is a generator of messages. Standard input brings wishes, and its end asks the job to stop.
Standard error carries tracebacks for the log, and nothing else.
"""

import faulthandler
import importlib
import json
import os
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from sensors.cameras.sdk_process.failure_log import describe
from sensors.cameras.sdk_process.wire import WISHES, Message, report, send
from sensors.errors import CameraError, CameraProblem, SourceError, one_line

_ORPHAN_GRACE_S = 2.0


def main(module: str, function: str, *arguments: str) -> None:
    # SDKs print to standard output and error, so the pipes move to descriptors that they do not know.
    from_parent, to_parent = os.dup(0), os.fdopen(os.dup(1), "wb")
    tracebacks = os.dup(2)
    faulthandler.enable(tracebacks)
    with Path(os.devnull).open("r+b") as nothing:
        for descriptor in (0, 1, 2):
            os.dup2(nothing.fileno(), descriptor)
    stop = threading.Event()
    threading.Thread(target=_await_parent, args=(from_parent, stop), daemon=True).start()
    last = Message({"end": True})
    try:
        job = getattr(importlib.import_module(f"sensors.cameras.{module}"), function)
        send(to_parent, Message({"loaded": True}))
        with closing(job(*arguments)) as messages:
            for message in messages:
                if stop.is_set():
                    break
                send(to_parent, message)
    except Exception as error:
        last = _failure(error)
        if _needs_traceback(error):
            reads_file = function == "play"
            os.write(tracebacks, describe(error, with_text=not reads_file).encode(errors="replace"))
    with suppress(OSError):
        send(to_parent, last)
    # An SDK's destructors are one more place where it can hang.
    os._exit(0)


def _failure(error: Exception) -> Message:
    if isinstance(error, CameraError):
        return report(error)
    if isinstance(error, SourceError):
        return Message({"error": str(error)})
    return Message({"fault": f"failed ({one_line(error)})"})


def _needs_traceback(error: Exception) -> bool:
    """Not where the message is the whole story, and ends in a command to copy."""
    if isinstance(error, CameraError) and error.problem in (
        CameraProblem.NO_SDK,
        CameraProblem.NO_PERMISSION,
    ):
        return False
    return not isinstance(error, SourceError) or error.__cause__ is not None


def _await_parent(pipe: int, stop: threading.Event) -> None:
    """A parent that was killed cannot kill us in turn, and we would keep the camera busy for ever."""
    with suppress(ValueError):  # it died in the middle of a line
        for line in os.fdopen(pipe, "rb"):
            WISHES.update(json.loads(line))
    stop.set()
    time.sleep(_ORPHAN_GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
