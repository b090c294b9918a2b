"""Keeps an index current for as long as a process runs: watching, repairing, and embedding what others add."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from stackroom.index.indexer import Indexer
from stackroom.index.keeper import Keeper
from stackroom.index.locks import Lease
from stackroom.index.store import Store
from stackroom.sources.folders import Root
from stackroom.sources.watch import RootWatch
from stackroom.threads import in_thread

_TICK = 0.25
_RETRY = 3.0  # seconds between tries of work that failed
_CHECK = 15.0  # between looks at whether the backend still holds what it was given
# A sweep in case events were lost or never came, as on a network drive. It waits this many times as long as the
# last one took, which bounds its share of a core, and at least so many seconds.
_WITH_EVENTS, _POLLING = (500, 30.0), (20, 0.5)


class Follower:
    def __init__(
        self, keeper: Keeper, indexer: Indexer, lease: Lease, closed: threading.Event, poll: bool
    ) -> None:
        self._keeper, self._indexer, self._lease, self._closed, self._poll = (
            keeper,
            indexer,
            lease,
            closed,
            poll,
        )
        self._wake = threading.Event()
        self._watches: dict[Root, RootWatch] = {}
        self._watching = False
        self._running: Future[None] | None = None
        self._store: Store | None = None
        self._generation = -1
        self._swept = self._filled = time.monotonic()

    def start(self, watching: bool) -> None:
        """Without `watching`, it catches up once and then only repairs."""
        self._watching = self._watching or watching
        if not self._running:
            self._store = self._indexer.stores.get()
            if self._watching:
                self._lead()
            self._keeper.sweep()
            self._running = in_thread(self._run)

    def _run(self) -> None:
        while not self._closed.is_set():
            waiting = any(watch.is_waiting for watch in self._watches.values())
            time.sleep(0.03) if waiting else self._wake.wait(_TICK)
            self._wake.clear()
            with suppress(Exception):  # the keeper has noted it, and a sweep will follow
                self._keeper.attempt("text", self._tick, clears=False)
        self._resign()

    def _tick(self) -> None:
        keeper, now = self._keeper, time.monotonic()
        store, renewed = self._indexer.stores.get(), self._watching and self._lead()
        if places := [
            (root, names) for root, watch in self._watches.items() for names in watch.take()
        ]:
            self._indexer.update(places)
        totals, busy = store.catalog.totals(), keeper.sweeping()
        self._swept = now if busy else self._swept
        # Unfinished with no sweep here: the process that was sweeping may have died.
        troubled = (
            "text" in keeper.problems
            or not totals.finished
            or store.keyword_backlog.settled_count() is None
        )
        if (
            renewed
            or store is not self._store
            or now > self._swept + (_RETRY if troubled else self._interval())
        ):
            self._store, self._swept = store, now
            keeper.sweep()
        failing = "vectors" in keeper.problems
        due = now > self._filled + (_RETRY if failing else _CHECK)
        if (
            due or (totals.generation != self._generation and not failing)
        ) and not keeper.filling():
            self._generation, self._filled = totals.generation, now
            keeper.fill()

    def _lead(self) -> bool:
        """One process watches for all. Says whether watching has just begun, so that events may have been missed."""
        if not self._lease.hold():
            self._resign()
            return False
        for root in self._indexer.folders.roots:
            if root not in self._watches:
                self._watches[root] = RootWatch(root.path, self._wake, use_events=not self._poll)
        return any([watch.renew() for watch in self._watches.values()])  # noqa: C419 - every one must be renewed

    def _interval(self) -> float:
        if not self._watches:
            return float("inf")
        factor, least = (
            _WITH_EVENTS if all(watch.has_events for watch in self._watches.values()) else _POLLING
        )
        return max(least, factor * self._indexer.walk_seconds)

    def _resign(self) -> None:
        while self._watches:
            self._watches.popitem()[1].stop()
        self._lease.release()
