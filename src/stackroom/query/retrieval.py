"""Finds and ranks the candidates for a question, with whatever parts are working."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from stackroom.errors import PartError
from stackroom.index.keywords import Snapshot
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store
from stackroom.parts import FileFilter, part_errors
from stackroom.query.question import Question
from stackroom.query.ranking import DEPTH, Candidate, QueryVector, add_cosines, by_keywords, gather
from stackroom.query.reranking import Reranking
from stackroom.threads import Budget, in_thread

_MOST_ROUNDS = 5
_Nearest = tuple[
    QueryVector | None, list[int], list[str]
]  # the query's vector, the passages near it, and any fault


@dataclass
class Retrieved:
    question: Question
    candidates: list[Candidate] = field(default_factory=list)
    sense: QueryVector | None = None
    faults: list[str] = field(
        default_factory=list
    )  # of the parts that the search had to do without
    notes: list[str] = field(default_factory=list)


@dataclass
class Retriever:
    meaning: Meaning
    embedder_budget: Budget
    backend_budget: Budget
    fuse: Callable[[list[Candidate], QueryVector | None], None]
    reranking: Reranking | None

    def retrieve(
        self, store: Store, query: str, where: FileFilter | None, files_wanted: int
    ) -> Retrieved:
        # Native code on both sides lets go of the interpreter, so the two run at once.
        sensing = in_thread(partial(self._first_nearest, store, query, where))
        with store.keywords.translating():
            snapshot = store.keywords.snapshot()
            found = _parse(query, snapshot, where)
            for _ in range(_MOST_ROUNDS):
                more = by_keywords(store, snapshot, found.question, where)
                found.sense, nearest, found.faults = sensing.result()
                is_exhausted = max(len(more), len(nearest)) < DEPTH
                more += gather(
                    store, snapshot, found.question, set(nearest) - {c.id for c in more}, where, {}
                )
                found.candidates += more
                files = {candidate.file.id for candidate in found.candidates}
                if len(files) >= files_wanted or not more or is_exhausted:
                    break
                where = _without(
                    where, files
                )  # a few long documents took every place, so look past them
                if not found.faults:
                    sensing = in_thread(partial(self._nearest, found.sense, where))
        if found.sense:
            add_cosines(found.candidates, found.sense)
        self.fuse(found.candidates, found.sense)
        try:
            if self.reranking:
                self.reranking.nudge(found.question, found.candidates)
        except PartError as error:
            found.faults.append(str(error))
        return found

    def cosine(self, sense: QueryVector | None, text: str) -> float | None:
        """Between the query and another question."""
        with suppress(PartError):
            if sense:
                vector = self.embedder_budget.call(lambda: sense.side.remembered(text))
                return float(vector @ sense.vector) if vector.shape == sense.vector.shape else None
        return None

    def _first_nearest(self, store: Store, query: str, where: FileFilter | None) -> _Nearest:
        try:
            return self._nearest(
                self.embedder_budget.call(lambda: self._sense(store, query)), where
            )
        except PartError as error:
            return None, [], [str(error)]

    def _sense(self, store: Store, query: str) -> QueryVector | None:
        side = self.meaning.open(store)
        if not side.backlog.is_open():
            return None
        vector = side.embedder.embed_query(query)
        side.check_width(vector)
        return QueryVector(side, vector, side.calibration)

    def _nearest(self, sense: QueryVector | None, where: FileFilter | None) -> _Nearest:
        def ask(sense: QueryVector) -> list[int]:
            with part_errors("backend"):
                ids = [int(id) for id, _ in sense.side.backend.query(sense.vector, DEPTH, where)]
                if not all(0 <= id < 2**63 for id in ids):
                    raise PartError("it returned passages that it was never given")
                if not ids and not where and sense.side.backlog.settled_count():
                    raise PartError("it has lost its vectors; the next indexing fills it again")
                return ids[:DEPTH]

        try:
            return sense, self.backend_budget.call(lambda: ask(sense)) if sense else [], []
        except (
            PartError
        ) as error:  # the vector store still gives cosines for what the keywords find
            return sense, [], [str(error)]


def _parse(query: str, snapshot: Snapshot, where: FileFilter | None) -> Retrieved:
    question = Question.parse(query, snapshot)
    if question.quoted and not snapshot.passages.best(question.quoted, 1, where):
        return Retrieved(
            replace(question, quoted=None),
            notes=["No passage holds the quoted words as they stand."],
        )
    return Retrieved(question)


def _without(where: FileFilter | None, files: Iterable[int]) -> FileFilter:
    if where and not where.exclude:
        return FileFilter(where.files.difference(files))
    return FileFilter(frozenset(files).union(where.files if where else ()), exclude=True)
