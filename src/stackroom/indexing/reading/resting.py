"""How long a file that keeps changing is left alone, so that it cannot take up a whole core."""

import time

from stackroom.storage.catalog.queue import Cause, Queued
from stackroom.storage.catalog.records import FileRecord

_BUSY_WITHIN_SECONDS = 2.0
_REST_PER_SECOND_OF_WORK = 10
_SHORTEST_REST_SECONDS = 1.0
_LONGEST_REST_SECONDS = 30.0


def rest_until(queued: Queued, earlier: FileRecord | None, seconds_of_work: float) -> float:
    """The time before which a file that has just been read is not read again.

    It rests only if it is busy: if this read came soon after the rest that followed the last. A
    recheck is no sign of that.
    """
    now = time.time()
    if not earlier or queued.cause is Cause.RECHECK:
        return now
    if now - seconds_of_work > earlier.rest_until + _BUSY_WITHIN_SECONDS:
        return now
    rest = _REST_PER_SECOND_OF_WORK * seconds_of_work
    return now + min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)


def end_of_rest(file: FileRecord) -> float:
    """Never further off than the longest rest, even if the clock has been set back."""
    return min(file.rest_until, time.time() + _LONGEST_REST_SECONDS)
