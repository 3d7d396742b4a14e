"""Which cameras and SDKs this machine has."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sensors.cameras import usb
from sensors.cameras.family import REPLUG, Family
from sensors.cameras.registry import FAMILIES
from sensors.cameras.sdk_process.parent import SdkProcess
from sensors.errors import SourceError

_ANSWER_S = 20.0
"""The slowest sound answer is the search for RealSense cameras on Ethernet, which listens for 5 s."""


@dataclass(frozen=True)
class FoundCamera:
    spec: str
    """What `open_source` takes."""
    model: str
    link: str = ""


@dataclass(frozen=True)
class Survey:
    """What there is of one family."""

    family: Family
    sdk_version: str
    """Empty if the SDK does not load."""
    cameras: tuple[FoundCamera, ...]
    """Those that the SDK lists or, failing that, those that are plugged in."""
    problem: str
    """The cause and remedy, if the SDK or the cameras cannot be used."""


class CameraSearch:
    """Each question starts the SDKs, which takes a moment: a window should ask from another thread."""

    def __init__(self) -> None:
        self._running: set[SdkProcess] = set()
        self._interrupted = False

    def surveys(self) -> list[Survey]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._survey, FAMILIES.values()))

    def cameras(self) -> list[FoundCamera]:
        return [camera for survey in self.surveys() for camera in survey.cameras]

    def first_camera(self) -> str | None:
        """The camera to open by default. An unusable one counts too, so that its problem is seen."""
        surveys = sorted(self.surveys(), key=lambda survey: bool(survey.problem))
        return next((survey.family.kind for survey in surveys if survey.cameras), None)

    def interrupt(self) -> None:
        """From another thread: stop waiting for any SDK, now and from now on."""
        self._interrupted = True
        for process in self._running.copy():
            process.interrupt()

    def _survey(self, family: Family) -> Survey:
        kind, version, cameras, problem = family.kind, "", [], ""
        plugged = [FoundCamera(kind, camera.model, camera.link) for camera in usb.plugged_in(family.usb)]
        with SdkProcess(kind, REPLUG if plugged else "try again", ("registry", "survey", kind)) as process:
            self._running.add(process)
            try:
                while not self._interrupted and (message := process.receive(_ANSWER_S)):
                    if "version" in message.fields:
                        version = message.fields["version"]
                    else:
                        cameras.append(FoundCamera(**message.fields))
            except SourceError as error:
                problem = str(error)
            finally:
                self._running.remove(process)
        return Survey(family, version, tuple(cameras or plugged), problem)
