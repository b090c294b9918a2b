"""Wraps any embedder, so that only sound unit vectors and `PartError` come out of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.net.endpoint import EndpointError
from stackroom.parts import Embedder, part_errors

_SHORTEST_VECTOR = 1e-6
_STAND_IN = "This passage is left blank."


class CheckedEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self.name = embedder.name
        self._embedder = embedder

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A text that it refuses gets a stand-in, so that the others need not wait for ever."""
        try:
            return self._embed(texts)
        except PartError as error:
            if isinstance(error.__cause__, EndpointError):  # a server's refusals are sorted out
                raise
            stand_in = self._embed([_STAND_IN])  # which raises if it takes no text at all
        if len(texts) == 1:
            return stand_in
        middle = len(texts) // 2
        halves = texts[:middle], texts[middle:]
        return np.concatenate([self.embed_passages(half) for half in halves])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with part_errors("embedder"):
            vector = np.asarray(self._embedder.embed_query(text), np.float32)
            return _unit_rows(vector[np.newaxis], 1).ravel()

    def _embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with part_errors("embedder"):
            vectors = np.asarray(self._embedder.embed_passages(texts), np.float32)
            return _unit_rows(vectors, len(texts))


def _unit_rows(vectors: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Checks that there are `count` usable rows, and scales each to length 1."""
    if vectors.ndim != 2 or len(vectors) != count:
        raise PartError(f"it returned an array of shape {vectors.shape} for {count} texts")
    lengths: NDArray[np.float32] = np.linalg.norm(vectors, axis=1, keepdims=True)
    is_usable = np.isfinite(lengths) & (lengths > _SHORTEST_VECTOR)
    if not is_usable.all():
        raise PartError("it returned a vector that is all zeros or not a number")
    return vectors / lengths
