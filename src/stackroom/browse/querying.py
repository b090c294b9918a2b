"""A query: one SELECT over the tables of a file or a folder."""

import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO, NamedTuple

from stackroom.browse.reading import opened, parsed_whole, splitting_rows
from stackroom.documents.documents import Documents
from stackroom.documents.inventory import below
from stackroom.errors import RequestError
from stackroom.readers.formats import can_be_rendered, is_table
from stackroom.readers.segments import table_of_large_csv, whole_lines
from stackroom.request import LONGEST_LIST, Wanted
from stackroom.sources.contents import stamp
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.system.compression import pack
from stackroom.system.threads import release_free_memory
from stackroom.tables import running
from stackroom.tables.of_file import load_csv, load_document
from stackroom.tables.of_folder import load_folder
from stackroom.tables.table import Table

_LARGE_DATABASE = 5_000_000  # bytes, when compressed


class Queried(NamedTuple):
    source: str
    tables: Sequence[Table]
    outcome: running.Outcome

    def columns_used(self) -> Mapping[str, set[str]]:
        """By the first name of each table that was read."""
        used: dict[str, set[str]] = {}
        for table in self.tables:
            for name, column in self.outcome.used:
                if name in table.names:
                    used.setdefault(table.names[0], set()).add(column)
        return used


class _Loaded(NamedTuple):
    version: object = None
    database: bytes = b""  # compressed
    tables: Sequence[Table] = ()


@dataclass
class Querying:
    """Runs queries. It keeps the last source's tables, since more questions usually follow."""

    documents: Documents

    def __post_init__(self) -> None:
        self._last = _Loaded()

    def on_file(self, document: DocumentRecord, wanted: Wanted) -> Queried:
        source = document.source
        with opened(self.documents, document) as (stream, status), splitting_rows(source):

            def load(database: sqlite3.Connection) -> list[Table]:
                if is_table(source) and self.documents.is_streamed(document, status.st_size):
                    return _load_large_csv(database, source, stream, status.st_size)
                parsed = parsed_whole(self.documents, document, stream, status)
                return load_document(database, source, parsed)

            loaded = self._loaded((document, stamp(status)), load)
        return self._run(source, loaded, wanted)

    def on_folder(self, index: Index, folder: str, wanted: Wanted) -> Queried:
        """`folder` is empty, or ends in a slash."""
        selector = self.documents.selector

        def load(database: sqlite3.Connection) -> list[Table]:
            links = selector.links(index)
            return load_folder(database, below(links.inventory.documents, folder), links)

        return self._run(folder or "/", self._loaded((folder, index.version()), load), wanted)

    def forget(self) -> None:
        self._last = _Loaded()

    def _loaded(self, what: object, load: Callable[[sqlite3.Connection], list[Table]]) -> _Loaded:
        version, last = (what, self.documents.gate.view()), self._last
        if last.version == version:
            return last
        del last
        self.forget()
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(self.documents.parser.within_limits, "a query", running.get_ready)
            self._last = loaded = _Loaded(version, *_packed(load))
        if len(loaded.database) > _LARGE_DATABASE:
            release_free_memory()
        return loaded

    def _run(self, source: str, loaded: _Loaded, wanted: Wanted) -> Queried:
        if not loaded.tables:
            fault = f"{source} has no table to run sql on"
            if can_be_rendered(source):
                fault = f"the cells of {source} are inferred, so they are shown but not summed"
            raise RequestError(f"{fault}; read it without sql")
        most_rows = min(wanted.limit or LONGEST_LIST, LONGEST_LIST)
        arguments = loaded.database, wanted.sql, wanted.offset - 1, most_rows
        reply = self.documents.parser.within_limits("the query", running.run, *arguments)
        return Queried(source, loaded.tables, running.Outcome(*json.loads(reply)))


def _packed(load: Callable[[sqlite3.Connection], list[Table]]) -> tuple[bytes, list[Table]]:
    # In this form a database is kept in one piece, which need not be copied to be serialised.
    with closing(sqlite3.connect("file:tables?vfs=memdb", uri=True)) as database:
        tables = load(database)
        database.commit()
        return pack(database.serialize() if tables else b""), tables


def _load_large_csv(
    database: sqlite3.Connection, source: str, stream: BinaryIO, size: int
) -> list[Table]:
    block = table_of_large_csv(stream, source, size)
    pieces = (text.split("\n") for _, text in whole_lines(stream, source, size))
    return load_csv(database, block, chain.from_iterable(pieces))
