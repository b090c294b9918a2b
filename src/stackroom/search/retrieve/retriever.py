"""Gathers the candidates for a query, by words and by meaning, with whatever parts are working."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from stackroom.documents.selection import without
from stackroom.errors import PartError
from stackroom.parts import FileFilter
from stackroom.search.parse.query import ParsedQuery, QueryVector, Wording
from stackroom.search.retrieve.by_meaning import (
    ask_backend,
    embed_by,
    with_cosines,
    worth_embedding,
)
from stackroom.search.retrieve.by_words import KeywordSearch, matched
from stackroom.search.retrieve.candidates import Candidate, count_contents
from stackroom.search.retrieve.within import SearchWithin
from stackroom.storage.catalog.records import DocumentRecord, first_passage_of
from stackroom.storage.index import Index
from stackroom.system.threads import Threads, TimeBudget

DEPTH = 25  # candidates from each side; twice as many rank no better
_MOST_LOOKS = 5
_MOST_MATCHED_ONE_BY_ONE = 60


class Pool(NamedTuple):
    wordings: Sequence[Wording]  # the query itself comes first
    candidates: Sequence[Candidate]
    faults: Collection[str] = ()  # of the parts that it had to do without
    is_whole: bool = True  # there is no further candidate to find


_EMPTY = Pool([], [])


class _Nearest(NamedTuple):
    query_vector: QueryVector | None = None
    passages: Sequence[int] = ()
    fault: str | None = None


@dataclass
class Retriever:
    threads: Threads
    backend_budget: TimeBudget

    def retrieve(
        self,
        index: Index,
        query: ParsedQuery,
        where: FileFilter | None,
        documents: int,
        depth: int = DEPTH,
        earlier: Pool = _EMPTY,
    ) -> Pool:
        """Adds candidates to the `earlier` pool, until they come from so many different documents.

        If a few long documents, or copies of one, take every place, it looks again past them.
        """
        if len(query.questions) > 1:  # together they still bring more than one would
            depth = depth * 3 // 5
        searches = [KeywordSearch(index, question, query.quoted) for question in query.questions]
        pool = earlier
        for _ in range(_MOST_LOOKS):
            pool = self._look(query, searches, pool, _past(index, where, pool.candidates), depth)
            if pool.is_whole or count_contents(pool.candidates) >= documents:
                break
        return self._compared(pool, query.deadline)

    def within(
        self,
        index: Index,
        query: ParsedQuery,
        wordings: Sequence[Wording],
        document: DocumentRecord,
        depth: int = DEPTH,
    ) -> Pool:
        """The candidates in one document, for wordings that may differ from the query's own."""
        segments = index.shown_segments(document.id)
        where = FileFilter(frozenset(segments))
        searches = [SearchWithin(index, each.question, query.quoted, segments) for each in wordings]
        wordings = [
            Wording(s.question, each.vector) for s, each in zip(searches, wordings, strict=True)
        ]
        if len(segments) == 1 and document.passages <= _MOST_MATCHED_ONE_BY_ONE:
            first = first_passage_of(segments[0])
            ids = set(range(first, first + document.passages))
        else:
            ids = {id for search in searches for id in search.best(depth, where)}
            for wording in wordings:
                ids.update(self._nearest(wording.vector, where, depth).passages)
        return self._compared(Pool(wordings, matched(searches, ids, where)), query.deadline)

    def _look(
        self,
        query: ParsedQuery,
        searches: Sequence[KeywordSearch],
        earlier: Pool,
        where: FileFilter | None,
        depth: int,
    ) -> Pool:
        by_meaning = [
            self.threads.soon(self._nearest_once_embedded, vector, where, depth)
            for vector in query.vectors
        ]
        by_words = {id for search in searches for id in search.best(depth, where)}
        # Matching in two goes costs more, but one wording leaves time while it is embedded.
        early = by_words if len(searches) == 1 else set()
        candidates = matched(searches, early, where)
        answers = [future.result() for future in by_meaning]
        near = {id for answer in answers for id in answer.passages}
        candidates += matched(searches, (by_words | near) - early, where)
        return Pool(
            list(map(Wording, query.questions, (answer.query_vector for answer in answers))),
            [*earlier.candidates, *candidates],
            dict.fromkeys([*earlier.faults, *(each.fault for each in answers if each.fault)]),
            is_whole=not candidates or max(len(by_words), len(near)) < depth,
        )

    def _nearest_once_embedded(
        self, vector: Future[QueryVector | None], where: FileFilter | None, depth: int
    ) -> _Nearest:
        try:
            return self._nearest(vector.result(), where, depth)
        except PartError as error:
            return _Nearest(fault=str(error))

    def _nearest(
        self, vector: QueryVector | None, where: FileFilter | None, depth: int
    ) -> _Nearest:
        if not vector or not vector.vectors.backlog.has_begun():
            return _Nearest(vector)
        try:
            ids = self.backend_budget.call(lambda: ask_backend(vector, where, depth))
        except PartError as error:  # the vector store still gives cosines for what the words find
            return _Nearest(vector, fault=str(error))
        return _Nearest(vector, ids)

    def _compared(self, pool: Pool, deadline: float) -> Pool:
        """Sets each candidate's cosines from the stored vectors, so no backend is needed."""
        query_vector = next((each.vector for each in pool.wordings if each.vector), None)
        if not query_vector:
            return pool
        keys = [each.passage.key for each in pool.candidates if each.cosine is None]
        vectors = query_vector.vectors.store.get(keys)
        if not vectors.keys() >= set(keys):
            lacking = worth_embedding(pool.candidates, pool.wordings[0].question, vectors)
            vectors |= embed_by(query_vector.vectors, lacking, deadline, self.threads)
        return pool._replace(candidates=with_cosines(pool.candidates, pool.wordings, vectors))


def _past(index: Index, where: FileFilter | None, found: Sequence[Candidate]) -> FileFilter | None:
    """The same filter, without the documents of these candidates and their copies."""
    if not found:
        return where
    documents = {each.document.id for each in found}
    for digest in {each.document.digest for each in found if each.document.digest}:
        documents.update(twin.id for twin in index.catalog.with_digest(digest))
    return without(where, index.catalog.segment_ids(list(documents)))
