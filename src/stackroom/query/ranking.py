"""Adds a passage's keyword score and its cosine into one score, and judges how sure that is.

Adding keeps the size of each score, so whichever side is sure wins. Fusing by rank throws that
away, and does worse than keywords alone wherever the model does not know the language.
"""

import statistics
from collections.abc import Callable, Sequence

from stackroom.query.candidates import Candidate, Match, Wording, put_in_order

# A cosine that is this many standard deviations higher is worth as much as a sure keyword match.
SPREADS_PER_KEYWORD_SCALE = 6.0
NEARNESS_WEIGHT = 0.2
_RANK_OFFSET = 61  # the usual constant of reciprocal rank fusion, for ranks that count from 0
_SUREST_SIDE = 0.85  # the most evidence that words alone, or meaning alone, can give

# Below these, a reply says that nothing matches well. Words are a share of the query's weight, and
# meaning is a calibrated cosine.
_WORDS_NEEDED_WITHOUT_VECTORS = 0.25
_MOST_WORDS_NEEDED = 0.7
_MEANING_THAT_NEEDS_NO_WORDS = 0.75

# It gives a score for each of the candidates' matches with one wording.
Fusion = Callable[[Sequence[Match], Wording], list[float]]


def add_cosines(candidates: Sequence[Candidate], wordings: Sequence[Wording]) -> None:
    """They come from the vector store, so they are exact, and need no backend."""
    embedded = {at: each.vector for at, each in enumerate(wordings) if each.vector}
    if not embedded:
        return
    store = next(iter(embedded.values())).vectors.store
    stored = store.get([candidate.passage.key for candidate in candidates])
    for candidate in candidates:
        vector = stored.get(candidate.passage.key)
        if vector is not None:
            for at, query_vector in embedded.items():
                candidate.matches[at].cosine = float(vector @ query_vector.vector)


def score(candidates: list[Candidate], wordings: Sequence[Wording], fuse: Fusion) -> None:
    """Gives each candidate the mean of its scores for the wordings, and puts them in order."""
    by_wording = [
        fuse([candidate.matches[at] for candidate in candidates], wording)
        for at, wording in enumerate(wordings)
    ]
    for candidate, *scores in zip(candidates, *by_wording, strict=True):
        candidate.score = sum(scores) / len(scores)
    put_in_order(candidates)


def fuse_by_sum(matches: Sequence[Match], wording: Wording) -> list[float]:
    """The best keyword match scores 1 only if it is sure. With no vector, the median stands in."""
    best_keyword_score = max((match.keyword_score for match in matches), default=0) or 1
    cosines = [match.cosine for match in matches if match.cosine is not None]
    median = statistics.median(cosines or [0])
    keyword_weight, cosine_weight = 1 / best_keyword_score, 0.0
    if wording.vector and cosines:
        keyword_weight *= max(word_evidence(match, wording) for match in matches)
        cosine_weight = 1 / (SPREADS_PER_KEYWORD_SCALE * wording.vector.calibration.spread)

    scores = []
    for match in matches:
        words = keyword_weight * (match.keyword_score + NEARNESS_WEIGHT * match.nearness)
        meaning = 0 if match.cosine is None else cosine_weight * (match.cosine - median)
        scores.append(words + meaning + match.bonus + match.date_bonus)
    return scores


def fuse_by_rank(matches: Sequence[Match], wording: Wording) -> list[float]:
    """Reciprocal rank fusion, scaled so that first place on one side is worth 1."""
    scores = [match.bonus + match.date_bonus for match in matches]
    by_words = {at: match.keyword_score for at, match in enumerate(matches) if match.keyword_score}
    by_meaning = {at: match.cosine for at, match in enumerate(matches) if match.cosine is not None}
    for side in (by_words, by_meaning):
        for rank, at in enumerate(sorted(side, key=side.__getitem__, reverse=True)):
            scores[at] += _RANK_OFFSET / (_RANK_OFFSET + rank)
    return scores


def word_evidence(match: Match, wording: Wording) -> float:
    """From 0 to 1. A passage of usual length that holds each word once gets 1."""
    return min(match.passage_bm25 / (wording.question.weight or 1), 1)


def evidence(candidate: Candidate, wordings: Sequence[Wording]) -> float:
    """From 0 to 1, on a scale that does not depend on the other candidates."""
    return max(map(_evidence, candidate.matches, wordings))


def _evidence(match: Match, wording: Wording) -> float:
    meaning = 0.0
    if wording.vector and match.cosine is not None:
        meaning = min(max(wording.vector.calibration.level(match.cosine), 0), 1)
    return 1 - (1 - _SUREST_SIDE * word_evidence(match, wording)) * (1 - _SUREST_SIDE * meaning**2)


def _share_of_words_needed(meaning: float) -> float:
    """The weaker the best cosine, the more of the query's words a real match must hold."""
    return min(2 * (_MEANING_THAT_NEEDS_NO_WORDS - meaning), _MOST_WORDS_NEEDED)


def is_doubtful(candidates: Sequence[Candidate], wordings: Sequence[Wording]) -> bool:
    """Whether no wording finds real evidence, in words or meaning, for the best three."""
    leaders = candidates[:3]
    if any(each.pinned or any(match.bonus > 0 for match in each.matches) for each in leaders):
        return False
    if (
        wordings[0].question.is_just_a_date
        and leaders[0].document.dated
        and leaders[0].matches[0].date_bonus
    ):
        return False
    for at, wording in enumerate(wordings):
        cosines = [candidate.matches[at].cosine for candidate in candidates]
        if not wording.vector or None in cosines[:3]:
            words_needed = _WORDS_NEEDED_WITHOUT_VECTORS
        else:
            best_cosine = max(cosine for cosine in cosines if cosine is not None)
            meaning = wording.vector.calibration.level(best_cosine)
            words_needed = _share_of_words_needed(meaning)
        coverages = (wording.question.coverage(candidate.passage) for candidate in leaders)
        if words_needed <= 0 or any(coverage >= words_needed for coverage in coverages):
            return False
    return True
