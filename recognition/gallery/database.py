"""The gallery's SQLite file: its schema, and transactions that leave it whole whatever happens."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from recognition.errors import GalleryError

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DpFc")
LOCK_WAIT_S = 30
# The coarsest file times are FAT's. Two changes closer together than this may show as one.
FILE_TIME_STEP_S = 2.0
# A check reads every page. A larger file is checked only before it is first changed; a reader meets any
# damage in what it reads.
MAX_CHECKED_BYTES = 64 << 20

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
_NOT_WRITABLE = "cannot be opened or written; check its permissions, or choose another file"
_DAMAGED = "is damaged or is not a DepthFace gallery; restore a backup, or choose another file"
_TROUBLES = {
    sqlite3.SQLITE_BUSY: "is locked by another program; try again when that has finished",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "met a disk error; check the disk and its free space",
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
}


class GalleryFile:
    """Each transaction has a connection of its own, so that any thread may start one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._checked = False
        self._settled: tuple[tuple[int, ...], str] | None = None

    def revision(self) -> str:
        """The database is opened only if the file may have changed."""
        stamp: tuple[int, ...] = ()
        age_s = 0.0
        with suppress(OSError):
            status = self.path.stat()
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            age_s = time.time() - status.st_mtime
        if (settled := self._settled) and settled[0] == stamp:
            return settled[1]
        with self.reading() as database:
            (token,) = database.execute("SELECT token FROM revision").fetchone()
        self._settled = (stamp, token) if age_s > FILE_TIME_STEP_S else None
        return token

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot. An absent file reads as an empty gallery and stays absent."""
        with self._explaining():
            if self.path.exists():
                with closing(self._connect()) as database:
                    database.execute("BEGIN")
                    if self._has_schema(database, check=self.path.stat().st_size <= MAX_CHECKED_BYTES):
                        yield database
                        return
            with closing(sqlite3.connect(":memory:")) as database:
                _create_schema(database)
                yield database

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are stored, or none."""
        with self._explaining():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
            with closing(self._connect()) as database:
                database.execute("BEGIN IMMEDIATE")
                if not self._has_schema(database, check=True):
                    self.path.chmod(0o600)
                    _create_schema(database)
                yield database
                database.execute("UPDATE revision SET token = hex(randomblob(8))")
                database.execute("COMMIT")

    def compact(self) -> None:
        """Rebuild the file. Secure delete misses the stale copies of rows that a page split leaves behind."""
        with self._explaining(), closing(self._connect()) as database:
            database.execute("VACUUM")

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path.absolute(), timeout=LOCK_WAIT_S, isolation_level=None)
        # The default rollback journal is deleted at each commit; a write-ahead log would keep old pages.
        for setting in ("foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY"):
            database.execute(f"PRAGMA {setting}")
        return database

    def _has_schema(self, database: sqlite3.Connection, check: bool) -> bool:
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
        if check and not self._checked:
            if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self._error(_DAMAGED)
            self._checked = True
        return True

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise self._error(_TROUBLES.get(primary_code, _DAMAGED)) from error
        except (zlib.error, ValueError, TypeError, KeyError) as error:
            raise self._error(_DAMAGED) from error
        except OSError as error:
            raise self._error(f"cannot be opened ({error.strerror}); choose another file") from error

    def _error(self, trouble: str) -> GalleryError:
        return GalleryError(f"{self.path} {trouble}.")


def _create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)


def is_gallery_file(path: Path) -> bool:
    """By SQLite's header alone, which has the application ID at byte 68, so a damaged export counts too."""
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID
