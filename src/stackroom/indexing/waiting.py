"""Asks the indexer for work, and waits for it. The work goes on when a wait ends early."""

import math
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress

from stackroom.errors import PartError, StorageError
from stackroom.indexing.health import HealthMonitor
from stackroom.indexing.indexer import Indexer, Mode
from stackroom.indexing.jobs import READERS, Job
from stackroom.indexing.scanning.scanner import has_been_scanned

# It is given "files" or "passages", the number done and the total. It may raise to end a wait.
Progress = Callable[[str, int, int], None]

_REPORT_SECONDS = 0.25
_USUAL_VECTOR_WAIT_SECONDS = 15.0
_HOPELESS_SECONDS = 10 * _USUAL_VECTOR_WAIT_SECONDS
_START_UP_SECONDS = 2.0
_EDIT_SECONDS = 0.6
_MOST_REPLACEMENTS = 5


class Waiting:
    def __init__(self, indexer: Indexer, monitor: HealthMonitor) -> None:
        self._indexer = indexer
        self._monitor = monitor
        self._first_scan: Future[None] | None = None
        self._start_up_ends = 0.0

    def follow(self, mode: Mode) -> None:
        self._first_scan = self._indexer.follow(mode)
        self._start_up_ends = time.monotonic() + _START_UP_SECONDS

    def reindex(self, full: bool, seconds: float, progress: Progress) -> bool:
        """Waits this long for text, vectors and OCR. Says whether the work goes on after it."""
        deadline = time.monotonic() + seconds
        self._indexer.wants_ocr = True
        try:
            with self._indexer.waiting_for_vectors():
                self._for_text(deadline, progress, full, fetches_models=True)
                self._for_vectors(lambda: deadline, progress)
                if self._indexer.has_ocr:
                    self._for_ocr(deadline, progress)
        except TimeoutError:
            return True
        with suppress(TimeoutError, StorageError):
            _wait(self._indexer.scheduler.wake(Job.MAINTAIN), lambda: deadline, lambda: None)
        return False

    def catch_up(self, vector_seconds: float | None, progress: Progress) -> None:
        """Waits for all the text, and then for vectors, for at most `vector_seconds`.

        An index that cannot be written is left as it is, and replies say so.
        """
        wants_vectors = vector_seconds != 0
        try:
            with self._indexer.waiting_for_vectors(), suppress(TimeoutError):
                self._for_text(math.inf, progress, full=False, fetches_models=wants_vectors)
                if wants_vectors:
                    patience = _VectorPatience(vector_seconds, progress)
                    self._for_vectors(patience.deadline, patience.report)
        except StorageError:
            if not has_been_scanned(self._indexer.indexes.get().catalog):
                raise

    def before_search(self) -> None:
        """Gives a start-up, or an edit that was saved just now, a moment to reach the index."""
        first_look = self._indexer.note_use()
        if first_look:  # the process that watched may have ended during the rest
            futures.wait([first_look], _EDIT_SECONDS)
        if self._first_scan and time.monotonic() < self._start_up_ends:
            deadline = self._start_up_ends
            futures.wait([self._first_scan], deadline - time.monotonic())
            jobs = list(READERS)
            if not self._indexer.indexes.parent:  # an index in memory starts with no vectors
                jobs.append(Job.EMBED)
        else:
            deadline = self._indexer.last_hint + _EDIT_SECONDS
            jobs = [Job.READ_EDITS, Job.WRITE_KEYWORDS]
        for job in jobs:
            if time.monotonic() < deadline:
                futures.wait([self._indexer.scheduler.wake(job)], deadline - time.monotonic())

    def _for_text(
        self, deadline: float, progress: Progress, full: bool, fetches_models: bool
    ) -> None:
        most_unread = 0

        def report() -> None:
            nonlocal most_unread
            unread = self._monitor.count_unread()
            most_unread = max(most_unread, unread)
            progress("files", most_unread - unread, most_unread)

        scheduler = self._indexer.scheduler
        for _ in range(_MOST_REPLACEMENTS):
            index = self._indexer.indexes.get()
            scanned = self._indexer.request_scan(full)
            if fetches_models:
                scheduler.wake(Job.FETCH_MODELS)
            _wait(scanned, lambda: deadline, report)
            for job in READERS:
                _wait(scheduler.wake(job), lambda: deadline, report)
            if self._indexer.indexes.get() is index:  # else it was damaged or stalled
                return

    def _for_ocr(self, deadline: float, progress: Progress) -> None:
        """Each page counts as a file."""
        most_left = self._monitor.count_scanned_pages()

        def report() -> None:
            if most_left:
                progress(
                    "files", max(most_left - self._monitor.count_scanned_pages(), 0), most_left
                )

        for job in (Job.RECOGNISE, Job.WRITE_KEYWORDS):
            _wait(self._indexer.scheduler.wake(job), lambda: deadline, report)
        self._for_vectors(lambda: deadline, progress)

    def _for_vectors(self, deadline: Callable[[], float], progress: Progress) -> None:
        def report() -> None:
            progress("passages", *self._monitor.count_vectors())

        scheduler = self._indexer.scheduler
        if _wait(scheduler.wake(Job.FETCH_MODELS), deadline, report):
            _wait(scheduler.wake(Job.EMBED), deadline, report)


def _wait(job: Future[None], deadline: Callable[[], float], report: Callable[[], None]) -> bool:
    """False if a part failed, which replies will name. Any other failure is raised.

    Raises `TimeoutError` at the deadline.
    """
    while not job.done():
        seconds_left = deadline() - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        if not futures.wait([job], min(seconds_left, _REPORT_SECONDS)).done:
            report()
    try:
        job.result()
    except PartError:
        return False
    report()
    return True


class _VectorPatience:
    """The deadline of a wait for vectors. Unless given, it is cut short if they are far off."""

    def __init__(self, seconds: float | None, progress: Progress) -> None:
        self._may_give_up = seconds is None
        self._deadline = time.monotonic() + (seconds or _USUAL_VECTOR_WAIT_SECONDS)
        self._progress = progress
        self._first_seen: dict[int, float] = {}  # when each count of vectors was first seen

    def deadline(self) -> float:
        return self._deadline

    def report(self, unit: str, done: int, total: int) -> None:
        self._progress(unit, done, total)
        self._first_seen.setdefault(done, time.monotonic())
        if not self._may_give_up or len(self._first_seen) < 3:
            return
        start = list(self._first_seen)[1]  # the step before it includes loading the model
        seconds_so_far = self._first_seen[done] - self._first_seen[start]
        seconds_left = (total - done) * seconds_so_far / max(done - start, 1)
        if seconds_left > _HOPELESS_SECONDS:
            self._deadline = 0
