"""The signals: all that a passage's score is made of. To add one, add a row to a table here.

Words and meaning are added up, which keeps the size of each, so whichever side is sure wins.
Fusing by rank throws that away, and does worse than keywords alone wherever the model does not
know the language.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from stackroom.search.parse.asked_dates import date_fit
from stackroom.search.parse.query import Wording
from stackroom.search.parse.question import Question
from stackroom.search.parse.source_code import is_unasked_test
from stackroom.search.retrieve.candidates import Candidate, Match
from stackroom.search.score.front_matter import as_front_matter

_PASSAGES_OF_A_LONG_DOCUMENT = 12
_LEAST_NEED_OF_A_NAME = 0.05
_RANK_OFFSET = 61  # the usual constant of reciprocal rank fusion, for ranks that count from 0


class Scale:
    """Measures a match against all the matches with the same wording."""

    def __init__(self, matches: Sequence[Match], wording: Wording) -> None:
        self._keyword_scores = [match.keyword_score for match in matches if match.keyword_score]
        self._cosines = [match.cosine for match in matches if match.cosine is not None]
        self._median_cosine = statistics.median(self._cosines or [0])
        self._spread = wording.vector.calibration.spread if wording.vector else 1
        self._keyword_unit = 1 / max(self._keyword_scores, default=1)
        if self._cosines:  # a poor keyword match must not outweigh a close match in meaning
            self._keyword_unit *= max(match.word_evidence(wording.question) for match in matches)

    def of_keywords(self, score: float) -> float:
        """The best keyword score gives 1 only if it is sure."""
        return score * self._keyword_unit

    def of_cosine(self, cosine: float | None) -> float:
        """In standard deviations above the median, which also stands in for a missing cosine."""
        return 0 if cosine is None else (cosine - self._median_cosine) / self._spread

    def by_keyword_rank(self, score: float) -> float:
        return _reciprocal_rank(score, self._keyword_scores) if score else 0

    def by_cosine_rank(self, cosine: float | None) -> float:
        return 0 if cosine is None else _reciprocal_rank(cosine, self._cosines)


def _reciprocal_rank(value: float, values: Sequence[float]) -> float:
    """Scaled so that first place is worth 1."""
    return _RANK_OFFSET / (_RANK_OFFSET + sum(other > value for other in values))


class Seen(NamedTuple):
    """What a signal looks at: one candidate, for one wording."""

    candidate: Candidate
    match: Match
    question: Question
    scale: Scale


class Signal(NamedTuple):
    name: str
    weight: float
    measure: Callable[[Seen], float]


def _need_of_a_name(candidate: Candidate) -> float:
    """From 0 to 1. The longer a document is, the less a passage of it says which one it is."""
    length = (candidate.document.passages / _PASSAGES_OF_A_LONG_DOCUMENT) ** 2
    return max(length / (1 + length), _LEAST_NEED_OF_A_NAME)


_BY_SUM = (
    Signal("passage words", 0.5, lambda seen: seen.scale.of_keywords(seen.match.passage_bm25)),
    Signal("context words", 0.5, lambda seen: seen.scale.of_keywords(seen.match.context_bm25)),
    Signal("nearness", 0.3, lambda seen: seen.scale.of_keywords(seen.match.nearness)),
    # A cosine that is six standard deviations higher is worth as much as a sure keyword match.
    Signal("meaning", 1 / 6, lambda seen: seen.scale.of_cosine(seen.match.cosine)),
)
_BY_RANK = (
    Signal("rank by words", 1, lambda seen: seen.scale.by_keyword_rank(seen.match.keyword_score)),
    Signal("rank by meaning", 1, lambda seen: seen.scale.by_cosine_rank(seen.match.cosine)),
)
_ALWAYS = (
    Signal("identifier", 2, lambda seen: seen.match.holds_identifier),
    Signal("name", 2, lambda seen: seen.match.is_named),
    Signal("identity", 4, lambda seen: seen.match.identity * _need_of_a_name(seen.candidate)),
    Signal("label", 0.6, lambda seen: seen.match.has_label),
    Signal("date", 1, lambda seen: date_fit(seen.candidate.document, seen.question.dates)),
    # In code, a definition goes before its uses, and those before tests.
    Signal("definition", 0.6, lambda seen: seen.match.is_definition),
    Signal(
        "test",
        -0.25,
        lambda seen: is_unasked_test(seen.candidate.document.source, seen.question.text),
    ),
    Signal("front matter", -0.6, lambda seen: as_front_matter(seen.candidate)),
    # A mail goes before the replies that quote it.
    Signal("quotation", -0.25, lambda seen: seen.candidate.is_quoted_history),
)
# By the setting `fusion`.
SIGNALS: Mapping[str, Sequence[Signal]] = {"sum": _BY_SUM + _ALWAYS, "rrf": _BY_RANK + _ALWAYS}
