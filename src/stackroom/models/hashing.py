"""An embedder that needs no model: it hashes words and their beginnings, so it matches wording, not meaning."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_word = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_\u3040-\u9fff\uac00-\ud7af]{2,}")


@lru_cache(maxsize=100_000)
def _hashes(word: str) -> bytes:
    """The word and its first five letters, each with a weight. Short words are mostly common ones, and count less."""
    weight = min(len(word.encode()), 7)
    return np.array(
        [zlib.crc32(word.encode()), weight, zlib.crc32(word[:5].encode(), 1), weight], np.uint32
    ).tobytes()


class HashingEmbedder:
    def __init__(self, dimensions: int = 512) -> None:
        self.name = f"hashing-1-{dimensions}"
        self._dimensions = dimensions

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self.embed_query(text) for text in texts])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        words = set(_word.findall(text.casefold()))
        hashes, weights = np.frombuffer(b"".join(map(_hashes, words)), np.uint32).reshape(-1, 2).T
        signed = np.where(hashes >> 31, -1.0, 1.0) * weights
        vector = np.bincount(hashes % self._dimensions, signed, self._dimensions).astype(np.float32)
        if not vector.any():
            vector[0] = 1
        return vector / np.linalg.norm(vector)
