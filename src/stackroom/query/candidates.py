"""A passage that may become a hit, with the evidence for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.models.calibration import Calibration
from stackroom.storage.index import Index
from stackroom.storage.records import DocumentRecord, PassageRecord
from stackroom.storage.vector_index import VectorIndex


@dataclass
class Candidate:
    id: int
    document: DocumentRecord
    passage: PassageRecord
    passage_bm25: float = 0
    document_bm25: float = 0
    nearness: float = 0  # of the question's words to each other in the passage
    cosine: float | None = None  # None while the passage has no vector
    bonus: float = 0
    score: float = 0
    pinned: bool = False

    @property
    def keyword_score(self) -> float:
        return (self.passage_bm25 + self.document_bm25) / 2


class QueryVector(NamedTuple):
    """A query's vector, with what it takes to compare it."""

    vectors: VectorIndex
    vector: NDArray[np.float32]
    calibration: Calibration


def by_document(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The order is kept, within each group and among their first members."""
    groups: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.document.id, []).append(candidate)
    return list(groups.values())


def put_in_order(candidates: list[Candidate]) -> None:
    candidates.sort(key=lambda each: (-each.score, each.document.source, each.id))


def openings(index: Index, documents: Iterable[DocumentRecord]) -> list[Candidate]:
    """The first passage of each document."""
    return [
        Candidate(id, document, passage)
        for document in documents
        for segment in index.catalog.segment_ids([document.id])[:1]
        for id, passage in index.catalog.passages_of(segment, limit=1).items()
    ]
