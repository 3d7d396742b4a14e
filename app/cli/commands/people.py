"""depthface people"""

import json
import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, gallery_option
from app.cli.terminal import say
from recognition.errors import NotEnrolledError, PassphraseError
from recognition.gallery.names import unambiguous
from sensors.plural import count

if TYPE_CHECKING:
    from recognition.gallery.gallery import Gallery


def _gallery(path: Path | None) -> "Gallery":
    from app.cli.passphrase import open_gallery

    return open_gallery(path)


class _PeopleCommands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NotEnrolledError as error:
            raise NotEnrolledError(f"{error} `depthface people list` shows who is enrolled.") from error


@click.group(cls=_PeopleCommands)
def people() -> None:
    """List, rename, remove, export, import and encrypt enrolled people."""


@people.command("list")
@click.option("--json", "as_json", is_flag=True, help="A JSON array instead of a table.")
@gallery_option
def list_people(as_json: bool, gallery_path: Path | None) -> None:
    """Show who is enrolled."""
    gallery = _gallery(gallery_path)
    everyone = gallery.people()
    if as_json:
        rows = [
            {"name": p.name, "views": p.views, "enrolled": p.enrolled_at.isoformat()}
            | ({"last_seen": p.last_seen.isoformat()} if p.last_seen else {})
            for p in everyone
        ]
        return say(json.dumps(rows))
    width = max((len(unambiguous(person.name)) for person in everyone), default=0)
    for person in everyone:
        times = {"enrolled": person.enrolled_at, "last seen": person.last_seen}
        dates = "  ".join(f"{what} {at.astimezone():%Y-%m-%d %H:%M}" for what, at in times.items() if at)
        say(f"{unambiguous(person.name):<{width}}  {count(person.views, 'view'):>9}  {dates}")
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
@click.option(
    "--log",
    "logs",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Erase their visits from this log too. May be repeated.",
)
@gallery_option
def remove(name: str, logs: tuple[Path, ...], gallery_path: Path | None) -> None:
    """Erase a person and all their views, for good."""
    from recognition.tracking.visit_table import erase_visits, has_visits

    gallery = _gallery(gallery_path)
    stored = gallery.stored_name(name)
    # Every log is read first, so that a wrong path is refused before anything is erased.
    logged = [has_visits(log, stored or name) for log in logs]
    # Someone who was removed or renamed earlier may still be in a log.
    if stored or not any(logged):
        gallery.remove(name)
        say(f"Removed {name}")
    for log in logs:
        say(f"Erased {count(erase_visits(log, stored or name), 'visit')} from {log}")


@people.command()
@gallery_option
def encrypt(gallery_path: Path | None) -> None:
    """Encrypt the gallery, and its exports from now on. A lost passphrase loses the people."""
    from app.cli.passphrase import ask_passphrase
    from recognition.gallery.encryption import passphrase_from_file
    from recognition.gallery.gallery import Gallery

    gallery = Gallery(gallery_path)
    if gallery.is_encrypted():
        return say(f"{gallery.path} is already encrypted")
    say("Keep the passphrase safe: if it is lost, so is everyone in the gallery.", err=True)
    passphrase = passphrase_from_file()
    gallery.encrypt(ask_passphrase(gallery.path) if passphrase is None else passphrase)
    return say(f"Encrypted {count(len(gallery.view_digests()), 'person', 'people')} in {gallery.path}")


@people.command()
@gallery_option
def decrypt(gallery_path: Path | None) -> None:
    """Make an encrypted gallery a plain one again."""
    gallery = _gallery(gallery_path)
    gallery.decrypt()
    say(f"Decrypted {gallery.path}")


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
    from app.cli.passphrase import ask_passphrase
    from recognition.gallery.gallery import OnConflict

    take_in = partial(_gallery(gallery_path).import_from, file, OnConflict(on_conflict), force)
    try:
        report = take_in()
    except PassphraseError as error:
        report = take_in(passphrase=ask_passphrase(file, error))
    for verb, names in (("Imported", report.added), ("Merged", report.merged), ("Skipped", report.skipped)):
        if names:
            say(f"{verb} {count(len(names), 'person', 'people')}: {', '.join(names)}")
