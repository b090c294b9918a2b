"""What a derived store has yet to add and delete to match the catalog.

Work is struck off only after the store has it, and doing it twice is harmless, so a crash loses nothing.
"""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence

from stackroom.index.database import Database


class Backlog:
    def __init__(self, database: Database, target: str) -> None:
        self._database, self._target = database, target

    def _id(self) -> int | None:
        return next(
            (
                id
                for (id,) in self._database.rows(
                    "SELECT id FROM targets WHERE name = ?", self._target
                )
            ),
            None,
        )

    def is_open(self) -> bool:
        return self._id() is not None

    def begin(self) -> None:
        """Queues every file, for a store that is new or has just been emptied."""
        with self._database.writing() as connection:
            _drop(connection, self._target)
            id = connection.execute(
                "INSERT INTO targets VALUES (NULL, ?, ?)", (self._target, time.time())
            ).lastrowid
            connection.execute(
                "INSERT INTO backlog SELECT id, ?, urgency, 0, passages FROM files WHERE passages",
                (id,),
            )

    def end(self) -> None:
        with self._database.writing() as connection:
            _drop(connection, self._target)

    def leftovers(self) -> list[int]:
        return [
            file
            for (file,) in self._database.rows(
                "SELECT file FROM leftovers WHERE target = ?", self._id()
            )
        ]

    def next(self, limit: int) -> list[tuple[int, int]]:
        """The most urgent files, each with how many of its passages are done."""
        sql = "SELECT file, done FROM backlog WHERE target = ? ORDER BY urgency DESC LIMIT ?"
        return self._database.rows(sql, self._id(), limit)

    def missing(self) -> int:
        return int(
            self._database.rows("SELECT total(missing) FROM backlog WHERE target = ?", self._id())[
                0
            ][0]
        )

    def missing_by_file(self) -> dict[int, int]:
        return dict(
            self._database.rows("SELECT file, missing FROM backlog WHERE target = ?", self._id())
        )

    def settled_count(self) -> int | None:
        """How many passages the store should hold, if there is nothing left to do."""
        sql = """SELECT passages FROM totals, targets WHERE name = ?
            AND NOT EXISTS (SELECT 1 FROM backlog WHERE target = id)
            AND NOT EXISTS (SELECT 1 FROM leftovers WHERE target = id)"""
        return next((count for (count,) in self._database.rows(sql, self._target)), None)

    def strike(self, deleted: Sequence[int], done: Mapping[int, int]) -> None:
        """`done` says, for each file, how many of its passages the store now has."""
        id, total = self._id(), "(SELECT passages FROM files WHERE id = file)"
        progress = [{"id": id, "file": file, "done": count} for file, count in done.items()]
        with self._database.writing() as connection:
            connection.executemany(
                "DELETE FROM leftovers WHERE target = ? AND file = ?", ((id, f) for f in deleted)
            )
            for sql in (
                f"UPDATE backlog SET done = :done, missing = min(missing, {total} - :done) WHERE",
                f"DELETE FROM backlog WHERE done >= {total} AND",
            ):
                connection.executemany(f"{sql} file = :file AND target = :id", progress)

    def mark_used(self) -> None:
        if self._database.rows(
            "SELECT 1 FROM targets WHERE name = ? AND used < ?", self._target, time.time() - 3600
        ):
            with self._database.writing() as connection:
                connection.execute(
                    "UPDATE targets SET used = ? WHERE name = ?", (time.time(), self._target)
                )


def requeue(connection: sqlite3.Connection, files: Iterable[int]) -> None:
    """Has every store take these files again. They do not count as missing, since the stores still answer for them."""
    connection.executemany(
        "INSERT OR IGNORE INTO backlog SELECT ?, id, 0, 0, 0 FROM targets", ((f,) for f in files)
    )


def _drop(connection: sqlite3.Connection, target: str) -> None:
    for table, column in (("backlog", "target"), ("leftovers", "target"), ("targets", "id")):
        connection.execute(
            f"DELETE FROM {table} WHERE {column} = (SELECT id FROM targets WHERE name = ?)",
            (target,),
        )
