"""Finds candidates by their vectors, and gives any passage its cosines."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.parts import FileFilter, part_errors
from stackroom.search.parse.query import QueryVector, Wording
from stackroom.search.retrieve.candidates import Candidate

_LARGEST_ID = 2**63 - 1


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
