"""Finds candidates by their words within one document.

A word counts for more the fewer of that document's passages hold it. A page or a section is
evidence too, since an answer's words are often spread over a heading, a table's header and a row.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.search.parse.question import Question
from stackroom.search.parse.quotes import words_in_order
from stackroom.search.parse.words import Word
from stackroom.search.retrieve.by_words import KeywordSearch, Scores
from stackroom.search.retrieve.candidates import Match
from stackroom.storage.index import Index
from stackroom.storage.keywords.bm25 import rarity_among
from stackroom.storage.keywords.keyword_queries import any_of, in_segments

_MOST_HOLDERS = 1000  # of one word; its rarity is as good as none by then
_MOST_LABELLED = 5
_OWN_SHARE = 0.9  # in a word's rarity; the rest, from all documents, breaks ties


class SearchWithin(KeywordSearch):
    """For one wording. Its `question` has the words' rarities within the document."""

    def __init__(
        self, index: Index, question: Question, quoted: Query | None, segments: Sequence[int]
    ) -> None:
        super().__init__(index, question, quoted)
        passages = sum(count for _, count in index.catalog.count_passages_of(segments))
        among = in_segments(segments)
        shares = [self._shares_of(word, among) for word in question.words]
        words = [
            word._replace(
                rarity=rarity_among(passages, len(own)) ** _OWN_SHARE
                * word.rarity ** (1 - _OWN_SHARE)
            )
            for word, own in zip(question.words, shares, strict=True)
        ]
        self.question = replace(question, words=words)
        self._section_of = index.catalog.sections_of(list(set().union(*shares)))
        self._by_passage: dict[int, float] = defaultdict(float)
        self._by_section: dict[object, float] = defaultdict(float)
        for word, own in zip(words, shares, strict=True):
            self._add(word.weight, own)

    def _shares_of(self, word: Word, among: Query) -> Scores:
        """By the best of its terms."""
        best: dict[int, float] = {}
        for term, boost in zip(word.terms, word.boosts, strict=True):
            for id, share in self.snapshot.passages.shares(term, among, _MOST_HOLDERS).items():
                best[id] = max(best.get(id, 0), boost * share)
        return best

    def _add(self, weight: float, shares: Scores) -> None:
        """A section earns for a word what its best passage does."""
        best: dict[object, float] = {}
        for id, share in shares.items():
            self._by_passage[id] += weight * share
            section = self._section_of.get(id)
            best[section] = max(best.get(section, 0), share)
        for section, share in best.items():
            self._by_section[section] += weight * share

    def best(self, depth: int, where: FileFilter | None) -> set[int]:
        def merit(id: int) -> float:
            return self._by_passage[id] + self._by_section[self._section_of.get(id)]

        required = self.quoted or self._defining
        found = self._best_with(required, depth, where) if required else []
        for labelled in self._labelled:
            found += self._best_with(labelled, _MOST_LABELLED, where)
        return {*found, *sorted(sorted(self._by_passage), key=merit, reverse=True)[:depth]}

    def matches(self, ids: list[int], leading: Mapping[int, int]) -> list[Match]:
        labelled = (
            self.snapshot.passages.matching_among(any_of(self._labelled), ids)
            if self._labelled
            else ()
        )
        pairs = zip(ids, super().matches(ids, leading), strict=True)
        return [match._replace(has_label=id in labelled) for id, match in pairs]

    @cached_property
    def _labelled(self) -> list[Query]:
        """For each label in the question, matches the passages that hold it."""
        return list(
            filter(
                None,
                (
                    words_in_order(label, self.snapshot)
                    for label in self.question.labels[:_MOST_LABELLED]
                ),
            )
        )

    def _scores_of(self, ids: list[int], leading: Mapping[int, int]) -> tuple[Scores, Scores]:
        sections = self.index.catalog.sections_of(ids)
        return self._by_passage, {
            id: self._by_section.get(each, 0) for id, each in sections.items()
        }
