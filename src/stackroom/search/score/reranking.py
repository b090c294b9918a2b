"""Lets a reranker nudge the best few passages.

Its order alone is worse than none, above all outside English, so it only adds to their scores.
"""

import math
from collections.abc import Callable
from functools import cached_property

from stackroom.errors import PartError
from stackroom.parts import Reranker, part_errors
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate
from stackroom.system.threads import TimeBudget

_PASSAGES = 10
_WEIGHT_IN_ENGLISH = 0.15
_WEIGHT_ELSEWHERE = 0.04  # most rerankers are trained on English alone
_WIDEST_RANGE = 25.0  # of logits; a reranker on a wider scale is brought down to it


class Reranking:
    def __init__(self, make: Callable[[], Reranker], budget: TimeBudget) -> None:
        self._make = make
        self._budget = budget

    @cached_property
    def _reranker(self) -> Reranker:
        return self._make()

    def logits(self, query: str, texts: list[str]) -> list[float]:
        with part_errors("reranker"):
            logits = list(map(float, self._reranker.rerank(query, texts)))
            if len(logits) != len(texts) or not all(map(math.isfinite, logits)):
                raise PartError("it did not give one finite score for each text")
        return logits

    def nudged(self, question: Question, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates, with higher scores for those that it likes. Raises `PartError`."""
        best = candidates[:_PASSAGES]
        if len(best) < 2:
            return candidates
        texts = [candidate.passage.with_trail().strip() for candidate in best]
        logits = self._budget.call(lambda: self.logits(question.text, texts))
        weight = _WEIGHT_IN_ENGLISH if question.language == "english" else _WEIGHT_ELSEWHERE
        weight *= _WIDEST_RANGE / max(max(logits) - min(logits), _WIDEST_RANGE)
        # No score falls, so none ends up below a passage that the reranker did not see.
        gains = [weight * (logit - min(logits)) for logit in logits]
        nudged = [
            each._replace(score=each.score + gain, signals={**each.signals, "reranker": gain})
            for each, gain in zip(best, gains, strict=True)
        ]
        return nudged + candidates[_PASSAGES:]
