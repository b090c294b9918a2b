"""Finds the documents that a question names: by their names, folders, titles, years and openings.

Each word counts for more the fewer documents it fits.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from tantivy import Query

from stackroom.parts import FileFilter
from stackroom.search.parse.question import Question
from stackroom.search.parse.words import Word, emphasis_of
from stackroom.storage.keywords.bm25 import Bm25
from stackroom.storage.keywords.keyword_queries import any_of, best_of, restricted, with_ids, worth
from stackroom.text.identity import Spelling, spellings_in

_WEIGHT_OF_THE_OPENING = 0.3
_WEIGHT_OF_THE_LATEST_YEAR = 1.5
_year = re.compile(r"(19|20)\d\d")
_WEIGHT_OF_A_COMMON_WORD = 0.1
_MOST_DOCUMENTS = 6
_SURE_LEAD = 1.5  # times the weight of a word that fits just one document
_GOOD_FIT = 0.5


class IdentitySearch:
    """For one wording. A document goes by its first segment."""

    def __init__(self, segments: Bm25, question: Question) -> None:
        self._segments = segments
        self._question = question
        self._sure_lead = _SURE_LEAD * segments.rarity(1)
        self._best_score = self._usual_score = 0.0

    def best(self, where: FileFilter | None) -> list[int]:
        """Those that fit it best, if they fit well."""
        scores = self._segments.fixed_scores(self._query, _MOST_DOCUMENTS, where)
        self._best_score = max([self._best_score, *scores.values()])
        if len(scores) == _MOST_DOCUMENTS:
            self._usual_score = max(self._usual_score, min(scores.values()))
        return [segment for segment, score in scores.items() if self._fit(score) >= _GOOD_FIT]

    def fits(self, segments: Collection[int]) -> dict[int, float]:
        """From 0 to 1. The best document gets 1 only if it fits well."""
        if not self._best_score or not segments:
            return {}
        query = restricted(self._query, with_ids(list(segments)))
        scores = self._segments.fixed_scores(query, len(segments), None)
        return {segment: self._fit(score) for segment, score in scores.items()}

    def _fit(self, score: float) -> float:
        """Words that fit many documents alike name none, so only a lead over those counts."""
        unit = max(self._best_score - self._usual_score, self._sure_lead)
        share = min(max(score - self._usual_score, 0) / unit, 1)
        return share**2  # half of a name, such as just its year, says little

    @cached_property
    def _query(self) -> Query:
        return any_of([*self._by_names(), *self._by_opening()])

    def _by_names(self) -> Iterator[Query]:
        telling = {word.text: word for word in self._question.words}
        groups = Counter(
            frozenset(
                (each.term, self._as_a_name(each, telling))
                for each in spellings
                if not telling.keys().isdisjoint(each.words)
                and self._segments.frequency(each.term, "identity")
            )
            for spellings in spellings_in(self._question.text)
        )
        for group, repeats in groups.items():
            if group:
                emphasis = emphasis_of(repeats)
                yield best_of(
                    [self._worth("identity", term, share * emphasis) for term, share in group]
                )

    def _as_a_name(self, spelling: Spelling, words: Mapping[str, Word]) -> float:
        """A plain word that most documents hold is their topic, even if it is in few names."""
        if (
            spelling.term == self._latest_year
        ):  # a document can tell of earlier years, but not later
            return _WEIGHT_OF_THE_LATEST_YEAR
        word = words.get(spelling.words[0])
        if len(spelling.words) > 1 or word is None or not word.text.isalpha():
            return 1
        return _WEIGHT_OF_A_COMMON_WORD + (1 - _WEIGHT_OF_A_COMMON_WORD) * self._rarity_in_texts(
            word
        )

    @cached_property
    def _latest_year(self) -> str:
        terms = (each.term for group in spellings_in(self._question.text) for each in group)
        return max(filter(_year.fullmatch, terms), default="")

    def _rarity_in_texts(self, word: Word) -> float:
        """From 0 to 1."""
        holders = max(map(self._segments.frequency, word.terms), default=0)
        return 1 - holders / max(self._segments.entries, 1)

    def _by_opening(self) -> Iterator[Query]:
        for word in self._question.words:
            terms = [term for term in word.terms if self._segments.frequency(term, "opening")]
            weight = _WEIGHT_OF_THE_OPENING * word.emphasis * self._rarity_in_texts(word)
            if terms:
                yield best_of([self._worth("opening", term, weight) for term in terms])

    def _worth(self, field: str, term: str, weight: float) -> Query:
        rarity = self._segments.rarity(self._segments.frequency(term, field))
        return worth(field, term, weight * rarity)
