"""Keeps a store open, and replaces it when it is damaged, deleted or stalled.

A store's folder holds one subfolder, its current generation. A replacement gets a subfolder of a
new name, so a process that still holds the old files cannot harm the new ones.
"""

import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from stackroom.errors import ClosedError, StorageError
from stackroom.storage.database import (
    CURRENT,
    FILE,
    STALLED,
    Database,
    ReplacedError,
    copy_database,
    create_database,
    disk_error,
)
from stackroom.storage.locks import taking_turns
from stackroom.system import locations

_SETUP_SECONDS = 120
_MARK_USED_SECONDS = 3600


class Store(Protocol):
    database: Database

    def close(self) -> None: ...


_Store = TypeVar("_Store", bound=Store)
# Adds what a new generation needs besides its database. It is given the new folder and, if that
# is a copy, the folder of the generation that it was copied from.
Furnish = Callable[[Path, Path | None], None]


def current_generation(parent: Path) -> Path | None:
    return _generation_marked(parent, CURRENT)


def open_if_present(parent: Path, closed: threading.Event) -> Database | None:
    """The database of the current generation. Nothing is made if there is none."""
    folder = current_generation(parent)
    try:
        return Database(folder, closed) if folder else None
    except ReplacedError:
        return None


def _generation_marked(parent: Path, mark: str) -> Path | None:
    for marker in sorted(parent.glob(f"*/{mark}")):
        if (marker.parent / FILE).exists():
            return marker.parent
    return None


@contextmanager
def setting_up(parent: Path, closed: threading.Event) -> Iterator[None]:
    """Keeps other processes from making a generation of this store at the same time."""
    with taking_turns(f"{parent.name}-setup", closed, _SETUP_SECONDS) as has_turn:
        if not has_turn:
            raise StorageError(f"another process is still setting up {parent}; try again shortly")
        yield


@contextmanager
def new_generation(parent: Path) -> Iterator[Path]:
    """Yields an empty folder to fill. Only afterwards does it take the place of all the others."""
    folder = locations.private_folder(parent / secrets.token_hex(6))
    try:
        yield folder
        for marker in [*parent.glob(f"*/{CURRENT}"), *parent.glob(f"*/{STALLED}")]:
            marker.unlink(missing_ok=True)
        (folder / CURRENT).touch()
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    remove_old_generations(parent)


def remove_old_generations(parent: Path) -> None:
    """Call it while setting up. Windows keeps the files that another process still has open."""
    current = current_generation(parent)
    if current:
        for folder in parent.iterdir():
            if folder != current:
                shutil.rmtree(folder, ignore_errors=True)


def ensure_generation(parent: Path, schema: str, furnish: Furnish, closed: threading.Event) -> Path:
    """The current generation. Where there is none, it is a copy of a stalled one, or else empty."""
    current = current_generation(parent)
    if current:
        return current
    with setting_up(parent, closed):
        current = current_generation(parent)
        if current:
            return current
        stalled = _generation_marked(parent, STALLED)
        with new_generation(parent) as folder:
            if stalled:
                copy_database(stalled, folder)
            else:
                create_database(folder, schema)
            furnish(folder, stalled)
        return folder


@dataclass
class SelfHealing(Generic[_Store]):
    """Hands out the store's current generation, opening or making it as needed."""

    parent: Path | None  # without this folder, the store lives in memory
    schema: str
    wrap: Callable[[Database], _Store]
    closed: threading.Event
    furnish: Furnish = lambda folder, original: None

    def __post_init__(self) -> None:
        self._store: _Store | None = None
        self._has_been_open = False
        self._marked_used = 0.0
        self._lock = threading.Lock()

    def get(self) -> _Store:
        with self._lock:
            if self.closed.is_set():
                raise ClosedError
            if self._store:
                database = self._store.database
                if not database.is_current() or database.can_thaw():
                    self._close_store()
            if not self._store:
                self._store = self._open()
            if time.time() > self._marked_used + _MARK_USED_SECONDS:
                self._marked_used = time.time()
                self._store.database.mark_used()
            return self._store

    def close(self) -> None:
        with self._lock:
            self._close_store()

    def _close_store(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def _open(self) -> _Store:
        try:
            database = Database(self._folder(), self.closed, self.schema)
        except ReplacedError:  # it was damaged, and has just been discarded
            database = Database(self._folder(), self.closed, self.schema)
        self._has_been_open = True
        return self.wrap(database)

    def _folder(self) -> Path | None:
        if not self.parent:
            return None
        try:
            return ensure_generation(self.parent, self.schema, self.furnish, self.closed)
        except (OSError, sqlite3.Error) as error:
            # The seal does not let a deleted cache be made again, so the store goes on in memory.
            if self._has_been_open and isinstance(error, PermissionError):
                return None
            raise disk_error(error) from error
