"""The one way in which background work changes the documents of an index.

Files are opened, parsed and cut with no lock held. A commit then stores the outcome in one
transaction. Only after that is parsed text cached, so a file that was forgotten or removed
meanwhile leaves no text behind.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from sqlite3 import Connection

from stackroom.readers.ocr import scans
from stackroom.readers.parser import Parsed
from stackroom.sources.skips import Skip
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.changes import Text, Work
from stackroom.storage.catalog.records import FileRecord
from stackroom.storage.index import Index
from stackroom.storage.parsed import ParsedTexts


@dataclass
class Commit:
    connection: Connection
    updated: list[str] = field(default_factory=list)  # sources
    removed: list[str] = field(default_factory=list)
    to_cache: dict[bytes, Parsed] = field(default_factory=dict)
    replaced: list[FileRecord] = field(default_factory=list)  # as edited files were before

    def is_wanted(self, file: str) -> bool:
        """False if another process has read the file meanwhile, or a scan has removed it."""
        return queue.stamp_of(self.connection, file) is not None

    def put(self, source: str, file: str, result: Text | Skip, work: Work) -> None:
        """Stores a document that was read whole, or why it could not be."""
        changes.put_result(self.connection, source, file, result, work)
        if isinstance(result, Text):
            self.updated.append(source)


class Committer:
    def __init__(self, texts: ParsedTexts, is_visible: Callable[[str], bool]) -> None:
        # How many files were "updated" and "removed". Hidden ones are indexed, but not counted.
        self.tally: Counter[str] = Counter()
        self._texts = texts
        self._is_visible = is_visible
        self._lock = threading.Lock()

    @contextmanager
    def committing(self, index: Index) -> Iterator[Commit]:
        with index.database.writing() as connection:
            commit = Commit(connection)
            yield commit
            unneeded = [
                file.text_key
                for file in commit.replaced
                if file.text_key and not changes.is_text_needed(connection, file)
            ]
        # Old text is not kept for an undo. What took OCR is left to the daily cleaning, since a
        # copy in another index may need it.
        dropped = [key for key in unneeded if not scans.took_ocr(self._texts.get(key))]
        self._texts.update(commit.to_cache, dropped)
        updated = sum(map(self._is_visible, commit.updated))
        removed = sum(map(self._is_visible, commit.removed))
        with self._lock:
            self.tally = self.tally + Counter(updated=updated, removed=removed)
