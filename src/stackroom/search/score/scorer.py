"""Adds up the signals for each candidate, and puts the candidates in order."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stackroom.errors import PartError
from stackroom.search.parse.query import Wording
from stackroom.search.retrieve.candidates import Candidate
from stackroom.search.retrieve.retriever import Pool
from stackroom.search.score.reranking import Reranking
from stackroom.search.score.signals import Scale, Seen, Signal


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
        scales = [
            Scale([candidate.matches[at] for candidate in pool.candidates], wording)
            for at, wording in enumerate(pool.wordings)
        ]

        def weighed(candidate: Candidate) -> Candidate:
            added: dict[str, float] = {}
            for match, wording, scale in zip(candidate.matches, pool.wordings, scales, strict=True):
                seen = Seen(candidate, match, wording.question, scale)
                for name, weight, measure in self.signals:
                    added[name] = added.get(name, 0) + weight * measure(seen) / len(scales)
            return candidate._replace(signals=added, score=sum(added.values()))

        return _in_order(map(weighed, pool.candidates))


def _in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: (-each.score, each.document.source, each.id))
