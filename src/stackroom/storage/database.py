"""A SQLite database of derived data, and what each of its errors means."""

import os
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from stackroom.errors import StorageError
from stackroom.storage.locks import StalledError, WriteLock
from stackroom.system import locations

FILE = "data.sqlite"
# Empty files beside it. The first says that the folder is the one in use. It is deleted when the
# store is damaged, and renamed to the second when a suspended process holds a write lock.
CURRENT = "current"
STALLED = "stalled"

_BUSY_SECONDS = 10
_VALUES_IN_A_QUERY = 500
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PRAGMAS = """PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 8000000"""
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


class ReplacedError(StorageError):
    """The store in hand is no longer the one in use. Opening it again gives its successor."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"the index is being replaced ({cause}); try again")


def retried_if_replaced(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Does the work again if a store is replaced under it.

    The index, the parsed text and the vectors may each be replaced once.
    """

    @wraps(work)
    def retrying(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        for _ in range(3):
            with suppress(ReplacedError):
                return work(*arguments, **keywords)
        return work(*arguments, **keywords)

    return retrying


def disk_error(cause: object) -> StorageError:
    return StorageError(
        f"cannot write the index in {locations.cache()}: {cause}. "
        "Check its free space and permissions"
    )


def create_database(folder: Path, schema: str) -> None:
    with closing(sqlite3.connect(folder / FILE)) as connection:
        connection.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
        connection.executescript(f"BEGIN; {schema}; COMMIT; PRAGMA journal_mode = WAL")


def copy_database(source: Path, target: Path) -> None:
    """Copies what has been committed. It needs no lock, so a suspended writer cannot stop it."""
    with (
        closing(_connect(source, "mode=rw")) as old,
        closing(sqlite3.connect(target / FILE)) as new,
    ):
        old.backup(new)


def _connect(folder: Path | None, mode: str) -> sqlite3.Connection:
    address = f"{(folder / FILE).as_uri()}?{mode}" if folder else ":memory:"
    connection = sqlite3.connect(
        address, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.executescript(_PRAGMAS)  # this reads the file, so a fault shows at once
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _is_damage(error: sqlite3.Error) -> bool:
    """Told by SQLite's error number. Stored text that is not UTF-8 gives an error without one."""
    code = getattr(error, "sqlite_errorcode", None)
    if code is None:
        return isinstance(error, sqlite3.OperationalError)
    return code & 0xFF in _DAMAGE_CODES


class Database:
    """Any thread may use it. On disk, reads have their own connection, and never wait for writes.

    SQLite needs two small files beside a database even to read it. Where a full or read-only disk
    has no room for them, the database is opened "frozen": it answers, and takes no writes.
    """

    def __init__(
        self, folder: Path | None, closed: threading.Event, schema: str = "", is_draft: bool = False
    ) -> None:
        """Without a `folder`, it is made in memory from the `schema`.

        A draft is in a folder that has yet to become the current one.
        """
        self.folder = folder
        self.id = folder.name if folder else secrets.token_hex(6)
        self._library_closed = closed
        self._write_locks: dict[str, WriteLock] = {}
        self._is_draft = is_draft
        self._is_retired = False
        self._frozen_by: str | None = None
        self._writing = threading.RLock()
        self._reading = threading.RLock() if folder else self._writing
        with self._own_errors():
            self._writer = self._open()
            self._reader = self._open() if folder else self._writer
            if not folder:
                self._writer.executescript(schema)
        if not self.rows("SELECT 1 FROM sqlite_master LIMIT 1"):
            self.close()
            raise self.discard("its database is empty")

    def _open(self) -> sqlite3.Connection:
        try:
            return _connect(self.folder, "mode=rw")
        except sqlite3.OperationalError as error:
            if not self.folder or not (self.folder / FILE).exists():
                raise
            self._frozen_by = str(error)
        return _connect(self.folder, "immutable=1")

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            with self._reading:
                return self._reader.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._own_error(error) from error

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def rows_in(self, sql: str, values: Sequence[object]) -> list[Any]:
        """For SQL with one `IN ({})`, however many values there are."""
        rows = []
        for start in range(0, len(values), _VALUES_IN_A_QUERY):
            batch = values[start : start + _VALUES_IN_A_QUERY]
            rows += self.rows(sql.format(",".join("?" * len(batch))), *batch)
        return rows

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction. Other processes wait for it, so do nothing slow inside."""
        with self._writing, self.locked("write"), self._own_errors(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Holds one of the store's write locks. A store in memory needs none."""
        if not self.folder:
            yield
            return
        with self.lock_errors():
            held = self.write_lock(name).take()
        try:
            if not self.is_current():
                raise ReplacedError("it was moved or deleted")
            yield
        finally:
            held.release()

    def write_lock(self, name: str) -> WriteLock:
        assert self.folder
        if self._frozen_by:
            raise disk_error(self._frozen_by)
        lock = WriteLock(self.folder / f"{name}.lock", self._library_closed)
        return self._write_locks.setdefault(name, lock)

    @contextmanager
    def lock_errors(self) -> Iterator[None]:
        """Around the taking of a write lock. If its holder is silent, the store is left to it."""
        assert self.folder
        try:
            yield
        except StalledError:
            self._is_retired = True
            with suppress(OSError):
                (self.folder / CURRENT).rename(self.folder / STALLED)
            raise ReplacedError("a suspended process was writing to it") from None
        except OSError as error:
            raise self.failure(error.strerror) from error

    def verify(self) -> None:
        """Reads every page, on a connection of its own so that searches go on meanwhile."""
        if not self.folder or self._frozen_by:
            return
        with self._own_errors(), closing(_connect(self.folder, "mode=rw")) as connection:
            connection.set_progress_handler(self._library_closed.is_set, 10_000)
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise self.discard(verdict)

    def shrink(self) -> None:
        """Gives free pages back to the disk, once there are more than edits will soon use again."""
        free_pages = self.value("PRAGMA freelist_count")
        if free_pages > self.value("PRAGMA page_count") // 4 + 16:
            with self._writing, self.locked("write"), self._own_errors():
                self._writer.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint")

    def erase_deleted_rows(self) -> None:
        """Writes the database anew, so that deleted rows are in no free page and no journal."""
        with self._writing, self.locked("write"), self._own_errors():
            self._writer.execute("VACUUM")
            is_blocked = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_blocked:
            raise StorageError(
                f"another process is still reading {self.folder}; end it, and run this again"
            )

    def mark_used(self) -> None:
        """The time of the folder above tells cleaning that the store is still wanted."""
        if self.folder:
            with suppress(OSError):
                os.utime(self.folder.parent)

    def is_current(self) -> bool:
        """False once it has been discarded, replaced or deleted, by any process."""
        if self._is_retired:
            return False
        if not self.folder or self._is_draft:
            return True
        return all(os.access(f"{self.folder}/{name}", os.F_OK) for name in (CURRENT, FILE))

    def can_thaw(self) -> bool:
        """Whether it is frozen, though the disk would by now let it be opened as usual."""
        if not self._frozen_by:
            return False
        try:
            _connect(self.folder, "mode=rw").close()
        except sqlite3.Error:
            return False
        return True

    def discard(self, cause: object) -> StorageError:
        """Gives up a damaged store, and returns the error to raise. The next use begins anew."""
        if self._frozen_by:  # another process may have begun to write, which looks like damage
            return disk_error(self._frozen_by)
        self._is_retired = True
        if self.folder:
            with suppress(OSError):
                (self.folder / CURRENT).unlink()
        return ReplacedError(f"it was damaged: {cause}")

    def failure(self, cause: object) -> StorageError:
        """The error to raise for a fault that is no sign of damage. The store is kept."""
        return disk_error(cause) if self.is_current() else ReplacedError(cause)

    def close(self) -> None:
        self._is_retired = True
        with self._reading:
            self._reader.close()
        with self._writing:
            self._writer.close()

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._own_error(error) from error

    def _own_error(self, error: sqlite3.Error) -> StorageError:
        return self.discard(error) if _is_damage(error) else self.failure(error)
