"""Adds a passage's keyword score and its cosine into one score, and judges how sure that is.

Adding keeps the size of each score, so whichever side is sure wins. Fusing by rank throws that
away, and does worse than keywords alone wherever the model does not know the language.
"""

import statistics
from collections.abc import Callable, Sequence

from stackroom.query.candidates import Candidate, QueryVector, put_in_order
from stackroom.query.question import Question

# A cosine that is this many standard deviations higher is worth as much as the best keyword score.
_SPREADS_PER_KEYWORD_SCALE = 6.0
NEARNESS_WEIGHT = 0.2
_RANK_OFFSET = 61  # the usual constant of reciprocal rank fusion, for ranks that count from 0
_SUREST_SIDE = 0.85  # the most evidence that words alone, or meaning alone, can give

Fusion = Callable[[list[Candidate], QueryVector | None], None]


def add_cosines(candidates: Sequence[Candidate], query_vector: QueryVector) -> None:
    """They come from the vector store, so they are exact, and need no backend."""
    stored = query_vector.vectors.store.get([candidate.passage.key for candidate in candidates])
    for candidate in candidates:
        vector = stored.get(candidate.passage.key)
        if vector is not None:
            candidate.cosine = float(vector @ query_vector.vector)


def fuse_by_sum(candidates: list[Candidate], query_vector: QueryVector | None) -> None:
    """Scores the candidates and puts them in order. One with no vector takes the median cosine."""
    best_keyword_score = max((candidate.keyword_score for candidate in candidates), default=0) or 1
    cosines = [candidate.cosine for candidate in candidates if candidate.cosine is not None]
    median = statistics.median(cosines or [0])
    weight = 0.0
    if query_vector:
        weight = 1 / (_SPREADS_PER_KEYWORD_SCALE * query_vector.calibration.spread)
    for candidate in candidates:
        words = (
            candidate.keyword_score + NEARNESS_WEIGHT * candidate.nearness
        ) / best_keyword_score
        meaning = 0 if candidate.cosine is None else weight * (candidate.cosine - median)
        candidate.score = words + meaning + candidate.bonus
    put_in_order(candidates)


def fuse_by_rank(candidates: list[Candidate], query_vector: QueryVector | None) -> None:
    """Reciprocal rank fusion, scaled so that first place on one side is worth 1."""
    for candidate in candidates:
        candidate.score = candidate.bonus
    by_words = [candidate for candidate in candidates if candidate.keyword_score]
    by_words.sort(key=lambda candidate: -candidate.keyword_score)
    by_meaning = [candidate for candidate in candidates if candidate.cosine is not None]
    by_meaning.sort(key=lambda candidate: -(candidate.cosine or 0))
    for ranking in (by_words, by_meaning):
        for rank, candidate in enumerate(ranking):
            candidate.score += _RANK_OFFSET / (_RANK_OFFSET + rank)
    put_in_order(candidates)


def evidence(candidate: Candidate, question: Question, query_vector: QueryVector | None) -> float:
    """From 0 to 1, on a scale that does not depend on the other candidates."""
    words = min(candidate.passage_bm25 / (question.weight or 1), 1)
    meaning = 0.0
    if query_vector and candidate.cosine is not None:
        meaning = min(max(query_vector.calibration.level(candidate.cosine), 0), 1)
    return 1 - (1 - _SUREST_SIDE * words) * (1 - _SUREST_SIDE * meaning**2)


def is_doubtful(
    candidates: Sequence[Candidate], question: Question, query_vector: QueryVector | None
) -> bool:
    """Whether neither words nor meaning give real evidence for the best three candidates."""
    leaders = candidates[:3]
    if any(candidate.pinned or candidate.bonus for candidate in leaders):
        return False
    words = max(question.coverage(candidate.passage) for candidate in leaders)
    if not query_vector or any(candidate.cosine is None for candidate in leaders):
        return words < 0.25
    best_cosine = max(each.cosine for each in candidates if each.cosine is not None)
    meaning = query_vector.calibration.level(best_cosine)
    return words < 0.7 and meaning + words / 2 < 0.7
