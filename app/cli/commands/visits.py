"""depthface visits"""

import json
from pathlib import Path

import click

from app.cli.terminal import say
from recognition.gallery.names import UNKNOWN_LABEL
from sensors.plural import count


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="A JSON array instead of a table.")
def visits(logs: tuple[Path, ...], as_json: bool) -> None:
    """Show who came on each day, and when they were first and last seen."""
    from recognition.tracking.visit_table import attendance

    everyone = attendance(dict.fromkeys(logs))
    if as_json:
        say(json.dumps([vars(one) for one in everyone], default=lambda time: time.isoformat()))
        return
    for one in everyone:
        times = f"{one.day}  {one.first_seen:%H:%M:%S} to {one.last_seen:%H:%M:%S}"
        say(f"{times}  {count(one.visits, 'visit'):<10}  {one.name or UNKNOWN_LABEL}")
