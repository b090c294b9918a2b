"""The record of what is indexed: files, their passages, and what was skipped."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from stackroom.document import Document, Place, from_json, to_json
from stackroom.index.database import Database
from stackroom.index.records import PASSAGE_BITS, Record, file_of, name_words

# Each version of a file gets a number that is never used again, so derived stores only ever add and delete.
# The triggers queue both for every such store (see backlog.py), in the same transaction as the change.
SCHEMA = f"""
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, reason TEXT,
    modified REAL, digest BLOB, title TEXT, aliases TEXT, tags TEXT, passages INTEGER, urgency REAL);
CREATE TABLE passages (id INTEGER PRIMARY KEY, place TEXT, trail TEXT, text TEXT, key BLOB);
CREATE INDEX twins ON files (digest);
CREATE INDEX unreadable ON files (source) WHERE NOT passages AND modified;
CREATE TABLE documents (file INTEGER PRIMARY KEY, packed BLOB);
CREATE TABLE totals (generation INTEGER, files INTEGER, passages INTEGER, finished INTEGER);
INSERT INTO totals VALUES (0, 0, 0, 0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);

CREATE TABLE targets (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, used REAL);
CREATE TABLE backlog (
    file INTEGER, target INTEGER, urgency REAL, done INTEGER, missing INTEGER, PRIMARY KEY (file, target)
) WITHOUT ROWID;
CREATE INDEX backlog_order ON backlog (target, urgency, missing);
CREATE TABLE leftovers (target INTEGER, file INTEGER, PRIMARY KEY (target, file)) WITHOUT ROWID;

CREATE TRIGGER added AFTER INSERT ON files BEGIN
    INSERT INTO backlog SELECT new.id, id, new.urgency, 0, new.passages FROM targets WHERE new.passages;
    UPDATE totals SET generation = generation + 1,
        files = files + (new.passages > 0), passages = passages + new.passages;
END;
CREATE TRIGGER removed AFTER DELETE ON files BEGIN
    DELETE FROM passages WHERE id >= old.id << {PASSAGE_BITS} AND id < (old.id + 1) << {PASSAGE_BITS};
    DELETE FROM backlog WHERE file = old.id;
    DELETE FROM documents WHERE file = old.id;
    INSERT OR IGNORE INTO leftovers SELECT id, old.id FROM targets WHERE old.passages;
    UPDATE totals SET generation = generation + 1,
        files = files - (old.passages > 0), passages = passages - old.passages;
END;
CREATE TRIGGER touched AFTER UPDATE OF modified ON files BEGIN UPDATE totals SET generation = generation + 1; END
"""


class File(NamedTuple):
    """A searchable file, or one that was skipped for a `reason`. Aliases and tags are one to a line."""

    source: str
    stamp: str
    reason: str | None = None
    modified: float = 0
    digest: bytes = b""
    title: str = ""
    aliases: str = ""
    tags: str = ""
    passages: int = 0
    id: int = 0

    def names(self) -> list[str]:
        """What a person might call it."""
        return [self.title, *self.aliases.split("\n"), name_words(self.source)]


class Totals(NamedTuple):
    generation: int
    files: int
    passages: int
    finished: bool  # whether the last sweep reached its end


_FILES = f"SELECT {', '.join(File._fields)} FROM files"
_PASSAGES = "SELECT id, place, trail, text, key FROM passages"


def _records(rows: list[Any]) -> dict[int, Record]:
    return {id: Record(Place(*json.loads(place)), *rest) for id, place, *rest in rows}


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database

    def totals(self) -> Totals:
        return Totals(*self.database.rows("SELECT * FROM totals")[0])

    def file(self, source: str) -> File | None:
        return next(
            (File(*row) for row in self.database.rows(f"{_FILES} WHERE source = ?", source)), None
        )

    def files(self, ids: Sequence[int]) -> dict[int, File]:
        return {
            row[-1]: File(*row)
            for row in self.database.rows_in(f"{_FILES} WHERE id IN ({{}})", ids)
        }

    def by_digest(self, digest: bytes) -> list[File]:
        return [
            File(*row)
            for row in self.database.rows(f"{_FILES} WHERE digest = ? AND passages", digest)
        ]

    def searchable(self) -> list[File]:
        return [File(*row) for row in self.database.rows(f"{_FILES} WHERE passages")]

    def skipped(self) -> list[File]:
        return [
            File(*row) for row in self.database.rows(f"{_FILES} WHERE NOT passages ORDER BY source")
        ]

    def unreadable(self) -> list[File]:
        """Skipped documents that the user might miss."""
        return [
            File(*row)
            for row in self.database.rows(
                f"{_FILES} WHERE NOT passages AND modified AND reason != 'empty'"
            )
        ]

    def document(self, file: File) -> Document | None:
        with suppress(zlib.error):
            for (packed,) in self.database.rows(
                "SELECT packed FROM documents WHERE file = ?", file.id
            ):
                return from_json(zlib.decompress(packed))
        return None

    def stamps(self, below: str) -> dict[str, str]:
        """Of the source `below`, and of everything in a folder of that name; with "", of everything."""
        if not below:
            return dict(self.database.rows("SELECT source, stamp FROM files"))
        sql = "SELECT source, stamp FROM files WHERE source = ? OR (source >= ? AND source < ?)"
        return dict(self.database.rows(sql, below, f"{below}/", f"{below}0"))  # "0" follows "/"

    def passages(self, ids: Sequence[int]) -> dict[int, Record]:
        return _records(self.database.rows_in(f"{_PASSAGES} WHERE id IN ({{}})", ids))

    def passages_of(self, file: int, start: int = 0, limit: int = -1) -> dict[int, Record]:
        first, end = (file << PASSAGE_BITS) + start, (file + 1) << PASSAGE_BITS
        return _records(
            self.database.rows(f"{_PASSAGES} WHERE id >= ? AND id < ? LIMIT ?", first, end, limit)
        )

    def fact(self, name: str) -> Any:
        return next(
            (
                json.loads(v)
                for (v,) in self.database.rows("SELECT value FROM facts WHERE name = ?", name)
            ),
            None,
        )

    def set_fact(self, name: str, value: object) -> None:
        if self.fact(name) != value:
            with self.database.writing() as connection:
                connection.execute(
                    "INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value))
                )

    def set_finished(self, finished: bool) -> None:
        if self.totals().finished != finished:
            with self.database.writing() as connection:
                connection.execute("UPDATE totals SET finished = ?", (finished,))


def remove(connection: sqlite3.Connection, source: str) -> None:
    connection.execute("DELETE FROM files WHERE source = ?", (source,))


def put(
    connection: sqlite3.Connection,
    file: File,
    records: Sequence[Record],
    document: Document | None,
    urgency: float,
) -> None:
    """Files of higher `urgency` get their vectors first."""
    remove(connection, file.source)
    sql = f"INSERT INTO files ({', '.join(File._fields[:-1])}, urgency) VALUES ({', '.join('?' * len(file))})"
    first = (connection.execute(sql, (*file[:-1], urgency)).lastrowid or 0) << PASSAGE_BITS
    rows = ((id, json.dumps(record.place), *record[1:]) for id, record in enumerate(records, first))
    connection.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", rows)
    if document:
        packed = zlib.compress(to_json(document), 1)
        connection.execute("INSERT INTO documents VALUES (?, ?)", (file_of(first), packed))


def touch(connection: sqlite3.Connection, file: File) -> None:
    """For a file whose content is as it was."""
    connection.execute(
        "UPDATE files SET stamp = ?, modified = ? WHERE id = ?",
        (file.stamp, file.modified, file.id),
    )
