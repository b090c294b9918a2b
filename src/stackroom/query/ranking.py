"""Scores passages by keywords and by meaning, and adds the two.

Adding keeps the size of each score, so whichever side is sure wins. Fusing by rank throws that away, and falls
below keywords alone wherever the model does not know the language.
"""

import re
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.index.catalog import File
from stackroom.index.keywords import Snapshot, any_of, named, restricted
from stackroom.index.meaning import VectorSide
from stackroom.index.records import PASSAGE_BITS, Record, file_of
from stackroom.index.store import Store
from stackroom.models.calibration import Calibration
from stackroom.parts import FileFilter
from stackroom.query.question import Question
from stackroom.text.terms import Role, as_name, forms

DEPTH = 25  # candidates from each side; twice as many rank no better
_SPREADS_PER_KEYWORD_SCALE = (
    6.0  # a cosine this many standard deviations higher is worth all the keyword score
)
_NEARNESS = 0.2
_LITERAL, _NAMED = (
    2.0,
    2.0,
)  # for holding the identifier that is the whole query, and for being called by it


@dataclass
class Candidate:
    id: int
    file: File
    record: Record
    passage_bm25: float = 0
    file_bm25: float = 0
    nearness: float = 0
    cosine: float | None = None
    bonus: float = 0
    score: float = 0
    pinned: bool = False

    @property
    def keywords(self) -> float:
        return (self.passage_bm25 + self.file_bm25) / 2


class QueryVector(NamedTuple):
    """A query's vector, with what it takes to compare it."""

    side: VectorSide
    vector: NDArray[np.float32]
    calibration: Calibration


def by_keywords(
    store: Store, snapshot: Snapshot, question: Question, where: FileFilter | None
) -> list[Candidate]:
    needed = (
        [question.quoted]
        if question.quoted
        else [None, question.literal]
        if question.literal
        else [None]
    )
    queries = (restricted(question.query, need) if need else question.query for need in needed)
    scores = {
        id: score
        for query in queries
        for id, score in snapshot.passages.best(query, DEPTH, where).items()
    }
    called = _named_files(store, snapshot, question, where)
    candidates = gather(
        store,
        snapshot,
        question,
        {*scores, *(file << PASSAGE_BITS for file in called)},
        where,
        scores,
    )
    ids = [candidate.id for candidate in candidates]
    nearness = snapshot.passages.scores(question.nearness, ids)
    literal = snapshot.passages.scores(question.literal, ids) if question.literal else {}
    for candidate in candidates:
        candidate.nearness = nearness.get(candidate.id, 0)
        candidate.bonus = _LITERAL * (candidate.id in literal) + _NAMED * (
            candidate.file.id in called
        )
    return candidates


def gather(
    store: Store,
    snapshot: Snapshot,
    question: Question,
    ids: Collection[int],
    where: FileFilter | None,
    known_scores: Mapping[int, float],
) -> list[Candidate]:
    """These passages, with their keyword scores. The catalog has the last word on what exists."""
    records = store.catalog.passages(
        list(snapshot.passages.scores(question.quoted, list(ids)) if question.quoted else ids)
    )
    files = store.catalog.files(
        [file for file in set(map(file_of, records)) if not where or where.allows(file)]
    )
    scores = {
        **known_scores,
        **snapshot.passages.scores(question.query, list(records.keys() - known_scores.keys())),
    }
    file_scores = snapshot.files.scores(question.query, list(files))
    return [
        Candidate(
            id, files[file_of(id)], record, scores.get(id, 0), file_scores.get(file_of(id), 0)
        )
        for id, record in records.items()
        if file_of(id) in files
    ]


def add_cosines(candidates: Sequence[Candidate], sense: QueryVector) -> None:
    """From the vector store, so that they are exact and need no backend."""
    vectors = sense.side.vectors.get([candidate.record.key for candidate in candidates])
    for candidate in candidates:
        if (vector := vectors.get(candidate.record.key)) is not None:
            candidate.cosine = float(vector @ sense.vector)


def _named_files(
    store: Store, snapshot: Snapshot, question: Question, where: FileFilter | None
) -> list[int]:
    """Those whose title, alias or name is the whole query or, failing that, is one slip from it."""
    if not 0 < len(name := as_name(question.text)) <= 200:
        return []
    if exact := snapshot.files.best(
        restricted(any_of([question.query, named(name, 0)]), named(name, 0)), 10, where
    ):
        return list(exact)
    if len(name) < 5 or (
        " " not in name
        and any(map(snapshot.passages.frequency, forms(name, Role.WORD, question.languages[0])))
    ):
        return []  # a real word is no slip for another
    close = store.catalog.files(list(snapshot.files.best(named(name, 1), 10, where))).values()
    # Nor is one number a slip for another, or `Plan A` for `Plan B`.
    return [
        f.id
        for f in close
        if any(
            _marks(as_name(n)) == _marks(name)
            for n in f.names()
            if abs(len(as_name(n)) - len(name)) < 2
        )
    ]


def _marks(name: str) -> tuple[list[str], str]:
    return re.findall(r"\d+", name), "".join(re.findall(r" \w$", name))


def fuse(candidates: list[Candidate], sense: QueryVector | None) -> None:
    """Scores the candidates and puts them in order. One with no vector yet takes the median cosine."""
    best_keywords = max((candidate.keywords for candidate in candidates), default=0) or 1
    median = statistics.median([c.cosine for c in candidates if c.cosine is not None] or [0])
    weight = 1 / (_SPREADS_PER_KEYWORD_SCALE * sense.calibration.spread) if sense else 0
    for candidate in candidates:
        cosine = median if candidate.cosine is None else candidate.cosine
        keywords = (candidate.keywords + _NEARNESS * candidate.nearness) / best_keywords
        candidate.score = keywords + weight * (cosine - median) + candidate.bonus
    put_in_order(candidates)


def fuse_by_rank(candidates: list[Candidate], sense: QueryVector | None) -> None:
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


def evidence(candidate: Candidate, question: Question, sense: QueryVector | None) -> float:
    """From 0 to 1, on a scale that does not depend on the other candidates."""
    words = min(candidate.passage_bm25 / (question.weight or 1), 1)
    meaning = (
        sense.calibration.level(candidate.cosine) if sense and candidate.cosine is not None else 0
    )
    return 1 - (1 - 0.85 * words) * (1 - 0.85 * min(max(meaning, 0), 1) ** 2)


def is_doubtful(
    candidates: Sequence[Candidate], question: Question, sense: QueryVector | None
) -> bool:
    """Whether neither words nor meaning give real evidence. Meaning is on the embedder's own calibrated scale."""
    leaders = candidates[:3]
    if any(candidate.pinned or candidate.bonus for candidate in leaders):
        return False
    words = max(question.coverage(candidate.record) for candidate in leaders)
    if not sense or any(candidate.cosine is None for candidate in leaders):
        return words < 0.25
    meaning = sense.calibration.level(max(c.cosine for c in candidates if c.cosine is not None))
    return words < 0.7 and meaning + words / 2 < 0.7
