"""depthface gui"""

import os
import sys
from pathlib import Path

import click

from app.cli.options import gallery_option, method_options, source_options, stranger_rate_option
from recognition.methods import open_bundle
from sensors.errors import DepthFaceError


def has_display() -> bool:
    """Qt aborts the whole process where it finds none, so it cannot simply be tried."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in names)


@click.command()
@click.option("--source", metavar="SOURCE", help="What to show.  [default: the first camera, else the demo]")
@click.option("--present", is_flag=True, help="Start in presentation mode.")
@click.option("--guests", is_flag=True, help="Keep new people in memory only, and forget them at the end.")
@gallery_option
@stranger_rate_option
@method_options
@source_options
def gui(
    source: str | None,
    present: bool,
    guests: bool,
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
    if not has_display():
        raise DepthFaceError("There is no display for a window; in a terminal use `depthface identify`.")
    open_bundle(models)
    from app.window import run_window
    from sensors.options import SourceOptions

    options = SourceOptions(intrinsics, depth_unit_mm, rotation_deg)
    status = run_window(
        source,
        gallery=gallery_path,
        method=method,
        device=device,
        models=models,
        stranger_rate=stranger_rate,
        options=options,
        guests=guests,
        present=present,
    )
    raise click.exceptions.Exit(status)
