"""Finds candidates by their words, and gives any passage its keyword scores."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.search.parse import source_code
from stackroom.search.parse.question import Question
from stackroom.search.parse.quotes import verbatim
from stackroom.search.retrieve.by_identity import IdentitySearch
from stackroom.search.retrieve.candidates import Candidate, Match, load
from stackroom.storage.catalog.records import DocumentRecord, first_passage_of, segment_of
from stackroom.storage.index import Index
from stackroom.storage.keywords.keyword_queries import (
    all_of,
    any_of,
    in_segments,
    named,
    nearly_named,
)
from stackroom.text.terms import as_name

Scores = Mapping[int, float]  # by passage

_NEAR = 6  # words apart
_MOST_NAMED = 10
_OF_A_NAMED_DOCUMENT = 3  # passages
_LONGEST_NAME = 200
_LENGTHS_OF_A_MISSPELT_NAME = range(5, 100)


class KeywordSearch:
    """For one wording of a query."""

    def __init__(self, index: Index, question: Question, quoted: Query | None) -> None:
        """`quoted` is what every passage must match."""
        self.index = index
        self.snapshot = index.keywords.snapshot()
        self.question = question
        self.quoted = quoted
        self._scores: dict[int, float] = {}  # those that are known so far
        self._named: set[int] = set()  # the segments of the documents whose name the question is
        self._identities = IdentitySearch(self.snapshot.segments, question)

    def best(self, depth: int, where: FileFilter | None) -> set[int]:
        """The `depth` best passages, and some of each document that the question names."""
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
        found = {*scores, *definitions, *dated, *map(first_passage_of, named_segments)}
        for segment in set(self._identities.best(where)) - set(map(segment_of, scores)):
            found.update(self._best_with(in_segments([segment]), _OF_A_NAMED_DOCUMENT, where))
        return found

    def _best_with(self, required: Query, depth: int, where: FileFilter | None) -> list[int]:
        required = all_of([required, self.quoted]) if self.quoted else required
        return list(self.snapshot.passages.best(self.question.ranking, depth, where, required))

    def matches(self, ids: list[int], leading: Mapping[int, int]) -> list[Match]:
        """One for each passage. `leading` gives the segment by which each one is scored whole."""
        question, passages = self.question, self.snapshot.passages
        scores, of_contexts = self._scores_of(ids, leading)
        fits = self._identities.fits(set(leading.values()))
        nearness = passages.nearness(question.neighbours, _NEAR, ids)
        holders = passages.matching_among(question.identifier, ids) if question.identifier else ()
        definitions = passages.matching_among(self._defining, ids) if self._defining else ()
        return [
            Match(
                passage_bm25=scores.get(id, 0),
                context_bm25=of_contexts.get(id, 0),
                nearness=nearness.get(id, 0),
                holds_identifier=id in holders,
                is_named=segment_of(id) in self._named,
                is_definition=id in definitions,
                identity=fits.get(leading.get(segment_of(id), 0), 0),
            )
            for id in ids
        ]

    def _scores_of(self, ids: list[int], leading: Mapping[int, int]) -> tuple[Scores, Scores]:
        """Those of the passages, and of what each lies in."""
        ranking = self.question.ranking
        self._scores |= self.snapshot.passages.scores(ranking, list(ids - self._scores.keys()))
        whole = self.snapshot.segments.scores(ranking, list(set(leading.values())))
        return self._scores, {id: whole.get(leading.get(segment_of(id), 0), 0) for id in ids}

    @cached_property
    def _defining(self) -> Query | None:
        """Matches the passages of code that define something which the question names."""
        names = source_code.names_in(self.question.text)
        defined = [name for name in names if self.snapshot.passages.frequency(name, "name")]
        return any_of(list(map(named, defined))) if defined else None

    def _named_segments(self, where: FileFilter | None) -> list[int]:
        """Of the documents whose title, alias or file name is the query, or one typo from it."""
        name = as_name(self.question.text)
        if not 0 < len(name) <= _LONGEST_NAME:
            return []
        segments = self.snapshot.segments
        exact = {}
        if segments.frequency(name, "name"):
            exact = segments.best(self.question.ranking, _MOST_NAMED, where, required=named(name))
        if exact or len(name) not in _LENGTHS_OF_A_MISSPELT_NAME or self._is_meant(where):
            return list(exact)
        near = segments.matching(nearly_named(name), _MOST_NAMED, where)
        documents = self.index.catalog.documents_by_segment(near)
        return [segment for segment, document in documents.items() if _is_typo_of(name, document)]

    def _is_meant(self, where: FileFilter | None) -> bool:
        """Words that some passage holds just as they were typed are not taken for a typo."""
        as_typed = verbatim(self.question.text, self.snapshot)
        return bool(as_typed and self.snapshot.passages.matching(as_typed, 1, where))


def matched(
    searches: Sequence[KeywordSearch], ids: Collection[int], where: FileFilter | None
) -> list[Candidate]:
    """These passages as candidates, with a match for each wording."""
    if not ids:
        return []
    first = searches[0]
    if first.quoted:
        ids = first.snapshot.passages.matching_among(first.quoted, list(ids))
    candidates = load(first.index, ids, where)
    ids = [candidate.id for candidate in candidates]
    leading = first.index.catalog.leading_segments(list(set(map(segment_of, ids))))
    by_wording = [search.matches(ids, leading) for search in searches]
    return [
        candidate._replace(matches=matches)
        for candidate, *matches in zip(candidates, *by_wording, strict=True)
    ]


def _is_typo_of(typed: str, document: DocumentRecord) -> bool:
    """One number is no typo for another, nor is `Plan A` for `Plan B`."""
    names = (as_name(name) for name in document.names())
    return any(
        abs(len(name) - len(typed)) < 2 and _labels(name) == _labels(typed) for name in names
    )


def _labels(name: str) -> list[str]:
    """Its numbers, and a single letter at its end."""
    return re.findall(r"\d+", name) + re.findall(r" \w$", name)
