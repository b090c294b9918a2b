"""A list: the documents that pass some filters, a page at a time, with their total."""

from collections.abc import Sequence
from typing import NamedTuple

from stackroom.caveats import Caveat
from stackroom.documents.inventory import Inventory
from stackroom.documents.selection import Selector
from stackroom.documents.suggestions import when_no_file_fits
from stackroom.documents.unsearched import Unsearched
from stackroom.errors import RequestError
from stackroom.printable import counted
from stackroom.request import MOST_HITS, Filters, SearchRequest
from stackroom.search.parse.question import Question
from stackroom.search.select.freshness import Checked, Freshness
from stackroom.search.select.passages import Finding, opening_of
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index


class Listing(NamedTuple):
    findings: Sequence[Finding]  # of the wanted page, each with its document's opening
    total: int | None  # None if no document passes the filters
    next_offset: int | None
    caveats: Sequence[Caveat]

    def is_bare(self, request: SearchRequest) -> bool:
        """Whether it has nothing to show, or is too long to show more than names."""
        return not self.findings or min(request.limit, self.total or 0) > MOST_HITS


def list_files(
    index: Index, request: SearchRequest, selector: Selector, freshness: Freshness
) -> Listing:
    filters = request.filters
    documents = newest_first(selector.chosen(index, filters), filters, selector.inventory(index))
    caveats = Unsearched(selector, index, filters).all_skipped()
    if not documents:
        return Listing([], None, None, when_no_file_fits(selector, index, filters) + caveats)
    check_offset(request, len(documents), "file")

    passes = selector.test_for(index, filters)
    checked = Checked()
    findings: list[Finding] = []
    position = request.offset
    while position < len(documents) and len(findings) < request.limit:
        opening = opening_of(index, documents[position])
        fresh = freshness.of(index, [opening], Question(""), checked) if opening else []
        if fresh and passes(fresh[0].document):
            findings.append(Finding(fresh[0], fresh))
        position += 1

    gone = max(position - request.offset, 0) - len(findings)
    total = len(documents) - gone
    next_offset = position if position < len(documents) else None
    return Listing(findings, total, next_offset, checked.caveats() + caveats)


def newest_first(
    documents: Sequence[DocumentRecord], filters: Filters, inventory: Inventory
) -> list[DocumentRecord]:
    """By their own dates under a `date` filter, or else by their last change. Ties keep order."""
    period = filters.date
    if not period:
        return sorted(documents, key=lambda document: document.modified, reverse=True)

    def when(document: DocumentRecord) -> tuple[str, str]:
        """One that only names a day of the period comes after those that are of it."""
        is_of_it = period.overlaps(document.date)
        return document.date * is_of_it, inventory.time_of(document)

    return sorted(documents, key=when, reverse=True)


def check_offset(request: SearchRequest, total: int, noun: str) -> None:
    """The page just after the last is merely empty, for a caller that pages until it is."""
    if total and request.offset >= total + request.limit:
        raise RequestError(
            f"offset is {request.offset}, but the total is {counted(total, noun)}; "
            f"use offset=0 to offset={total - 1}"
        )
