"""What the window remembers from one run to the next."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_config_path

from recognition.recognizer import DEFAULT_STRANGER_RATE
from sensors.errors import DepthFaceError
from sensors.private_file import private_file

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    dark: bool = True
    mirrored: bool = True
    neutral: bool = False
    model_only: bool = False
    follow: bool = True
    numbers: bool = False
    loop: bool = False
    guests: bool = False
    """Remembered, so that a restart in the middle of an open day does not start storing visitors."""
    learn: bool = False
    stranger_rate: float = DEFAULT_STRANGER_RATE
    recordings_folder: str = ""
    """Empty for DepthFace in the user's videos folder."""
    geometry: str = ""
    """This and the next are Qt's own saved states, in hexadecimal."""
    splitter: str = ""


def settings_path() -> Path:
    return user_config_path("depthface", appauthor=False) / "window.json"


def load_settings(warn: Callable[[str], object] = _log.warning) -> Settings:
    """What is missing or damaged takes its default, but guest mode is on if the file may have said so."""
    try:
        stored = dict(json.loads(settings_path().read_bytes()).items())
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError, AttributeError, RecursionError):
        stored = {}
    defaults = asdict(Settings())
    sound = {key: stored[key] for key in defaults if type(stored.get(key)) is type(defaults[key])}
    # A file that is sound throughout needs no word of guests: version 0.1 wrote none.
    if "guests" not in sound and not (sound and sound == stored):
        sound["guests"] = True
        warn(
            f"The settings in {settings_path()} cannot be read, so guest mode is on and nobody new is "
            "stored. Switch it off to enroll people for good."
        )
    if not 0 < sound.get("stranger_rate", 0) < 1:
        sound["stranger_rate"] = DEFAULT_STRANGER_RATE
    return Settings(**sound)


def save_settings(settings: Settings, warn: Callable[[str], object] = _log.warning) -> None:
    path = settings_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(path) as draft:
            draft.write_text(json.dumps(asdict(settings), indent=1), encoding="utf-8")
    except (OSError, DepthFaceError) as error:
        warn(f"The settings were not saved, so the next start will not have them. {error}")
