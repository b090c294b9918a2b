"""How sure a ranking is, on a scale that does not depend on the other candidates."""

import math
from collections.abc import Sequence

from stackroom.search.parse.asked_dates import date_fit
from stackroom.search.parse.query import Wording
from stackroom.search.retrieve.candidates import Candidate, Match
from stackroom.search.score.scorer import Ranking

_SUREST_SIDE = 0.85  # the most evidence that words alone, or meaning alone, can give
# A score that is lower by this much has about a third of the chance of holding the answer.
_DOCUMENT_SCALE = 0.12
_PASSAGE_SCALE = 0.15

# Below these, a reply says that nothing matches well. Words are a share of the query's weight, and
# meaning is a calibrated cosine.
_WORDS_NEEDED_WITHOUT_VECTORS = 0.25
_MOST_WORDS_NEEDED = 0.7
_MEANING_THAT_NEEDS_NO_WORDS = 0.75


def evidence(candidate: Candidate, wordings: Sequence[Wording]) -> float:
    """From 0 to 1, for the wording that it fits best."""
    return max(map(_evidence, candidate.matches, wordings))


def _evidence(match: Match, wording: Wording) -> float:
    words, meaning = match.word_evidence(wording.question), 0.0
    if wording.vector and match.cosine is not None:
        meaning = min(max(wording.vector.calibration.level(match.cosine), 0), 1)
    return 1 - (1 - _SUREST_SIDE * words) * (1 - _SUREST_SIDE * meaning**2)


def chances_of(candidates: Sequence[Candidate]) -> list[float]:
    """For each, the chance that it holds the answer. A pinned one counts as the best by far."""
    scores = [candidate.score for candidate in candidates]
    if candidates[0].pin and not candidates[-1].pin:
        scores[0] = max(scores) + _DOCUMENT_SCALE
    is_one_document = len({candidate.document.id for candidate in candidates}) == 1
    scale = _PASSAGE_SCALE if is_one_document else _DOCUMENT_SCALE
    best = max(scores)
    weights = [math.exp((score - best) / scale) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def is_doubtful(ranking: Ranking) -> bool:
    """Whether no wording finds real evidence, in words or meaning, for the best three."""
    leaders = ranking.candidates[:3]
    if any(each.pin or any(match.is_exact for match in each.matches) for each in leaders):
        return False
    question, best = ranking.wordings[0].question, leaders[0].document
    if question.is_just_a_date and best.dated and date_fit(best, question.dates):
        return False
    for at, wording in enumerate(ranking.wordings):
        cosines = [candidate.matches[at].cosine for candidate in ranking.candidates]
        if not wording.vector or None in cosines[:3]:
            words_needed = _WORDS_NEEDED_WITHOUT_VECTORS
        else:
            best_cosine = max(cosine for cosine in cosines if cosine is not None)
            words_needed = _share_of_words_needed(wording.vector.calibration.level(best_cosine))
        coverages = (wording.question.coverage(candidate.passage) for candidate in leaders)
        if words_needed <= 0 or any(coverage >= words_needed for coverage in coverages):
            return False
    return True


def _share_of_words_needed(meaning: float) -> float:
    """The weaker the best cosine, the more of the query's words a real match must hold."""
    return min(2 * (_MEANING_THAT_NEEDS_NO_WORDS - meaning), _MOST_WORDS_NEEDED)
