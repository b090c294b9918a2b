"""A search from end to end: what to look in, the stages in their order, and the caveats."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from stackroom.caveats import (
    Caveat,
    Degraded,
    InNoFile,
    ManyOfThatDate,
    NoMoreHits,
    Verdict,
    Without,
)
from stackroom.corrections.rules import Corrections, Rule
from stackroom.documents.selection import Selection, Selector, without
from stackroom.documents.suggestions import when_no_file_fits
from stackroom.documents.unsearched import Unsearched
from stackroom.errors import StorageError
from stackroom.request import Period, SearchRequest
from stackroom.search.parse.query import ParsedQuery, QueryParser
from stackroom.search.retrieve.candidates import count_contents
from stackroom.search.retrieve.retriever import DEPTH, Retriever
from stackroom.search.score.doubt import absent_telling_words, is_doubtful
from stackroom.search.score.scorer import Ranking, Scorer
from stackroom.search.select.findings import HitChooser
from stackroom.search.select.freshness import Checked, Freshness
from stackroom.search.select.passages import Finding, PassageChooser
from stackroom.search.select.pins import with_pin
from stackroom.storage.database import ReplacedError
from stackroom.storage.index import Index

_HITS_IN_A_STEP = 5
_MOST_SECONDS_OF_REFILLING = 5.0
_GREATEST_DEPTH = 1600


class Answer(NamedTuple):
    findings: Sequence[Finding]  # from the very best to the last of the wanted page
    ranking: Ranking  # that they were chosen from
    caveats: Sequence[Caveat]


@dataclass
class Search:
    selector: Selector
    parser: QueryParser
    retriever: Retriever
    scorer: Scorer
    freshness: Freshness
    corrections: Corrections

    def run(self, index: Index, request: SearchRequest, with_corrections: bool = True) -> Answer:
        filters, wanted = request.filters, request.offset + request.limit
        selection = self.selector.select(index, filters)
        unsearched = Unsearched(self.selector, index, filters)
        if not selection.documents:
            caveats = when_no_file_fits(self.selector, index, filters)
            caveats += unsearched.namesakes(request.wordings) + unsearched.unread()
            return Answer([], Ranking([], []), caveats)

        query = self.parser.parse(index, request.wordings, selection.where)
        # While the query is embedded, all is done that does not need its vector.
        rules, caveats = self._rules(index) if with_corrections else ([], [])
        question = query.questions[0]
        last_caveats = self._many_of_that_date(index, request, question.dates)
        last_caveats += unsearched.namesakes(request.wordings, question.language)
        passages = PassageChooser(index, query, self.parser, self.retriever, self.scorer)
        may_be_shown = self.selector.test_for(index, filters)
        chooser = HitChooser(index, passages, self.freshness, may_be_shown, Checked())
        findings, ranking = self._find(index, query, selection, rules, chooser, wanted)
        findings = chooser.with_best_passages(findings)
        query_vector = ranking.wordings[0].vector
        if query_vector:
            query_vector.vectors.embed_first(each.ranked.document.source for each in findings)
        if findings and self.selector.names_one_document(index, filters):
            findings = chooser.one_for_each_place(findings[0], wanted)

        verdict = self._verdict(index, request, selection, findings, ranking)
        caveats += [Verdict.QUOTE_NOT_FOUND] if query.has_quotes and not query.quoted else []
        caveats += [Degraded(Without.SOME_PART, fault) for fault in ranking.faults]
        caveats += chooser.checked.caveats() + verdict + last_caveats
        caveats += unsearched.unread() if verdict else []
        return Answer(findings, ranking, caveats)

    def _find(
        self,
        index: Index,
        query: ParsedQuery,
        selection: Selection,
        rules: Sequence[Rule],
        chooser: HitChooser,
        wanted: int,
    ) -> tuple[list[Finding], Ranking]:
        """Retrieves, scores and selects, and refills the pool whenever it gives too few hits.

        Hits are settled a few at a time, in steps that do not depend on how many are wanted. That
        makes all pages slices of one ranking.
        """
        checked, where = chooser.checked, selection.where
        deadline = time.monotonic() + _MOST_SECONDS_OF_REFILLING
        settled: list[Finding] = []
        count = min(_HITS_IN_A_STEP, selection.documents)
        pool = self.retriever.retrieve(index, query, where, count)
        last_progress = None
        while True:
            ranking = with_pin(self.scorer.score(pool), rules, where, chooser.passages)
            findings = chooser.choose(ranking, settled, count)
            while len(findings) == count < min(wanted, selection.documents):
                settled, count = findings, min(count + _HITS_IN_A_STEP, selection.documents)
                findings = chooser.choose(ranking, settled, count)

            progress = len(findings), len(checked.dropped)
            is_futile = progress == last_progress or (pool.is_whole and not checked.dropped)
            if len(findings) == count or is_futile:
                break
            if time.monotonic() > deadline:
                checked.gave_up = True
                break
            last_progress = progress
            where = without(selection.where, index.catalog.segment_ids(list(checked.dropped)))
            pool = pool._replace(candidates=checked.still_valid(pool.candidates))
            documents = count_contents(pool.candidates) + count - len(findings)
            depth = min(max(DEPTH, 2 * len(checked.dropped)), _GREATEST_DEPTH)
            pool = self.retriever.retrieve(index, query, where, documents, depth, earlier=pool)
        still_valid = checked.still_valid(ranking.candidates)
        return findings[:wanted], ranking._replace(candidates=still_valid)

    def _verdict(
        self,
        index: Index,
        request: SearchRequest,
        selection: Selection,
        findings: Sequence[Finding],
        ranking: Ranking,
    ) -> list[Caveat]:
        """Nothing, if the page has good hits."""
        if not findings:
            return [Verdict.NO_MATCH]
        if request.offset >= len(findings):
            return [NoMoreHits(len(findings))]
        if request.filters.like or not ranking.candidates:  # it asks for no more than the nearest
            return []
        if is_doubtful(ranking, selection.passages):
            return [Verdict.WEAK_MATCH]
        absent = absent_telling_words(ranking, partial(self.parser.embed, index))
        return [InNoFile(absent)] if absent else []

    def _rules(self, index: Index) -> tuple[list[Rule], list[Caveat]]:
        """The user's corrections, or else why they cannot be read."""
        try:
            return self.corrections.current(index), []
        except ReplacedError:
            raise
        except StorageError as error:
            return [], [Degraded(Without.CORRECTIONS, str(error))]

    def _many_of_that_date(
        self, index: Index, request: SearchRequest, dates: Sequence[str]
    ) -> list[Caveat]:
        """Keeps a few hits of a month from passing for all that there is of that month."""
        if request.filters.date or len(dates) != 1 or not dates[0][0].isdigit():
            return []
        filters = request.filters._replace(date=Period(dates[0], dates[0]))
        count = sum(bool(each.dated) for each in self.selector.chosen(index, filters))
        return [ManyOfThatDate(dates[0], count)] if count > request.limit else []
