"""Hints of what changed under a root. They say where to look; only the disk says what is there."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from stackroom.sources.rules import IGNORE_FILES

# Opening and reading are left out, or the indexer would wake itself.
_EVENTS: list[type[events.FileSystemEvent]] = [
    *(
        events.FileCreatedEvent,
        events.FileModifiedEvent,
        events.FileDeletedEvent,
        events.FileMovedEvent,
    ),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent),
    *(events.FileAttribEvent, events.DirAttribEvent),
]
_QUIET, _PATIENCE = (
    0.1,
    0.5,
)  # seconds: act once events pause this long, or have gone on for this long
_MANY = 100  # hints in one folder, from which on it is quicker to walk the folder

Names = tuple[str, ...]


class _Complaints(logging.Handler):
    """Watchdog only logs it when a new folder cannot be watched, as at the system's limit."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1


_complaints = _Complaints(logging.WARNING)
logging.getLogger("watchdog").addHandler(_complaints)


class RootWatch(events.FileSystemEventHandler):
    def __init__(self, root: Path, wake: threading.Event, use_events: bool) -> None:
        self._root, self._wake, self._use_events = root, wake, use_events
        self._hints: set[Names] = set()
        self._first = self._last = 0.0
        self._lock = threading.Lock()
        self._observer: BaseObserver | None = None
        self._identity: object = "unseen"
        self._complaints = _complaints.count

    def renew(self) -> bool:
        """Watches afresh if the root has gone, come back or been replaced, which ends its events for good."""
        try:
            status = os.stat(self._root)
            identity: object = (
                status.st_dev,
                status.st_ino,
                os.access(self._root, os.R_OK | os.X_OK),
            )
        except OSError:
            identity = None
        if identity == self._identity and (not self._observer or self._is_running()):
            return False
        self.stop()
        self._identity, self._complaints = identity, _complaints.count
        if identity and self._use_events:
            self._observer = Observer()
            self._observer.schedule(self, str(self._root), recursive=True, event_filter=_EVENTS)
            try:
                os.listdir(self._root)
                self._observer.start()
            except OSError as error:
                logging.getLogger("stackroom").warning(
                    "polling a folder that cannot be watched: %s", error.strerror
                )
                self.stop()
        return True

    def _is_running(self) -> bool:
        return bool(
            self._observer
            and self._observer.is_alive()
            and all(e.is_alive() for e in self._observer.emitters)
        )

    @property
    def has_events(self) -> bool:
        return self._observer is not None and self._complaints == _complaints.count

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        hints: list[Names] = []
        for path in filter(None, (event.src_path, event.dest_path)):
            try:
                names = Path(os.fsdecode(path)).relative_to(self._root).parts
            except ValueError:  # the system spells the root another way
                names = ()
            hints.append(
                names[:-1] if names and names[-1] in (*IGNORE_FILES, "pyvenv.cfg") else names
            )
        with self._lock:
            self._last = time.monotonic()
            self._first = self._first if self._hints else self._last
            self._hints.update([()] if isinstance(event, events.EventsLostEvent) else hints)
        self._wake.set()

    @property
    def is_waiting(self) -> bool:
        return bool(self._hints)

    def take(self) -> list[Names]:
        """The places to look at, once an editor has had time to finish saving. None lies within another."""
        with self._lock:
            if time.monotonic() < min(self._last + _QUIET, self._first + _PATIENCE):
                return []
            hints, self._hints = self._hints, set()
        if len(hints) > _MANY:
            hints = {names[:-1] for names in hints}
        return [
            names
            for names in hints
            if not any(names[:depth] in hints for depth in range(len(names)))
        ]

    def stop(self) -> None:
        if observer := self._observer:
            self._observer = None
            with suppress(OSError, RuntimeError):
                observer.stop()
