"""Lets a reranker nudge the best few files. Its order alone is worse than none, above all outside English."""

import math
from collections.abc import Callable
from functools import cached_property

from stackroom.errors import PartError
from stackroom.models.checked import blaming
from stackroom.parts import Reranker
from stackroom.query.ranking import Candidate, by_file, put_in_order
from stackroom.threads import Budget

_FILES = 10
_PER_LOGIT = 0.04
_WIDEST = 25.0  # logits between the best and the worst; a reranker on a wider scale is brought down to it


class Reranking:
    def __init__(self, make: Callable[[], Reranker], seconds: float) -> None:
        self._make, self._budget = make, Budget("reranker", seconds)

    @cached_property
    def _reranker(self) -> Reranker:
        return self._make()

    def logits(self, query: str, texts: list[str]) -> list[float]:
        with blaming("reranker"):
            logits = list(map(float, self._reranker.rerank(query, texts)))
            if len(logits) != len(texts) or not all(map(math.isfinite, logits)):
                raise PartError("it did not give one finite score for each text")
        return logits

    def nudge(self, query: str, candidates: list[Candidate]) -> None:
        if len(files := by_file(candidates)) == 1:  # a search within one file
            groups = [[candidate] for candidate in candidates[:_FILES]]
        else:
            groups = files[:_FILES]
        if len(groups) < 2:
            return
        texts = [f"{best.record.trail}\n{best.record.text}".strip() for best, *_ in groups]
        logits = self._budget.call(lambda: self.logits(query, texts))
        weight = _PER_LOGIT * _WIDEST / max(max(logits) - min(logits), _WIDEST)
        for group, logit in zip(groups, logits, strict=True):
            for candidate in group:
                candidate.score += weight * (logit - min(logits))  # never below those that it did not see
        put_in_order(candidates)
