"""Lets a reranker nudge the best few passages. Its order alone is worse than none, above all outside English."""

import math
from collections.abc import Callable
from functools import cached_property

from stackroom.errors import PartError
from stackroom.parts import Reranker, part_errors
from stackroom.query.question import Question
from stackroom.query.ranking import Candidate, put_in_order
from stackroom.threads import Budget

_PASSAGES = 10
_PER_LOGIT, _OUTSIDE_ENGLISH = 0.15, 0.04  # most rerankers are trained on English alone
_WIDEST = (
    25.0  # logits between the best and the worst; a reranker on a wider scale is brought down to it
)


class Reranking:
    def __init__(self, make: Callable[[], Reranker], seconds: float) -> None:
        self._make, self._budget = make, Budget("reranker", seconds)

    @cached_property
    def _reranker(self) -> Reranker:
        return self._make()

    def logits(self, query: str, texts: list[str]) -> list[float]:
        with part_errors("reranker"):
            logits = list(map(float, self._reranker.rerank(query, texts)))
            if len(logits) != len(texts) or not all(map(math.isfinite, logits)):
                raise PartError("it did not give one finite score for each text")
        return logits

    def nudge(self, question: Question, candidates: list[Candidate]) -> None:
        if len(best := candidates[:_PASSAGES]) < 2:
            return
        texts = [f"{candidate.record.trail}\n{candidate.record.text}".strip() for candidate in best]
        logits = self._budget.call(lambda: self.logits(question.text, texts))
        weight = _PER_LOGIT if question.language == "english" else _OUTSIDE_ENGLISH
        weight *= _WIDEST / max(max(logits) - min(logits), _WIDEST)
        for candidate, logit in zip(best, logits, strict=True):
            candidate.score += weight * (
                logit - min(logits)
            )  # never below those that it did not see
        put_in_order(candidates)
