"""A search from end to end: what to look in, what is found, and what may be shown of it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from stackroom.corrections.rules import Corrections, Rule
from stackroom.corrections.spots import Spot, passages_at
from stackroom.errors import PartError, StorageError, UnreadableError
from stackroom.parts import FileFilter
from stackroom.printable import counted, one_line
from stackroom.query.candidates import Candidate, Match, by_document
from stackroom.query.freshness import Freshness
from stackroom.query.hits import document_chances, results_of
from stackroom.query.passage_choice import Finding, PassageChooser
from stackroom.query.pinning import Pinning
from stackroom.query.prose import opening_of
from stackroom.query.question import Question
from stackroom.query.ranking import is_doubtful
from stackroom.query.retrieval import DEPTH, Retrieved, Retriever, without
from stackroom.query.selection import Selection, Selector, names_one_document
from stackroom.request import Filters, SearchRequest
from stackroom.results import Results
from stackroom.storage.database import ReplacedError
from stackroom.storage.index import Index
from stackroom.storage.records import DocumentRecord

_MOST_SECONDS_PAST_OUTDATED = 5.0
_GREATEST_DEPTH = 1600
_UNREAD_NAMED = 3
_CHANCE_WORTH_A_SECOND_LOOK = 0.2


@dataclass
class _Checked:
    """The documents that have been checked against the disk during one search."""

    outdated: set[int] = field(default_factory=set)  # deleted, changed, or no longer to be shown
    left_out: list[str] = field(default_factory=list)  # of those, the ones that may still answer
    gave_up: bool = False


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
        if not selection.documents:
            notes = [f"No indexed file matches {filters.describe()}."] if any(filters) else []
            notes += self._unread_notes(index, filters)
            return Results([], notes + health_notes()), Retrieved.unranked()

        checked = _Checked()
        if request.query:
            found, groups = self._search(index, request, selection, checked, with_corrections)
            findings = self._findings(index, found, groups)
            if found.query_vector:
                found.query_vector.vectors.attend_to(group[0].document.source for group in groups)
            if findings and names_one_document(filters, selection):
                findings = _one_for_each_passage(findings[0], request.limit)
        else:
            openings = (
                opening_of(index, document)
                for document in selection.newest[: 2 * request.limit + 20]
            )
            found = Retrieved.unranked(filter(None, openings))
            groups = self._to_show(index, found, request, checked)
            findings = [Finding(group[0], group, []) for group in groups]

        notes = found.notes + _fault_notes(found, checked)
        if not groups:
            notes.append("Nothing matches. Try other words, or fewer filters.")
            notes += self._unread_notes(index, filters)
        elif request.query and is_doubtful(_in_order(groups), found.wordings):
            notes.append(
                "Nothing matches well; the files may not hold the answer. "
                "These are only the nearest."
            )
            notes += self._unread_notes(index, filters)
        elif not request.query and selection.documents > request.limit:
            total = counted(selection.documents, "file")
            notes.append(f"These are the newest {len(groups)} of {total}.")
        return results_of(findings, found, notes + health_notes()), found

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
        checked: _Checked,
        with_corrections: bool,
    ) -> tuple[Retrieved, list[list[Candidate]]]:
        """Outdated documents take the places of others, so it searches again without them."""
        deadline = time.monotonic() + _MOST_SECONDS_PAST_OUTDATED
        wanted = min(request.limit, selection.documents)
        where, depth = selection.where, DEPTH
        while True:
            outdated_before = len(checked.outdated)
            found = self.rank(index, request.wordings, where, wanted, depth, with_corrections)
            groups = self._to_show(index, found, request, checked)
            if len(checked.outdated) == outdated_before:
                return found, groups
            if time.monotonic() > deadline:
                checked.gave_up = True
                return found, groups
            where = without(selection.where, index.catalog.segment_ids(list(checked.outdated)))
            depth = min(max(DEPTH, 2 * len(checked.outdated)), _GREATEST_DEPTH)

    def _to_show(
        self, index: Index, found: Retrieved, request: SearchRequest, checked: _Checked
    ) -> list[list[Candidate]]:
        """The passages of each hit. This is the last step that decides what a reply holds.

        The selection names segments, and a hidden file that is edited meanwhile gets new ones. So
        visibility is tested again here, on the document, before anything is said about it.
        """
        may_be_shown = self.selector.test_for(request.filters)
        groups: list[list[Candidate]] = []
        for group in by_document(found.candidates):
            document = group[0].document
            fresh = (
                self._fresh(index, group, found.question, checked) if may_be_shown(document) else []
            )
            if fresh and may_be_shown(fresh[0].document):
                groups.append(fresh)
            else:
                checked.outdated.add(document.id)
            if len(groups) == request.limit:
                break
        return groups

    def _findings(
        self, index: Index, found: Retrieved, groups: list[list[Candidate]]
    ) -> list[Finding]:
        """The passages are chosen anew only in the documents that are likely to hold the answer."""
        chooser = PassageChooser(index, self.retriever, found)
        findings = list(map(chooser.as_ranked, groups))
        for at, chance in enumerate(document_chances(findings) if findings else ()):
            if at == 0 and found.is_passage_pinned and groups[0][0].pinned:
                continue
            if at == 0 or chance >= _CHANCE_WORTH_A_SECOND_LOOK:
                chosen = chooser.choose(groups[at])
                if chosen.passages is not groups[at]:
                    chosen.passages = self._fresh(
                        index, chosen.passages, found.question, _Checked()
                    )
                findings[at] = chosen if chosen.passages else findings[at]
        return findings

    def _fresh(
        self, index: Index, group: list[Candidate], question: Question, checked: _Checked
    ) -> list[Candidate]:
        try:
            return self.freshness.check(index, group, question)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, UnreadableError, PartError):
            checked.left_out.append(group[0].document.source)
            return []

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
            only_it = FileFilter(frozenset(index.catalog.segment_ids([document.id])))
            queries = [wording.question.text for wording in found.wordings]
            own = self.retriever.retrieve(index, queries, only_it, 1).candidates
        return own or list(filter(None, [opening_of(index, document)]))

    def _unread_notes(self, index: Index, filters: Filters) -> list[str]:
        unread = self.selector.unread(index, filters)
        if not unread:
            return []
        named = [f"{each.source} ({_short_reason(each)})" for each in unread[:_UNREAD_NAMED]]
        if len(unread) > _UNREAD_NAMED:
            named.append("…")
        count = counted(len(unread), "file")
        return [f"{count} could not be read, and so not searched: {'; '.join(named)}"]


def _one_for_each_passage(finding: Finding, limit: int) -> list[Finding]:
    return [Finding(passage, [passage], finding.questions) for passage in finding.passages[:limit]]


def _named_by(
    spot: Spot, index: Index, document: DocumentRecord, own: list[Candidate], found: Retrieved
) -> list[Candidate]:
    """The passages at a correction's spot. On a whole page, those that match best come first."""
    ranked = {candidate.id: candidate for candidate in own}
    named = [
        ranked.get(id) or Candidate(id, document, passage, [Match() for _ in found.wordings])
        for id, passage in passages_at(spot, index.catalog, document).items()
    ]
    if not spot.first_line:
        named.sort(key=lambda each: -found.question.coverage(each.passage))
    best_score = max((candidate.score for candidate in own), default=0)
    return [replace(candidate, score=best_score) for candidate in named]


def _applies(rule: Rule, where: FileFilter | None) -> bool:
    if rule.first_segment is None:
        return False
    return where is None or where.allows(rule.first_segment)


def _short_reason(document: DocumentRecord) -> str:
    """Without the advice that follows a semicolon."""
    return one_line((document.reason or "").partition(";")[0], 50)


def _fault_notes(found: Retrieved, checked: _Checked) -> list[str]:
    notes = [
        f"Degraded search: {fault}. These hits were found without it." for fault in found.faults
    ]
    left_out = list(dict.fromkeys(checked.left_out))
    if left_out:
        others = f" and {counted(len(left_out) - 1, 'other file')}" if len(left_out) > 1 else ""
        notes.append(
            f"Left out {left_out[0]}{others}: changed or unreadable since the last indexing."
        )
    if checked.gave_up:
        notes.append(
            "So many files have changed since the last indexing that hits may be missing. "
            "Run vectordb_reindex or `stackroom index`."
        )
    return notes


def _in_order(groups: list[list[Candidate]]) -> list[Candidate]:
    candidates = (candidate for group in groups for candidate in group)
    return sorted(candidates, key=lambda candidate: (not candidate.pinned, -candidate.score))
