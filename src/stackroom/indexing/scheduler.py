"""Runs the jobs as their plans say, each only once it is woken, and pauses them for searches."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from stackroom.errors import ClosedError, PartError, StackroomError
from stackroom.indexing.jobs import PLANS, Job, Lane
from stackroom.storage.database import retried_if_replaced
from stackroom.system.threads import Threads

_BLOCKED_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 0.05
_SHORTEST_RUN_SECONDS = 0.005  # between pauses, so that searches back to back cannot starve it


class Outcome(Enum):
    """What a step says of the work."""

    DONE = auto()
    MORE = auto()
    BLOCKED = auto()  # another process is doing it, so look again shortly


Step = Callable[[], Outcome]


@dataclass(frozen=True)
class State:
    """What the scheduler is doing. It is replaced, never changed, so any thread may read it."""

    active: frozenset[Job] = frozenset()  # woken, and not yet done
    problems: Mapping[Job, str] = field(default_factory=dict)  # why a job's last step failed


@dataclass
class _Slot:
    step: Step
    due: float | None = None  # when to run the next step; None while the job sleeps
    is_running: bool = False
    is_under_way: bool = False  # its last step said that the work is not done
    # Those who wait for the job. A step answers only those who woke it before the step began,
    # since it may not have seen what a later one wanted done.
    earlier_callers: list[Future[None]] = field(default_factory=list)
    later_callers: Future[None] | None = None  # they all share this one

    def is_active(self, now: float) -> bool:
        return self.is_running or self.is_under_way or (self.due is not None and self.due <= now)


class Scheduler:
    def __init__(self, steps: Mapping[Job, Step], threads: Threads) -> None:
        self.state = State()
        self._slots = {job: _Slot(retried_if_replaced(step)) for job, step in steps.items()}
        self._threads = threads
        self._lanes_with_a_thread: set[Lane] = set()
        self._is_stopped = False
        self._lock = threading.RLock()
        # One for each lane, so that a thread is woken only for what concerns it.
        self._changed = {lane: threading.Condition(self._lock) for lane in Lane}
        self._held_up: set[Lane] = set()  # by the work of other lanes

    def wake(self, job: Job, after: float = 0) -> Future[None]:
        """Has a job run now, or in some seconds unless it is due sooner.

        The future ends when the job is done, or with the error of a step that fails.
        """
        with self._lock:
            slot = self._slots[job]
            if self._is_stopped:
                refused: Future[None] = Future()
                refused.set_exception(ClosedError())
                return refused
            due = time.monotonic() + after
            slot.due = due if slot.due is None else min(slot.due, due)
            slot.later_callers = slot.later_callers or Future()
            self._ensure_thread(PLANS[job].lane)
            self._publish(self.state.problems)
            self._changed[PLANS[job].lane].notify()
            return slot.later_callers

    def postpone(self, job: Job, seconds: float) -> None:
        """As `wake`, but the job runs after this long even if it was due sooner."""
        with self._lock:
            self._slots[job].due = None
            self.wake(job, seconds)

    def stop(self) -> None:
        """No further step begins, and all who wait get `ClosedError`."""
        with self._lock:
            self._is_stopped = True
            for slot in self._slots.values():
                self._begin_answering(slot)
                _answer(slot, ClosedError())
            for changed in self._changed.values():
                changed.notify()

    def _ensure_thread(self, lane: Lane) -> None:
        if lane not in self._lanes_with_a_thread:
            self._lanes_with_a_thread.add(lane)
            self._threads.start(lane.name.lower(), lambda: self._run_lane(lane))

    def _run_lane(self, lane: Lane) -> None:
        while True:
            job = self._wait_for_job(lane)
            if job is None:
                return
            try:
                outcome = self._slots[job].step()
            except Exception as error:
                self._record_failure(job, error)
            except BaseException as error:  # a part has called `sys.exit`, or has panicked
                self._record_failure(job, PartError(f"a part stopped the work: {error!r}"))
            else:
                self._record_outcome(job, outcome)

    def _wait_for_job(self, lane: Lane) -> Job | None:
        """The job to run next, marked as running. None if all sleep: then the thread ends."""
        with self._lock:
            while not self._is_stopped:
                awake = {
                    job: slot.due
                    for job, slot in self._slots.items()
                    if PLANS[job].lane is lane and slot.due is not None
                }
                if not awake:
                    break
                job = min(awake, key=awake.__getitem__)
                seconds_to_go = awake[job] - time.monotonic()
                if seconds_to_go > 0:
                    self._changed[lane].wait(seconds_to_go)
                elif any(PLANS[other].lane in PLANS[job].waits_for for other in self.state.active):
                    self._held_up.add(lane)
                    self._changed[lane].wait()
                    self._held_up.discard(lane)
                else:
                    slot = self._slots[job]
                    slot.due = None
                    slot.is_running = True
                    self._begin_answering(slot)
                    self._publish(self.state.problems)
                    return job
            self._lanes_with_a_thread.discard(lane)
            return None

    def _begin_answering(self, slot: _Slot) -> None:
        if slot.later_callers:
            slot.earlier_callers.append(slot.later_callers)
        slot.later_callers = None

    def _record_outcome(self, job: Job, outcome: Outcome) -> None:
        with self._lock:
            for follower in PLANS[job].wakes if outcome is not Outcome.BLOCKED else ():
                self.wake(follower)
            slot = self._slots[job]
            slot.is_running = False
            slot.is_under_way = outcome is not Outcome.DONE
            if outcome is Outcome.MORE:
                slot.due = time.monotonic()
            elif outcome is Outcome.BLOCKED:
                slot.due = time.monotonic() + _BLOCKED_SECONDS
            problems = self.state.problems
            self._publish({other: text for other, text in problems.items() if other is not job})
            if outcome is Outcome.DONE:
                _answer(slot, None)

    def _record_failure(self, job: Job, error: Exception) -> None:
        with self._lock:
            slot = self._slots[job]
            slot.is_running = slot.is_under_way = False
            is_news = not self._is_stopped and str(error) not in self.state.problems.values()
            self._publish({**self.state.problems, job: str(error)})
            _answer(slot, error)
        if is_news:
            is_a_bug = not isinstance(error, StackroomError)
            logging.getLogger("stackroom").warning("%s", error, exc_info=is_a_bug and error)

    def _publish(self, problems: Mapping[Job, str]) -> None:
        now = time.monotonic()
        active = frozenset(job for job, slot in self._slots.items() if slot.is_active(now))
        self.state = State(active, problems)
        for lane in self._held_up:
            self._changed[lane].notify()


def _answer(slot: _Slot, error: Exception | None) -> None:
    callers, slot.earlier_callers = slot.earlier_callers, []
    for future in callers:
        if error:
            future.set_exception(error)
        else:
            future.set_result(None)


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
