"""The folder that an adapted bundle is written to, with a stopped run's work inside it."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from recognition.models.bundle import MANIFEST, SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.training.adaptation.outcome import Outcome
from recognition.training.adaptation.people import MeasuredPerson
from sensors.errors import DepthFaceError
from sensors.files.provenance import is_marked, marked_json
from sensors.private_file import private_file

REPORT_NAME = "adaptation.json"
_WORK_NAME, _OUTCOME_NAME = "unfinished-training", "outcome.json"


class Workspace:
    """Everything in it is for its owner only. It holds models and rendered scenes, and none of the frames."""

    def __init__(self, folder: Path, base: ModelBundle, force: bool) -> None:
        self._folder, self._base, self._work = folder, base, folder / _WORK_NAME
        if folder.resolve() in (base.folder.resolve(), SHIPPED.folder.resolve()):
            raise DepthFaceError(f"{folder} is the bundle that is being adapted; choose another place.")
        if taken := [name for name in (*Part, MANIFEST, REPORT_NAME) if (folder / name).exists()]:
            if not is_marked(folder / REPORT_NAME):
                raise DepthFaceError(
                    f"{folder / taken[0]} was not written by this command, so it is never overwritten; "
                    "choose another place."
                )
            if not force and (folder / MANIFEST).exists():
                raise DepthFaceError(f"{folder} holds a bundle; choose another place", option="overwrite")

    def begin(self, people: Iterable[MeasuredPerson], settings: object) -> Path:
        """The folder of this run's work. Only a run with the same frames, bundle and settings shares it."""
        digest = hashlib.sha256(repr((self._base.manifest(), settings)).encode())
        for person in people:
            for view in person.views:
                digest.update(
                    view.head.depth.tobytes() + repr((view.head.intrinsics, view.head.unit_mm)).encode()
                )
            digest.update(b"next")
        self._run = self._work / digest.hexdigest()[:16]
        self._work.mkdir(mode=0o700, exist_ok=True)
        self._run.mkdir(mode=0o700, exist_ok=True)
        return self._run

    def draft(self, step: str, start: ModelBundle) -> ModelBundle:
        """A fresh copy of a bundle for a step to change."""
        (self._run / step).mkdir(mode=0o700, exist_ok=True)
        _copy(start, self._run / step)
        return ModelBundle(self._run / step)

    def finished(self, step: str) -> tuple[ModelBundle, Outcome] | None:
        if not (path := self._run / step / _OUTCOME_NAME).exists():
            return None
        return ModelBundle(path.parent), Outcome(**json.loads(path.read_bytes()))

    def note(self, step: str, outcome: Outcome) -> None:
        with private_file(self._run / step / _OUTCOME_NAME) as draft:
            draft.write_text(json.dumps(vars(outcome)))

    def publish(self, bundle: ModelBundle, report: dict[str, object]) -> None:
        # The mark comes first and the manifest last, so that a run that is stopped here can be repeated.
        with private_file(self._folder / REPORT_NAME) as draft:
            draft.write_bytes(marked_json(report, indent=1))
        (self._folder / MANIFEST).unlink(missing_ok=True)
        _copy(bundle, self._folder)
        shutil.rmtree(self._work)


def _copy(bundle: ModelBundle, folder: Path) -> None:
    for name in (*(part for part in Part if (bundle.folder / part).is_file()), MANIFEST):
        with private_file(folder / name) as draft:
            shutil.copyfile(bundle.folder / name, draft)
