"""New files that only their owner can read: a depth image of a face is biometric data."""

import os
from io import FileIO
from pathlib import Path


def create_private(path: Path) -> FileIO:
    """An unbuffered new file, whose `write` may take less than it is given. It fails if the name is taken."""
    return FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))
