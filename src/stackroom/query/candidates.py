"""A passage that may become a hit, with the evidence for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.models.calibration import Calibration
from stackroom.parts import FileFilter
from stackroom.query.question import Question
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord, segment_of
from stackroom.storage.index import Index
from stackroom.storage.vectors.vector_index import VectorIndex

_NEARLY = 0.15


@dataclass
class Match:
    """How well a passage fits one wording of the query."""

    passage_bm25: float = 0
    document_bm25: float = 0
    nearness: float = 0  # of the wording's words to each other in the passage
    cosine: float | None = None  # None while the passage has no vector
    bonus: float = 0
    date_bonus: float = 0  # for being of a day or month that the wording names

    @property
    def keyword_score(self) -> float:
        return (self.passage_bm25 + self.document_bm25) / 2


@dataclass
class Candidate:
    id: int
    document: DocumentRecord
    passage: PassageRecord
    matches: list[Match] = field(default_factory=lambda: [Match()])  # one for each wording
    score: float = 0
    pinned: bool = False
    shown: str | None = None  # what to show in place of the passage's whole text

    @property
    def cosine(self) -> float | None:
        """To the query as it was first worded."""
        return self.matches[0].cosine


class QueryVector(NamedTuple):
    """A query's vector, with what it takes to compare it."""

    vectors: VectorIndex
    vector: NDArray[np.float32]
    calibration: Calibration


@dataclass
class Wording:
    """The query, or one of the other ways in which a search puts it."""

    question: Question
    vector: QueryVector | None = None


def load(index: Index, ids: Collection[int], where: FileFilter | None) -> list[Candidate]:
    """These passages, with no matches yet. The catalog has the last word on which of them exist."""
    allowed = [id for id in ids if not where or where.allows(segment_of(id))]
    passages = index.catalog.passages(allowed)
    documents = index.catalog.documents_by_segment(list({segment_of(id) for id in passages}))
    return [
        Candidate(id, documents[segment_of(id)], passage, matches=[])
        for id, passage in passages.items()
        if segment_of(id) in documents
    ]


def by_document(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The order is kept, within each group and among their first members."""
    groups: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.document.id, []).append(candidate)
    return list(groups.values())


def is_nearly_as_good(other: Candidate, best: Candidate) -> bool:
    """Whether a passage scores nearly as well as its document's best, in all or by its words."""
    words, best_words = other.matches[0].passage_bm25, best.matches[0].passage_bm25
    return other.score > best.score - _NEARLY or words > best_words * (1 - _NEARLY)


def put_in_order(candidates: list[Candidate]) -> None:
    candidates.sort(key=lambda each: (-each.score, each.document.source, each.id))
