"""Asking for the passphrase of an encrypted gallery."""

import signal
import sys
from pathlib import Path

import click

from recognition.errors import PassphraseError
from recognition.gallery.encryption import PASSPHRASE_VARIABLE
from recognition.gallery.gallery import Gallery


def open_gallery(path: Path | None) -> Gallery:
    gallery = Gallery(path)
    if gallery.is_encrypted():
        try:
            gallery.revision()
        except PassphraseError as error:
            gallery.unlock(ask_passphrase(gallery.path, error))
    return gallery


def ask_passphrase(path: Path, otherwise: PassphraseError | None = None) -> str:
    """Without a terminal, `otherwise` is raised. Without that, the passphrase is new and is typed twice."""
    if not _has_terminal():
        raise otherwise or PassphraseError(
            f"There is no terminal to ask for a passphrase; name its file in {PASSPHRASE_VARIABLE}."
        )
    # `watch` takes Ctrl+C as a request to end after the next frame.
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return click.prompt(
            f"Passphrase for {path}", hide_input=True, confirmation_prompt=not otherwise, err=True
        )
    finally:
        signal.signal(signal.SIGINT, earlier_handler)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
