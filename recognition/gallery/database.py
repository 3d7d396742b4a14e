"""The gallery's SQLite file: its schema, and atomic transactions that do not lock readers out.

At rest it is a single file with a rollback journal. An ordinary change stays in memory until its commit, so
readers wait only for that. A large one goes through a write-ahead log (WAL), which is removed afterwards
because it keeps old pages.
"""

import logging
import os
import random
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from recognition.errors import GalleryError, GalleryLockedError, PassphraseError
from recognition.gallery.encryption import SALT_PREFIX, Connector, start_of
from recognition.gallery.rows import DamagedRowError, copy_all_but, decode_text
from sensors.private_file import private_file, remove_abandoned_drafts

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DpFc")
LOCK_WAIT_S = 30
# How long storing computed embeddings waits for readers. It never waits for a writer.
CACHE_WAIT_MS = 200
# The coarsest file times are FAT's. Two changes closer together than this may show as one.
FILE_TIME_STEP_S = 2.0
# An integrity check reads every page. A larger file is checked only before it is first changed; a reader
# reports any damage in what it reads.
MAX_CHECKED_BYTES = 64 << 20
# A larger change uses the WAL.
LARGE_CHANGE_BYTES = 32 << 20
# Changed pages, of 4 KiB, that a writer keeps in memory. Any change that is not large fits.
SPILL_PAGES = 16_384
_log = logging.getLogger(__name__)
_last_commit = threading.local()

_SCHEMA = (
    """CREATE TABLE people (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, enrolled_at TEXT NOT NULL,
        portrait BLOB NOT NULL)""",
    """CREATE TABLE views (
        id INTEGER PRIMARY KEY, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        digest TEXT NOT NULL, geometry TEXT NOT NULL, pixels BLOB NOT NULL, UNIQUE (person, digest))""",
    """CREATE TABLE embeddings (
        view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE, version TEXT NOT NULL,
        vector BLOB NOT NULL, PRIMARY KEY (view, version))""",
    "CREATE TABLE revision (token TEXT NOT NULL)",
    "INSERT INTO revision VALUES ('')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
_EVERY_COLUMN = """SELECT people.id, name, enrolled_at, portrait, views.id, person, digest, geometry, pixels,
    view, version, vector, token FROM people, views, embeddings, revision LIMIT 0"""
_NOT_WRITABLE = "cannot be opened or written; check its permissions, or choose another file"
_DAMAGED = "is damaged or is not a DepthFace gallery; restore a backup, or choose another file"
_LOCKED = "is locked by another program; try again when that has finished"
_TROUBLES = {
    # The file was encrypted or decrypted while this writer waited.
    sqlite3.SQLITE_READONLY_DBMOVED: _LOCKED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_TOOBIG: _DAMAGED,
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_PERM: _NOT_WRITABLE,
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "met a disk error; check the disk and its free space",
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
}


class GalleryFile:
    """Each transaction has a connection of its own, so that any thread may start one."""

    def __init__(self, path: Path, passphrase: str | None = None) -> None:
        self.path, self._connector = path, Connector(path, passphrase)
        self._checked = self._tidied = False
        self._settled: tuple[tuple[int, ...], str] | None = None

    def is_encrypted(self) -> bool:
        with suppress(OSError), start_of(self.path) as start:
            return start.startswith(SALT_PREFIX)
        return False

    def passphrase(self) -> str | None:
        """None for a plain file."""
        return self._connector.known_passphrase() if self.is_encrypted() else None

    def unlock(self, passphrase: str) -> None:
        """A wrong passphrase changes nothing."""
        trial = GalleryFile(self.path, passphrase)
        trial.revision()
        self._connector, self._checked = trial._connector, trial._checked

    def convert(self, passphrase: str | None) -> None:
        """Replace the file by a copy that has this passphrase, or by a plain one. Writers wait meanwhile."""
        # This recovers from a killed writer and removes its journal, which would not fit the copy.
        with self.writing():
            pass
        with self._explaining(), ExitStack() as held:
            old = held.enter_context(self._connect())
            old.execute("BEGIN IMMEDIATE")
            if _uses_wal(old):
                raise self._error(_LOCKED)
            with private_file(self.path.resolve()) as draft:
                with GalleryFile(draft, passphrase).writing() as new:
                    copy_all_but(old, new, ())
                # Windows replaces no file that anyone has open, which keeps writers out just as well.
                if os.name == "nt":
                    held.close()
        self._connector = Connector(self.path, passphrase)

    def revision(self) -> str:
        """The database is opened only if the file may have changed."""
        stamp: tuple[int, ...] = ()
        age_s = 0.0
        with suppress(OSError):
            try:
                status = self.path.stat()
            except FileNotFoundError:
                return ""
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            age_s = time.time() - status.st_mtime
        if (settled := self._settled) and settled[0] == stamp:
            return settled[1]
        with self.reading() as database:
            token = database.execute("SELECT token FROM revision").fetchone()
            if token is None:
                raise self._error(_DAMAGED)
            # A commit to the WAL does not touch the main file.
            at_rest = age_s > FILE_TIME_STEP_S and not _uses_wal(database)
        self._settled = (stamp, token[0]) if at_rest else None
        return token[0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot. An absent file reads as an empty gallery and stays absent."""
        with self._opening():
            exists = self.path.exists()
        with self._explaining():
            if exists:
                with self._connect() as database:
                    database.execute("BEGIN")
                    if self._has_schema(database):
                        yield database
                        return
            with closing(sqlite3.connect(":memory:")) as database:
                create_schema(database)
                yield database

    @contextmanager
    def rebuilding(self) -> Iterator[tuple[sqlite3.Connection, sqlite3.Connection]]:
        """A snapshot of the gallery, and a transaction in which it is empty and all its pages are zeroed.

        Deleting rows would miss the stale copies that page splits leave. VACUUM would lock readers out, and
        needs a copy of the gallery in memory or in the shared temporary folder.
        """
        with self.writing(size_bytes=None) as new, self.reading() as old:
            for table in ("embeddings", "views", "people"):
                new.execute(f"DELETE FROM {table}")
            yield old, new

    @contextmanager
    def caching(self) -> Iterator[sqlite3.Connection]:
        """A reader's transaction for what it has computed. That makes no new revision."""
        with self._explaining(), self._connect(wait_s=0) as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(f"PRAGMA busy_timeout = {CACHE_WAIT_MS}")
            if not self._has_schema(database):
                raise self._error("has been emptied")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def writing(self, size_bytes: int | None = 0) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are stored, or none. It writes about `size_bytes`; None is all."""
        with self._opening():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        wal = False
        try:
            with self._explaining(), self._connect() as database:
                database.execute("BEGIN IMMEDIATE")
                # Before the journal mode changes, so that a damaged file stays untouched.
                if not self._has_schema(database, thorough=True):
                    with self._opening():
                        self.path.chmod(0o600)
                large = (_size_bytes(database) if size_bytes is None else size_bytes) > LARGE_CHANGE_BYTES
                wal = large or _uses_wal(database)
                if large:
                    self._restart_with_wal(database)
                if not self._has_schema(database):
                    create_schema(database)
                try:
                    yield database
                    new_revision(database)
                    database.execute("COMMIT")
                finally:
                    if wal:
                        # Readers go on during this checkpoint, but not during one at closing. If it fails,
                        # leaving the WAL tries again and reports.
                        with suppress(database.OperationalError):
                            database.rollback()
                            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            if wal:
                self._leave_wal()

    def _restart_with_wal(self, database: sqlite3.Connection) -> None:
        """The mode changes only between transactions, where another writer may get in first."""
        for _ in _attempts():
            with suppress(GalleryLockedError), self._explaining():
                database.rollback()
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("BEGIN IMMEDIATE")
                if _uses_wal(database):
                    return
        raise self._error(_LOCKED)

    def _leave_wal(self) -> None:
        """This needs a moment in which nobody has the file open. It also tidies up after a killed writer."""
        problem: GalleryError | None = None
        for _ in _attempts():
            try:
                with self._explaining(), self._connect_bare(wait_s=0) as database:
                    # Works even on a file system that lacks the shared memory that a WAL needs.
                    database.execute("PRAGMA locking_mode = EXCLUSIVE")
                    database.execute("PRAGMA journal_mode = DELETE")
                return
            except GalleryError as error:
                problem = error
                if not isinstance(error, GalleryLockedError):
                    break
        _log.warning("Old data may stay in the gallery and its log until the next change: %s", problem)

    @contextmanager
    def _connect_bare(self, wait_s: float) -> Iterator[sqlite3.Connection]:
        with ExitStack() as stack:
            with self._opening():
                start = stack.enter_context(start_of(self.path))
                if start.startswith(SALT_PREFIX) and not self._tidied:
                    # A decryption that was killed has left a plain draft.
                    remove_abandoned_drafts(self.path.resolve().parent)
                    self._tidied = True
            database = stack.enter_context(self._connector.connect(start, wait_s))
            try:
                yield database
            except database.DatabaseError as error:
                if start.startswith(SALT_PREFIX) and _code(error) == sqlite3.SQLITE_NOTADB:
                    raise PassphraseError(f"That is not the passphrase of {self.path}; check it.") from error
                raise

    @contextmanager
    def _connect(self, wait_s: float = LOCK_WAIT_S) -> Iterator[sqlite3.Connection]:
        # Foreign keys stay off: with them, emptying a table is slow.
        settings = ("secure_delete = ON", "temp_store = MEMORY", "wal_autocheckpoint = 0")
        # SQLite also reads the count as a one-byte switch, so a multiple of 256 would turn spilling off.
        spilling = (f"cache_spill = {SPILL_PAGES}", "cache_spill = ON")
        with self._connect_bare(wait_s) as database:
            database.text_factory = decode_text
            for setting in (*settings, *spilling):
                database.execute(f"PRAGMA {setting}")
            yield database

    def _has_schema(self, database: sqlite3.Connection, thorough: bool = False) -> bool:
        """False for a blank file; an error for anything but a sound gallery that this version knows."""
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (application, tables) == (0, 0):
            return False
        if application != APPLICATION_ID:
            raise self._error(_DAMAGED)
        if version > SCHEMA_VERSION:
            raise self._error(f"has format {version}, from a newer DepthFace; upgrade DepthFace to open it")
        try:
            database.execute(_EVERY_COLUMN)
        except database.OperationalError as error:
            raise self._error(_DAMAGED) from error
        if not self._checked and (thorough or _size_bytes(database) <= MAX_CHECKED_BYTES):
            if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self._error(_DAMAGED)
            self._checked = True
        return True

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Rewords trouble with the file. Any other exception, an error in our SQL too, is a bug."""
        try:
            yield
        except DamagedRowError as error:
            raise self._error(_DAMAGED) from error
        except Exception as error:
            # By its code, since SQLCipher has exception classes of its own. The low byte is the primary code.
            if trouble := _TROUBLES.get(_code(error)) or _TROUBLES.get(_code(error) & 0xFF):
                raise self._error(trouble) from error
            raise

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._error(f"cannot be opened ({error.strerror}); choose another file") from error

    def _error(self, trouble: str) -> GalleryError:
        return (GalleryLockedError if trouble == _LOCKED else GalleryError)(f"{self.path} {trouble}.")


def committed_by_this_thread(revision: str) -> bool:
    """A gallery with guests has two tokens in its revision."""
    return getattr(_last_commit, "token", None) in revision.split()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0)


def _attempts() -> Iterator[None]:
    """Retries for the lock's waiting time, at random intervals so that two programs do not keep colliding."""
    deadline_s = time.monotonic() + LOCK_WAIT_S
    yield
    while time.monotonic() < deadline_s:
        time.sleep(random.uniform(0.001, 0.02))
        yield


def _uses_wal(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def _size_bytes(database: sqlite3.Connection) -> int:
    pages, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size"))
    return pages * int(size)  # SQLCipher gives the size as text


def new_revision(database: sqlite3.Connection) -> None:
    _last_commit.token = secrets.token_hex(8)
    database.execute("UPDATE revision SET token = ?", (_last_commit.token,))


def create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)


def is_gallery_file(path: Path) -> bool:
    """By SQLite's header alone, which has the application ID at byte 68, so a damaged export counts too."""
    with path.open("rb") as file:
        header = file.read(72)
    is_plain = header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID
    return is_plain or header.startswith(SALT_PREFIX)
