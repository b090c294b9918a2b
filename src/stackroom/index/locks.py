"""Locks between processes. The system frees one when its holder dies, so none is ever left to delete."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from stackroom import locations


class ClosedError(Exception):
    """The library was closed while this thread waited."""


def lock_file(name: str) -> Path:
    """Kept outside the index's folder, so that deleting the index cannot let two writers in."""
    return locations.private_folder(locations.cache() / "locks") / name


class Turns:
    """A lock that is held for one batch of work at a time, and goes to whoever waits before its holder has it again."""

    def __init__(self, name: str | None, closed: threading.Event) -> None:
        """Without a name, it is a lock between the threads of this process."""
        self._name, self._closed = name, closed
        self._local = {"queue": threading.Lock(), "turn": threading.Lock()}

    @contextmanager
    def take(self) -> Iterator[None]:
        with ExitStack() as held:
            with self._hold("queue"):
                held.enter_context(self._hold("turn"))
            yield

    @contextmanager
    def _hold(self, which: str) -> Iterator[None]:
        with self._local[which], ExitStack() as held:
            while not self._closed.is_set():
                try:
                    if self._name:
                        held.enter_context(
                            FileLock(lock_file(f"{self._name}.{which}")).acquire(0.2, 0.01)
                        )
                except Timeout:
                    continue
                except (
                    PermissionError
                ):  # the cache was deleted under the seal, and the index lives in memory now
                    if os.path.exists(locations.cache()):
                        raise
                yield
                return
            raise ClosedError


class Lease:
    """A lock that is kept for as long as its holder lives. Without a name, it is always had."""

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._held: tuple[BaseFileLock, int] | None = None

    def hold(self) -> bool:
        """Takes it if it is free, and says whether this process has it."""
        try:
            if self._name and not (self._held and self._held[1] == _inode(self._held[0].lock_file)):
                self.release()  # its file was deleted, so it keeps nobody out
                lock = FileLock(lock_file(self._name), thread_local=False)
                lock.acquire(blocking=False)
                self._held = lock, _inode(lock.lock_file)
        except Timeout:
            return False
        except PermissionError:
            return not locations.cache().exists()
        return True

    def release(self) -> None:
        if self._held:
            self._held[0].release()
        self._held = None


def _inode(file: str) -> int:
    try:
        return os.stat(file).st_ino
    except FileNotFoundError:
        return -1
