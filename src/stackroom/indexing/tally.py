"""How many files this process has updated and removed, for a reindex to report."""

import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Counts(NamedTuple):
    updated: int = 0
    removed: int = 0


class Tally:
    """Hidden files are indexed, for other scopes to see, but they are in no count."""

    def __init__(self, is_visible: Callable[[str], bool]) -> None:
        self.counts = Counts()
        self._is_visible = is_visible
        self._lock = threading.Lock()

    def add(self, updated: Iterable[str] = (), removed: Iterable[str] = ()) -> None:
        more = Counts(sum(map(self._is_visible, updated)), sum(map(self._is_visible, removed)))
        with self._lock:
            self.counts = Counts(
                self.counts.updated + more.updated, self.counts.removed + more.removed
            )

    def since(self, earlier: Counts) -> Counts:
        now = self.counts
        return Counts(now.updated - earlier.updated, now.removed - earlier.removed)
