"""A list: the documents that pass some filters, a page at a time, with their total."""

from dataclasses import dataclass

from stackroom.browsing.paging import check_offset, newest_first, way_on
from stackroom.documents.selection import Selector
from stackroom.documents.suggestions import no_match_notes
from stackroom.documents.unsearched import Unsearched
from stackroom.printable import counted
from stackroom.query.freshness import Checked, Freshness
from stackroom.query.hits import bare_hit, results_of
from stackroom.query.passage_choice import Finding
from stackroom.query.prose import opening_of
from stackroom.query.question import Question
from stackroom.query.retrieval import Retrieved
from stackroom.request import MOST_HITS, SearchRequest
from stackroom.results import Results
from stackroom.storage.index import Index


@dataclass
class Lists:
    selector: Selector
    freshness: Freshness

    def run(self, index: Index, request: SearchRequest, health_notes: list[str]) -> Results:
        filters = request.filters
        documents = newest_first(self.selector.chosen(index, filters), filters)
        notes = Unsearched(self.selector, index, filters).notes_on_all_skipped() + health_notes
        if not documents:
            return Results([], no_match_notes(self.selector, index, filters) + notes, total=0)
        check_offset(request, len(documents), "file")

        passes = self.selector.test_for(index, filters)
        checked = Checked()
        findings: list[Finding] = []
        position = request.offset
        while position < len(documents) and len(findings) < request.limit:
            opening = opening_of(index, documents[position])
            fresh = self.freshness.of(index, [opening], Question(""), checked) if opening else []
            if fresh and passes(fresh[0].document):
                findings.append(Finding(fresh[0], fresh, []))
            position += 1

        gone = max(position - request.offset, 0) - len(findings)
        total = len(documents) - gone
        next_offset = position if position < len(documents) else None
        ending = f"{counted(total, 'file')} in all, newest first.{way_on(request, next_offset)}"
        notes = [*checked.notes(), *notes, ending]
        if min(request.limit, total) > MOST_HITS:
            hits = [bare_hit(finding.ranked.document) for finding in findings]
        else:
            hits = results_of(findings, Retrieved.unranked(), notes)
        return Results(hits, notes, offset=request.offset, total=total, next_offset=next_offset)
