"""Parsed text, by the digest of the file and the version of its reader.

Every index shares it, so a change of settings, a move or a copy parses nothing slow again.

Of a Markdown file only the text is kept, which an exact search looks through. Its plain copy is in
the catalog already, and it is about as quick to parse again as to store.
"""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stackroom.document import Document, from_bytes, text_of_bytes, to_bytes
from stackroom.errors import StorageError
from stackroom.readers.formats import is_markdown
from stackroom.readers.limits import Limits
from stackroom.readers.parser import READERS_VERSION, Parsed, Parser, Refusal
from stackroom.storage.database import Database, retried_if_replaced
from stackroom.storage.generations import SelfHealing, open_if_present
from stackroom.system import locations
from stackroom.system.compression import pack, unpack

FORMAT = 3
SCHEMA = """
CREATE TABLE texts (
    key BLOB PRIMARY KEY,
    limits TEXT NOT NULL,  -- their values, in order
    refusal TEXT,
    exceeded_limit TEXT,
    document BLOB
);
CREATE TABLE unused (key BLOB PRIMARY KEY, since REAL) WITHOUT ROWID
"""
_TEXTS_AT_A_TIME = 200
_KEY_BYTES = 16
_JUST_THE_TEXT = b"t"  # after those bytes


def stores_folder() -> Path:
    return locations.cache() / "parsed"


def store_folder() -> Path:
    return stores_folder() / f"{FORMAT}-{locations.key(SCHEMA)}"


def documents_in(store: Database) -> Iterator[tuple[bytes, Document]]:
    """Each sound one with its key, a few in memory at a time."""
    keys = [key for (key,) in store.rows("SELECT key FROM texts WHERE refusal IS NULL")]
    for key, packed in _packed(store, keys):
        with suppress(ValueError, TypeError):
            yield key, from_bytes(unpack(packed))


def _packed(store: Database, keys: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    sql = "SELECT key, document FROM texts WHERE refusal IS NULL AND key IN ({})"
    for start in range(0, len(keys), _TEXTS_AT_A_TIME):
        yield from store.rows_in(sql, keys[start : start + _TEXTS_AT_A_TIME])


class _Texts:
    """The table. One in memory reads what it lacks from the one on disk, and never writes there."""

    def __init__(self, database: Database, on_disk: Database | None = None) -> None:
        self.database = database
        self.readable = [database, on_disk] if on_disk else [database]

    def close(self) -> None:
        for database in self.readable:
            database.close()


class ParsedTexts:
    """It is only a cache: if it cannot be read or written, files are parsed, and nothing fails."""

    def __init__(self, parser: Parser, on_disk: bool, closed: threading.Event) -> None:
        self._parser = parser
        self._limits_as_json = json.dumps(parser.limits, separators=(",", ":"))
        parent = store_folder()

        def wrap(database: Database) -> _Texts:
            return _Texts(database, None if on_disk else open_if_present(parent, closed))

        self._texts = SelfHealing(parent if on_disk else None, SCHEMA, wrap, closed)

    def key(self, source: str, digest: bytes, readers_version: int = READERS_VERSION) -> bytes:
        version = self._parser.reader_version(source, readers_version)
        return hashlib.blake2b(digest + version.encode(), digest_size=_KEY_BYTES).digest()

    def key_of_file(self, source: str, digest: bytes) -> bytes:
        """For a file of its own, which is quick to open again, as a member may not be."""
        is_built_in_markdown = is_markdown(source) and not self._parser.has_custom_reader(source)
        return self.key(source, digest) + (_JUST_THE_TEXT if is_built_in_markdown else b"")

    def get(self, key: bytes) -> Parsed | None:
        """What parsing would give under the present limits, if that is known."""
        if _keeps_just_the_text(key):
            return None
        sql = "SELECT limits, refusal, exceeded_limit, document FROM texts WHERE key = ?"
        with suppress(StorageError, ValueError, TypeError):
            for database in self._texts.get().readable:
                for limits, refusal, exceeded_limit, packed in database.rows(sql, key):
                    earlier = Limits(*json.loads(limits))
                    if refusal is None and _none_is_lower(self._parser.limits, earlier):
                        return from_bytes(unpack(packed))
                    if refusal and not _is_higher(self._parser.limits, earlier, exceeded_limit):
                        return Refusal(refusal, exceeded_limit)
        return None

    def utf8(self, keys: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """The text alone of those that are cached, with its key. That is far quicker than `get`."""
        with suppress(StorageError, ValueError, TypeError):
            for database in self._texts.get().readable:
                for key, packed in _packed(database, keys):
                    yield key, text_of_bytes(unpack(packed))

    def update(self, added: Mapping[bytes, Parsed], removed: Sequence[bytes] = ()) -> None:
        rows = [self._row(key, parsed) for key, parsed in added.items()]
        if rows or removed:
            with suppress(StorageError):
                self._write(rows, removed)

    def close(self) -> None:
        self._texts.close()

    def _row(self, key: bytes, parsed: Parsed) -> tuple[object, ...]:
        if isinstance(parsed, Refusal):
            return key, self._limits_as_json, parsed.reason, parsed.exceeded_limit, None
        packed = pack(to_bytes(Document(parsed.text) if _keeps_just_the_text(key) else parsed))
        return key, self._limits_as_json, None, None, packed

    @retried_if_replaced
    def _write(self, rows: Sequence[tuple[object, ...]], removed: Sequence[bytes]) -> None:
        with self._texts.get().database.writing() as connection:
            connection.executemany("DELETE FROM texts WHERE key = ?", ((key,) for key in removed))
            connection.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?, ?, ?, ?)", rows)


def _keeps_just_the_text(key: bytes) -> bool:
    return key[_KEY_BYTES:] == _JUST_THE_TEXT


def _none_is_lower(limits: Limits, earlier: Limits) -> bool:
    """A lower limit might refuse a file that was read before."""
    return all(now >= then for now, then in zip(limits, earlier, strict=True))


def _is_higher(limits: Limits, earlier: Limits, name: str | None) -> bool:
    """Only a higher value of the limit that it exceeded can let a refused file be read."""
    return name is not None and getattr(limits, name) > getattr(earlier, name)
