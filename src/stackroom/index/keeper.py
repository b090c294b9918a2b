"""Runs the indexing in the background: text first, vectors behind."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from stackroom.errors import PartError, StackroomError
from stackroom.index import housekeeping, integrity
from stackroom.index.database import despite_damage
from stackroom.index.embedding import Filler
from stackroom.index.indexer import Indexer, Sweep
from stackroom.index.locks import ClosedError
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store
from stackroom.threads import in_thread

Progress = Callable[[str, int, int], None]
_USUAL_WAIT = 15.0
_QUICK_TO_VERIFY = 20_000  # passages; a larger index is verified once a day, not at every start
log = logging.getLogger("stackroom")


class Courtesy:
    """Background work in Python competes with a search for the interpreter, so it pauses while one runs."""

    def __init__(self) -> None:
        self._searches: set[object] = set()
        self._paused = 0.0

    @contextmanager
    def searching(self) -> Iterator[None]:
        self._searches.add(token := object())
        try:
            yield
        finally:
            self._searches.discard(token)

    def give_way(self) -> None:
        # It runs for 5 ms between pauses of at most 50, so that searches back to back cannot starve it.
        if self._searches and (started := time.monotonic()) > self._paused + 0.005:
            while self._searches and time.monotonic() < started + 0.05:
                time.sleep(0.002)
            self._paused = time.monotonic()


class Keeper:
    def __init__(
        self,
        indexer: Indexer,
        meaning: Meaning,
        fetch: Callable[[], None],
        count_vectors: Callable[[], tuple[int, int]],
        closed: threading.Event,
    ) -> None:
        self._indexer, self._meaning, self._closed = indexer, meaning, closed
        self._fetch, self._count_vectors, self._filler = (
            fetch,
            count_vectors,
            Filler(indexer.give_way),
        )
        self.problems: dict[str, str] = {}  # why "text" or "vectors" is held up, while it is
        self._awaited: set[object] = (
            set()
        )  # callers who are waiting for vectors, which then get normal priority
        self._sweeps: dict[Future[None], Sweep] = {}
        self._filling: Future[None] | None = None
        self._verified: Store | None = None
        self._verify_vectors = False
        self._lock = threading.Lock()

    def sweep(self, full: bool = False) -> tuple[Sweep, Future[None]]:
        """Starts a pass over the disk. A rebuild that is under way is joined, not repeated."""
        with self._lock:
            self._sweeps = {
                future: sweep for future, sweep in self._sweeps.items() if not future.done()
            }
            for future, sweep in self._sweeps.items():
                if full and sweep.full:
                    return sweep, future
            sweep = Sweep(full)
            future = in_thread(lambda: self.attempt("text", lambda: self._sweep(sweep)))
            self._sweeps[future] = sweep
            return sweep, future

    def _sweep(self, sweep: Sweep) -> None:
        store = self._indexer.stores.get()
        if sweep.full or (
            store is not self._verified and store.catalog.totals().passages < _QUICK_TO_VERIFY
        ):
            self._verified, self._verify_vectors = store, True
            integrity.verify_store(store)
        self._indexer.sweep(sweep)

    def sweeping(self) -> list[Future[None]]:
        return [future for future in list(self._sweeps) if not future.done()]

    def filling(self) -> bool:
        return bool(self._filling and not self._filling.done())

    def reindex(self, full: bool, seconds: float, progress: Progress) -> Sweep:
        """Waits this long for text and vectors, and leaves the rest running."""
        deadline = time.monotonic() + seconds
        sweep, sweeping = self.sweep(full)
        if _finishes(
            sweeping, lambda: progress("files", sweep.done, sweep.total), lambda: deadline
        ):
            self._await_vectors(progress, lambda: deadline)
        else:
            self.fill()
        return sweep

    def prepare_to_search(self, seconds: float | None, progress: Progress) -> None:
        """Waits for all the text, then for vectors: by default, only if that makes a real dent in what is missing."""
        sweep, sweeping = self.sweep()
        if seconds != 0:
            self.fill()  # so that a missing model is fetched while the text is read
        _finishes(
            sweeping, lambda: progress("files", sweep.done, sweep.total), lambda: float("inf")
        )
        deadline = time.monotonic() + (_USUAL_WAIT if seconds is None else seconds)
        steps: dict[int, float] = {}  # when each count of vectors was first seen

        def report(unit: str, done: int, total: int) -> None:
            nonlocal deadline
            progress(unit, done, total)
            steps.setdefault(done, time.monotonic())
            if seconds is None and len(steps) > 2:  # the first step includes loading the model
                start = list(steps)[1]
                if (total - done) * (steps[done] - steps[start]) > 10 * _USUAL_WAIT * (
                    done - start
                ):
                    deadline = 0

        if seconds != 0:
            self._await_vectors(report, lambda: deadline)

    def _await_vectors(self, progress: Progress, deadline: Callable[[], float]) -> None:
        self._awaited.add(token := object())
        try:
            # A fill that was already under way may end just short of what the sweep added, hence a second.
            _ = all(
                _finishes(
                    self.fill(), lambda: progress("passages", *self._count_vectors()), deadline
                )
                for _ in range(2)
            )
        finally:
            self._awaited.discard(token)

    def fill(self) -> Future[None]:
        """Embeds until nothing is left, starting when this process has no text left to read."""
        with self._lock:
            if not self._filling or self._filling.done():
                self._filling = in_thread(lambda: self.attempt("vectors", self._fill))
            return self._filling

    def _fill(self) -> None:
        self._fetch()
        more = True
        while more:
            if self._closed.wait(0.02 if self.sweeping() else 0):
                raise ClosedError
            if not self.sweeping():
                # A thread cannot take its priority back, so each batch has its own.
                more = in_thread(self._step, low_priority=not self._awaited).result()
                self.problems.pop("vectors", None)
        in_thread(self._upkeep, low_priority=True).result()

    def _step(self) -> bool:
        side = self._meaning.open(self._indexer.stores.get())
        if self._verify_vectors:
            self._verify_vectors = False
            integrity.verify_vectors(side)
        _ = side.calibration
        if self._filler.step(side, 1.5 if self._awaited else 0.5):
            return True
        side.backlog.mark_used()
        return False

    def _upkeep(self) -> None:
        """Once a day, in whichever process gets to it first."""
        store = self._indexer.stores.get()
        if (
            last := store.catalog.fact("upkeep")
        ) is not None and last > time.time() - housekeeping.DAY:
            return
        store.catalog.set_fact("upkeep", time.time())
        if last is not None:
            integrity.verify_store(store)
            if side := self._meaning.opened:
                integrity.verify_vectors(side)
                side.vectors.database.mark_used()
            store.database.mark_used()
            housekeeping.tidy(store)

    def attempt(self, what: str, work: Callable[[], None], clears: bool = True) -> None:
        """Remembers why the work failed, for replies to say, until it succeeds."""
        try:
            despite_damage(work)()
            if clears:
                self.problems.pop(what, None)
        except Exception as error:
            if not self._closed.is_set():
                if self.problems.get(what) != str(error):
                    log.warning("%s", error, exc_info=not isinstance(error, StackroomError))
                self.problems[what] = str(error)
            raise


def _finishes(
    work: Future[None], report: Callable[[], None], deadline: Callable[[], float]
) -> bool:
    """A part that fails only ends the wait, since replies name it; any other failure is raised."""
    while not work.done() and (left := deadline() - time.monotonic()) > 0:
        wait([work], min(left, 0.25))
        report()
    if not work.done() or isinstance(work.exception(), PartError):
        return False
    work.result()
    return True
