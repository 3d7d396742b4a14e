"""Runs an SDK where it can be killed: they can hold the GIL for seconds, crash, or never return."""

import json
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import suppress
from typing import Any, Self

from sensors.cameras.sdk_process import failure_log
from sensors.cameras.sdk_process.wire import Message, receive
from sensors.errors import CameraError, CameraProblem, SourceError

_BACKLOG_MESSAGES = 15
"""Half a second of frames: rides out a busy moment, and bounds how stale a slow reader's frames get."""
_LOAD_S = 120.0
"""For Python and our own modules, which on a busy computer take longer than any SDK is given to answer."""
_STOP_GRACE_S = 0.4
_PIPE_BYTES = 2**20
"""A whole frame in one read. In 64 kB pieces, each would wait its turn for the GIL."""


class SdkProcess:
    """One generator function of a module in `sensors.cameras`, running in a child.

    If the reader falls behind, a `live` job's oldest messages are dropped and any other job waits.
    """

    def __init__(self, subject: str, remedy: str, job: tuple[str, ...], live: bool = False) -> None:
        self._subject, self._remedy, self._live = subject, remedy, live
        self._backlog: deque[Message] = deque(maxlen=_BACKLOG_MESSAGES)
        self._changed = threading.Condition()
        self._interrupted = self._loaded = False
        # A file's path may name a person.
        self._job_name = " ".join(job[: 2 if job[1] == "play" else 3])
        # Unlike a pipe, a file needs no thread to drain it.
        self._tracebacks = tempfile.TemporaryFile()  # noqa: SIM115 - closed in `close`
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sensors.cameras.sdk_process.child", *job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._tracebacks,
            pipesize=_PIPE_BYTES,
            start_new_session=True,  # Ctrl-C is for the parent, which then stops us in order
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._reader = threading.Thread(target=self._read, name="sdk-reader", daemon=True)
        self._reader.start()

    def receive(self, timeout_s: float) -> Message | None:
        """The next message, or None at the job's end or after `interrupt`. Raises the job's error."""
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._loaded or self._backlog or self._interrupted, _LOAD_S
            ):
                raise CameraError(
                    CameraProblem.STALLED,
                    f"{self._subject}: the computer was too busy to start the SDK in {_LOAD_S:g} s; "
                    "close other programs and try again",
                )
            if not self._changed.wait_for(lambda: self._backlog or self._interrupted, timeout_s):
                raise self._fault(CameraProblem.STALLED, f"gave no answer for {timeout_s:g} s")
            if self._interrupted:
                return None
            message = self._backlog.popleft()
            self._changed.notify_all()
        match message.fields:
            case {"error": text, "problem": problem}:
                raise CameraError(CameraProblem(problem), text + self._log())
            case {"error": text}:
                raise SourceError(text + self._log())
            case {"fault": what}:
                raise self._fault(CameraProblem.SDK_FAILED, what)
            case {"end": _}:
                return None
        return message

    def wish(self, wishes: dict[str, Any]) -> None:
        """Update the job's `WISHES`. One that has ended has no use for them."""
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(wishes).encode() + b"\n")
            self._process.stdin.flush()

    def interrupt(self) -> None:
        with self._changed:
            self._interrupted = True
            self._changed.notify_all()

    def close(self) -> None:
        """Let the job stop its camera properly, but not for long."""
        assert self._process.stdin
        self.interrupt()
        with suppress(OSError):  # a wish that the job did not live to read
            self._process.stdin.close()
        if self._live:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_GRACE_S)
        self._process.kill()
        # A process stuck in a USB driver outlives even a kill.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_GRACE_S)
        self._reader.join(_STOP_GRACE_S)
        self._tracebacks.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _fault(self, problem: CameraProblem, what: str) -> CameraError:
        return CameraError(problem, f"{self._subject}: the SDK {what}; {self._remedy}{self._log()}")

    def _log(self) -> str:
        """Keeps the child's traceback, if it left one. Returns the words that say where."""
        try:
            self._tracebacks.seek(0)
            details = self._tracebacks.read().decode(errors="replace")
        except ValueError:  # closed from another thread
            return ""
        path = details and failure_log.append(self._job_name, details)
        return f" (details for a bug report are in {path})" if path else ""

    def _read(self) -> None:
        assert self._process.stdout
        cause_of_crash = None
        with self._process.stdout as pipe, suppress(ValueError):
            while True:
                match (message := receive(pipe)).fields:
                    case {"loaded": _}:
                        with self._changed:
                            self._loaded = True
                            self._changed.notify_all()
                    case {"if_it_crashes": cause}:
                        cause_of_crash = cause
                    case _:
                        self._keep(message)
        self._keep(Message(cause_of_crash or {"fault": "crashed"}))

    def _keep(self, message: Message) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._live or self._interrupted or len(self._backlog) < _BACKLOG_MESSAGES
            )
            self._backlog.append(message)
            self._changed.notify_all()
