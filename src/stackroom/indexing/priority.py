"""Makes background work pause for searches, and stop when the library is closed."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stackroom.errors import ClosedError

_LONGEST_PAUSE_SECONDS = 0.05
_SHORTEST_RUN_SECONDS = 0.005  # between pauses, so that searches back to back cannot starve it


class SearchPriority:
    """Background work in Python competes with a search for the interpreter."""

    def __init__(self, closed: threading.Event) -> None:
        self._closed = closed
        self._searches = 0
        self._last_pause = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def searching(self) -> Iterator[None]:
        with self._changed:
            self._searches += 1
        try:
            yield
        finally:
            with self._changed:
                self._searches -= 1
                self._changed.notify_all()

    def wait_for_searches(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._searches, seconds)

    def pause(self) -> None:
        """Background work calls this often. It raises `ClosedError` once the library is closed."""
        if self._closed.is_set():
            raise ClosedError
        if self._searches and time.monotonic() > self._last_pause + _SHORTEST_RUN_SECONDS:
            self.wait_for_searches(_LONGEST_PAUSE_SECONDS)
            self._last_pause = time.monotonic()
