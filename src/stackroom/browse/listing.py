"""A list: the documents that pass some filters, a page at a time, with their total."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stackroom.browse.paging import check_offset, newest_first
from stackroom.caveats import Caveat
from stackroom.documents.selection import Selector
from stackroom.documents.suggestions import when_no_file_fits
from stackroom.documents.unsearched import Unsearched
from stackroom.request import SearchRequest
from stackroom.search.parse.question import Question
from stackroom.search.select.freshness import Checked, Freshness
from stackroom.search.select.opening import opening_of
from stackroom.search.select.passages import Finding
from stackroom.storage.index import Index


class Listing(NamedTuple):
    findings: Sequence[Finding]  # of the wanted page, each with its document's opening
    total: int | None  # None if no document passes the filters
    next_offset: int | None
    caveats: Sequence[Caveat]


@dataclass
class Lists:
    selector: Selector
    freshness: Freshness

    def run(self, index: Index, request: SearchRequest) -> Listing:
        filters = request.filters
        documents = newest_first(self.selector.chosen(index, filters), filters)
        caveats = Unsearched(self.selector, index, filters).all_skipped()
        if not documents:
            return Listing(
                [], None, None, when_no_file_fits(self.selector, index, filters) + caveats
            )
        check_offset(request, len(documents), "file")

        passes = self.selector.test_for(index, filters)
        checked = Checked()
        findings: list[Finding] = []
        position = request.offset
        while position < len(documents) and len(findings) < request.limit:
            opening = opening_of(index, documents[position])
            fresh = self.freshness.of(index, [opening], Question(""), checked) if opening else []
            if fresh and passes(fresh[0].document):
                findings.append(Finding(fresh[0], fresh))
            position += 1

        gone = max(position - request.offset, 0) - len(findings)
        total = len(documents) - gone
        next_offset = position if position < len(documents) else None
        return Listing(findings, total, next_offset, checked.caveats() + caveats)
