"""Work on other threads: in the background, or under a time budget."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from stackroom.errors import PartError

_Result = TypeVar("_Result")
_GLANCE = 0.02  # seconds given to a part that was slow last time
_BETWEEN_TRIES = 1.0
_MOST_STUCK = 16


def in_thread(work: Callable[[], _Result], low_priority: bool = False) -> Future[_Result]:
    """The thread is a daemon: every store survives a sudden end, so no work need hold up an exit."""
    future: Future[_Result] = Future()

    def run() -> None:
        if (
            low_priority and sys.platform == "linux"
        ):  # elsewhere, priority belongs to the whole process
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Budget:
    """A slow part costs one search its budget. Later ones hardly wait, until a try ends in time again."""

    def __init__(self, part: str, seconds: float | None) -> None:
        """Without `seconds`, calls take as long as they take."""
        self._part, self._seconds = part, seconds
        self._is_slow = False
        self._late: dict[
            Future[Any], float
        ] = {}  # calls that were given up on, and when they began

    def call(self, work: Callable[[], _Result]) -> _Result:
        if (seconds := self._seconds) is None:
            return work()
        started = time.monotonic()

        def timed() -> _Result:
            try:
                return work()
            finally:
                self._is_slow &= time.monotonic() > started + seconds

        self._late = {call: began for call, began in list(self._late.items()) if not call.done()}
        if self._is_worth_a_try(started):
            was_slow, call = self._is_slow, in_thread(timed)
            if wait([call], min(_GLANCE, seconds) if was_slow else seconds).done:
                return call.result()
            self._is_slow |= not was_slow
            self._late[call] = started
        raise PartError(f"the {self._part} is too slow: no answer in {seconds:g} s")

    def _is_worth_a_try(self, now: float) -> bool:
        """Not for every search while earlier tries still hang, or their threads would pile up."""
        began = list(self._late.values())
        return not (self._is_slow and began) or (
            now > max(began) + _BETWEEN_TRIES and len(began) < _MOST_STUCK
        )
