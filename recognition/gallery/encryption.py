"""Connections to a gallery file, through SQLCipher 4 with its default settings if the file is encrypted."""

import hashlib
import os
import secrets
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from recognition.errors import GalleryError, PassphraseError
from sensors.errors import one_line

PASSPHRASE_VARIABLE = "DEPTHFACE_PASSPHRASE_FILE"
# SQLCipher's file is noise, and begins with its salt. Ours begins so, or any foreign or damaged file would be
# asked for a passphrase. The other 96 bits are random.
SALT_PREFIX = b"DpFe"
_SALT_BYTES = 16
# SQLCipher's own key derivation. It takes 0.1 s, which would otherwise be spent on every connection.
_KDF_HASH, _KDF_ITERATIONS, _KEY_BYTES = "sha512", 256_000, 32


@dataclass
class _OpenFile:
    start: bytes
    users: int = 0


_open_files: dict[tuple[int, int], _OpenFile] = {}
_lock = threading.Lock()


@contextmanager
def start_of(path: Path) -> Iterator[bytes]:
    """The file's first bytes. Every connection lies within such a block.

    Closing a file drops the process's POSIX locks on it, so it is read only while no connection is open.
    """
    with _lock:
        status = path.stat()
        if (inode := (status.st_dev, status.st_ino)) not in _open_files:
            with path.open("rb") as file:
                _open_files[inode] = _OpenFile(file.read(_SALT_BYTES))
        opened = _open_files[inode]
        opened.users += 1
    try:
        yield opened.start
    finally:
        with _lock:
            opened.users -= 1
            if not opened.users:
                del _open_files[inode]


def passphrase_from_file() -> str | None:
    if not (path := os.environ.get(PASSPHRASE_VARIABLE)):
        return None
    try:
        return Path(path).expanduser().read_text("utf-8-sig").rstrip("\n")
    except (OSError, UnicodeError) as error:
        raise GalleryError(
            f"Cannot read {path} as UTF-8 text ({one_line(error)}); mend it or {PASSPHRASE_VARIABLE}."
        ) from error


class Connector:
    """A passphrase that is given also encrypts a blank file. That of the environment only opens one."""

    def __init__(self, path: Path, passphrase: str | None = None) -> None:
        self._path, self.passphrase = path, passphrase
        self._new_salt = SALT_PREFIX + secrets.token_bytes(_SALT_BYTES - len(SALT_PREFIX))
        self._keys: dict[bytes, bytes] = {}

    @contextmanager
    def connect(self, start: bytes, wait_s: float) -> Iterator[sqlite3.Connection]:
        """`start` is as `start_of` gives it."""
        salt = self._new_salt if self.passphrase is not None and not any(start) else start
        encrypted = salt.startswith(SALT_PREFIX)
        library, key = (self._sqlcipher(), self._key(salt)) if encrypted else (sqlite3, b"")
        with closing(
            library.connect(self._path.absolute(), timeout=wait_s, isolation_level=None)
        ) as database:
            if encrypted:
                database.execute("PRAGMA cipher_log_level = NONE")
                database.execute(f"PRAGMA key = \"x'{key.hex()}{salt.hex()}'\"")
            yield database

    def known_passphrase(self) -> str:
        passphrase = passphrase_from_file() if self.passphrase is None else self.passphrase
        if passphrase is None:
            raise PassphraseError(
                f"{self._path} is encrypted; give its passphrase, or name the file that holds it in "
                f"{PASSPHRASE_VARIABLE}."
            )
        if not passphrase:
            raise PassphraseError(f"The passphrase for {self._path} is empty; give at least one character.")
        return passphrase

    def _key(self, salt: bytes) -> bytes:
        if salt not in self._keys:
            # Systems differ in how they compose the accents that are typed.
            typed = unicodedata.normalize("NFC", self.known_passphrase()).encode(errors="surrogateescape")
            self._keys[salt] = hashlib.pbkdf2_hmac(_KDF_HASH, typed, salt, _KDF_ITERATIONS, _KEY_BYTES)
        return self._keys[salt]

    def _sqlcipher(self) -> ModuleType:
        try:
            import sqlcipher3
        except ImportError as error:
            raise GalleryError(
                "An encrypted gallery needs the package sqlcipher3; install it with `pip install sqlcipher3`."
            ) from error
        return sqlcipher3
