"""The options that several subcommands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from recognition.methods import DEFAULT_METHOD, DEVICES, METHODS

# A year of a camera's frames.
MAX_FRAMES = 10**9
# No camera sees a face that is nearer, so a smaller number was meant as metres or centimetres.
MIN_WITHIN_MM = 200
MAX_KEEP_DAYS = 36_500

Command = TypeVar("Command", bound=Callable[..., Any])


class FiniteRange(click.FloatRange):
    """click's own range lets `nan` through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


gallery_option = click.option(
    "--gallery",
    "gallery_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The gallery file.  [default: in your data folder]",
)
stranger_rate_option = click.option(
    "--stranger-rate",
    type=FiniteRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The share of strangers who may be given a name; lower is stricter.  [default: 0.01]",
)
output_folder_option = click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder to write to.",
)
force_option = click.option("--force", is_flag=True, help="Replace what DepthFace wrote there before.")
models_option = click.option(
    "--models", metavar="DIR", help="A model bundle that training wrote.  [default: the shipped one]"
)
device_option = click.option("--device", type=click.Choice(DEVICES), default="auto", show_default=True)
method_options = _together(
    click.option("--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD, show_default=True),
    device_option,
    models_option,
)
source_options = _together(
    click.option(
        "--intrinsics",
        metavar="FX[,FY,CX,CY]|FILE",
        help="The lens of depth images, in pixels or a JSON or YAML file.  [default: intrinsic.json by them]",
    ),
    click.option(
        "--depth-unit",
        "depth_unit_mm",
        type=FiniteRange(0, min_open=True),
        metavar="MM",
        help="Millimetres in one step of an image's or scan's values.",
    ),
    click.option(
        "--rotate",
        "rotation_deg",
        type=click.Choice(["auto", "0", "90", "180", "270"]),
        default="auto",
        show_default=True,
        callback=lambda ctx, option, value: None if value == "auto" else int(value),
        help="The clockwise turn that stands the picture upright. With auto, the faces in it tell.",
    ),
)
limit_options = _together(
    click.option(
        "--frames", type=click.IntRange(1, MAX_FRAMES), metavar="N", help="Stop each source after N frames."
    ),
    click.option(
        "--seconds",
        type=FiniteRange(0, min_open=True),
        metavar="N",
        help="Stop each source after N seconds.",
    ),
)
job_options = _together(method_options, source_options, limit_options)
visit_options = _together(
    click.option(
        "--log",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="Append each visit to this CSV file.",
    ),
    click.option(
        "--keep-days",
        type=click.IntRange(1, MAX_KEEP_DAYS),
        metavar="N",
        help="Drop older visits from the log.",
    ),
    click.option(
        "--label", metavar="TEXT", help="The source that events and the log give.  [default: SOURCE]"
    ),
    click.option(
        "--within", type=FiniteRange(MIN_WITHIN_MM), metavar="MM", help="Count no visit from further away."
    ),
    click.option(
        "--learn", is_flag=True, help="Follow faces as they change, by adding views to the gallery."
    ),
)


def check_keep_days(keep_days: int | None, log: Path | None) -> None:
    if keep_days and not log:
        raise click.UsageError("--keep-days drops rows of the log, so give --log too.")
