"""Locks between processes, with which neither a dead nor a suspended holder stalls the others.

The system frees a lock when its holder dies. A holder that is only suspended keeps it, so every
holder also beats: it keeps touching the lock's file. One that stops beating is "silent".
Its lease passes to another process, and a store that it has locked is abandoned for a copy.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from stackroom.errors import ClosedError, StorageError
from stackroom.system import locations

_BEAT_SECONDS = 0.75  # most of an idle server's wake-ups are these
_LATE_SECONDS = 1.5  # without a beat, from which on replies say that the index may be behind
_SILENT_SECONDS = 4.0  # without a beat, from which on others go ahead
_RETRY_SECONDS = 0.005
_LONGEST_WAIT_SECONDS = 60


class StalledError(Exception):
    """The holder of a write lock has gone silent."""


class HeldLock:
    """A lock on a file, with the thread that beats for it."""

    def __init__(self, file: Path, handle: int) -> None:
        self._file = file
        self._handle = handle
        self._released = threading.Event()
        self._beat()
        self._beater = threading.Thread(target=self._keep_beating, name="stackroom-beat")
        self._beater.daemon = True
        self._beater.start()

    @classmethod
    def take(cls, file: Path) -> "HeldLock | None":
        """None if another has it. It never waits."""
        handle = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if lock_descriptor(handle, blocking=False):
                return cls(file, handle)
        except BaseException:
            os.close(handle)
            raise
        os.close(handle)
        return None

    def still_has_its_file(self) -> bool:
        """A lock on a file that has been deleted keeps nobody out."""
        try:
            return os.path.samestat(os.fstat(self._handle), os.stat(self._file))
        except OSError:
            return False

    def release(self) -> None:
        self._released.set()
        self._beater.join()
        unlock_descriptor(self._handle)
        os.close(self._handle)

    def _keep_beating(self) -> None:
        while not self._released.wait(_BEAT_SECONDS):
            self._beat()

    def _beat(self) -> None:
        with suppress(OSError):
            os.utime(self._file)


class _Pulse:
    """Tells whether the holder of a lock has gone silent."""

    def __init__(self) -> None:
        self._last_beat: float | None = None
        self._first_seen = 0.0

    def is_silent(self, file: Path) -> bool:
        """An old beat is not enough: when a laptop wakes, every holder needs a moment to beat."""
        beat = file.stat().st_mtime
        if beat != self._last_beat:
            self._last_beat = beat
            self._first_seen = time.monotonic()
        watched_for = time.monotonic() - self._first_seen
        return abs(time.time() - beat) > _SILENT_SECONDS and watched_for > _LATE_SECONDS


class WriteLock:
    """Keeps two writers out of one store.

    It cannot be taken from a silent holder, who may wake in the middle of a write. Those who wait
    get `StalledError` instead, and move on to a copy of the store.
    """

    def __init__(self, file: Path, closed: threading.Event) -> None:
        self._file = file
        self._closed = closed
        self._pulse = _Pulse()

    def try_to_take(self) -> HeldLock | None:
        held = HeldLock.take(self._file)
        if held is None and self.holder_is_silent():
            raise StalledError
        return held

    def holder_is_silent(self) -> bool:
        return self._pulse.is_silent(self._file)

    def take(self) -> HeldLock:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while time.monotonic() < deadline:
            held = self.try_to_take()
            if held:
                return held
            if self._closed.wait(_RETRY_SECONDS):
                raise ClosedError
        raise StorageError(
            f"another process has been writing to {self._file.parent} for "
            f"{_LONGEST_WAIT_SECONDS} s; try again when it has finished"
        )


class Lease:
    """The right to do one kind of work for all processes, so that it is not done twice.

    It lapses when its holder goes silent, so for a moment two may believe that they have it. The
    work must be safe to do twice. Each lapse begins a new term, with a lock file of its own.
    """

    def __init__(self, name: str | None) -> None:
        """An index in memory has nobody to share with. Its leases have no name, and are free."""
        self._name = name
        self._held: HeldLock | None = None
        self._term = 0
        self._pulse = _Pulse()

    def take(self) -> bool:
        """Takes or keeps the lease if it can, and says whether this process has it."""
        if self._name is None or self._is_still_ours():
            return True
        self.release()
        try:
            locations.private_folder(self._file(0).parent)
            self._term = self._latest_term()
            self._held = HeldLock.take(self._file(self._term))
            if self._held is None and self._pulse.is_silent(self._file(self._term)):
                self._term += 1
                self._held = HeldLock.take(self._file(self._term))
        except OSError:  # the cache cannot be written, so no other process is writing it either
            return True
        return self._held is not None

    def release(self) -> None:
        if self._held:
            self._held.release()
        self._held = None

    def holder_is_late(self) -> bool:
        """Whether another process has the lease, and has missed some beats."""
        if self._name is None or self._held:
            return False
        try:
            beat = self._file(self._latest_term()).stat().st_mtime
        except OSError:
            return False
        return time.time() - beat > _LATE_SECONDS

    def _is_still_ours(self) -> bool:
        if self._held is None or self._file(self._term + 1).exists():
            return False
        return self._held.still_has_its_file()

    def _latest_term(self) -> int:
        term = 0
        while self._file(term + 1).exists():
            term += 1
        return term

    def _file(self, term: int) -> Path:
        return locations.cache() / "locks" / f"{self._name}.{term}"


@contextmanager
def taking_turns(name: str | None, closed: threading.Event, seconds: float) -> Iterator[bool]:
    """Holds a lease for one piece of work. Yields whether the turn came within `seconds`.

    Whoever waits holds a second lease, "next". So a process that asks again as soon as it has
    finished cannot keep the turn to itself.
    """
    turn = Lease(name)
    next_in_line = Lease(name and f"{name}-next")
    deadline = time.monotonic() + seconds
    try:
        has_turn = False
        while not has_turn and time.monotonic() < deadline:
            has_turn = next_in_line.take() and turn.take()
            if not has_turn and closed.wait(0.02):
                raise ClosedError
        next_in_line.release()
        yield has_turn
    finally:
        next_in_line.release()
        turn.release()
