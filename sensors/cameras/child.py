"""The process in which an SDK runs: `python -m sensors.cameras.child MODULE FUNCTION ARGUMENT...`.

The function is a generator of messages. It is asked to stop by the end of standard input.
"""

import importlib
import os
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from sensors.cameras.wire import Message, send
from sensors.errors import CameraError, SourceError, one_line

_ORPHAN_GRACE_S = 2.0


def main(module: str, function: str, *arguments: str) -> None:
    # SDKs print to standard output, so the pipes move to descriptors that they do not know.
    from_parent, to_parent = os.dup(0), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    stop = threading.Event()
    threading.Thread(target=_await_parent, args=(from_parent, stop), daemon=True).start()
    last = Message({"end": True})
    try:
        job = getattr(importlib.import_module(f"sensors.cameras.{module}"), function)
        with closing(job(*arguments)) as messages:
            for message in messages:
                if stop.is_set():
                    break
                send(to_parent, message)
    except CameraError as error:
        last = Message({"error": str(error), "problem": error.problem})
    except SourceError as error:
        last = Message({"error": str(error)})
    except Exception as error:
        last = Message({"fault": f"failed ({one_line(error)})"})
    with suppress(OSError):
        send(to_parent, last)
    # An SDK's destructors are one more place where it can hang.
    os._exit(0)


def _await_parent(pipe: int, stop: threading.Event) -> None:
    """A parent that was killed cannot kill us in turn, and we would keep the camera busy for ever."""
    os.read(pipe, 1)
    stop.set()
    time.sleep(_ORPHAN_GRACE_S)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
