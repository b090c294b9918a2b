"""Keyword search with BM25, in two tantivy indexes: one of passages, and one of whole segments.

The second index scores a document by its first segment, which for most is the whole text. Of later
segments it holds only the language. Tantivy merges by the number of entries, not by their size, so
it would otherwise rewrite all of a huge file every few edits.
"""

import errno
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from stackroom import busy_files
from stackroom.errors import StackroomError
from stackroom.parts import FileFilter
from stackroom.storage import keyword_files
from stackroom.storage.database import Database, ReplacedError, disk_error
from stackroom.text import language
from stackroom.text.stop_words import LANGUAGES

FOLDERS = ("passage-keywords", "segment-keywords")
_SLOW_LISTING_SECONDS = 0.05
_NO_SUCH_FILE = (2, 3) if sys.platform == "win32" else (errno.ENOENT, errno.ENOTDIR)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("id", indexed=True, fast=True)
    builder.add_unsigned_field("segment", indexed=True)
    builder.add_text_field("text", tokenizer_name="whitespace")  # the terms arrive analysed
    builder.add_text_field("name", tokenizer_name="raw", index_option="basic")  # a whole title
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    # The terms that may be compounds, kept apart so that they can be listed quickly.
    builder.add_text_field("long", tokenizer_name="whitespace", index_option="basic")
    return builder.build()


SCHEMA = _schema()


def create(generation: Path) -> None:
    for name in FOLDERS:
        (generation / name).mkdir()
        try:
            tantivy.Index(SCHEMA, str(generation / name))
        except ValueError as error:
            raise disk_error(error) from error


def term(text: str) -> Query:
    return Query.term_query(SCHEMA, "text", text, index_option="freq")


def phrase(terms: Sequence[str], slop: int = 0) -> Query:
    """These terms in order, with at most `slop` others among them."""
    return Query.phrase_query(SCHEMA, "text", list(terms), slop)


def named(name: str) -> Query:
    """Documents with this title, alias or file name, or passages of code that define it."""
    return Query.term_query(SCHEMA, "name", name, "basic")


def nearly_named(name: str) -> Query:
    """As `named`, allowing one slip of the keyboard."""
    return Query.fuzzy_term_query(SCHEMA, "name", name, 1)


def any_of(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def restricted(query: Query, restriction: Query, occur: Occur = Occur.Must) -> Query:
    """The restriction decides what matches, and adds nothing to the score."""
    return Query.boolean_query([(Occur.Must, query), (occur, unscored(restriction))])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def in_segments(segments: Sequence[int]) -> Query:
    return Query.term_set_query(SCHEMA, "segment", segments)


def with_ids(ids: Sequence[int]) -> Query:
    return Query.term_set_query(SCHEMA, "id", ids)


@lru_cache(maxsize=8)
def _filter_query(segments: frozenset[int]) -> Query:
    return in_segments(list(segments))


class Bm25:
    """One of the two indexes, as of one commit."""

    def __init__(self, searcher: tantivy.Searcher, keywords: "Keywords") -> None:
        self._searcher = searcher
        self._keywords = keywords
        self.count = searcher.num_docs

    def best(self, query: Query, limit: int, where: FileFilter | None = None) -> dict[int, float]:
        """The ids that score highest, best first, with their scores."""
        if where:
            occur = Occur.MustNot if where.exclude else Occur.Must
            query = restricted(query, _filter_query(where.files), occur)
        with self._keywords.own_errors():
            hits = self._searcher.search(query, limit, count=False).hits
            ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(id or 0): score for id, (score, _) in zip(ids, hits, strict=True)}

    def scores(self, query: Query, ids: Sequence[int]) -> dict[int, float]:
        """The scores of those of these ids that match."""
        if not ids:
            return {}
        return self.best(restricted(query, with_ids(ids)), len(ids))

    def frequency(self, text: str, field: str = "text") -> int:
        """How many entries hold a term."""
        with self._keywords.own_errors():
            return self._searcher.doc_freq(field, text)

    def terms(self, field: str) -> list[str]:
        """The commonest first."""
        with self._keywords.own_errors():
            return [term for term, _ in self._searcher.terms_with_prefix(field, "")]

    def rarity(self, frequency: int) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (max(self.count - frequency, 0) + 0.5) / (frequency + 0.5))


class Snapshot(NamedTuple):
    passages: Bm25
    segments: Bm25
    languages: list[str]  # those of the documents, commonest first
    long_terms: Callable[[], str]  # those that may be compounds, each on a line of its own


class _LongTerms:
    """Remembers the list. A very long one is not made anew for every commit, as that takes time."""

    def __init__(self) -> None:
        self._lines = ""
        self._made_for: weakref.ref[Bm25] | None = None
        self._good_until = 0.0

    def of(self, segments: Bm25) -> str:
        is_current = self._made_for is not None and self._made_for() is segments
        started = time.monotonic()
        if not is_current and started >= self._good_until:
            self._lines = "".join(f"{term}\n" for term in segments.terms("long"))
            self._made_for = weakref.ref(segments)
            seconds = time.monotonic() - started
            self._good_until = started + 50 * seconds if seconds > _SLOW_LISTING_SECONDS else 0
        return self._lines


class Keywords:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.folders = [database.folder / name for name in FOLDERS] if database.folder else []
        self._in_memory = [] if self.folders else [tantivy.Index(SCHEMA) for _ in FOLDERS]
        self._own_commits = 0
        self._snapshot: Snapshot | None = None
        self._snapshot_version: object = None
        self._long_terms = _LongTerms()
        self._is_closed = False
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        """The keywords as of the last commit by any process."""
        with self._lock, self.own_errors():
            version = self._version()
            if self._snapshot is None or version != self._snapshot_version:
                passages, segments = (Bm25(index.searcher(), self) for index in self.open())
                long_terms = partial(self._long_terms.of, segments)
                self._snapshot = Snapshot(passages, segments, _languages(segments), long_terms)
                self._snapshot_version = version
            return self._snapshot

    def open(self) -> list[tantivy.Index]:
        """Both indexes, as they are now. Call it within `own_errors`."""
        if self._is_closed:
            raise ReplacedError("it was closed")
        for index in self._in_memory:
            index.reload()
        return self._in_memory or [keyword_files.open_index(folder) for folder in self.folders]

    def note_commit(self) -> None:
        self._own_commits += 1

    def verify(self) -> None:
        for folder in self.folders:
            damage = keyword_files.find_damage(folder)
            if damage:
                raise self._database.discard(damage)

    def close(self) -> None:
        """Tantivy unmaps its files when the last reference to them goes."""
        with self._lock:
            self._is_closed = True
            self._snapshot = None
            self._in_memory = []

    @contextmanager
    def own_errors(self) -> Iterator[None]:
        """Goes around calls of tantivy, which fails by ValueError or by a panic.

        Neither says whether the files are damaged. So unless the system gave a number for the
        fault, the files are verified, and only what fails that is discarded.
        """
        try:
            yield
        except (StackroomError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            is_panic = not isinstance(error, Exception)
            if not is_panic and not isinstance(error, ValueError | OSError):
                raise
            cause = str(error)[:200]
            if not _is_fault_of_the_system(error) and self._database.is_current():
                self.verify()
            raise self._database.failure(cause) from error

    def _version(self) -> object:
        """Differs after every commit, since each puts a new list of files in place."""
        lists = [os.stat(folder / keyword_files.META) for folder in self.folders]
        return self._own_commits, [(s.st_ino, s.st_mtime_ns, s.st_size) for s in lists]


def _is_fault_of_the_system(error: BaseException) -> bool:
    """As a full disk or a denied access is. A missing file is not: it may be damage."""
    if isinstance(error, OSError):
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    number = busy_files.system_error_number(error)
    return number is not None and number not in _NO_SUCH_FILE


def _languages(segments: Bm25) -> list[str]:
    counts = {name: segments.frequency(name, "language") for name in LANGUAGES}
    present = [name for name, count in counts.items() if count]
    return sorted(present, key=lambda name: -counts[name]) or [language.DEFAULT]
