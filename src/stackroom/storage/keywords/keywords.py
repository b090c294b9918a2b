"""Keyword search with BM25, in two tantivy indexes: one of passages, and one of whole segments.

The second index scores a document by its first segment, which for most is the whole text, and an
attachment by its own. Of other segments it holds only the language. Tantivy merges by the number of
entries, not by their size, so it would otherwise rewrite all of a huge file every few edits.
"""

import errno
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tantivy

from stackroom.errors import StackroomError
from stackroom.parts import FileFilter
from stackroom.storage.database import Database, ReplacedError, disk_error
from stackroom.storage.keywords import keyword_files
from stackroom.storage.keywords.bm25 import Bm25
from stackroom.storage.keywords.keyword_queries import SCHEMA, SCHEMA_OF_SEGMENTS
from stackroom.system import busy_files
from stackroom.text import language
from stackroom.text.language import LANGUAGES

FOLDERS = {"passage-keywords": SCHEMA, "segment-keywords": SCHEMA_OF_SEGMENTS}
_SLOW_LISTING_SECONDS = 0.05
_NO_SUCH_FILE = (2, 3) if sys.platform == "win32" else (errno.ENOENT, errno.ENOTDIR)


def create(generation: Path) -> None:
    for name, schema in FOLDERS.items():
        (generation / name).mkdir()
        try:
            tantivy.Index(schema, str(generation / name))
        except ValueError as error:
            raise disk_error(error) from error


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
    def __init__(self, database: Database, hidden_segments: Callable[[], frozenset[int]]) -> None:
        self._database = database
        self._hidden_segments = hidden_segments
        self.folders = [database.folder / name for name in FOLDERS] if database.folder else []
        self._in_memory = [] if self.folders else list(map(tantivy.Index, FOLDERS.values()))
        self._own_commits = 0
        self._searchers: list[tantivy.Searcher] = []
        self._searchers_version: object = None
        self._snapshot: Snapshot | None = None
        self._snapshot_made_from: object = None
        self._long_terms = _LongTerms()
        self._is_closed = False
        self._lock = threading.Lock()

    def snapshot(self) -> Snapshot:
        """The keywords as of the last commit by any process. Nothing hidden is in its figures."""
        searchers = self._current_searchers()
        hidden = self._hidden_segments()  # asked second, so that it knows of all that they hold
        with self._lock:
            if self._snapshot is None or self._snapshot_made_from != (searchers, hidden):
                seen = FileFilter(hidden, exclude=True) if hidden else None
                passages, segments = (Bm25(each, seen, self.own_errors) for each in searchers)
                long_terms = partial(self._long_terms.of, segments)
                self._snapshot = Snapshot(passages, segments, _languages(segments), long_terms)
                self._snapshot_made_from = searchers, hidden
            return self._snapshot

    def count_passages(self) -> int:
        """With the hidden ones."""
        return self._current_searchers()[0].num_docs

    def _current_searchers(self) -> list[tantivy.Searcher]:
        with self._lock, self.own_errors():
            version = self._version()
            if not self._searchers or version != self._searchers_version:
                self._searchers = [index.searcher() for index in self.open()]
                self._searchers_version = version
                self._snapshot = self._snapshot_made_from = None  # it would keep old files mapped
            return self._searchers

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

    def let_go(self) -> None:
        """Until the next search. Tantivy then unmaps its files, and ends its polling threads."""
        with self._lock:
            self._snapshot = self._snapshot_made_from = None
            self._searchers = []

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._in_memory = []
        self.let_go()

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
