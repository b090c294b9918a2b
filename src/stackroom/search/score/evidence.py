"""How sure a ranking is, on a scale that does not depend on the other candidates."""

import math
from collections.abc import Sequence

from stackroom.search.parse.query import Wording
from stackroom.search.retrieve.candidates import Candidate, Match

_SUREST_SIDE = 0.85  # the most evidence that words alone, or meaning alone, can give
# A score that is lower by this much has about a third of the chance of holding the answer.
_DOCUMENT_SCALE = 0.12
_PASSAGE_SCALE = 0.15
_TOPIC_SCALE = 0.3  # if the query is a title, and so has no one answer


def evidence(candidate: Candidate, wordings: Sequence[Wording]) -> float:
    """From 0 to 1, for the wording that it fits best."""
    return max(map(_evidence, candidate.matches, wordings))


def _evidence(match: Match, wording: Wording) -> float:
    words, meaning = match.word_evidence(wording.question), 0.0
    if wording.vector and match.cosine is not None:
        meaning = min(max(wording.vector.calibration.level(match.cosine), 0), 1)
    return 1 - (1 - _SUREST_SIDE * words) * (1 - _SUREST_SIDE * meaning**2)


def standings(candidates: Sequence[Candidate]) -> list[float]:
    """Their scores, where a pin or a title puts a document first but takes little from the rest.

    A note that is called after a topic is seldom the only one about it.
    """
    scores = [each.score - each.signals.get("name", 0) for each in candidates]
    is_lifted = [bool(each.pin or each.signals.get("name")) for each in candidates]
    pairs = list(zip(scores, is_lifted, strict=True))
    best_of_the_rest = max((score for score, lifted in pairs if not lifted), default=-math.inf)
    return [
        max(score, best_of_the_rest + _DOCUMENT_SCALE) if lifted else score
        for score, lifted in pairs
    ]


def chances_of(candidates: Sequence[Candidate]) -> list[float]:
    """For each, the chance that it holds the answer."""
    scores = standings(candidates)
    is_one_document = len({candidate.document.id for candidate in candidates}) == 1
    scale = _TOPIC_SCALE if candidates[0].signals.get("name") else _DOCUMENT_SCALE
    scale = _PASSAGE_SCALE if is_one_document else scale
    best = max(scores)
    weights = [math.exp((score - best) / scale) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]
