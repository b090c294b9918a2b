"""A search from end to end: what to look in, what is found, and what may be shown of it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from stackroom.corrections.rules import Corrections, Rule
from stackroom.corrections.spots import Spot, passages_at
from stackroom.documents.selection import Selection, Selector, without
from stackroom.documents.suggestions import no_match_notes
from stackroom.documents.unsearched import Unsearched
from stackroom.errors import StorageError
from stackroom.parts import FileFilter
from stackroom.query.candidates import Candidate, Match
from stackroom.query.findings import HitChooser
from stackroom.query.freshness import Checked, Freshness
from stackroom.query.hits import results_of
from stackroom.query.passage_choice import Finding
from stackroom.query.pinning import Pinning
from stackroom.query.prose import opening_of
from stackroom.query.ranking import is_doubtful
from stackroom.query.retrieval import DEPTH, Retrieved, Retriever
from stackroom.request import Period, SearchRequest
from stackroom.results import Results
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.database import ReplacedError
from stackroom.storage.index import Index

_MOST_SECONDS_PAST_OUTDATED = 5.0
_GREATEST_DEPTH = 1600


@dataclass
class Search:
    selector: Selector
    retriever: Retriever
    freshness: Freshness
    corrections: Corrections
    min_similarity: float | None

    def run(
        self,
        index: Index,
        request: SearchRequest,
        health_notes: Callable[[], list[str]] = list,
        with_corrections: bool = True,
    ) -> tuple[Results, Retrieved]:
        """`health_notes` gives those on the state of the index, which end the reply."""
        filters = request.filters
        selection = self.selector.select(index, filters)
        unsearched = Unsearched(self.selector, index, filters)
        if not selection.documents:
            notes = no_match_notes(self.selector, index, filters)
            notes += (
                unsearched.notes_on_matching_names(request.wordings) + unsearched.notes_on_unread()
            )
            return Results([], notes + health_notes()), Retrieved.unranked()

        checked = Checked()
        found, findings = self._search(index, request, selection, checked, with_corrections)
        if found.query_vector:
            found.query_vector.vectors.embed_first(each.ranked.document.source for each in findings)
        is_in_doubt = bool(findings) and is_doubtful(_in_order(found, checked), found.wordings)
        if findings and self.selector.names_one_document(index, filters):
            findings = _one_for_each_passage(findings[0])
        page = findings[request.offset : request.offset + request.limit]

        notes = found.notes + _fault_notes(found) + checked.notes()
        if not findings:
            notes.append("Nothing matches. Try other words, or fewer filters.")
        elif not page:
            notes.append(f"There are no more hits after the first {len(findings)}.")
        elif is_in_doubt:
            notes.append(
                "Nothing matches well; the files may not hold the answer. "
                "These are only the nearest."
            )
        notes += self._date_notes(index, request, found.question.dates)
        notes += unsearched.notes_on_matching_names(request.wordings, found.question.language)
        if is_in_doubt or not findings:
            notes += unsearched.notes_on_unread()
        return results_of(page, found, notes + health_notes(), request.offset), found

    def _date_notes(self, index: Index, request: SearchRequest, dates: Sequence[str]) -> list[str]:
        """So that a few hits of a month do not pass for all that there is of that month."""
        if request.filters.date or len(dates) != 1 or not dates[0][0].isdigit():
            return []
        filters = request.filters._replace(date=Period(dates[0], dates[0]))
        count = sum(bool(each.dated) for each in self.selector.chosen(index, filters))
        if count <= request.limit:
            return []
        return [f"{count:,} files are dated {dates[0]}. To list them, give just that as date."]

    def rank(
        self,
        index: Index,
        queries: Sequence[str],
        where: FileFilter | None,
        documents_wanted: int,
        depth: int = DEPTH,
        with_corrections: bool = True,
    ) -> Retrieved:
        """The candidates in their final order, as the index has them."""
        found = self.retriever.retrieve(index, queries, where, documents_wanted, depth)
        least = self.min_similarity
        if least is not None:
            found.candidates = [
                c for c in found.candidates if c.cosine is None or c.cosine >= least
            ]
        if with_corrections:  # this comes last, so that no reranker can undo it
            self._pin(index, found, where)
        return found

    def _search(
        self,
        index: Index,
        request: SearchRequest,
        selection: Selection,
        checked: Checked,
        with_corrections: bool,
    ) -> tuple[Retrieved, list[Finding]]:
        """Outdated documents take the places of others, so it searches again without them."""
        deadline = time.monotonic() + _MOST_SECONDS_PAST_OUTDATED
        wanted = min(request.offset + request.limit, selection.documents)
        where, depth = selection.where, DEPTH
        while True:
            outdated_before = len(checked.outdated)
            found = self.rank(index, request.wordings, where, wanted, depth, with_corrections)
            may_be_shown = self.selector.test_for(index, request.filters)
            findings = HitChooser(
                index, self.retriever, self.freshness, found, may_be_shown, checked
            )
            best = findings.best(wanted)
            if len(checked.outdated) == outdated_before:
                return found, best
            if time.monotonic() > deadline:
                checked.gave_up = bool(checked.outdated - checked.passed_over)
                return found, best
            where = without(selection.where, index.catalog.segment_ids(list(checked.outdated)))
            depth = min(max(DEPTH, 2 * len(checked.outdated)), _GREATEST_DEPTH)

    def _pin(self, index: Index, found: Retrieved, where: FileFilter | None) -> None:
        try:
            rules = self.corrections.current(index)
        except ReplacedError:
            raise
        except StorageError as error:
            found.notes.append(f"Corrections are not applied: {error}.")
            return
        rules = [rule for rule in rules if _applies(rule, where)]
        if not rules:
            return
        best = found.candidates[0] if found.candidates else None
        cosine_to = partial(self.retriever.cosine, found.query_vector)
        rule = Pinning(index, found.question, best, cosine_to).choose(rules)
        if rule and rule.document:
            own = self._candidates_in(index, rule.document, found)
            if rule.correction.spot:
                named = _named_by(rule.correction.spot, index, rule.document, own, found)
                own, found.is_passage_pinned = named or own, bool(named)
            others = [each for each in found.candidates if each.document.id != rule.document.id]
            found.candidates = [replace(candidate, pinned=True) for candidate in own] + others

    def _candidates_in(
        self, index: Index, document: DocumentRecord, found: Retrieved
    ) -> list[Candidate]:
        own = [candidate for candidate in found.candidates if candidate.document.id == document.id]
        if not own:
            only_it = FileFilter(frozenset(index.shown_segments(document.id)))
            queries = [wording.question.text for wording in found.wordings]
            own = self.retriever.retrieve(index, queries, only_it, 1).candidates
        return own or list(filter(None, [opening_of(index, document)]))


def _one_for_each_passage(finding: Finding) -> list[Finding]:
    return [Finding(passage, [passage], finding.questions) for passage in finding.passages]


def _named_by(
    spot: Spot, index: Index, document: DocumentRecord, own: list[Candidate], found: Retrieved
) -> list[Candidate]:
    """The passages at a correction's spot. On a whole page, those that match best come first."""
    ranked = {candidate.id: candidate for candidate in own}
    named = [
        ranked.get(id) or Candidate(id, document, passage, [Match() for _ in found.wordings])
        for id, passage in passages_at(spot, index, document).items()
    ]
    if not spot.first_line:
        named.sort(key=lambda each: -found.question.coverage(each.passage))
    best_score = max((candidate.score for candidate in own), default=0)
    return [replace(candidate, score=best_score) for candidate in named]


def _applies(rule: Rule, where: FileFilter | None) -> bool:
    if rule.first_segment is None:
        return False
    return where is None or where.allows(rule.first_segment)


def _fault_notes(found: Retrieved) -> list[str]:
    return [
        f"Degraded search: {fault}. These hits were found without it." for fault in found.faults
    ]


def _in_order(found: Retrieved, checked: Checked) -> list[Candidate]:
    return [each for each in found.candidates if each.document.id not in checked.outdated]
