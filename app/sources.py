"""Every kind of SOURCE, the demo included."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sensors import opening
from sensors.errors import SourceError
from sensors.options import SourceOptions
from sensors.source import DepthSource

DEMO = "demo"


def open_source(
    spec: str | Path,
    options: SourceOptions | None = None,
    on_bad_file: Callable[[SourceError], None] | None = None,
) -> DepthSource:
    """As `sensors.opening.open_source`, which knows no head shapes, for the demo or to search a scan."""
    if spec == DEMO:
        from app.demo.cast import demo_source

        return demo_source()
    return opening.open_source(spec, options or SourceOptions(), on_bad_file, _search_scan)


def _search_scan(*arguments: Any) -> list[Any]:
    from recognition.scan_search import find_faces

    return find_faces(*arguments)


def is_live(spec: str) -> bool:
    """Whether this names a camera, which can be told without waking it."""
    return spec == DEMO or opening.is_camera(spec)
