"""An exact search: every line that holds a literal text, with true totals.

The matches are counted in the cached text of the documents whose signatures allow one. The lines
that are shown are then read from those documents as they are on the disk.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stackroom.browse.listing import check_offset, newest_first
from stackroom.browse.literal import Literal
from stackroom.browse.matching_lines import (
    MatchingLine,
    count_matching_lines,
    holding,
    matching_lines,
)
from stackroom.browse.near_misses import near_misses
from stackroom.caveats import Caveat, NotSearched, Omission
from stackroom.documents.documents import Documents
from stackroom.documents.selection import Selector
from stackroom.documents.suggestions import when_no_file_fits
from stackroom.documents.unsearched import Unsearched
from stackroom.readers.formats import is_web_page
from stackroom.request import SearchRequest
from stackroom.search.select.freshness import Checked
from stackroom.sources.contents import is_stamp_of, stamp
from stackroom.storage.catalog.queue import Cause
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

_Counts = dict[DocumentRecord, int]  # of the matching lines in each document that has any


class Occurrences(NamedTuple):
    counts: _Counts | None  # None if no document passes the filters
    lines_in: Callable[[DocumentRecord], Iterator[MatchingLine]]  # read only as far as they fit
    checked: Checked  # which learns of the files that `lines_in` cannot read
    caveats: Sequence[Caveat]
    is_one_file: bool = False  # which the path names; then the offset counts its lines


@dataclass
class ExactSearch:
    selector: Selector
    documents: Documents

    def __post_init__(self) -> None:
        # What the last search asked of which version of the catalog, and its counts.
        self._counted: tuple[object, _Counts] = (None, {})

    def run(self, index: Index, request: SearchRequest, is_watched: bool) -> Occurrences:
        """Unless the folders are watched, every file in its range is checked for changes."""
        filters, literal, checked = request.filters, Literal(*request.wordings), Checked()
        chosen = self.selector.chosen(index, filters)
        unsearched = Unsearched(self.selector, index, filters)
        caveats = unsearched.namesakes(request.wordings) + unsearched.all_skipped()
        inventory = self.selector.inventory(index)

        def has_dated_lines(document: DocumentRecord) -> bool:
            return bool(filters.date and inventory.names_a_day_in(document, filters.date))

        def lines_in(document: DocumentRecord) -> Iterator[MatchingLine]:
            find = holding(literal, filters.date if has_dated_lines(document) else None)
            with checked.noting_faults(document):
                yield from matching_lines(self.documents, document, find)

        if not chosen:
            caveats = when_no_file_fits(self.selector, index, filters) + caveats
            return Occurrences(None, lines_in, checked, caveats)
        if filters.date:
            chosen = newest_first(chosen, filters, inventory)
        if is_watched:
            changed = set(index.queue.sources(Cause.CHANGED))
        else:
            changed = self._changed(index, chosen)
            containers = sorted(changed - {each.source for each in chosen}) if changed else []
            if containers:  # they may be too large to go through now
                caveats.append(NotSearched.of(Omission.CHANGED_CONTAINER, containers))
        counts = self._count_once(index, request, chosen, changed, checked)
        if filters.date:
            recounted = {
                each: sum(1 for _ in lines_in(each)) for each in filter(has_dated_lines, counts)
            }
            counts = {each: count for each, count in (counts | recounted).items() if count}
        if not counts:

            def count(other: Literal) -> int:
                return sum(self._count(index, chosen, changed, other, Checked()).values())

            caveats = near_misses(index, self.selector, request, count) + caveats
        pages = [each.source for each in chosen if is_web_page(each.source)]
        if pages and not request.offset:
            caveats.append(NotSearched.of(Omission.SOURCE_OF_PAGES, pages))
        is_one_file = bool(counts) and self.selector.names_one_document(index, filters)
        if is_one_file:
            check_offset(request, sum(counts.values()), "line")
        else:
            check_offset(request, len(counts), "file")
        return Occurrences(counts, lines_in, checked, caveats, is_one_file)

    def _changed(self, index: Index, documents: Iterable[DocumentRecord]) -> set[str]:
        """The files whose stamps differ from the catalog's. A member goes by its container's."""
        changed = set()
        for document in {each.file: each for each in documents}.values():
            container = index.catalog.file(document.file) if document.is_member else None
            known = container.stamp if container else document.stamp
            try:
                now = stamp(os.lstat(self.documents.folders.path(document.file)))
            except OSError:
                now = "gone"
            if not is_stamp_of(known, now):
                changed.add(document.file)
        return changed

    def _count_once(
        self,
        index: Index,
        request: SearchRequest,
        chosen: Sequence[DocumentRecord],
        changed: set[str],
        checked: Checked,
    ) -> _Counts:
        """While nothing changes, the next page of a search takes the counts of the last."""
        asked = self.selector.version(index), request.wordings, request.filters
        last_asked, counts = self._counted
        if changed or asked != last_asked:
            counts = self._count(index, chosen, changed, Literal(*request.wordings), checked)
            is_lasting = not changed and not checked.left_out
            self._counted = asked if is_lasting else None, counts
        return counts

    def _count(
        self,
        index: Index,
        chosen: Sequence[DocumentRecord],
        changed: set[str],
        literal: Literal,
        checked: Checked,
    ) -> _Counts:
        possible = set[int]().union(*map(index.catalog.documents_that_may_hold, literal.texts))
        candidates = [each for each in chosen if each.id in possible or each.source in changed]
        # The cached text of these is not what may be shown, so they are read.
        to_read = changed | {
            each.source
            for each in candidates
            if each.attached and self.documents.has_hidden_attachment(each)
        }
        keys = [
            each.text_key for each in candidates if each.text_key and each.source not in to_read
        ]
        by_key = {key: literal.count_lines(text) for key, text in self.documents.texts.utf8(keys)}
        counts = {}
        for document in candidates:
            count = None if document.source in to_read else by_key.get(document.text_key or b"")
            if count is None:
                with checked.noting_faults(document):
                    count = count_matching_lines(self.documents, document, literal)
            if count:
                counts[document] = count
        return counts
