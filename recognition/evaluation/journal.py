"""The outcome of each probe file as it is done, so that a stopped run resumes. It holds no face."""

import base64
import hashlib
import json
import os
from collections.abc import Callable, Sequence, Sized
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from recognition.enrollment.person_folders import is_shown
from recognition.evaluation.protocol import PersonFiles
from recognition.evaluation.trials import Trial
from recognition.gallery.gallery import Gallery
from sensors.errors import DepthFaceError
from sensors.files.provenance import check_replaceable, marked_json
from sensors.private_file import private_file

JOURNAL_NAME = "progress.jsonl"


class Journal:
    """An outcome is noted under a stamp of all that it depends on, so a stale one is never found again."""

    def __init__(self, folder: Path, settings: Any, errors: Sized, force: bool) -> None:
        """A file during which `errors` grew is not noted, so that it is tried, and reported, again."""
        self._path, self._errors = folder / JOURNAL_NAME, errors
        self._header = marked_json({"run": _digest(settings)}) + b"\n"
        self._done: dict[str, list[Trial]] = {}
        self._stamps: dict[Path, str] = {}
        self._begun = False
        check_replaceable([self._path], overwrite=True)
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            self._begun = file.readline() == self._header
            if not (self._begun or force):
                raise DepthFaceError(
                    f"{folder} holds a stopped run with other settings; repeat it, or start anew",
                    option="overwrite",
                )
            for line in file if self._begun else ():
                # A run that is killed may leave half a line.
                with suppress(ValueError, TypeError, KeyError):
                    stamp, records = json.loads(line)
                    self._done[stamp] = [_trial(record) for record in records]

    def resume(self, people: Sequence[PersonFiles], gallery: Gallery, intrinsics: str | None) -> list[Path]:
        """The probe files that are still to be tried against this gallery. `intrinsics` may name a file."""
        enrolling = [path for person in people for path in person.enroll]
        probes = [path for person in people for path in person.probes]
        sources = {*enrolling, *probes}

        @cache
        def side_files(folder: Path) -> str:
            """Any other file there may say how a source is read, as `intrinsic.json` does."""
            files = []
            with suppress(OSError):
                files = [file for file in folder.iterdir() if is_shown(file) and file.is_file()]
            others = (file for file in files if file not in sources and file.name != JOURNAL_NAME)
            return _digest(sorted(map(_state, others)))

        def stamp(source: Path) -> str:
            return _state(source) + side_files(source if os.path.isdir(source) else source.parent)  # noqa: PTH112

        enrolled = _digest(
            [gallery.view_digests(), *map(stamp, enrolling), intrinsics and _state(intrinsics)]
        )
        self._stamps = {
            source: _digest([enrolled, stamp(source), person.truth and _state(person.truth)])
            for person in people
            for source in person.probes
        }
        return [source for source in probes if self._stamps[source] not in self._done]

    def trials(self, source: Path, run: Callable[[], list[Trial]]) -> list[Trial]:
        """Those noted for one of the probe files that `resume` was given, or else those that `run` gives."""
        if (stamp := self._stamps[source]) in self._done:
            return self._done[stamp]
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


def _state(path: Path | str) -> str:
    """With the time of the last change of any kind, since a copy may keep the time of modification."""
    with suppress(OSError):
        status = Path(path).stat()
        return f"{os.path.realpath(path)} {path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return str(path)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _record(trial: Trial) -> dict[str, Any]:
    return vars(trial) | {
        "impostor_scores": base64.b64encode(trial.impostor_scores.astype("<f4").tobytes()).decode(),
        "by_cosine": trial.by_cosine and _record(trial.by_cosine),
    }


def _trial(record: dict[str, Any]) -> Trial:
    scores = np.frombuffer(base64.b64decode(record.pop("impostor_scores")), "<f4")
    by_cosine = record.pop("by_cosine")
    return Trial(**record, impostor_scores=scores, by_cosine=by_cosine and _trial(by_cosine))
