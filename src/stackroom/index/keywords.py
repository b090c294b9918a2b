"""BM25 over passages and over whole files, in two tantivy indexes derived from the catalog."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from stackroom.errors import StackroomError
from stackroom.index.catalog import File
from stackroom.index.database import Database, disk_error
from stackroom.index.records import Record, name_words
from stackroom.parts import FileFilter
from stackroom.text import language
from stackroom.text.terms import analyse, as_name

_builder = tantivy.SchemaBuilder()
_builder.add_unsigned_field("id", indexed=True, fast=True)
_builder.add_unsigned_field("file", indexed=True)
_builder.add_text_field("text", tokenizer_name="whitespace")  # terms arrive analysed
_builder.add_text_field(
    "name", tokenizer_name="raw", index_option="basic"
)  # a file's title, aliases and name, whole
_builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
SCHEMA = _builder.build()
_PASSING = (
    "No space left",
    "too large",
    "quota",
    "open files",
    "killed",
    "enied",
    "used by another",
)
_FOLDERS = ("passage-keywords", "file-keywords")


def create(folder: Path) -> None:
    for name in _FOLDERS:
        (folder / name).mkdir()
        try:
            tantivy.Index(SCHEMA, str(folder / name))
        except ValueError as error:
            raise disk_error(error) from error


def term(text: str) -> Query:
    return Query.term_query(SCHEMA, "text", text, index_option="freq")


def phrase(terms: Sequence[str], slop: int = 0) -> Query:
    return Query.phrase_query(SCHEMA, "text", list(terms), slop)


def named(name: str, slips: int) -> Query:
    return (
        Query.fuzzy_term_query(SCHEMA, "name", name, slips)
        if slips
        else Query.term_query(SCHEMA, "name", name, "basic")
    )


def any_of(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def restricted(query: Query, restriction: Query, occur: Occur = Occur.Must) -> Query:
    return Query.boolean_query(
        [(Occur.Must, query), (occur, Query.const_score_query(restriction, 0))]
    )


@lru_cache(maxsize=8)
def _files_query(files: frozenset[int]) -> Query:
    return Query.term_set_query(SCHEMA, "file", list(files))


class Bm25(NamedTuple):
    """One index, as of one commit."""

    searcher: tantivy.Searcher

    def best(self, query: Query, limit: int, where: FileFilter | None = None) -> dict[int, float]:
        if where:
            query = restricted(
                query, _files_query(where.files), Occur.MustNot if where.exclude else Occur.Must
            )
        hits = self.searcher.search(query, limit, count=False).hits
        ids = self.searcher.fast_field_values("id", [address for _, address in hits])
        return {int(id or 0): score for id, (score, _) in zip(ids, hits, strict=True)}

    def scores(self, query: Query, ids: Sequence[int]) -> dict[int, float]:
        return (
            self.best(restricted(query, Query.term_set_query(SCHEMA, "id", ids)), len(ids))
            if ids
            else {}
        )

    def frequency(self, text: str) -> int:
        return self.searcher.doc_freq("text", text)

    def rarity(self, frequency: int) -> float:
        return math.log(1 + (max(self.searcher.num_docs - frequency, 0) + 0.5) / (frequency + 0.5))


class Snapshot(NamedTuple):
    passages: Bm25
    files: Bm25
    languages: list[str]  # commonest first


class Keywords:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.folders = [database.folder / name for name in _FOLDERS] if database.folder else []
        with self.translating():
            opened = [tantivy.Index.open(str(folder)) for folder in self.folders]
            self._indexes = opened or [tantivy.Index(SCHEMA) for _ in _FOLDERS]
            for index in self._indexes:
                index.config_reader("manual")
        self._commits = 0
        self._seen: tuple[object, Snapshot] | None = None
        self._reloading = threading.Lock()

    def snapshot(self) -> Snapshot:
        """As of the last commit by any process."""
        with self._reloading, self.translating():
            stats = (os.stat(folder / "meta.json") for folder in self.folders)
            version = (
                self._commits,
                [(status.st_ino, status.st_mtime_ns, status.st_size) for status in stats],
            )
            if not self._seen or self._seen[0] != version:
                for index in self._indexes:
                    index.reload()
                passages, files = (index.searcher() for index in self._indexes)
                counts = {name: files.doc_freq("language", name) for name in language.LANGUAGES}
                languages = sorted(filter(counts.get, counts), key=lambda name: -counts[name]) or [
                    language.DEFAULT
                ]
                self._seen = version, Snapshot(Bm25(passages), Bm25(files), languages)
            return self._seen[1]

    def update(
        self,
        deleted: Sequence[int],
        added: Sequence[File],
        passages_of: Callable[[int], Mapping[int, Record]],
        give_way: Callable[[], None],
    ) -> None:
        """Only the holder of the keywords' lock may call this."""
        with self.translating():
            writers = passages, files = [index.writer(30_000_000, 1) for index in self._indexes]
            for writer in writers:
                writer.delete_documents_by_query(
                    Query.term_set_query(SCHEMA, "file", [*deleted, *(file.id for file in added)])
                )
            for file in added:
                give_way()
                records = passages_of(file.id)
                texts = [record.text for record in records.values()]
                tongue = language.detect(" ".join(texts[:: len(texts) // 8 + 1]))
                folders = file.source.rpartition("/")[0]
                names = analyse(
                    f"{name_words(file.source)} {folders} {file.aliases} {file.tags}", tongue
                )
                trails = {
                    trail: analyse(trail, tongue)
                    for trail in {record.trail for record in records.values()}
                }
                bodies = [analyse(text, tongue) for text in texts]
                for (id, record), body in zip(records.items(), bodies, strict=True):
                    passages.add_document(
                        _document(id, file.id, [names, trails[record.trail], body])
                    )
                whole = _document(file.id, file.id, [names, *trails.values(), *bodies])
                whole.add_text("language", tongue)
                for name in filter(None, map(as_name, file.names())):
                    whole.add_text("name", name)
                files.add_document(whole)
            for writer in writers:
                writer.commit()
            self._commits += 1
            for writer in writers:
                writer.wait_merging_threads()

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Tantivy reports a damaged file as a ValueError, or by a panic, which is no Exception."""
        try:
            yield
        except (StackroomError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            is_passing = isinstance(error, OSError) and not isinstance(
                error, FileNotFoundError | NotADirectoryError
            )
            if is_passing or any(sign in str(error) for sign in _PASSING):
                raise disk_error(Exception(str(error)[:200])) from error
            if isinstance(error, Exception) and not isinstance(error, ValueError | OSError):
                raise
            raise self._database.discard(str(error)[:200]) from error


def _document(id: int, file: int, texts: Sequence[str]) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("id", id)
    document.add_unsigned("file", file)
    for text in texts:  # as separate values, so that no phrase spans two
        document.add_text("text", text)
    return document
