"""A model bundle: one folder with everything that was fitted to data, and a manifest. It needs no torch."""

import hashlib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

from safetensors import SafetensorError

from recognition.models import manifest
from recognition.models.manifest import Entry, Manifest
from recognition.models.parts import FITTED_TO, Part
from sensors.errors import DepthFaceError, one_line
from sensors.private_file import private_file

SHIPPED_FOLDER = Path(__file__).parent
MANIFEST = "manifest.json"
# What json, numpy, safetensors and torch raise on a file that is not what it should be.
_UNREADABLE = (
    *(OSError, EOFError, MemoryError, BadZipFile, zlib.error, SafetensorError),
    *(ValueError, TypeError, LookupError, RuntimeError),
)


class BundleError(DepthFaceError):
    """A model bundle is incomplete or damaged, or its files do not fit together."""


@dataclass(frozen=True)
class ModelBundle:
    """Files are checked as they are asked for, so each method needs only its own."""

    folder: Path = SHIPPED_FOLDER

    def path(self, part: str) -> Path:
        """Of a file that is as its stage wrote it, beside the files that it was fitted to."""
        entries, path = self.manifest(), self.folder / part
        if not path.is_file():
            raise self._error(f"is incomplete: it has no {part}; copy it again, or train that part")
        if part not in entries:
            raise self._error(f"is incomplete: {MANIFEST} does not list {part}; train that part again")
        if self._digest(part) != entries[part].sha256:
            raise self._damage(part, f"it is not the file that {MANIFEST} lists")
        for other, digest in entries[part].fitted_to.items():
            if other in entries and entries[other].sha256 != digest:
                raise self.misfit(part, f"was fitted to another {other}")
        return path

    @contextmanager
    def reading(self, part: str) -> Iterator[Path]:
        """Yields the checked path, and turns a failure to parse the file into a BundleError."""
        with self._blaming(part):
            yield self.path(part)

    @contextmanager
    def writing(self, part: str, made_by: Mapping[str, Any]) -> Iterator[BinaryIO]:
        """Yields a file to fill. If the block ends well, it replaces the part and enters the manifest."""
        with self._replacing(part) as file:
            yield file
        self.register(part, made_by)

    def register(self, part: str, made_by: Mapping[str, Any]) -> None:
        """Enter a file that lies in the folder into the manifest, as fitted to the files now beside it."""
        inputs = [other for other in FITTED_TO.get(part, ()) if (self.folder / other).is_file()]
        entry = Entry(self._digest(part), {other: self._digest(other) for other in inputs}, dict(made_by))
        entries = self._entries() | {part: entry}
        with self._replacing(MANIFEST) as file:
            file.write(manifest.serialize({n: e for n, e in entries.items() if (self.folder / n).exists()}))

    def adopt_unlisted(self) -> None:
        """Register the parts that were copied into the folder, so that training can build on them."""
        for part in Part:
            if (self.folder / part).is_file() and part not in self._entries():
                self.register(part, {"note": "found in the folder"})

    def manifest(self) -> Manifest:
        with self._blaming(MANIFEST):
            if not self.folder.is_dir():
                raise self._error("is not a folder; name the one that training wrote")
            if not (self.folder / MANIFEST).is_file():
                raise self._error(f"is incomplete: it has no {MANIFEST}; name a folder that training wrote")
            return manifest.parse((self.folder / MANIFEST).read_bytes())

    def fingerprint(self, *parts: str) -> str:
        """Twelve hex digits that change with the content of any of these files."""
        return hashlib.sha256(b"".join(self.path(part).read_bytes() for part in parts)).hexdigest()[:12]

    def misfit(self, part: str, why: str) -> BundleError:
        """The error for a sound file that does not suit the others. `why` continues its name."""
        return self._error(f"does not fit together: {part} {why}; train that part again")

    def _entries(self) -> Manifest:
        return self.manifest() if (self.folder / MANIFEST).exists() else {}

    def _digest(self, part: str) -> str:
        with self._blaming(part), (self.folder / part).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextmanager
    def _replacing(self, name: str) -> Iterator[BinaryIO]:
        with private_file(self.folder / name) as draft, draft.open("wb") as file:
            draft.chmod(0o644)  # models are for every user of the install
            yield file

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            raise self._damage(name, f"it lacks {one_line(error)}") from error
        except _UNREADABLE as error:
            raise self._damage(name, one_line(error)[:200]) from error

    def _damage(self, name: str, why: str) -> BundleError:
        return self._error(f"has an unusable {name} ({why}); copy it again, or train it again")

    def _error(self, predicate: str) -> BundleError:
        return BundleError(f"The model bundle {self.folder} {predicate}.")


SHIPPED = ModelBundle()
