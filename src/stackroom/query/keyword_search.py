"""Finds candidates by their words, and gives any passage its keyword scores."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stackroom.parts import FileFilter
from stackroom.query.candidates import Candidate
from stackroom.query.question import Question
from stackroom.storage.index import Index
from stackroom.storage.keywords import Snapshot, any_of, named, nearly_named, restricted
from stackroom.storage.records import DocumentRecord, first_passage_of, segment_of
from stackroom.text.terms import Role, as_name, forms

_IDENTIFIER_BONUS = 2.0  # for holding the identifier that is the whole query
_NAME_BONUS = 2.0  # for having the whole query as title, alias or file name
_MOST_NAMED = 10
_LONGEST_NAME = 200
_SHORTEST_MISSPELT_NAME = 5


@dataclass
class KeywordSearch:
    index: Index
    snapshot: Snapshot
    question: Question

    def best(self, depth: int, where: FileFilter | None) -> list[Candidate]:
        """The `depth` best passages, and the opening of each document that the question names."""
        question, passages = self.question, self.snapshot.passages
        query = restricted(question.query, question.quoted) if question.quoted else question.query
        scores = passages.best(query, depth, where)
        if question.identifier and not question.quoted:
            scores |= passages.best(restricted(question.query, question.identifier), depth, where)
        named_segments = self._named_segments(where)
        candidates = self.scored({*scores, *map(first_passage_of, named_segments)}, where, scores)

        ids = [candidate.id for candidate in candidates]
        nearness = passages.scores(question.nearness, ids)
        holders = passages.scores(question.identifier, ids) if question.identifier else {}
        for candidate in candidates:
            candidate.nearness = nearness.get(candidate.id, 0)
            if candidate.id in holders:
                candidate.bonus += _IDENTIFIER_BONUS
            if segment_of(candidate.id) in named_segments:
                candidate.bonus += _NAME_BONUS
        return candidates

    def scored(
        self, ids: Collection[int], where: FileFilter | None, known_scores: Mapping[int, float]
    ) -> list[Candidate]:
        """These passages as candidates. The catalog has the last word on which of them exist."""
        question, catalog = self.question, self.index.catalog
        if question.quoted:
            ids = self.snapshot.passages.scores(question.quoted, list(ids))
        passages = catalog.passages(list(ids))
        segments = {segment_of(id) for id in passages}
        allowed = [segment for segment in segments if not where or where.allows(segment)]
        documents = catalog.documents_by_segment(allowed)

        unscored = list(passages.keys() - known_scores.keys())
        scores = {**known_scores, **self.snapshot.passages.scores(question.query, unscored)}
        document_scores = self._document_scores({each.id for each in documents.values()})
        return [
            Candidate(
                id,
                documents[segment_of(id)],
                passage,
                passage_bm25=scores.get(id, 0),
                document_bm25=document_scores.get(documents[segment_of(id)].id, 0),
            )
            for id, passage in passages.items()
            if segment_of(id) in documents
        ]

    def _document_scores(self, documents: Collection[int]) -> dict[int, float]:
        first_segments = self.index.catalog.first_segments(list(documents))
        scores = self.snapshot.segments.scores(self.question.query, list(first_segments.values()))
        return {document: scores.get(segment, 0) for document, segment in first_segments.items()}

    def _named_segments(self, where: FileFilter | None) -> list[int]:
        """Of the documents whose title, alias or file name is the query, or one slip from it."""
        name = as_name(self.question.text)
        if not 0 < len(name) <= _LONGEST_NAME:
            return []
        segments = self.snapshot.segments
        by_name = restricted(any_of([self.question.query, named(name)]), named(name))
        exact = segments.best(by_name, _MOST_NAMED, where)
        if exact or len(name) < _SHORTEST_MISSPELT_NAME or self._is_a_known_word(name):
            return list(exact)
        near = list(segments.best(nearly_named(name), _MOST_NAMED, where))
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
