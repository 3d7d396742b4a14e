"""depthface people"""

import json
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, gallery_option
from app.cli.terminal import say
from recognition.errors import NotEnrolledError
from recognition.gallery.names import unambiguous
from sensors.plural import count

if TYPE_CHECKING:
    from recognition.gallery.gallery import Gallery


def _gallery(path: Path | None) -> "Gallery":
    from recognition.gallery.gallery import Gallery

    return Gallery(path)


class _PeopleCommands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NotEnrolledError as error:
            raise NotEnrolledError(f"{error} `depthface people list` shows who is enrolled.") from error


@click.group(cls=_PeopleCommands)
def people() -> None:
    """List, rename, remove, export and import enrolled people."""


@people.command("list")
@click.option("--json", "as_json", is_flag=True, help="A JSON array instead of a table.")
@gallery_option
def list_people(as_json: bool, gallery_path: Path | None) -> None:
    """Show who is enrolled."""
    gallery = _gallery(gallery_path)
    everyone = gallery.people()
    if as_json:
        rows = [{"name": p.name, "views": p.views, "enrolled": p.enrolled_at.isoformat()} for p in everyone]
        return say(json.dumps(rows))
    width = max((len(unambiguous(person.name)) for person in everyone), default=0)
    for person in everyone:
        enrolled = f"{person.enrolled_at.astimezone():%Y-%m-%d %H:%M}"
        say(f"{unambiguous(person.name):<{width}}  {count(person.views, 'view'):>9}  enrolled {enrolled}")
    return say(f"{count(len(everyone), 'person', 'people')} in {gallery.path}", err=True)


@people.command()
@click.argument("old")
@click.argument("new")
@gallery_option
def rename(old: str, new: str, gallery_path: Path | None) -> None:
    """Give a person another name."""
    _gallery(gallery_path).rename(old, new)
    say(f"Renamed {old} to {new}")


@people.command()
@click.argument("name")
@gallery_option
def remove(name: str, gallery_path: Path | None) -> None:
    """Erase a person and all their views, for good."""
    _gallery(gallery_path).remove(name)
    say(f"Removed {name}")


@people.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("names", metavar="[NAME]...", nargs=-1)
@force_option
@gallery_option
def export(file: Path, names: tuple[str, ...], force: bool, gallery_path: Path | None) -> None:
    """Write these people, or everyone, to FILE."""
    # As on Ctrl+C, the unfinished file is then removed.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        exported = _gallery(gallery_path).export_to(file, names, overwrite=force)
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    say(f"Exported {count(len(exported), 'person', 'people')} to {file}")


@people.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--on-conflict",
    type=click.Choice(["fail", "skip", "merge"]),
    default="fail",
    show_default=True,
    help="What to do with a name that is already enrolled.",
)
@click.option("--force", is_flag=True, help="Merge even views that show two different people.")
@gallery_option
def import_people(file: Path, on_conflict: str, force: bool, gallery_path: Path | None) -> None:
    """Take in everyone from an exported FILE."""
    from recognition.gallery.gallery import OnConflict

    report = _gallery(gallery_path).import_from(file, OnConflict(on_conflict), force)
    for verb, names in (("Imported", report.added), ("Merged", report.merged), ("Skipped", report.skipped)):
        if names:
            say(f"{verb} {count(len(names), 'person', 'people')}: {', '.join(names)}")
