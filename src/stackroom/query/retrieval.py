"""Finds and ranks the candidates for a question, with whatever parts are working."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from stackroom.errors import PartError
from stackroom.parts import FileFilter, part_errors
from stackroom.query.candidates import Candidate, QueryVector
from stackroom.query.keyword_search import KeywordSearch
from stackroom.query.question import Question
from stackroom.query.ranking import Fusion, add_cosines
from stackroom.query.reranking import Reranking
from stackroom.storage.index import Index
from stackroom.storage.vector_index import VectorIndexOpener
from stackroom.threads import Threads, TimeBudget

DEPTH = 25  # candidates from each side; twice as many rank no better
_MOST_ROUNDS = 5
_LARGEST_ID = 2**63 - 1


@dataclass
class Retrieved:
    question: Question
    candidates: list[Candidate] = field(default_factory=list)
    query_vector: QueryVector | None = None
    faults: list[str] = field(default_factory=list)  # of the parts that it had to do without
    notes: list[str] = field(default_factory=list)


class _Nearest(NamedTuple):
    query_vector: QueryVector | None = None
    passages: tuple[int, ...] = ()
    fault: str | None = None


@dataclass
class Retriever:
    vectors: VectorIndexOpener
    threads: Threads
    embedder_budget: TimeBudget
    backend_budget: TimeBudget
    fuse: Fusion
    reranking: Reranking | None

    def retrieve(
        self,
        index: Index,
        query: str,
        where: FileFilter | None,
        documents_wanted: int,
        depth: int = DEPTH,
    ) -> Retrieved:
        found = self._gather(index, query, where, documents_wanted, depth)
        if found.query_vector:
            add_cosines(found.candidates, found.query_vector)
        self.fuse(found.candidates, found.query_vector)
        if self.reranking:
            try:
                self.reranking.nudge(found.question, found.candidates)
            except PartError as error:
                found.faults.append(str(error))
        return found

    def cosine(self, query_vector: QueryVector | None, other_question: str) -> float | None:
        """None if either has no vector."""
        if not query_vector:
            return None
        embed = partial(query_vector.vectors.embed_stored_question, other_question)
        try:
            vector = self.embedder_budget.call(embed)
        except PartError:
            return None
        is_comparable = vector.shape == query_vector.vector.shape
        return float(vector @ query_vector.vector) if is_comparable else None

    def _gather(
        self, index: Index, query: str, where: FileFilter | None, documents_wanted: int, depth: int
    ) -> Retrieved:
        """If a few long documents take every place, it looks again past them."""
        # Native code on both sides lets go of the interpreter, so the two sides run at once.
        by_meaning = self.threads.start("query", partial(self._embed, index, query, where, depth))
        found = _parse(index, query, where)
        by_words = KeywordSearch(index, index.keywords.snapshot(), found.question)
        for _ in range(_MOST_ROUNDS):
            candidates = by_words.best(depth, where)
            nearest = by_meaning.result()
            is_exhausted = max(len(candidates), len(nearest.passages)) < depth
            only_near = set(nearest.passages) - {candidate.id for candidate in candidates}
            candidates += by_words.scored(only_near, where, {})

            found.candidates += candidates
            found.query_vector = nearest.query_vector
            found.faults = [nearest.fault] if nearest.fault else []
            documents = {candidate.document.id for candidate in found.candidates}
            if len(documents) >= documents_wanted or not candidates or is_exhausted:
                break
            where = without(where, index.catalog.segment_ids(list(documents)))
            if nearest.query_vector and not nearest.fault:
                ask_again = partial(self._nearest, nearest.query_vector, where, depth)
                by_meaning = self.threads.start("query", ask_again)
        return found

    def _embed(self, index: Index, query: str, where: FileFilter | None, depth: int) -> _Nearest:
        """Embeds the query, and finds the passages nearest to it."""
        try:
            query_vector = self.embedder_budget.call(lambda: self._query_vector(index, query))
        except PartError as error:
            return _Nearest(fault=str(error))
        return self._nearest(query_vector, where, depth) if query_vector else _Nearest()

    def _query_vector(self, index: Index, query: str) -> QueryVector | None:
        vectors = self.vectors.open(index)
        if not vectors.backlog.has_begun():
            return None
        vector = vectors.embedder.embed_query(query)
        vectors.check_dimensions(vector)
        return QueryVector(vectors, vector, vectors.calibration)

    def _nearest(self, query_vector: QueryVector, where: FileFilter | None, depth: int) -> _Nearest:
        try:
            ids = self.backend_budget.call(lambda: _ask_backend(query_vector, where, depth))
        except PartError as error:  # the vector store still gives cosines for what the words find
            return _Nearest(query_vector, fault=str(error))
        return _Nearest(query_vector, ids)


def _ask_backend(
    query_vector: QueryVector, where: FileFilter | None, depth: int
) -> tuple[int, ...]:
    vectors = query_vector.vectors
    with part_errors("backend"):
        ids = tuple(int(id) for id, _ in vectors.backend.query(query_vector.vector, depth, where))
        if not all(0 <= id <= _LARGEST_ID for id in ids):
            raise PartError("it returned passages that it was never given")
        if not ids and not where and vectors.backlog.expected_count():
            raise PartError("it has lost its vectors; the next indexing fills it again")
    return ids[:depth]


def _parse(index: Index, query: str, where: FileFilter | None) -> Retrieved:
    snapshot = index.keywords.snapshot()
    question = Question.parse(query, snapshot)
    if question.quoted and not snapshot.passages.best(question.quoted, 1, where):
        note = "No passage holds the quoted words as they stand."
        return Retrieved(replace(question, quoted=None), notes=[note])
    return Retrieved(question)


def without(where: FileFilter | None, segments: Iterable[int]) -> FileFilter:
    """The same filter, with these segments left out too."""
    if where is None:
        return FileFilter(frozenset(segments), exclude=True)
    if where.exclude:
        return FileFilter(where.files.union(segments), exclude=True)
    return FileFilter(where.files.difference(segments))
