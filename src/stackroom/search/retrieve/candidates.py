"""A passage that may become a hit, with the evidence for it."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from stackroom.parts import FileFilter
from stackroom.readers.formats import is_mail
from stackroom.readers.mail.history import QUOTED_HISTORY
from stackroom.search.parse.question import Question
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord, segment_of
from stackroom.storage.index import Index

_NEARLY = 0.15


class Match(NamedTuple):
    """How well a passage fits one wording of the query."""

    passage_bm25: float = 0
    context_bm25: float = 0  # of its document or, within one document, of its page or section
    nearness: float = 0  # of the wording's words to each other in the passage
    holds_identifier: bool = False  # that is the whole wording
    is_named: bool = False  # the wording is its document's title, alias or file name
    is_definition: bool = False  # of something in code that the wording names
    has_label: bool = False  # such as "table 3", that the wording has; only within one document
    identity: float = 0  # from 0 to 1, how well the wording says which document it is
    cosine: float | None = None  # None while the passage has no vector

    @property
    def keyword_score(self) -> float:
        return (self.passage_bm25 + self.context_bm25) / 2

    @property
    def is_exact(self) -> bool:
        """Whether it is the very thing that was asked for, which leaves no doubt."""
        return self.holds_identifier or self.is_named or self.is_definition

    def word_evidence(self, question: Question) -> float:
        """From 0 to 1. A passage of usual length that holds each word once gets 1."""
        return min(self.passage_bm25 / (question.weight or 1), 1)


class Pin(Enum):
    """What a correction has put first."""

    DOCUMENT = auto()
    PASSAGE = auto()


class Candidate(NamedTuple):
    id: int
    document: DocumentRecord
    passage: PassageRecord
    matches: Sequence[Match] = (Match(),)  # one for each wording
    signals: Mapping[str, float] = {}  # what each has added to its score
    score: float = 0
    pin: Pin | None = None
    shown: PassageRecord | None = None  # a part of the passage, to show in its place

    @property
    def cosine(self) -> float | None:
        """To the query as it was first worded."""
        return self.matches[0].cosine

    @property
    def is_quoted_history(self) -> bool:
        """Whether it is the part of a reply that repeats earlier mail."""
        return self.passage.trail.endswith(QUOTED_HISTORY) and is_mail(self.document.source)


def load(index: Index, ids: Collection[int], where: FileFilter | None) -> list[Candidate]:
    """These passages, not yet matched. The catalog has the last word on which of them exist."""
    allowed = [id for id in ids if not where or where.allows(segment_of(id))]
    passages = index.catalog.passages(allowed)
    documents = index.catalog.documents_by_segment(list({segment_of(id) for id in passages}))
    return [
        Candidate(id, documents[segment_of(id)], passage)
        for id, passage in passages.items()
        if segment_of(id) in documents
    ]


def by_document(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Groups them. The order is kept, within each group and among their first members."""
    groups: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(candidate.document.id, []).append(candidate)
    return list(groups.values())


def count_contents(candidates: Sequence[Candidate]) -> int:
    """How many different documents they come from. Copies of one count once."""
    return len({each.document.digest or each.document.id for each in candidates})


def is_nearly_as_good(other: Candidate, best: Candidate) -> bool:
    """Whether a passage scores nearly as well as its document's best, in all or by its words."""
    words, best_words = other.matches[0].passage_bm25, best.matches[0].passage_bm25
    return other.score > best.score - _NEARLY or words > best_words * (1 - _NEARLY)
