"""Scores passages by keywords and by meaning, and adds the two.

Adding keeps the size of each score, so whichever side is sure wins. Fusing by rank throws that away, and falls
below keywords alone wherever the model does not know the language.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.index.catalog import File
from stackroom.index.keywords import Snapshot
from stackroom.index.meaning import VectorSide
from stackroom.index.records import Record, file_of
from stackroom.index.store import Store
from stackroom.models.calibration import Calibration
from stackroom.parts import FileFilter
from stackroom.query.question import Question

DEPTH = 50  # candidates from each side
_SPREADS_PER_KEYWORD_SCALE = 6.0  # a cosine this many standard deviations higher is worth all the keyword score
_LITERAL = 2.0


@dataclass
class Candidate:
    id: int
    file: File
    record: Record
    passage_bm25: float = 0
    file_bm25: float = 0
    cosine: float | None = None
    bonus: float = 0
    score: float = 0

    @property
    def keywords(self) -> float:
        return (self.passage_bm25 + self.file_bm25) / 2


class Sense(NamedTuple):
    """A query's vector, with what it takes to compare it."""

    side: VectorSide
    vector: NDArray[np.float32]
    calibration: Calibration


def gather(
    store: Store,
    snapshot: Snapshot,
    question: Question,
    by_keywords: dict[int, float],
    by_vector: Sequence[int],
    sense: Sense | None,
    where: FileFilter | None,
) -> list[Candidate]:
    """Gives both scores to every passage that either side found. The catalog has the last word on what exists."""
    ids = list({*by_keywords, *by_vector})
    records = store.catalog.passages(list(snapshot.passages.scores(question.quoted, ids)) if question.quoted else ids)
    literal = snapshot.passages.scores(question.literal, ids) if question.literal else {}
    files = store.catalog.files([file for file in set(map(file_of, records)) if not where or where.allows(file)])
    passage_scores = by_keywords | snapshot.passages.scores(question.query, list(records.keys() - by_keywords.keys()))
    file_scores = snapshot.files.scores(question.query, list(files))
    vectors = sense.side.vectors.get([record.key for record in records.values()]) if sense else {}
    return [
        Candidate(
            id,
            files[file_of(id)],
            record,
            passage_scores.get(id, 0),
            file_scores.get(file_of(id), 0),
            float(vectors[record.key] @ sense.vector) if sense and record.key in vectors else None,
            _LITERAL * (id in literal),
        )
        for id, record in records.items()
        if file_of(id) in files
    ]


def fuse(candidates: list[Candidate], sense: Sense | None) -> None:
    """Scores the candidates and puts them in order. One with no vector yet takes the median cosine."""
    best_keywords = max((candidate.keywords for candidate in candidates), default=0) or 1
    median = statistics.median([c.cosine for c in candidates if c.cosine is not None] or [0])
    weight = 1 / (_SPREADS_PER_KEYWORD_SCALE * sense.calibration.spread) if sense else 0
    for candidate in candidates:
        cosine = median if candidate.cosine is None else candidate.cosine
        candidate.score = candidate.keywords / best_keywords + weight * (cosine - median) + candidate.bonus
    put_in_order(candidates)


def fuse_by_rank(candidates: list[Candidate], sense: Sense | None) -> None:
    """Reciprocal rank fusion, scaled so that first place on one side is worth 1."""
    for candidate in candidates:
        candidate.score = candidate.bonus
    for scores in ([c.keywords or None for c in candidates], [c.cosine for c in candidates]):
        ranked = sorted((-score, at) for at, score in enumerate(scores) if score is not None)
        for rank, (_, at) in enumerate(ranked):
            candidates[at].score += 61 / (61 + rank)
    put_in_order(candidates)


def by_file(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    groups: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.file.id, []).append(candidate)
    return list(groups.values())


def put_in_order(candidates: list[Candidate]) -> None:
    candidates.sort(key=lambda candidate: (-candidate.score, candidate.file.source, candidate.id))


def evidence(candidate: Candidate, question: Question, sense: Sense | None) -> float:
    """From 0 to 1, on a scale that does not depend on the other candidates."""
    words = min(candidate.passage_bm25 / (sum(word.weight for word in question.words) or 1), 1)
    meaning = sense.calibration.level(candidate.cosine) if sense and candidate.cosine is not None else 0
    return 1 - (1 - 0.85 * words) * (1 - 0.85 * min(max(meaning, 0), 1) ** 2)
