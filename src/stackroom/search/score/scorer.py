"""Adds up the signals for each candidate, and puts the candidates in order."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stackroom.errors import PartError
from stackroom.parts import Reranker, part_errors
from stackroom.search.parse.query import Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate
from stackroom.search.retrieve.retriever import Pool
from stackroom.search.score.signals import Scale, Seen, Signal
from stackroom.system.threads import TimeBudget

_PASSAGES = 10
_WEIGHT_IN_ENGLISH = 0.15
_WEIGHT_ELSEWHERE = 0.04  # most rerankers are trained on English alone
_WIDEST_RANGE = 25.0  # of logits; a reranker on a wider scale is brought down to it


class Reranking:
    """Lets a reranker nudge the best few passages.

    Its order alone is worse than none, above all outside English, so it only adds to their scores.
    """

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


class Ranking(NamedTuple):
    wordings: Sequence[Wording]  # the query itself comes first
    candidates: Sequence[Candidate]  # best first
    faults: Collection[str] = ()  # of the parts that it had to do without


@dataclass
class Scorer:
    signals: Sequence[Signal]
    reranking: Reranking | None = None
    min_similarity: float | None = None

    def score(self, pool: Pool) -> Ranking:
        candidates, faults = self.weigh(pool), list(pool.faults)
        if self.reranking:
            try:
                candidates = _in_order(self.reranking.nudged(pool.wordings[0].question, candidates))
            except PartError as error:
                faults.append(str(error))
        return Ranking(pool.wordings, self.similar(candidates), faults)

    def similar(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that the setting `min_similarity` lets through."""
        least = self.min_similarity
        return [c for c in candidates if least is None or c.cosine is None or c.cosine >= least]

    def weigh(self, pool: Pool) -> list[Candidate]:
        """The candidates in order, by the signals alone. Each is the mean over the wordings."""
        weighed = []
        names = [signal.name for signal in self.signals]
        by_wording = [self._added(pool, at) for at in range(len(pool.wordings))]
        means = np.mean(by_wording, axis=0).T.tolist() if pool.candidates else []
        for (id, document, passage, matches, *_), added in zip(pool.candidates, means, strict=True):
            signals = dict(zip(names, added, strict=True))
            weighed.append(Candidate(id, document, passage, matches, signals, sum(added)))
        return _in_order(weighed)

    def _added(self, pool: Pool, wording: int) -> list[list[float]]:
        """For each signal, what it adds to each candidate for one of the wordings."""
        matches = [candidate.matches[wording] for candidate in pool.candidates]
        question, scale = pool.wordings[wording].question, Scale(matches, pool.wordings[wording])
        seen = [Seen(*each, question, scale) for each in zip(pool.candidates, matches, strict=True)]
        return [[weight * measure(each) for each in seen] for _, weight, measure in self.signals]


def _in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: (-each.score, each.document.source, each.id))
