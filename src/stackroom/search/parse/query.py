"""Parses a query for both sides of a search: into terms, and into a vector."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tantivy import Query

from stackroom.errors import PartError
from stackroom.models.calibration import Calibration
from stackroom.parts import FileFilter
from stackroom.search.parse.question import Question
from stackroom.search.parse.quotes import holders, quotes_in
from stackroom.storage.index import Index
from stackroom.storage.vectors.vector_index import VectorIndex, VectorIndexOpener
from stackroom.system.threads import Threads, TimeBudget


class QueryVector(NamedTuple):
    """A query's vector, with what it takes to compare it."""

    vectors: VectorIndex
    vector: NDArray[np.float32]
    calibration: Calibration


class Wording(NamedTuple):
    """The query, or one of the other ways in which a search puts it."""

    question: Question
    vector: QueryVector | None = None


class ParsedQuery(NamedTuple):
    questions: Sequence[Question]  # one for each wording; the query itself comes first
    vectors: Sequence[Future[QueryVector | None]]  # made while the keywords are searched
    quoted: Query | None  # matches the passages that hold what the query quotes, if any do
    has_quotes: bool
    deadline: float  # until when the search may embed passages that lack a vector


@dataclass
class QueryParser:
    vectors: VectorIndexOpener
    threads: Threads
    embedder_budget: TimeBudget
    embed_seconds: float  # for passages that lack a vector, from the start of a search

    def parse(self, index: Index, texts: Sequence[str], where: FileFilter | None) -> ParsedQuery:
        """`texts` are the query and its other wordings. Only the first one's quotes count."""
        deadline = time.monotonic() + self.embed_seconds
        # Native code on both sides lets go of the interpreter, so they all run at once.
        vectors = [self.threads.soon(self.embed, index, text) for text in texts]
        snapshot = index.keywords.snapshot()
        # Looking for typos is slow, and the other wordings are seldom typed by hand.
        questions = [Question.parse(text, snapshot, text is texts[0]) for text in texts]
        quotes = [quote for quote in quotes_in(texts[0]) if quote.strip()]
        quoted = holders(index, quotes, questions[0].ranking, where) if quotes else None
        return ParsedQuery(questions, vectors, quoted, bool(quotes), deadline)

    def embed(self, index: Index, text: str) -> QueryVector | None:
        """None if there will be no vector to compare it with. Raises `PartError`."""
        return self.embedder_budget.call(lambda: self._embed(index, text))

    def cosine(self, query_vector: QueryVector | None, other_question: str) -> float | None:
        """How alike two questions are. None if either has no vector."""
        if not query_vector:
            return None
        embed = partial(query_vector.vectors.embed_stored_question, other_question)
        try:
            vector = self.embedder_budget.call(embed)
        except PartError:
            return None
        is_comparable = vector.shape == query_vector.vector.shape
        return float(vector @ query_vector.vector) if is_comparable else None

    def _embed(self, index: Index, text: str) -> QueryVector | None:
        vectors = self.vectors.open(index)
        if not self.embed_seconds and not vectors.backlog.has_begun():
            return None
        vector = vectors.embedder.embed_query(text)
        vectors.check_dimensions(vector)
        return QueryVector(vectors, vector, vectors.calibration)
