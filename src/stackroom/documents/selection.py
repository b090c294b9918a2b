"""Narrows a request to some documents, before anything is ranked or counted."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from stackroom.documents.filters import DocumentTest, composed, for_unread_files, tags_in, tests_for
from stackroom.documents.inventory import Hidden, HiddenFinder, Inventory, Skipped
from stackroom.documents.links import Links
from stackroom.documents.names import NameFinder
from stackroom.parts import FileFilter
from stackroom.readers.mail.folders import discarding_tag, is_discarded
from stackroom.request import NO_FILTERS, Filters
from stackroom.sources.folders import Folders
from stackroom.sources.gate.gate import Gate
from stackroom.storage.catalog.queue import Cause
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_REMEMBERED_SELECTIONS = 16
_LONG_QUEUE = 500
_LONG_QUEUE_SECONDS = 5
_Value = TypeVar("_Value")


class Selection(NamedTuple):
    """The documents that a request may see."""

    where: FileFilter | None  # their segments; None if nothing is left out
    documents: int
    passages: int


class _Remembered(Generic[_Value]):
    """Values that hold for one version of the catalog and of the rules."""

    def __init__(self) -> None:
        self._version: object = None
        self._values: dict[object, _Value] = {}
        self._lock = threading.Lock()

    def get(self, version: object, make: Callable[[], _Value], key: object = None) -> _Value:
        with self._lock:
            if version != self._version or len(self._values) > _REMEMBERED_SELECTIONS:
                self._version, self._values = version, {}
            if key not in self._values:
                self._values[key] = make()
            return self._values[key]


@dataclass
class Selector:
    """Whatever is searched, listed or counted comes through here, so a hidden file is in none."""

    gate: Gate
    hidden: HiddenFinder
    folders: Folders
    ocr_advice: str | None  # how to get OCR; None if it is there

    def __post_init__(self) -> None:
        self._inventory = _Remembered[Inventory]()
        self._latest: Inventory | None = None
        self._skipped = _Remembered[Skipped]()
        self._scanned_pages = _Remembered[int]()
        self._queued_names = _Remembered[NameFinder]()
        self._made_tests = _Remembered[list[DocumentTest]]()
        self._chosen = _Remembered[list[DocumentRecord]]()
        self._selections = _Remembered[Selection]()

    def version(self, index: Index) -> object:
        """A value that changes whenever the documents do, or the rules for what is shown."""
        return index.version(), self.gate.view()

    def inventory(self, index: Index) -> Inventory:
        def take_stock() -> Inventory:
            self._latest = Inventory(index.catalog, self.gate.view(), self._latest)
            return self._latest

        return self._inventory.get(self.version(index), take_stock)

    def skipped(self, index: Index) -> Skipped:
        view = self.gate.view()
        version = index.database.id, index.catalog.totals().skips_version, view
        return self._skipped.get(version, lambda: Skipped(index.catalog, view))

    def links(self, index: Index) -> Links:
        return Links(self.inventory(index), self.skipped(index), self.folders)

    def chosen(self, index: Index, filters: Filters) -> list[DocumentRecord]:
        """The searchable documents that pass the filters, in the order of their sources."""

        def choose() -> list[DocumentRecord]:
            inventory = self.inventory(index)
            documents = inventory.shown if _asks_for_discarded(filters) else inventory.documents
            return _passing(documents, self._tests(index, filters))

        return self._chosen.get(self.version(index), choose, filters)

    def discarded(self, index: Index, filters: Filters) -> list[DocumentRecord]:
        """The mail that would pass the filters, but is left out for being in spam or trash."""
        if (
            _asks_for_discarded(filters)
            or not self.hidden.hidden_in(index.catalog).has_discarded_mail
        ):
            return []
        return _passing(self.inventory(index).discarded, self._tests(index, filters))

    def select(self, index: Index, filters: Filters = NO_FILTERS) -> Selection:
        """The segments to search. A file may change meanwhile, so give each hit `test_for` too."""
        if not any(filters) and self.hidden.hidden_in(index.catalog) == Hidden():
            totals = index.catalog.totals()
            return Selection(None, totals.documents, totals.passages)
        return self._selections.get(
            self.version(index), lambda: self._select(index, filters), filters
        )

    def test_for(self, index: Index, filters: Filters) -> DocumentTest:
        """A test of whether a document is visible and passes the filters."""
        tests = self._tests(index, filters).copy()
        if not _asks_for_discarded(filters):
            tests.append(lambda document: not is_discarded(document.source, document.tags))
        tests.append(lambda document: self.gate.view().shows(document.source))
        return lambda document: all(test(document) for test in tests)

    def skipped_passing(
        self, index: Index, filters: Filters, skipped: Sequence[DocumentRecord]
    ) -> list[DocumentRecord]:
        """Those of some skipped files that may pass the filters. What they say is unknown."""
        return _passing(skipped, self._tests(index, for_unread_files(filters))) if skipped else []

    def unread(self, index: Index, filters: Filters = NO_FILTERS) -> list[DocumentRecord]:
        return self.skipped_passing(index, filters, self.skipped(index).unread)

    def scanned_pages(self, index: Index) -> int:
        """How many wait for OCR."""

        def count() -> int:
            view, by_source = self.gate.view(), index.catalog.scanned_pages()
            return sum(pages for source, pages in by_source.items() if view.shows(source))

        return self._scanned_pages.get(self.version(index), count)

    def queued_names(self, index: Index) -> NameFinder:
        """Of the files that are yet to be read, or to be written to the keywords.

        A long queue is listed only every few seconds, or each search would hold up its reading.
        """

        view = self.gate.view()

        def find() -> NameFinder:
            sources = index.queue.sources(Cause.NEW) + index.keyword_backlog.incomplete_sources()
            return NameFinder(list(filter(view.shows, sources)))

        if len(index.queue.sources(Cause.NEW, _LONG_QUEUE)) < _LONG_QUEUE:
            return find()
        return self._queued_names.get((time.monotonic() // _LONG_QUEUE_SECONDS, view), find)

    def names_one_document(self, index: Index, filters: Filters) -> bool:
        chosen = self.chosen(index, filters) if filters.path else []
        return len(chosen) == 1 and composed(chosen[0].source) == composed(filters.path or "")

    def _tests(self, index: Index, filters: Filters) -> list[DocumentTest]:
        if not any(filters):
            return []
        version = self.version(index)
        return self._made_tests.get(version, lambda: tests_for(filters, self.links(index)), filters)

    def _select(self, index: Index, filters: Filters) -> Selection:
        chosen = self.chosen(index, filters)
        everything = self.inventory(index).with_hidden
        ids = {document.id for document in chosen}
        # The shorter of the two lists makes the quicker query.
        lists_the_others = len(chosen) > len(everything) / 2
        if lists_the_others:
            ids = {document.id for document in everything} - ids
        where = FileFilter(frozenset(index.catalog.segment_ids(list(ids))), lists_the_others)
        passages = sum(document.passages for document in chosen)

        attachments = self.hidden.hidden_in(index.catalog).attachments
        if attachments:
            counts = index.catalog.count_passages_of(list(attachments))
            passages -= sum(count for id, count in counts if (id in ids) != lists_the_others)
        return Selection(without(where, attachments), len(chosen), passages)


def without(where: FileFilter | None, segments: Iterable[int]) -> FileFilter:
    """The same filter, with these segments left out too."""
    if where is None:
        return FileFilter(frozenset(segments), exclude=True)
    if where.exclude:
        return FileFilter(where.files.union(segments), exclude=True)
    return FileFilter(where.files.difference(segments))


def _asks_for_discarded(filters: Filters) -> bool:
    return any(map(discarding_tag, tags_in(filters.tag or "")[0]))


def _passing(
    documents: Sequence[DocumentRecord], tests: Sequence[DocumentTest]
) -> list[DocumentRecord]:
    for test in tests:
        documents = list(filter(test, documents))
    return list(documents)
