"""Watches the folders for one index. Of all the processes that would, one does so for the rest."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from stackroom.indexing.scanning import mounts
from stackroom.indexing.scanning.scanner import ScanTarget
from stackroom.sources.events import RootWatch
from stackroom.sources.folders import Folders, Root
from stackroom.sources.skips import SkipKind
from stackroom.storage.index import Index
from stackroom.storage.locks import Lease

# A folder's device and inode, and whether it may be listed; None if it is not there.
_Identity = tuple[int, int, bool] | None


@dataclass
class Watcher:
    folders: Folders
    lease: Lease
    use_events: bool
    on_hint: Callable[[], None]

    def __post_init__(self) -> None:
        self.watches: dict[Root, RootWatch] = {}  # empty unless this process has the lease
        self._situation: object = None  # of the folders, at the last look
        self._lock = threading.Lock()

    def renew(self, index: Index) -> bool:
        """Takes the lease if it can, and mends the watch. True if changes may have been missed.

        No events come from a folder that has been replaced, mounted or opened since the watch
        began, so those that could be are looked at each time.
        """
        with self._lock:
            if not self.lease.take():
                self._stop_watches()
                return False
            folders = {path: _identity(path) for path in self._paths_to_look_at(index)}
            situation = folders, index.catalog.totals().reopened
            has_changed = situation != self._situation
            self._situation = situation
            has_died = any(watch.has_died() for watch in self.watches.values())
            if self.watches and not has_changed and not has_died:
                return False
            self._start_watches()
            return True

    def has_events(self) -> bool:
        """False where changes are only found by scanning."""
        return all(watch.has_events() for watch in self.watches.values())

    def take_hints(self) -> list[ScanTarget]:
        watches = self.watches.items()
        return [ScanTarget(root, names) for root, watch in watches for names in watch.take()]

    def stop(self) -> None:
        with self._lock:
            self._stop_watches()
            self.lease.release()

    def _paths_to_look_at(self, index: Index) -> list[str]:
        roots = [root.prefix for root in self.folders.roots]
        unavailable = [folder.source for folder in index.catalog.skipped(SkipKind.UNAVAILABLE)]
        sources = *roots, *mounts.known_devices(index.catalog), *unavailable
        return [self.folders.path(source) for source in sources]

    def _start_watches(self) -> None:
        self._stop_watches()
        watches = {root: RootWatch(root.path, self.on_hint) for root in self.folders.roots}
        self.watches = watches
        if self.use_events:
            for watch in watches.values():
                watch.start()

    def _stop_watches(self) -> None:
        watches, self.watches = self.watches, {}
        for watch in watches.values():
            watch.stop()


def _identity(path: str) -> _Identity:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, os.access(path, os.R_OK | os.X_OK)
