"""Which cameras and SDKs this machine has."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sensors.cameras import usb
from sensors.cameras.camera import REPLUG
from sensors.cameras.sdk_process import SdkProcess
from sensors.errors import SourceError

KINDS = ("realsense", "kinect")
_ANSWER_S = 5.0


@dataclass(frozen=True)
class FoundCamera:
    spec: str
    """What `open_source` takes."""
    model: str
    link: str = ""


@dataclass(frozen=True)
class Survey:
    """One kind of camera."""

    kind: str
    sdk_version: str
    """Empty if the SDK does not load."""
    cameras: tuple[FoundCamera, ...]
    """Those that the SDK lists or, failing that, those that are plugged in."""
    problem: str
    """The cause and remedy, if the SDK or the cameras cannot be used."""


def survey_cameras() -> list[Survey]:
    """Starts each SDK, which takes a moment: a window should call this from another thread."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_survey, KINDS))


def first_camera() -> str | None:
    """The camera to open by default. An unusable one counts too, so that its problem is seen."""
    surveys = sorted(survey_cameras(), key=lambda survey: bool(survey.problem))
    return next((survey.kind for survey in surveys if survey.cameras), None)


def _survey(kind: str) -> Survey:
    version, cameras, problem = "", [], ""
    try:
        with SdkProcess(kind, REPLUG, (kind, "survey")) as process:
            while message := process.receive(_ANSWER_S):
                if "version" in message.fields:
                    version = message.fields["version"]
                else:
                    cameras.append(FoundCamera(**message.fields))
    except SourceError as error:
        problem = str(error)
    cameras = cameras or [FoundCamera(kind, camera.model, camera.link) for camera in usb.plugged_in(kind)]
    return Survey(kind, version, tuple(cameras), problem)
