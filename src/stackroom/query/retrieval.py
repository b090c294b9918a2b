"""Finds and ranks the candidates for a question, with whatever parts are working."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from stackroom.errors import PartError
from stackroom.index.keywords import Snapshot, restricted
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store
from stackroom.models.checked import blaming
from stackroom.parts import FileFilter
from stackroom.query.question import Question
from stackroom.query.ranking import DEPTH, Candidate, Sense, fuse, gather

_MOST_ROUNDS = 5


@dataclass
class Retrieved:
    question: Question
    candidates: list[Candidate] = field(default_factory=list)
    sense: Sense | None = None
    faults: list[str] = field(default_factory=list)  # of the parts that the search had to do without
    notes: list[str] = field(default_factory=list)


class Retriever:
    def __init__(self, meaning: Meaning) -> None:
        self._meaning = meaning
        self._pool = ThreadPoolExecutor(32)

    def retrieve(self, store: Store, query: str, where: FileFilter | None, files_wanted: int) -> Retrieved:
        # Native code on both sides lets go of the interpreter, so the two run at once.
        sensing = self._pool.submit(self._sense, store, query, where)
        with store.keywords.translating():
            snapshot = store.keywords.snapshot()
            found = _parse(query, snapshot, where)
            for _ in range(_MOST_ROUNDS):
                by_keywords = _by_keywords(found.question, snapshot, where)
                by_vector = self._nearest(sensing, found)
                more = gather(store, snapshot, found.question, by_keywords, by_vector, found.sense, where)
                found.candidates += more
                files = {candidate.file.id for candidate in found.candidates}
                if len(files) >= files_wanted or not more or max(len(by_keywords), len(by_vector)) < DEPTH:
                    break
                where = _without(where, files)  # a few long documents took every place, so look past them
                sensing = self._pool.submit(self._again, found.sense, where)
        fuse(found.candidates, found.sense)
        return found

    def _sense(self, store: Store, query: str, where: FileFilter | None) -> tuple[Sense | None, list[int] | PartError]:
        side = self._meaning.open(store)
        if not side.backlog.is_open():
            return None, []
        vector = side.embedder.embed_query(query)
        side.check_width(vector)
        return self._again(Sense(side, vector, side.calibration), where)

    def _again(self, sense: Sense | None, where: FileFilter | None) -> tuple[Sense | None, list[int] | PartError]:
        try:
            with blaming("backend"):
                return sense, [
                    int(id) for id, _ in sense.side.backend.query(sense.vector, DEPTH, where)
                ] if sense else []
        except PartError as error:  # the vector store still gives cosines for what the keywords find
            return sense, error

    def _nearest(self, sensing: Future[tuple[Sense | None, list[int] | PartError]], found: Retrieved) -> list[int]:
        try:
            found.sense, nearest = sensing.result()
        except PartError as error:
            nearest = error
        if isinstance(nearest, PartError):
            found.faults = [str(nearest)]
            return []
        return nearest

    def close(self) -> None:
        self._pool.shutdown(wait=False)


def _parse(query: str, snapshot: Snapshot, where: FileFilter | None) -> Retrieved:
    question = Question.parse(query, snapshot)
    if question.quoted and not snapshot.passages.best(question.quoted, 1, where):
        return Retrieved(replace(question, quoted=None), notes=["No passage holds the quoted words as they stand."])
    return Retrieved(question)


def _by_keywords(question: Question, snapshot: Snapshot, where: FileFilter | None) -> dict[int, float]:
    needed = [question.quoted] if question.quoted else [None, question.literal] if question.literal else [None]
    queries = (restricted(question.query, need) if need else question.query for need in needed)
    return {id: score for query in queries for id, score in snapshot.passages.best(query, DEPTH, where).items()}


def _without(where: FileFilter | None, files: Iterable[int]) -> FileFilter:
    if where and not where.exclude:
        return FileFilter(where.files.difference(files))
    return FileFilter(frozenset(files).union(where.files if where else ()), exclude=True)
