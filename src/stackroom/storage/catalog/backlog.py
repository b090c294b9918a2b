"""What a target has yet to add and delete to match the catalog.

A target is a store that is filled from the catalog: the keywords, or a backend. Work is struck off
only after the target has it, and doing it twice is harmless, so a crash loses nothing.
"""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple

from stackroom.errors import StorageError
from stackroom.storage.catalog.catalog import at_or_below
from stackroom.storage.catalog.records import Tier
from stackroom.storage.database import Database

_MARK_USED_SECONDS = 3600
_TARGET = "(SELECT id FROM targets WHERE name = ?)"


class PendingSegment(NamedTuple):
    segment: int
    number: int  # within its document
    tier: Tier
    passages: int
    done: int  # how many of those the target already has
    attachments: str  # the names of those that it comes from


class Backlog:
    def __init__(self, database: Database, target: str) -> None:
        self._database = database
        self._target = target

    def has_begun(self) -> bool:
        """False for a target that the catalog does not know, whose content cannot be trusted."""
        return self._database.value(f"SELECT {_TARGET}", self._target) is not None

    def begin(self) -> None:
        """Queues every segment, for a target that is new or has just been emptied."""
        with self._database.writing() as connection:
            forget_target(connection, self._target)
            row = self._target, time.time()
            added = connection.execute("INSERT INTO targets (name, used) VALUES (?, ?)", row)
            connection.execute(
                """INSERT INTO backlog SELECT id, ?, tier, modified, 0, passages FROM segments
                WHERE passages > 0""",
                (added.lastrowid,),
            )

    def end(self) -> None:
        """Forgets the target. If it is used again, it is emptied and filled afresh."""
        with self._database.writing() as connection:
            forget_target(connection, self._target)

    def leftovers(self) -> list[int]:
        """The segments that the target must delete."""
        sql = f"SELECT segment FROM leftovers WHERE target = {_TARGET}"
        return [segment for (segment,) in self._database.rows(sql, self._target)]

    def next(self, limit: int, apart_from: Iterable[int] = ()) -> list[PendingSegment]:
        """The segments that the target must add, most urgent first."""
        sql = f"""SELECT segment, number, backlog.tier, passages, done, attachments
            FROM backlog CROSS JOIN segments ON segments.id = segment WHERE target = {_TARGET}
            AND segment NOT IN (SELECT value FROM json_each(?))
            ORDER BY backlog.tier DESC, backlog.modified DESC LIMIT ?"""
        rows = self._database.rows(sql, self._target, json.dumps(list(apart_from)), limit)
        return [
            PendingSegment(segment, number, Tier(tier), *rest)
            for segment, number, tier, *rest in rows
        ]

    def move_ahead(self, source: str) -> None:
        """Within their tier this file goes first, and then those beside it, as if just changed."""
        folder = source.rpartition("/")[0]
        condition, values = at_or_below(folder)
        name_starts_at = len(folder) + 2 if folder else 1
        with self._database.writing() as connection:
            connection.execute(
                f"""UPDATE backlog SET modified = ? + (segment IN (
                    SELECT segments.id FROM documents JOIN segments ON document = documents.id
                    WHERE source = ?)) / 1000.0
                WHERE target = {_TARGET} AND segment IN (
                    SELECT segments.id FROM documents JOIN segments ON document = documents.id
                    WHERE {condition} AND instr(substr(source, ?), '/') = 0)""",
                (time.time(), source, self._target, *values, name_starts_at),
            )

    def missing(self) -> int:
        """How many passages the target lacks."""
        sql = f"SELECT total(missing) FROM backlog WHERE target = {_TARGET}"
        return int(self._database.value(sql, self._target))

    def missing_by_segment(self) -> dict[int, int]:
        sql = f"SELECT segment, missing FROM backlog WHERE target = {_TARGET} AND missing > 0"
        return dict(self._database.rows(sql, self._target))

    def count_incomplete(self) -> int:
        """Of how many documents the target lacks some passage."""
        sql = f"""SELECT count(DISTINCT document) FROM backlog JOIN segments ON id = segment
            WHERE target = {_TARGET} AND missing > 0"""
        return int(self._database.value(sql, self._target))

    def incomplete_sources(self, limit: int = -1) -> list[str]:
        sql = f"""SELECT DISTINCT source FROM backlog
            JOIN segments ON segments.id = segment JOIN documents ON documents.id = document
            WHERE target = {_TARGET} AND missing > 0 LIMIT ?"""
        return [source for (source,) in self._database.rows(sql, self._target, limit)]

    def is_done(self) -> bool:
        return self.expected_count() is not None

    def expected_count(self) -> int | None:
        """How many passages the target should hold; None while it has work left."""
        sql = """SELECT passages FROM totals, targets WHERE name = ?
            AND NOT EXISTS (SELECT 1 FROM backlog WHERE target = id)
            AND NOT EXISTS (SELECT 1 FROM leftovers WHERE target = id)"""
        count: int | None = self._database.value(sql, self._target)
        return count

    def strike(self, deleted: Sequence[int], done: Mapping[int, int]) -> None:
        """`done` says, for each segment, how many of its passages the target now has."""
        passages = "(SELECT passages FROM segments WHERE id = segment)"
        with self._database.writing() as connection:
            connection.executemany(
                f"DELETE FROM leftovers WHERE segment = ? AND target = {_TARGET}",
                ((segment, self._target) for segment in deleted),
            )
            connection.executemany(
                f"""UPDATE backlog SET done = ?, missing = min(missing, {passages} - ?)
                WHERE segment = ? AND target = {_TARGET}""",
                ((count, count, segment, self._target) for segment, count in done.items()),
            )
            connection.executemany(
                f"""DELETE FROM backlog
                WHERE segment = ? AND target = {_TARGET} AND done >= {passages}""",
                ((segment, self._target) for segment in done),
            )

    def mark_used(self) -> None:
        used = self._database.value("SELECT used FROM targets WHERE name = ?", self._target)
        if used is not None and time.time() > used + _MARK_USED_SECONDS:
            with suppress(StorageError), self._database.writing() as connection:
                row = time.time(), self._target
                connection.execute("UPDATE targets SET used = ? WHERE name = ?", row)


def requeue(connection: Connection, segment: int) -> None:
    """Has every target take a segment again. It does not count as missing, since they have it."""
    connection.execute(
        "INSERT OR IGNORE INTO backlog SELECT ?, id, ?, 0, 0, 0 FROM targets", (segment, Tier.BULK)
    )


def forget_target(connection: Connection, target: str) -> None:
    connection.execute(f"DELETE FROM backlog WHERE target = {_TARGET}", (target,))
    connection.execute(f"DELETE FROM leftovers WHERE target = {_TARGET}", (target,))
    connection.execute("DELETE FROM targets WHERE name = ?", (target,))
