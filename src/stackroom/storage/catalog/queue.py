"""The files that a scan has found new or changed, and that have yet to be read.

The queue is in the catalog, so any process can work it off or report on it, and a file leaves it
in the same transaction that stores its text.
"""

import time
from enum import IntEnum
from sqlite3 import Connection
from typing import NamedTuple

from stackroom.storage.catalog.catalog import at_or_below
from stackroom.storage.catalog.records import FileRecord, Tier
from stackroom.storage.database import Database

_BUSY_WITHIN_SECONDS = 2.0
_REST_PER_SECOND_OF_WORK = 10
_SHORTEST_REST_SECONDS = 1.0
_LONGEST_REST_SECONDS = 30.0


class Cause(IntEnum):
    """Why a file is queued. The higher the number, the more a search is missing meanwhile."""

    RECHECK = 0  # as far as is known, the index already has its text
    CHANGED = 1
    NEW = 2


class Queued(NamedTuple):
    source: str
    stamp: str
    modified: float
    bytes_to_read: int  # an estimate: of a file that has grown, only the growth
    cause: Cause
    is_forced: bool  # to be parsed again even if its content is unchanged
    is_slow: bool  # for the slow lane
    tier: Tier
    not_before: float


_SELECT = f"SELECT {', '.join(Queued._fields)} FROM queue"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, is_slow: bool, limit: int) -> list[Queued]:
        """Ordinary files come newest first. Slow ones come shortest first, and rechecks last."""
        order = "tier DESC, modified DESC"
        if is_slow:
            order = f"cause = {Cause.RECHECK.value}, bytes_to_read"
        sql = f"{_SELECT} WHERE is_slow = ? AND not_before <= ? ORDER BY {order} LIMIT ?"
        files = [Queued(*row) for row in self._database.rows(sql, is_slow, time.time(), limit)]
        return [file._replace(cause=Cause(file.cause), tier=Tier(file.tier)) for file in files]

    def seconds_until_due(self, is_slow: bool) -> float | None:
        """Until the next file that is resting may be read; None if none is queued."""
        if self.due(is_slow, limit=1):  # far quicker to tell while the queue is long
            return 0
        sql = "SELECT min(not_before) FROM queue WHERE is_slow = ?"
        soonest = self._database.value(sql, is_slow)
        return None if soonest is None else max(soonest - time.time(), 0)

    def stamps(self, below: str) -> dict[str, str]:
        condition, values = at_or_below(below)
        rows = self._database.rows(f"SELECT source, stamp FROM queue WHERE {condition}", *values)
        return dict(rows)

    def count(self, cause: Cause) -> int:
        return int(self._database.value("SELECT count(*) FROM queue WHERE cause = ?", cause))

    def new_bytes(self) -> float:
        """The size of the new files."""
        sql = "SELECT total(bytes_to_read) FROM queue WHERE cause = ?"
        return float(self._database.value(sql, Cause.NEW))

    def sources(self, cause: Cause, limit: int = -1) -> list[str]:
        """The most recently changed come first."""
        sql = "SELECT source FROM queue WHERE cause = ? ORDER BY tier DESC, modified DESC LIMIT ?"
        return [source for (source,) in self._database.rows(sql, cause, limit)]

    def end_rests(self) -> None:
        """Makes every queued file due now."""
        if self._database.rows("SELECT 1 FROM queue WHERE not_before > ? LIMIT 1", time.time()):
            with self._database.writing() as connection:
                connection.execute("UPDATE queue SET not_before = 0")


def add(connection: Connection, file: Queued) -> None:
    """A file that is queued already keeps the weightier of its two causes."""
    connection.execute(
        """INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (source) DO UPDATE SET
            stamp = excluded.stamp, modified = excluded.modified,
            bytes_to_read = excluded.bytes_to_read,
            cause = max(cause, excluded.cause), is_forced = max(is_forced, excluded.is_forced),
            is_slow = excluded.is_slow, tier = excluded.tier, not_before = excluded.not_before""",
        file,
    )


def stamp_of(connection: Connection, source: str) -> str | None:
    """None if the file is not queued, as when another process has read it in the meantime."""
    row = connection.execute("SELECT stamp FROM queue WHERE source = ?", (source,)).fetchone()
    return row[0] if row else None


def remove(connection: Connection, source: str) -> None:
    connection.execute("DELETE FROM queue WHERE source = ?", (source,))


def finish(connection: Connection, file: Queued, rest_until: float) -> None:
    """Takes a file off the queue.

    It stays, and rests, if it changed again or a full reindex queued it while it was read.
    """
    deleted = connection.execute(
        "DELETE FROM queue WHERE source = ? AND stamp = ? AND is_forced <= ?",
        (file.source, file.stamp, file.is_forced),
    )
    if deleted.rowcount:
        return
    connection.execute(
        "UPDATE queue SET cause = ?, is_forced = is_forced > ?, not_before = ? WHERE source = ?",
        (Cause.CHANGED, file.is_forced, rest_until, file.source),
    )


def leave_to_slow_lane(connection: Connection, source: str, not_before: float = 0) -> None:
    sql = "UPDATE queue SET is_slow = 1, not_before = ? WHERE source = ?"
    connection.execute(sql, (not_before, source))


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
