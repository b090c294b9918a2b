"""Finds and ranks the candidates for a question, with whatever parts are working."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from tantivy import Query

from stackroom.documents.selection import without
from stackroom.errors import PartError
from stackroom.parts import FileFilter, part_errors
from stackroom.query import ranking
from stackroom.query.candidates import Candidate, QueryVector, Wording, load
from stackroom.query.keyword_search import KeywordSearch
from stackroom.query.on_demand import OnDemand
from stackroom.query.question import Question
from stackroom.query.quotes import holders, quotes_in
from stackroom.query.reranking import Reranking
from stackroom.storage.catalog.records import first_passage_of, segment_of
from stackroom.storage.index import Index
from stackroom.storage.vectors.vector_index import VectorIndexOpener
from stackroom.system.threads import Threads, TimeBudget

DEPTH = 25  # candidates from each side; twice as many rank no better
_MOST_ROUNDS = 5
_MOST_RANKED_ONE_BY_ONE = 60
_LARGEST_ID = 2**63 - 1


@dataclass
class Retrieved:
    wordings: list[Wording]  # the query itself comes first
    candidates: list[Candidate] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # of the parts that it had to do without
    notes: list[str] = field(default_factory=list)
    quoted: Query | None = None  # matches the passages that hold what the query quotes
    deadline: float = 0  # until when the search may embed passages that lack a vector
    is_passage_pinned: bool = False  # a correction has chosen the first hit's passages

    @classmethod
    def unranked(cls, candidates: Iterable[Candidate] = ()) -> "Retrieved":
        return cls([Wording(Question(""))], list(candidates))

    @property
    def question(self) -> Question:
        return self.wordings[0].question

    @property
    def query_vector(self) -> QueryVector | None:
        return self.wordings[0].vector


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
    fuse: ranking.Fusion
    reranking: Reranking | None
    on_demand: OnDemand

    def retrieve(
        self,
        index: Index,
        queries: Sequence[str],
        where: FileFilter | None,
        documents_wanted: int,
        depth: int = DEPTH,
    ) -> Retrieved:
        """`queries` are the query and its other wordings. Only the first one's quotes count."""
        deadline = self.on_demand.deadline()
        depth = max(depth, documents_wanted)
        if len(queries) > 1:  # together they still bring more than one would
            depth = depth * 3 // 5
        # Native code on both sides lets go of the interpreter, so they all run at once.
        by_meaning = [
            self.threads.start("query", partial(self._embed, index, query, where, depth))
            for query in queries
        ]
        found = _parse(index, queries, where)
        found.deadline = deadline
        self._gather(index, found, by_meaning, where, documents_wanted, depth)
        self._score(found)
        if self.reranking:
            try:
                self.reranking.nudge(found.question, found.candidates)
            except PartError as error:
                found.faults.append(str(error))
        return found

    def rank_within(
        self, index: Index, found: Retrieved, segments: Sequence[int], passages: int
    ) -> None:
        """Gives `found` the best of one document's passages, for wordings that are ready."""
        where = FileFilter(frozenset(segments))
        searches = _keyword_searches(index, found)
        if len(segments) == 1 and passages <= _MOST_RANKED_ONE_BY_ONE:
            first = first_passage_of(segments[0])
            ids = set(range(first, first + passages))
        else:
            ids = {id for search in searches for id in search.best(DEPTH, where)}
            for vector in filter(None, (wording.vector for wording in found.wordings)):
                ids.update(self._nearest(vector, where, DEPTH).passages)
        found.candidates = _matched(searches, ids, where)
        self._score(found)

    def _score(self, found: Retrieved) -> None:
        """Puts the candidates in order, once their keywords have been matched."""
        ranking.add_cosines(found.candidates, found.wordings)
        ranking.score(found.candidates, found.wordings, self.fuse)
        if self.on_demand.embed(found.candidates, found.wordings, found.deadline):
            ranking.score(found.candidates, found.wordings, self.fuse)

    def embed(self, index: Index, query: str) -> QueryVector | None:
        """Raises `PartError`."""
        return self.embedder_budget.call(lambda: self._query_vector(index, query))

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
        self,
        index: Index,
        found: Retrieved,
        by_meaning: list[Future[_Nearest]],
        where: FileFilter | None,
        documents_wanted: int,
        depth: int,
    ) -> None:
        """If a few long documents, or copies of one, take every place, it looks again past them."""
        searches = _keyword_searches(index, found)
        for _ in range(_MOST_ROUNDS):
            by_words = {id for search in searches for id in search.best(depth, where)}
            # Matching in two goes costs more, but one wording leaves time while it is embedded.
            early = by_words if len(searches) == 1 else set()
            new = _matched(searches, early, where)
            answers = [future.result() for future in by_meaning]
            near = {id for answer in answers for id in answer.passages}
            new += _matched(searches, (by_words | near) - early, where)

            found.candidates += new
            found.faults = list(dict.fromkeys(answer.fault for answer in answers if answer.fault))
            for wording, answer in zip(found.wordings, answers, strict=True):
                wording.vector = answer.query_vector
            documents = {candidate.document.id for candidate in found.candidates}
            contents = {each.document.digest or each.document.id for each in found.candidates}
            is_exhausted = not new or max(len(by_words), len(near)) < depth
            if len(contents) >= documents_wanted or is_exhausted:
                break
            if len(contents) < len(documents):  # there may be many more copies of those
                digests = (each for each in contents if isinstance(each, bytes))
                documents.update(
                    twin.id for each in digests for twin in index.catalog.with_digest(each)
                )
            where = without(where, index.catalog.segment_ids(list(documents)))
            for at, answer in enumerate(answers):
                if answer.query_vector and not answer.fault:
                    ask_again = partial(self._nearest, answer.query_vector, where, depth)
                    by_meaning[at] = self.threads.start("query", ask_again)

    def _embed(self, index: Index, query: str, where: FileFilter | None, depth: int) -> _Nearest:
        """Embeds the query, and finds the passages nearest to it."""
        try:
            query_vector = self.embed(index, query)
        except PartError as error:
            return _Nearest(fault=str(error))
        return self._nearest(query_vector, where, depth) if query_vector else _Nearest()

    def _query_vector(self, index: Index, query: str) -> QueryVector | None:
        vectors = self.vectors.open(index)
        if not self.on_demand.seconds and not vectors.backlog.has_begun():
            return None
        vector = vectors.embedder.embed_query(query)
        vectors.check_dimensions(vector)
        return QueryVector(vectors, vector, vectors.calibration)

    def _nearest(self, query_vector: QueryVector, where: FileFilter | None, depth: int) -> _Nearest:
        if not query_vector.vectors.backlog.has_begun():
            return _Nearest(query_vector)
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


def _parse(index: Index, queries: Sequence[str], where: FileFilter | None) -> Retrieved:
    snapshot = index.keywords.snapshot()
    # Looking for slips is slow, and the other wordings are seldom typed by hand.
    questions = (Question.parse(query, snapshot, query is queries[0]) for query in queries)
    found = Retrieved(list(map(Wording, questions)))
    quotes = [quote for quote in quotes_in(queries[0]) if quote.strip()]
    if quotes:
        found.quoted = holders(index, quotes, found.question.ranking, where)
        if not found.quoted:
            found.notes.append("No passage holds the quoted words as they stand.")
    return found


def _keyword_searches(index: Index, found: Retrieved) -> list[KeywordSearch]:
    snapshot = index.keywords.snapshot()
    return [KeywordSearch(index, snapshot, each.question, found.quoted) for each in found.wordings]


def _matched(
    searches: Sequence[KeywordSearch], ids: Collection[int], where: FileFilter | None
) -> list[Candidate]:
    """These passages as candidates, with their keyword scores for each wording."""
    if not ids:
        return []
    first = searches[0]
    if first.quoted:
        ids = first.snapshot.passages.matching_among(first.quoted, list(ids))
    candidates = load(first.index, ids, where)
    segments = list({segment_of(candidate.id) for candidate in candidates})
    leading = first.index.catalog.leading_segments(segments)
    for search in searches:
        search.add_matches(candidates, leading)
    return candidates
