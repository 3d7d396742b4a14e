"""Every family of cameras: the modules in `families`. Importing one loads no SDK."""

import importlib
import pkgutil
import re
from collections.abc import Iterator

from sensors.cameras import families
from sensors.cameras.family import Family
from sensors.cameras.sdk_process.wire import Message

_FOUND: list[Family] = [
    importlib.import_module(f"{families.__name__}.{module.name}").FAMILY
    for module in pkgutil.iter_modules(families.__path__)
]
FAMILIES = {family.kind: family for family in sorted(_FOUND, key=lambda family: family.rank)}
CAMERA_SPEC = re.compile(rf"({'|'.join(FAMILIES)})(?::([^@]*)(?:@(.+))?)?")
"""The kind, which camera of that kind, and the depth mode."""


def survey(kind: str) -> Iterator[Message]:
    """This and `stream` are the jobs of the SDK's process."""
    return FAMILIES[kind].survey()


def stream(kind: str, which: str, mode: str) -> Iterator[Message]:
    return FAMILIES[kind].stream(which, mode)
