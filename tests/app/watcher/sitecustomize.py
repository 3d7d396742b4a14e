"""On a process's path, this notes each use of a socket, which it also stops, and each unpickled class."""

import os
import sys
from pathlib import Path


def watch(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        note(event)
        raise RuntimeError(f"{event} is not allowed")
    if event == "pickle.find_class":
        # numba keeps the machine code that it compiles as pickles, beside Python's own bytecode.
        caller = sys._getframe(1).f_globals["__name__"]
        if not caller.startswith("numba."):
            note(f"{event} {caller}")


def note(line):
    with Path(os.environ["WATCHER_NOTES"]).open("a") as notes:
        print(line, file=notes)


sys.addaudithook(watch)
