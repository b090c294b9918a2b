"""Stands between Stackroom and any embedder, so that only sound unit vectors and `PartError` get through."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError, StackroomError
from stackroom.parts import Embedder
from stackroom.printable import one_line


@contextmanager
def blaming(part: str) -> Iterator[None]:
    try:
        yield
    except PartError as error:
        raise PartError(f"the {part} is unavailable: {error}") from error
    except StackroomError:
        raise
    except Exception as error:  # a part is someone else's code
        raise PartError(f"the {part} failed: {type(error).__name__}: {one_line(str(error))}") from error


class CheckedEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self.name = embedder.name
        self._embedder = embedder

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with blaming("embedder"):
            return _unit_rows(np.asarray(self._embedder.embed_passages(texts), np.float32), len(texts))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with blaming("embedder"):
            return _unit_rows(np.asarray(self._embedder.embed_query(text), np.float32)[None], 1).ravel()


def _unit_rows(vectors: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    if vectors.ndim != 2 or len(vectors) != count:
        raise PartError(f"it returned an array of shape {vectors.shape} for {count} texts")
    lengths: NDArray[np.float32] = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths) & (lengths > 1e-6)).all():
        raise PartError("it returned a vector that is all zeros or not a number")
    return vectors / lengths
