"""Finds candidates by their words, and gives any passage its keyword scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.query import source_code
from stackroom.query.asked_dates import date_bonus
from stackroom.query.candidates import Candidate, Match
from stackroom.query.copies import is_quoted_history
from stackroom.query.question import Question
from stackroom.storage.catalog.records import DocumentRecord, first_passage_of, segment_of
from stackroom.storage.index import Index
from stackroom.storage.keywords.keyword_queries import (
    all_of,
    any_of,
    in_segments,
    named,
    nearly_named,
)
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.terms import Role, as_name, forms

_IDENTIFIER_BONUS = 2.0  # for holding the identifier that is the whole query
_NAME_BONUS = 2.0  # for having the whole query as title, alias or file name
_DEFINITION_BONUS = 0.6
_TEST_PENALTY = 0.25
_QUOTATION_PENALTY = 0.25  # so that a mail goes before the replies that quote it
_NEAR = 6  # words apart
_MOST_NAMED = 10
_LONGEST_NAME = 200
_LENGTHS_OF_A_MISSPELT_NAME = range(5, 100)


@dataclass
class KeywordSearch:
    """For one wording of a query."""

    index: Index
    snapshot: Snapshot
    question: Question
    quoted: Query | None = None  # what every passage must match
    _scores: dict[int, float] = field(default_factory=dict)  # those that are known so far
    _named: set[int] = field(default_factory=set)  # segments of documents that the question names

    def best(self, depth: int, where: FileFilter | None) -> set[int]:
        """The `depth` best passages, and the opening of each document that the question names."""
        question, passages = self.question, self.snapshot.passages
        scores = passages.best(question.ranking, depth, where, required=self.quoted)
        if question.identifier and not self.quoted:
            scores |= passages.best(question.ranking, depth, where, required=question.identifier)
        named_segments = self._named_segments(where)
        self._scores |= scores
        self._named.update(named_segments)
        definitions = self._best_with(self._defining, _MOST_NAMED, where) if self._defining else []
        # Of the documents of a date that the question names, even without its words.
        segments = self.index.catalog.segments_dated(question.dates)
        dated = self._best_with(in_segments(list(segments)), depth, where) if segments else []
        return {*scores, *definitions, *dated, *map(first_passage_of, named_segments)}

    def _best_with(self, required: Query, depth: int, where: FileFilter | None) -> list[int]:
        required = all_of([required, self.quoted]) if self.quoted else required
        return list(self.snapshot.passages.best(self.question.ranking, depth, where, required))

    def add_matches(self, candidates: Sequence[Candidate], leading: Mapping[int, int]) -> None:
        """`leading` has, for each candidate's segment, the one by which it is scored whole."""
        question, passages = self.question, self.snapshot.passages
        ids = [candidate.id for candidate in candidates]
        self._scores |= passages.scores(question.ranking, list(ids - self._scores.keys()))
        by_segment = self.snapshot.segments.scores(question.ranking, list(set(leading.values())))
        whole_scores = {own: by_segment.get(segment, 0) for own, segment in leading.items()}
        nearness = passages.nearness(question.neighbours, _NEAR, ids)
        holders = passages.matching_among(question.identifier, ids) if question.identifier else ()
        definitions = passages.matching_among(self._defining, ids) if self._defining else ()
        for candidate in candidates:
            match = Match(
                passage_bm25=self._scores.get(candidate.id, 0),
                document_bm25=whole_scores.get(segment_of(candidate.id), 0),
                nearness=nearness.get(candidate.id, 0),
            )
            if question.dates:
                match.date_bonus = date_bonus(candidate.document, question.dates)
            if candidate.id in holders:
                match.bonus += _IDENTIFIER_BONUS
            if segment_of(candidate.id) in self._named:
                match.bonus += _NAME_BONUS
            if candidate.id in definitions:
                match.bonus += _DEFINITION_BONUS
            if source_code.is_unasked_test(candidate.document.source, question.text):
                match.bonus -= _TEST_PENALTY
            if is_quoted_history(candidate):
                match.bonus -= _QUOTATION_PENALTY
            candidate.matches.append(match)

    @cached_property
    def _defining(self) -> Query | None:
        """Matches the passages of code that define something which the question names."""
        names = source_code.names_in(self.question.text)
        defined = [name for name in names if self.snapshot.passages.frequency(name, "name")]
        return any_of(list(map(named, defined))) if defined else None

    def _named_segments(self, where: FileFilter | None) -> list[int]:
        """Of the documents whose title, alias or file name is the query, or one slip from it."""
        name = as_name(self.question.text)
        if not 0 < len(name) <= _LONGEST_NAME:
            return []
        segments = self.snapshot.segments
        exact = {}
        if segments.frequency(name, "name"):
            exact = segments.best(self.question.ranking, _MOST_NAMED, where, required=named(name))
        if exact or len(name) not in _LENGTHS_OF_A_MISSPELT_NAME or self._is_a_known_word(name):
            return list(exact)
        near = segments.matching(nearly_named(name), _MOST_NAMED, where)
        documents = self.index.catalog.documents_by_segment(near)
        return [segment for segment, document in documents.items() if _is_slip_for(name, document)]

    def _is_a_known_word(self, name: str) -> bool:
        """A word that the files hold is not taken for a slip."""
        terms = forms(name, Role.WORD, self.question.languages[0])
        return " " not in name and any(map(self.snapshot.passages.frequency, terms))


def _is_slip_for(typed: str, document: DocumentRecord) -> bool:
    """One number is no slip for another, nor is `Plan A` for `Plan B`."""
    names = (as_name(name) for name in document.names())
    return any(
        abs(len(name) - len(typed)) < 2 and _labels(name) == _labels(typed) for name in names
    )


def _labels(name: str) -> list[str]:
    """Its numbers, and a single letter at its end."""
    return re.findall(r"\d+", name) + re.findall(r" \w$", name)
