"""A step for each of the jobs in `jobs.py`. None runs until `follow` or `waiting.py` wakes it."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from stackroom.indexing.embedding import EmbeddingJob
from stackroom.indexing.jobs import PLANS, Job
from stackroom.indexing.keywords import KeywordJob
from stackroom.indexing.reading.batches import FileReader
from stackroom.indexing.reading.recognition import Recogniser
from stackroom.indexing.reading.slow_lane import SlowReader
from stackroom.indexing.scanning.scanner import Scanner, has_been_scanned
from stackroom.indexing.scanning.watcher import Watcher
from stackroom.indexing.scheduler import Outcome, Scheduler
from stackroom.storage.catalog.queue import Queued
from stackroom.storage.generations import SelfHealing
from stackroom.storage.index import Index, lease_on
from stackroom.storage.upkeep import cleaning
from stackroom.storage.vectors.vector_index import VectorIndexOpener
from stackroom.system import power
from stackroom.system.threads import Threads

_WATCH_SECONDS = 0.5
_WATCH_SECONDS_AT_REST = 10.0
_IDLE_SECONDS = 300.0
_RETRY_SECONDS = 3.0
_CHECK_SECONDS = 15.0  # between looks at the backend, and at the power supply
_IDLE_WORKER_SECONDS = 20.0
_LINGER_SECONDS = 0.05
# An editor saves in several moves. Edits are read after a quiet moment, or the longest wait.
_QUIET_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 0.5
_MOST_EDITS = 200  # of a larger burst, as from a checkout, the ordinary lane reads the rest
_FILES_TO_FETCH = 500


class _Pause(NamedTuple):
    """The time between the scans that are made in case events were lost or never come."""

    factor: int  # times what the last scan took, which bounds their share of a core
    shortest: float  # in seconds


_PAUSE_WITH_EVENTS = _Pause(factor=500, shortest=30.0)
_PAUSE_WHEN_POLLING = _Pause(factor=20, shortest=0.5)
_PAUSE_AFTER_A_FAILURE = _Pause(factor=20, shortest=_RETRY_SECONDS)


class Mode(Enum):
    MANUAL = auto()  # works only when asked to
    BOOT = auto()  # catches up once; then repairs, and finishes what other processes leave
    WATCH = auto()  # the same, and follows every change


class _Request(Enum):
    END_RESTS = auto()  # read even the files that are resting
    FULL = auto()  # verify the index, and parse every file again


@dataclass
class IndexerParts:
    indexes: SelfHealing[Index]
    vectors: VectorIndexOpener
    scanner: Scanner
    reader: FileReader
    recogniser: Recogniser | None  # None without OCR
    fetch_models: Callable[[], None]
    before_scan: Callable[[], None]
    after_text: Callable[[Index], None]  # called whenever the keywords have caught up
    give_memory_back: Callable[[], None]
    use_events: bool
    works_on_battery: bool


class Indexer:
    def __init__(self, parts: IndexerParts, threads: Threads, closed: threading.Event) -> None:
        self.mode = Mode.MANUAL
        self.has_ocr = parts.recogniser is not None
        self.wants_ocr = False  # a search from the command line does not begin hours of OCR
        self.indexes = parts.indexes
        self.last_hint = -math.inf  # when the watcher last saw a change
        self._parts = parts
        self._closed = closed

        parent = parts.indexes.parent
        self.watcher = Watcher(
            parts.scanner.folders, lease_on(parent, "watch"), parts.use_events, self._on_hint
        )
        self._leases = {job: lease_on(parent, p.lease) for job, p in PLANS.items() if p.lease}
        self._slow_reader = SlowReader(parts.reader, parts.scanner.walker)
        self._all_workers = parts.reader.parser.workers, parts.reader.parser.ocr_workers
        self._keywords = KeywordJob(parts.reader.pause)
        self._embedding = EmbeddingJob(threads, parts.reader.pause, closed)

        self._followed: Index | None = None  # the generation that was last caught up
        self._verified: Index | None = None
        self._must_verify_vectors = False
        self._seen_version: int | None = None  # of the catalog, at the last look
        self._finished_version: tuple[Index, int] | None = None  # with all its keywords written
        self._scan_requests: set[_Request] = set()
        self._scan_seconds = 0.0  # of processor time
        self._first_hint: float | None = None  # of those that are yet to be looked at
        self._models_are_ready = False
        self._vector_waiters: set[object] = set()
        self._last_use = time.monotonic()
        self._is_resting = False

        for workers in self._all_workers:
            workers.on_idle = self._on_idle_worker
        self.scheduler = Scheduler(
            {
                Job.WATCH: self._watch,
                Job.REST: self._rest,
                Job.READ_EDITS: self._read_edits,
                Job.END_WORKERS: self._end_workers,
                Job.CATCH_UP: self._catch_up,
                Job.SCAN: self._scan,
                Job.READ: self._read,
                Job.READ_SLOW: self._read_slow,
                Job.RECOGNISE: self._recognise,
                Job.WRITE_KEYWORDS: self._write_keywords,
                Job.FETCH_MODELS: self._fetch_models,
                Job.EMBED: self._embed,
                Job.MAINTAIN: self._maintain,
            },
            threads,
        )

    def follow(self, mode: Mode) -> Future[None]:
        """Catches up in the background, and from then on works without being asked.

        The future ends with the first scan.
        """
        if self.mode is not Mode.WATCH:
            self.mode = mode
        self.wants_ocr = True
        self._scan_requests.add(_Request.END_RESTS)
        scanned = self.scheduler.wake(Job.CATCH_UP)
        self.scheduler.wake(Job.FETCH_MODELS)
        self.scheduler.wake(Job.WATCH, after=_WATCH_SECONDS)
        return scanned

    def rest_when_idle(self) -> None:
        self.scheduler.wake(Job.REST, after=_IDLE_SECONDS)

    def note_use(self) -> Future[None] | None:
        """Records a request or a piece of work, which puts off the rest of an idle server.

        If it was resting, the future ends when it has looked for the changes that it slept through.
        """
        self._last_use = time.monotonic()
        if not self._is_resting:
            return None
        self._is_resting = False
        self.rest_when_idle()
        return None if self.mode is Mode.MANUAL else self.scheduler.wake(Job.WATCH)

    def saves_power(self) -> bool:
        """Whether embedding and OCR wait for mains power, as they do unless they are asked for."""
        is_wanted = self._parts.works_on_battery or bool(self._vector_waiters)
        return not is_wanted and power.is_on_battery()

    def request_scan(self, full: bool) -> Future[None]:
        self._scan_requests.add(_Request.END_RESTS)
        if full:
            self._scan_requests.add(_Request.FULL)
        return self.scheduler.wake(Job.SCAN)

    @contextmanager
    def waiting_for_vectors(self) -> Iterator[None]:
        """Raises embedding to normal priority while the caller waits."""
        waiter = object()
        self._vector_waiters.add(waiter)
        try:
            yield
        finally:
            self._vector_waiters.discard(waiter)

    def stop(self) -> None:
        """Ends the steps under way as soon as they can end. Call `release` when they have."""
        self.scheduler.stop()
        self._keywords.stop_helper()
        for workers in self._all_workers:
            workers.close()

    def release(self) -> None:
        self.watcher.stop()
        for lease in self._leases.values():
            lease.release()
        self._keywords.close_writer()

    # The edits lane.

    def _on_hint(self) -> None:
        """Called on the watcher's thread, for every event."""
        now = self.last_hint = time.monotonic()
        first_hint = self._first_hint = self._first_hint or now
        latest = first_hint + _LONGEST_WAIT_SECONDS
        self.scheduler.postpone(Job.READ_EDITS, min(_QUIET_SECONDS, latest - now))

    def _read_edits(self) -> Outcome:
        self._first_hint = None
        places = self.watcher.take_hints()
        if not places:
            return Outcome.DONE
        index = self.indexes.get()
        try:
            queued = self._parts.scanner.scan_edits(index, places)
            due = [file for file in queued if file.not_before <= time.time() and not file.is_slow]
            texts = [
                file for file in due if self._parts.reader.parser.is_quick_to_read(file.source)
            ]
            if texts:
                newest_first = sorted(texts, key=lambda file: -file.modified)
                self._read_batch(index, newest_first[:_MOST_EDITS])
        except BaseException:  # the hints are lost, so everything must be looked at
            self.scheduler.wake(Job.CATCH_UP, after=_RETRY_SECONDS)
            raise
        return Outcome.DONE

    def _watch(self) -> Outcome:
        """Other processes send no events, so this is the one job that polls."""
        pause = _WATCH_SECONDS_AT_REST if self._is_resting else _WATCH_SECONDS
        self.scheduler.wake(Job.WATCH, after=pause)
        problems = self.scheduler.state.problems
        for job in problems:
            is_scan = job in (Job.CATCH_UP, Job.SCAN)
            pause = self._pause_after_scan(_PAUSE_AFTER_A_FAILURE) if is_scan else _RETRY_SECONDS
            self.scheduler.wake(job, after=pause)
        index = self.indexes.get()
        may_have_missed_changes = self.mode is Mode.WATCH and self.watcher.renew(index)
        index_was_replaced = self._followed is not None and self._followed is not index
        if may_have_missed_changes or index_was_replaced:
            self._followed = index
            self.scheduler.wake(Job.CATCH_UP)

        # Another process may have died with work half done, or use another embedder.
        version = index.catalog.totals().version
        waiting_work = {
            Job.READ: index.queue.seconds_until_due(is_slow=False) == 0,
            Job.READ_SLOW: index.queue.seconds_until_due(is_slow=True) == 0,
            Job.WRITE_KEYWORDS: version != self._seen_version,
        }
        self._seen_version = version
        for job, has_work in waiting_work.items():
            if has_work and job not in problems:
                self.scheduler.wake(job)
        return Outcome.DONE

    def _rest(self) -> Outcome:
        seconds_left = self._last_use + _IDLE_SECONDS - time.monotonic()
        if seconds_left > 0:
            self.scheduler.wake(Job.REST, after=seconds_left)
        else:
            self._is_resting = True
            self.indexes.get().keywords.let_go()
            self._parts.give_memory_back()
        return Outcome.DONE

    def _on_idle_worker(self) -> None:
        self.scheduler.postpone(Job.END_WORKERS, _IDLE_WORKER_SECONDS)

    def _end_workers(self) -> Outcome:
        for workers in self._all_workers:
            workers.end_idle()
        return Outcome.DONE

    # The text lane, and the slow lane.

    def _catch_up(self) -> Outcome:
        """The watch begins before the scan, so that no change falls between the two."""
        self._followed = self.indexes.get()
        if self.mode is Mode.WATCH:
            self.watcher.renew(self._followed)
        return self._scan()

    def _scan(self) -> Outcome:
        requests = self._scan_requests.copy()
        self._scan_requests -= requests
        try:
            self._scan_once(requests)
        except BaseException:
            self._scan_requests |= requests
            raise
        if self.watcher.watches:
            rule = _PAUSE_WITH_EVENTS if self.watcher.has_events() else _PAUSE_WHEN_POLLING
            self.scheduler.wake(Job.SCAN, after=self._pause_after_scan(rule))
        return Outcome.DONE

    def _scan_once(self, requests: set[_Request]) -> None:
        self._parts.before_scan()
        index = self.indexes.get()
        is_full = _Request.FULL in requests
        if is_full or (index is not self._verified and cleaning.is_quick_to_verify(index)):
            index.verify()
            self._verified = index
            self._must_verify_vectors = True

        started = time.thread_time()
        try:
            self._parts.scanner.scan_everything(index, forced=is_full)
        finally:
            self._scan_seconds = time.thread_time() - started
        if _Request.END_RESTS in requests:
            index.queue.end_rests()

    def _pause_after_scan(self, pause: _Pause) -> float:
        return max(pause.factor * self._scan_seconds, pause.shortest)

    def _read(self) -> Outcome:
        index = self.indexes.get()
        files = index.queue.due(is_slow=False, limit=_FILES_TO_FETCH)
        if not files:
            self._wake_when_due(index, Job.READ)
        return self._under_lease(
            Job.READ, partial(self._read_batch, index, files) if files else None
        )

    def _read_slow(self) -> Outcome:
        index = self.indexes.get()
        files = index.queue.due(is_slow=True, limit=1)
        if not files:
            self._wake_when_due(index, Job.READ_SLOW)

        def read() -> None:
            self._scan_vanished(index, self._slow_reader.step(index, files[0]))

        outcome = self._under_lease(Job.READ_SLOW, read if files else None)
        if outcome is not Outcome.MORE:
            self._slow_reader.forget_progress()
        return outcome

    def _recognise(self) -> Outcome:
        index, recogniser = self.indexes.get(), self._parts.recogniser
        document = index.catalog.next_for_ocr()
        if document and self.saves_power():
            self.scheduler.wake(Job.RECOGNISE, after=_CHECK_SECONDS)
            document = None
        work = partial(recogniser.step, index, document) if recogniser and document else None
        return self._under_lease(Job.RECOGNISE, work)

    def _under_lease(self, job: Job, work: Callable[[], None] | None) -> Outcome:
        """The lease is let go when there is no work, or when that fails, so that others may try."""
        lease = self._leases[job]
        if not work:
            lease.release()
            return Outcome.DONE
        try:
            if not lease.take():
                return Outcome.BLOCKED
            self.note_use()
            work()
        except BaseException:
            lease.release()
            raise
        return Outcome.MORE

    def _read_batch(self, index: Index, files: list[Queued]) -> None:
        self._scan_vanished(index, self._parts.reader.read_batch(index, files))

    def _scan_vanished(self, index: Index, sources: list[str]) -> None:
        scanner = self._parts.scanner
        scanner.scan_edits(index, [scanner.place_of(source) for source in sources])

    def _wake_when_due(self, index: Index, job: Job) -> None:
        seconds = index.queue.seconds_until_due(is_slow=job is Job.READ_SLOW)
        if seconds is not None and self.mode is not Mode.MANUAL:
            self.scheduler.wake(job, after=seconds)

    # The keywords, models and vectors lanes.

    def _write_keywords(self) -> Outcome:
        index = self.indexes.get()
        outcome = self._keywords.step(index)
        if outcome is Outcome.DONE:
            if self._keywords.is_lingering():
                self.scheduler.wake(Job.WRITE_KEYWORDS, after=_LINGER_SECONDS)
            self._after_keywords(index)
            if self._is_resting:
                index.keywords.let_go()
            if self.has_ocr and self.wants_ocr and index.catalog.next_for_ocr():
                self.scheduler.wake(Job.RECOGNISE)
        return outcome

    def _after_keywords(self, index: Index) -> None:
        version = index, index.catalog.totals().version
        is_reading = index.queue.seconds_until_due(is_slow=False) == 0
        if version == self._finished_version or is_reading or not has_been_scanned(index.catalog):
            return
        self._finished_version = version
        self._parts.after_text(index)
        if self._models_are_ready and Job.EMBED not in self.scheduler.state.problems:
            self.scheduler.wake(Job.EMBED)

    def _fetch_models(self) -> Outcome:
        self._parts.fetch_models()
        self._models_are_ready = True
        return Outcome.DONE

    def _embed(self) -> Outcome:
        vectors = self._parts.vectors.open(self.indexes.get())
        if self.saves_power():
            self.scheduler.wake(Job.EMBED, after=_CHECK_SECONDS)
            return Outcome.DONE
        if self._must_verify_vectors:
            self._must_verify_vectors = False
            vectors.verify()
        outcome = self._embedding.step(vectors, is_awaited=bool(self._vector_waiters))
        if outcome is Outcome.MORE:
            self.note_use()
        if outcome is Outcome.DONE and self.mode is not Mode.MANUAL:
            self.scheduler.wake(Job.MAINTAIN)
            self.scheduler.wake(Job.EMBED, after=_CHECK_SECONDS)
        return outcome

    def _maintain(self) -> Outcome:
        cleaning.maintain(self.indexes.get(), self._parts.vectors.opened, self._closed)
        return Outcome.DONE
