"""What the window remembers from one run to the next."""

import json
import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from platformdirs import user_config_path

from recognition.recognizer import DEFAULT_STRANGER_RATE
from sensors.errors import DepthFaceError, one_line
from sensors.private_file import private_file

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    dark: bool = True
    mirrored: bool = True
    neutral: bool = False
    follow: bool = True
    numbers: bool = False
    loop: bool = False
    guests: bool = False
    """Remembered, so that a restart in the middle of an open day does not start storing visitors."""
    stranger_rate: float = DEFAULT_STRANGER_RATE
    recordings_folder: str = ""
    """Empty for DepthFace in the user's videos folder."""
    geometry: str = ""
    """This and the next are Qt's own saved states, in hexadecimal."""
    splitter: str = ""


def settings_path() -> Path:
    return user_config_path("depthface", appauthor=False) / "window.json"


def load_settings() -> Settings:
    """Whatever is missing or damaged takes its default: no settings file may keep the window shut."""
    try:
        stored = dict(json.loads(settings_path().read_bytes()))
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError, TypeError) as error:
        _log.warning("%s cannot be read (%s); using the defaults.", settings_path(), one_line(error))
        return Settings()
    defaults = asdict(Settings())
    settings = Settings(
        **{key: stored[key] for key in defaults if type(stored.get(key)) is type(defaults[key])}
    )
    return (
        settings if 0 < settings.stranger_rate < 1 else replace(settings, stranger_rate=DEFAULT_STRANGER_RATE)
    )


def save_settings(settings: Settings) -> None:
    path = settings_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(path) as draft:
            draft.write_text(json.dumps(asdict(settings), indent=1), encoding="utf-8")
    except (OSError, DepthFaceError) as error:
        _log.warning("The window's settings were not saved: %s", error)
