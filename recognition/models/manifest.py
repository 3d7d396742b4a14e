"""A bundle's manifest.json: which files belong to it, and how each was made."""

import json
from dataclasses import asdict, dataclass
from typing import Any

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    sha256: str
    fitted_to: dict[str, str]
    """The SHA-256 of each file that this one depends on."""
    made_by: dict[str, Any]
    """The training run's options and the stage's settings. For people to read; the product does not."""


Manifest = dict[str, Entry]
"""By file name."""


def parse(text: bytes) -> Manifest:
    match json.loads(text):
        case {"format": number} if number != FORMAT:
            raise ValueError(f"it has format {number!r}, and this version reads format {FORMAT}")
        case {"format": _, "files": dict(files)}:
            return {name: Entry(e["sha256"], dict(e["fitted_to"]), e["made_by"]) for name, e in files.items()}
    raise ValueError("it lists no files")


def serialize(manifest: Manifest) -> bytes:
    files = {name: asdict(entry) for name, entry in sorted(manifest.items())}
    return (json.dumps({"format": FORMAT, "files": files}, indent=2) + "\n").encode()
