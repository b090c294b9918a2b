"""Narrows a request to some documents, before anything is ranked or counted."""

import math
import threading
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from stackroom.parts import FileFilter
from stackroom.request import Filters
from stackroom.sources.globs import is_glob, matcher
from stackroom.sources.skips import SkipKind
from stackroom.sources.visibility import Visibility
from stackroom.storage.index import Index
from stackroom.storage.records import DocumentRecord

_NO_FILTERS = Filters()
_REMEMBERED_SELECTIONS = 16
_NEWEST_KEPT = 100


class Selection(NamedTuple):
    """The documents that a request may see."""

    where: FileFilter | None  # their segments; None if nothing is left out
    documents: int
    passages: int
    newest: list[DocumentRecord]  # empty if nothing is left out


class Selector:
    """Whatever is searched or counted comes through here, so a hidden file is in none of it."""

    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        self._version: tuple[str, int] | None = None
        self._selections: dict[Filters, Selection] = {}
        self._lock = threading.Lock()

    def select(self, index: Index, filters: Filters = _NO_FILTERS) -> Selection:
        """The selection is of this moment. It makes a search quick; `test_for` makes it safe."""
        totals = index.catalog.totals()
        if not any(filters) and not self._visibility.hides_any:
            return Selection(None, totals.documents, totals.passages, [])
        version = index.database.id, totals.version
        with self._lock:
            if version != self._version or len(self._selections) > _REMEMBERED_SELECTIONS:
                self._version = version
                self._selections = {}
            if filters not in self._selections:
                self._selections[filters] = self._select(index, filters)
            return self._selections[filters]

    def test_for(self, filters: Filters) -> Callable[[DocumentRecord], bool]:
        """A test of whether a document is visible and passes the filters."""
        is_in_path = _path_test(filters.path)
        since = filters.since.timestamp() if filters.since else -math.inf

        def passes(document: DocumentRecord) -> bool:
            return (
                document.modified >= since
                and is_in_path(document.source)
                and _has_tag(document, filters.tag)
                and self._visibility.shows(document.source)
            )

        return passes

    def unread(self, index: Index, filters: Filters = _NO_FILTERS) -> list[DocumentRecord]:
        """The unread files that pass the filters. A tag is ignored, since theirs are unknown."""
        passes = self.test_for(filters._replace(tag=None))
        return list(
            filter(passes, index.catalog.skipped(SkipKind.UNREADABLE, SkipKind.UNAVAILABLE))
        )

    def _select(self, index: Index, filters: Filters) -> Selection:
        everything = index.catalog.searchable()
        chosen = list(filter(self.test_for(filters), everything))
        ids = {document.id for document in chosen}
        # The shorter of the two lists makes the quicker query.
        lists_the_others = len(chosen) > len(everything) / 2
        if lists_the_others:
            ids = {document.id for document in everything} - ids
        where = FileFilter(frozenset(index.catalog.segment_ids(list(ids))), lists_the_others)
        chosen.sort(key=lambda document: (-document.modified, document.source))
        passages = sum(document.passages for document in chosen)
        return Selection(where, len(chosen), passages, chosen[:_NEWEST_KEPT])


def names_one_document(filters: Filters, selection: Selection) -> bool:
    if selection.documents != 1 or not filters.path:
        return False
    return _composed(selection.newest[0].source) == _composed(filters.path)


def _path_test(path: str | None) -> Callable[[str], bool]:
    if not path:
        return lambda source: True
    pattern = _composed(path)
    if is_glob(pattern) and "/" not in pattern:  # it matches at any depth, as in `find -name`
        pattern = f"**/{pattern}"
    matches = matcher(pattern)
    return lambda source: matches(_composed(source))


def _has_tag(document: DocumentRecord, tag: str | None) -> bool:
    """A tag also finds those nested under it, as `project` does `project/alpha`."""
    if not tag:
        return True
    wanted = _composed(tag).casefold()
    own_tags = _composed(document.tags).casefold().split("\n")
    return any(f"{own}/".startswith(f"{wanted}/") for own in own_tags)


def _composed(text: str) -> str:
    """macOS stores an accent apart from its letter, and keyboards type the two as one."""
    return unicodedata.normalize("NFC", text)
