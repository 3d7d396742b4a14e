"""depthface gui"""

import json
import logging
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli.options import (
    check_keep_days,
    gallery_option,
    method_options,
    source_options,
    stranger_rate_option,
    visit_options,
)
from app.cli.terminal import say
from recognition.methods import open_bundle
from sensors.errors import DepthFaceError

if TYPE_CHECKING:
    from recognition.tracking.visits import Event


def has_display() -> bool:
    """Qt aborts the whole process where it finds none, so it cannot simply be tried."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in names)


@click.command()
@click.option("--source", metavar="SOURCE", help="What to show.  [default: the first camera, else the demo]")
@click.option("--present", is_flag=True, help="Start in presentation mode.")
@click.option("--guests", is_flag=True, help="Keep new people in memory only, and forget them at the end.")
@click.option("--events", is_flag=True, help="Print a line of JSON for each event, as `watch` does.")
@visit_options
@gallery_option
@stranger_rate_option
@method_options
@source_options
def gui(
    source: str | None,
    present: bool,
    guests: bool,
    events: bool,
    log: Path | None,
    keep_days: int | None,
    label: str | None,
    within: float | None,
    learn: bool,
    gallery_path: Path | None,
    stranger_rate: float | None,
    method: str,
    device: str,
    models: str | None,
    intrinsics: str | None,
    depth_unit_mm: float | None,
    rotation_deg: int | None,
) -> None:
    """Open the window."""
    check_keep_days(keep_days, log)
    if not has_display():
        raise DepthFaceError("There is no display for a window; in a terminal use `depthface identify`.")
    open_bundle(models)
    from app.live.visits import LiveVisits
    from app.window import run_window
    from recognition.tracking.visits import VisitRules
    from sensors.options import SourceOptions

    rules = VisitRules(label or "", within or math.inf, learn)
    # A reader that stalls must not stop the naming.
    with ThreadPoolExecutor(1, "events") as printer:
        status = run_window(
            source,
            gallery=gallery_path,
            method=method,
            device=device,
            models=models,
            stranger_rate=stranger_rate,
            options=SourceOptions(intrinsics, depth_unit_mm, rotation_deg),
            guests=guests,
            present=present,
            visits=LiveVisits(rules, log, keep_days, lambda event: events and printer.submit(_print, event)),
        )
    raise click.exceptions.Exit(status)


def _print(event: "Event") -> None:
    """The window and its log outlast the reader."""
    from app.cli.reports import event_record

    if sys.stdout is None or sys.stdout.closed:
        return
    try:
        say(json.dumps(event_record(event)))
    except (BrokenPipeError, DepthFaceError):
        # The terminal and the window both show this logger's warnings.
        logging.getLogger("recognition").warning("Events are no longer printed, since the output takes none.")
        # Or Python would try the unsent line again as it exits.
        with suppress(OSError):
            sys.stdout.close()
