"""The threads of one library, and calls that are given up on when they take too long."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from stackroom.errors import PartError
from stackroom.system import windows

_Result = TypeVar("_Result")
_LOWEST_PRIORITY = 19
_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_FOR_A_SLOW_PART = 0.02
_SECONDS_BETWEEN_TRIES = 1.0
_SECONDS_TO_LOAD_A_MODEL = 15.0
_MOST_UNANSWERED_CALLS = 16


class _ThreadState(threading.local):
    has_low_priority = False


_this_thread = _ThreadState()


class Threads:
    """Starts threads and remembers them, so that closing a library can wait for them all.

    They are daemon threads: every store survives a sudden end.
    """

    def __init__(self) -> None:
        self._started: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._idle = threading.Semaphore(0)  # counts the threads that wait for `_handed_over`
        self._handed_over: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def start(
        self, name: str, work: Callable[[], _Result], low_priority: bool = False
    ) -> Future[_Result]:
        future: Future[_Result] = Future()

        def run() -> None:
            if low_priority:
                lower_priority()
            _settle(future, work)

        thread = threading.Thread(target=run, name=f"stackroom-{name}", daemon=True)
        with self._lock:
            self._started = [other for other in self._started if other.is_alive()]
            self._started.append(thread)
            thread.start()
        return future

    def soon(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        """For a part of a search. A thread that is kept for this saves it a millisecond."""
        future: Future[_Result] = Future()
        self._handed_over.put(partial(_settle, future, partial(work, *arguments)))
        if not self._idle.acquire(blocking=False):
            self.start("query", self._take_work)
        return future

    def _take_work(self) -> None:
        for work in iter(self._handed_over.get, None):
            work()
            self._idle.release()

    def join(self, seconds: float) -> None:
        """Waits for every thread but the caller's, for at most this long in all."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            while self._idle.acquire(blocking=False):
                self._handed_over.put(None)
            with self._lock:
                running = [thread for thread in self._started if thread.is_alive()]
            others = [thread for thread in running if thread is not threading.current_thread()]
            if not others:
                return
            others[0].join(_SECONDS_BETWEEN_LOOKS)


def _settle(future: Future[_Result], work: Callable[[], _Result]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def has_low_priority() -> bool:
    return _this_thread.has_low_priority


def lower_priority() -> None:
    """Lowers this thread's priority for good. On macOS, Python can only do that to a process."""
    _this_thread.has_low_priority = True
    with suppress(OSError):
        if sys.platform == "linux":
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _LOWEST_PRIORITY)
        elif sys.platform == "win32":
            windows.lower_thread_priority()


@dataclass
class TimeBudget:
    """Limits how long a search waits for one part, such as a reranker or a server.

    A slow part costs one search the whole budget. Later searches hardly wait for it, until one of
    its calls ends in time again.
    """

    part: str
    seconds: float | None  # None lets calls take as long as they take
    threads: Threads
    # Whether the part's server could be loading its model. Then the search waits longer.
    may_be_loading: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        self._is_slow = False
        self._unanswered: dict[Future[Any], float] = {}  # each with the time at which it began

    def call(self, work: Callable[[], _Result]) -> _Result:
        """Raises `PartError` if the work does not end in time. It then goes on unobserved."""
        seconds = self.seconds
        if seconds is None:
            return work()
        started = time.monotonic()

        def timed_work() -> _Result:
            try:
                return work()
            finally:
                if time.monotonic() <= started + seconds:
                    self._is_slow = False

        if self._is_worth_a_try(started):
            was_slow = self._is_slow
            call = self.threads.start(self.part, timed_work)
            patience = min(_SECONDS_FOR_A_SLOW_PART, seconds) if was_slow else seconds
            if wait([call], patience).done:
                return call.result()
            if not was_slow:
                if self.may_be_loading() and wait([call], _SECONDS_TO_LOAD_A_MODEL).done:
                    return call.result()
                self._is_slow = True
            self._unanswered[call] = started
        raise PartError(f"the {self.part} is too slow: no answer in {seconds:g} s")

    def _is_worth_a_try(self, now: float) -> bool:
        """While earlier calls still hang, new ones are rationed, or their threads would pile up."""
        calls = list(self._unanswered.items())
        self._unanswered = {call: began for call, began in calls if not call.done()}
        starts = list(self._unanswered.values())
        if not self._is_slow or not starts:
            return True
        return len(starts) < _MOST_UNANSWERED_CALLS and now > max(starts) + _SECONDS_BETWEEN_TRIES


def release_free_memory() -> None:
    """The C library of most Linux systems keeps what native threads have freed, for their reuse.

    Every commit of keywords and every batch of embedding has new threads, so without this a process
    only ever grows.
    """
    if sys.platform == "linux":
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # musl has none, and needs none
        if trim:
            trim(0)
