"""Finds candidates by their vectors, and gives any passage its cosines.

The best candidates are embedded now if they lack vectors, so that meaning counts from the start.
"""

import time
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError, StorageError
from stackroom.parts import FileFilter, part_errors
from stackroom.search.parse.query import QueryVector, Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate, by_document
from stackroom.storage.catalog.records import embedded_text
from stackroom.storage.vectors.vector_index import VectorIndex
from stackroom.storage.vectors.vectors import as_stored
from stackroom.system.threads import Threads

_LARGEST_ID = 2**63 - 1
_CANDIDATES = 30  # this many give nearly all that vectors for everything would
_FIRST_BATCH = 2
_SURE_LEAD = 2  # times the keyword score of the next document
_SURE_LEAD_BY_NAME = 0.15  # in identity; the time then goes to the passages of that document

_Vectors = dict[bytes, NDArray[np.float32]]


def ask_backend(query_vector: QueryVector, where: FileFilter | None, depth: int) -> list[int]:
    """The passages that are nearest to the query. Raises `PartError`."""
    vectors = query_vector.vectors
    with part_errors("backend"):
        ids = [int(id) for id, _ in vectors.backend.query(query_vector.vector, depth, where)]
        if not all(0 <= id <= _LARGEST_ID for id in ids):
            raise PartError("it returned passages that it was never given")
        if not ids and not where and vectors.backlog.expected_count():
            raise PartError("it has lost its vectors; the next indexing fills it again")
    return ids[:depth]


def with_cosines(
    candidates: Sequence[Candidate],
    wordings: Sequence[Wording],
    vectors: Mapping[bytes, NDArray[np.float32]],
) -> list[Candidate]:
    """The candidates, with cosines for each that has one of these vectors, by its passage's key."""

    def compared(candidate: Candidate) -> Candidate:
        vector = vectors.get(candidate.passage.key)
        if vector is None:
            return candidate
        matches = [
            match._replace(cosine=float(vector @ own.vector)) if own else match
            for match, (_, own) in zip(candidate.matches, wordings, strict=True)
        ]
        return candidate._replace(matches=matches)

    return list(map(compared, candidates))


def worth_embedding(
    candidates: Sequence[Candidate], question: Question, stored: Container[bytes]
) -> list[Candidate]:
    """The best by their words that lack a vector, best first. None if the words are sure."""

    def by_words(candidate: Candidate) -> tuple[bool, float]:
        matches = candidate.matches
        return matches[0].is_exact, sum(match.keyword_score for match in matches)

    ranked = sorted(candidates, key=by_words, reverse=True)
    best, *others = (group[0].matches[0] for group in by_document(ranked))
    is_far_ahead = all(best.keyword_score > _SURE_LEAD * each.keyword_score for each in others)
    fits = sorted((group[0].matches[0].identity for group in by_document(ranked)), reverse=True)
    is_named = len(fits) > 1 and fits[0] - fits[1] > _SURE_LEAD_BY_NAME
    if best.is_exact or is_named or (is_far_ahead and best.word_evidence(question) >= 1):
        return []
    uncompared = (each for each in ranked[:_CANDIDATES] if each.cosine is None)
    return [each for each in uncompared if each.passage.key not in stored]


def embed_by(
    vectors: VectorIndex, candidates: Sequence[Candidate], deadline: float, threads: Threads
) -> _Vectors:
    """Those of their vectors that are ready by the deadline.

    All are stored, also those that come too late. A fault is left to the background work, which
    meets it too, and reports it.
    """
    fresh: _Vectors = {}
    if candidates and time.monotonic() < deadline:
        work = partial(_embed_in_order, vectors, candidates, deadline, fresh)
        wait([threads.start("embed-on-demand", work)], deadline - time.monotonic())
    return fresh.copy()


def _embed_in_order(
    vectors: VectorIndex, candidates: Sequence[Candidate], deadline: float, fresh: _Vectors
) -> None:
    """Fills `fresh`, in batches that are sized to end by the deadline."""
    texts = {each.passage.key: embedded_text(each.passage, each.document) for each in candidates}
    keys = list(texts)
    size = _FIRST_BATCH
    started = time.monotonic()
    while len(fresh) < len(keys) and size:
        batch = keys[len(fresh) : len(fresh) + size]
        embedded = vectors.embedder.embed_passages([texts[key] for key in batch])
        vectors.check_dimensions(embedded)
        fresh.update(zip(batch, as_stored(embedded), strict=True))

        now = time.monotonic()
        fitting = len(fresh) * (deadline - now) / max(now - started, 1e-6)
        size = max(int(fitting / 2 / _FIRST_BATCH), 1) * _FIRST_BATCH if fitting >= 1 else 0
    with suppress(StorageError):
        vectors.store.put(fresh)
