"""A SQLite database of derived data, which is thrown away and begun again when it is damaged."""

import os
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

from filelock import FileLock

from stackroom import locations
from stackroom.errors import StorageError
from stackroom.index.locks import lock_file

FILE = "data.sqlite"
_DAMAGED = "damaged"
_Store = TypeVar("_Store")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


class DamagedError(StorageError):
    """The store has been discarded; the next use begins a new one."""


def despite_damage(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A damaged store is discarded as it is found, so the work is simply done again. There are two such stores."""

    @wraps(work)
    def persisting(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        for _ in range(2):
            with suppress(DamagedError):
                return work(*arguments, **keywords)
        return work(*arguments, **keywords)

    return persisting


def disk_error(error: Exception) -> StorageError:
    return StorageError(
        f"cannot write the index in {locations.cache()}: {error}. Check its free space and permissions"
    )


class Database:
    """On disk, reads have a connection of their own, so they never wait for a write."""

    def __init__(self, folder: Path | None, schema: str = "") -> None:
        self.folder = folder
        self.id = folder.name if folder else secrets.token_hex(6)
        self._discarded = False
        with self._translating():
            self._writer = self._connect()
            self._reader = self._connect() if folder else self._writer
            if not folder:
                self._writer[0].executescript(schema)

    def _connect(self) -> tuple[sqlite3.Connection, threading.RLock]:
        target = f"{(self.folder / FILE).as_uri()}?mode=rw" if self.folder else ":memory:"
        connection = sqlite3.connect(
            target, 30, isolation_level=None, check_same_thread=False, uri=True
        )
        for pragma in (
            "synchronous = NORMAL",
            "temp_store = MEMORY",
            "journal_size_limit = 8000000",
        ):
            connection.execute(f"PRAGMA {pragma}")
        return connection, threading.RLock()

    def rows(self, sql: str, *values: object) -> list[Any]:
        connection, lock = self._reader
        with lock, self._translating():
            return connection.execute(sql, values).fetchall()

    def rows_in(self, sql: str, values: Sequence[object]) -> list[Any]:
        """For SQL with one `IN ({})`, however many values there are."""
        batches = (values[start : start + 500] for start in range(0, len(values), 500))
        return [
            row
            for batch in batches
            for row in self.rows(sql.format(",".join("?" * len(batch))), *batch)
        ]

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        connection, lock = self._writer
        with lock, self._translating(), connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def verify(self) -> None:
        with (
            self._translating(),
            closing(self._connect()[0]) as connection,
        ):  # its own, so that searches go on
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise self.discard(verdict)

    def shrink(self) -> None:
        """Gives free pages back to the disk, once there are more than edits will soon use again."""
        if (
            self.rows("PRAGMA freelist_count")[0][0]
            > self.rows("PRAGMA page_count")[0][0] // 4 + 16
        ):
            connection, lock = self._writer
            with lock, self._translating():
                connection.executescript(
                    "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)"
                )

    def mark_used(self) -> None:
        """The time of the folder above tells `clean` that the store is still wanted."""
        if self.folder:
            with suppress(OSError):
                os.utime(self.folder.parent)

    def is_usable(self) -> bool:
        return not self._discarded and (self.folder is None or _is_usable(self.folder))

    def discard(self, cause: object) -> DamagedError:
        self._discarded = True
        if self.folder:
            with suppress(OSError):
                (self.folder / _DAMAGED).touch()
        return DamagedError(
            f"the index was damaged or deleted ({cause}) and is being rebuilt; try again"
        )

    def close(self) -> None:
        for connection, lock in (self._reader, self._writer):
            with lock:
                connection.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            passing = name.startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN")
            )
            if (passing and self.is_usable()) or isinstance(error, sqlite3.ProgrammingError):
                raise disk_error(error) from error
            raise self.discard(error) from error


def _is_usable(folder: Path) -> bool:
    return (folder / FILE).exists() and not (folder / _DAMAGED).exists()


def usable_folder(parent: Path) -> Path | None:
    return next(filter(_is_usable, sorted(parent.glob("*"))), None)


class Renewed(Generic[_Store]):
    """Keeps a store open, and opens its successor once it is deleted or discarded.

    Each successor gets a folder of a new name, so a process that still holds the old files cannot harm the new.
    """

    def __init__(
        self,
        parent: Path | None,
        schema: str,
        wrap: Callable[[Database], _Store],
        furnish: Callable[[Path], None] = lambda folder: None,
    ) -> None:
        self.parent, self._schema, self._wrap, self._furnish = parent, schema, wrap, furnish
        self._open: tuple[Database, _Store] | None = None
        self._lock = threading.Lock()

    def get(self) -> _Store:
        with self._lock:
            if not (self._open and self._open[0].is_usable()):
                try:
                    self._open = self._reopen()
                except DamagedError:
                    self._open = self._reopen()
            return self._open[1]

    def _reopen(self) -> tuple[Database, _Store]:
        try:
            folder = self.parent and (usable_folder(self.parent) or self._create(self.parent))
        except (OSError, sqlite3.Error) as error:
            if not (self._open and isinstance(error, PermissionError)):
                raise disk_error(error) from error
            folder = (
                None  # the seal does not let a deleted cache be made again, so carry on in memory
            )
        database = Database(folder, self._schema)
        database.mark_used()
        return database, self._wrap(database)

    def _create(self, parent: Path) -> Path:
        with FileLock(lock_file(f"{parent.name}.setup")):
            if folder := usable_folder(parent):
                return folder
            shutil.rmtree(parent, ignore_errors=True)
            folder = locations.private_folder(parent / secrets.token_hex(6))
            self._furnish(folder)
            with closing(sqlite3.connect(folder / "new")) as connection:
                pragmas = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL"
                connection.executescript(
                    f"{pragmas}; BEGIN; {self._schema}; COMMIT; PRAGMA journal_mode = WAL"
                )
            (folder / "new").rename(folder / FILE)  # only now can others find it
            return folder

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open[0].close()
            self._open = None
