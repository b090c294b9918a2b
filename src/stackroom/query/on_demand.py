"""Embeds a search's best candidates if they lack vectors, so that meaning counts from the start."""

import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import StorageError
from stackroom.query.candidates import Candidate, Wording, by_document
from stackroom.query.ranking import word_evidence
from stackroom.storage.catalog.records import embedded_text
from stackroom.storage.vectors.vector_index import VectorIndex
from stackroom.storage.vectors.vectors import as_stored
from stackroom.system.threads import Threads

_CANDIDATES = 30  # this many give nearly all that vectors for everything would
_FIRST_BATCH = 2
_SURE_LEAD = 2  # times the keyword score of the next document

_Vectors = dict[bytes, NDArray[np.float32]]


@dataclass
class OnDemand:
    seconds: float  # from the start of a search
    threads: Threads

    def deadline(self) -> float:
        return time.monotonic() + self.seconds

    def embed(
        self, candidates: Sequence[Candidate], wordings: Sequence[Wording], deadline: float
    ) -> bool:
        """Adds cosines to the best candidates until the deadline. Says whether it added any.

        The vectors are stored, also those that come too late. A fault is left to the background
        work, which meets it too, and reports it.
        """
        query_vector = wordings[0].vector
        lacking = [each for each in candidates[:_CANDIDATES] if each.cosine is None]
        if not query_vector or not lacking or time.monotonic() >= deadline:
            return False
        if _keywords_are_sure(candidates, wordings[0]):
            return False

        fresh: _Vectors = {}
        work = partial(_embed_in_order, query_vector.vectors, lacking, deadline, fresh)
        wait([self.threads.start("embed-on-demand", work)], deadline - time.monotonic())
        in_time = dict(fresh)
        for candidate in lacking:
            vector = in_time.get(candidate.passage.key)
            for match, wording in zip(candidate.matches, wordings, strict=True):
                if vector is not None and wording.vector:
                    match.cosine = float(vector @ wording.vector.vector)
        return bool(in_time)


def _keywords_are_sure(candidates: Sequence[Candidate], wording: Wording) -> bool:
    """The query is a name or an identifier, or one document has all its words and leads far."""
    best, *others = (group[0].matches[0] for group in by_document(candidates))
    if best.bonus > 0:
        return True
    is_far_ahead = all(best.keyword_score > _SURE_LEAD * each.keyword_score for each in others)
    return is_far_ahead and word_evidence(best, wording) >= 1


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
