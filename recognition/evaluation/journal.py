"""The outcome of each probe file as it is done, so that a stopped run resumes. It holds no face."""

import base64
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sized
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from recognition.evaluation.trials import Trial
from sensors.errors import DepthFaceError
from sensors.files.provenance import check_replaceable, marked_json
from sensors.private_file import private_file

JOURNAL_NAME = "progress.jsonl"


class Journal:
    def __init__(
        self, folder: Path, settings: Any, enrolling: Iterable[Path], errors: Sized, force: bool
    ) -> None:
        """An earlier run counts if it had the same settings and enrolled the same files.

        A file during which `errors` grew is not noted, so that it is tried, and reported, again.
        """
        self._path, self._errors = folder / JOURNAL_NAME, errors
        run = json.dumps([settings, [_stamp(path) for path in enrolling]], sort_keys=True, default=str)
        self._header = marked_json({"run": hashlib.sha256(run.encode()).hexdigest()}) + b"\n"
        self.done: dict[str, list[Trial]] = {}
        self._begun = False
        check_replaceable([self._path], overwrite=True)
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            self._begun = file.readline() == self._header
            if not (self._begun or force):
                raise DepthFaceError(
                    f"{folder} holds a stopped run with other settings or files; repeat it, or start anew",
                    option="overwrite",
                )
            for line in file if self._begun else ():
                # A run that is killed may leave half a line.
                with suppress(ValueError, TypeError, KeyError):
                    stamp, records = json.loads(line)
                    self.done[stamp] = [_trial(record) for record in records]

    def has(self, source: Path) -> bool:
        return bool(self.done) and _stamp(source) in self.done

    def trials(self, source: Path, run: Callable[[], list[Trial]]) -> list[Trial]:
        """Those noted for this source as it is now, or else those that `run` gives."""
        if (stamp := _stamp(source)) in self.done:
            return self.done[stamp]
        errors = len(self._errors)
        trials = run()
        if len(self._errors) == errors:
            self._append(json.dumps([stamp, [_record(trial) for trial in trials]]))
        return trials

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _append(self, line: str) -> None:
        if not self._begun:
            with private_file(self._path) as draft:
                draft.write_bytes(self._header)
            self._begun = True
        try:
            with self._path.open("a") as file:
                file.write("\n" + line)
        except OSError as error:
            raise DepthFaceError(
                f"Cannot write {self._path}: {error.strerror}; mend that, and resume."
            ) from error


def _stamp(source: Path) -> str:
    """Changes with a file, or with any file in a folder."""
    try:
        files = sorted(source.iterdir()) if source.is_dir() else [source]
        states = [(os.path.abspath(file), (s := file.stat()).st_size, s.st_mtime_ns) for file in files]  # noqa: PTH100
    except OSError:
        states = []
    return hashlib.sha256(json.dumps([str(source), states]).encode()).hexdigest()


def _record(trial: Trial) -> dict[str, Any]:
    return vars(trial) | {
        "impostor_scores": base64.b64encode(trial.impostor_scores.astype("<f4").tobytes()).decode()
    }


def _trial(record: dict[str, Any]) -> Trial:
    scores = np.frombuffer(base64.b64decode(record.pop("impostor_scores")), "<f4")
    return Trial(**record, impostor_scores=scores)
