"""Hints of what has changed under a root. They say where to look; the disk says what is there."""

import logging
import os
import sys
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from stackroom.seal.rule_files import IGNORE_FILES
from stackroom.sources.gate.built_in import VIRTUAL_ENVIRONMENT_FILE
from stackroom.sources.gate.rules import PathNames

# Opening and reading are left out, or the indexer would wake itself.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.FileAttribEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.DirAttribEvent,
    events.EventsLostEvent,
]
_FILES_THAT_RULE_THEIR_FOLDER = (*IGNORE_FILES, VIRTUAL_ENVIRONMENT_FILE)
_MANY_IN_A_FOLDER = 200  # hints, from which on it is quicker to list the folder
# Of watchdog's threads. An event or a stop wakes them at once, except on Windows, where they
# collect events for this long.
_LONGEST_SLEEP_SECONDS = 0.5 if sys.platform == "win32" else 30.0
_WHOLE_ROOT: PathNames = ()


class _WarningCounter(logging.Handler):
    """Counts the folders that cannot be watched, as at the system's limit. Watchdog only logs them.

    It also warns when too many events come at once. That passes, and sets off a scan.
    """

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR or "overflow" not in str(record.msg):
            self.count += 1


_watchdog_warnings = _WarningCounter(logging.WARNING)
logging.getLogger("watchdog").addHandler(_watchdog_warnings)


class RootWatch(events.FileSystemEventHandler):
    def __init__(self, root: Path, on_hint: Callable[[], None]) -> None:
        self._root = root
        self._on_hint = on_hint
        self._hints: set[PathNames] = set()
        self._observer: BaseObserver | None = None
        self._warnings_at_start = 0
        self._lock = threading.Lock()

    def start(self) -> None:
        """Watches the folders that can be listed now. Where it cannot, `has_events` is False."""
        self.stop()
        self._warnings_at_start = _watchdog_warnings.count
        self._observer = Observer(timeout=_LONGEST_SLEEP_SECONDS)
        self._observer.schedule(self, str(self._root), recursive=True, event_filter=_EVENTS)
        try:
            os.scandir(self._root).close()
            self._observer.start()
        except OSError as error:
            self.stop()
            if self._root.exists():
                message = "polling a folder that cannot be watched: %s"
                logging.getLogger("stackroom").warning(message, error.strerror)

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        if observer:
            with suppress(OSError, RuntimeError):
                observer.stop()
                observer.join()

    def has_events(self) -> bool:
        return self._observer is not None and self._warnings_at_start == _watchdog_warnings.count

    def has_died(self) -> bool:
        """As it does when the root is deleted."""
        if not self._observer:
            return False
        return not all(each.is_alive() for each in (self._observer, *self._observer.emitters))

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            hints = [_WHOLE_ROOT]
        else:
            hints = [self._hint(path) for path in (event.src_path, event.dest_path) if path]
        with self._lock:
            self._hints.update(hints)
        self._on_hint()

    def _hint(self, path: str | bytes) -> PathNames:
        try:
            names = Path(os.fsdecode(path)).relative_to(self._root).parts
        except ValueError:  # the system spells the root another way
            return _WHOLE_ROOT
        return names[:-1] if names and names[-1] in _FILES_THAT_RULE_THEIR_FOLDER else names

    def take(self) -> list[PathNames]:
        """The places to look at. None of them lies within another."""
        with self._lock:
            hints, self._hints = self._hints, set()
        places = hints | _folders_to_list(hints)
        return [
            names
            for names in places
            if not any(names[:depth] in places for depth in range(len(names)))
        ]


def _folders_to_list(hints: Iterable[PathNames]) -> set[PathNames]:
    """The folders with many hints, and those in which a name has been given another spelling.

    Where the disk ignores case, both spellings seem to exist. Only a listing tells which does.
    """
    named = [names for names in hints if names]
    in_folder = Counter(names[:-1] for names in named)
    spellings = Counter(
        (names[:-1], unicodedata.normalize("NFC", names[-1]).casefold()) for names in named
    )
    crowded = {folder for folder, count in in_folder.items() if count >= _MANY_IN_A_FOLDER}
    return crowded | {folder for (folder, _), count in spellings.items() if count > 1}
