"""Every family of cameras. Importing one loads no SDK."""

import re
from collections.abc import Iterator

from sensors.cameras.families import azure_kinect, kinect1, kinect2, realsense
from sensors.cameras.sdk_process.wire import Message

FAMILIES = {module.FAMILY.kind: module.FAMILY for module in (realsense, azure_kinect, kinect2, kinect1)}
"""Of several that are plugged in, the first is opened by default."""
CAMERA_SPEC = re.compile(rf"({'|'.join(FAMILIES)})(?::([^@]*)(?:@(.+))?)?")
"""The kind, which camera of that kind, and the depth mode."""


def survey(kind: str) -> Iterator[Message]:
    """This and `stream` are the jobs of the SDK's process."""
    return FAMILIES[kind].survey()


def stream(kind: str, which: str, mode: str) -> Iterator[Message]:
    return FAMILIES[kind].stream(which, mode)
