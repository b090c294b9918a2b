"""An embedder that needs no model. It hashes words, so it matches wording and not meaning."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# A word is one Chinese, Japanese or Korean character, or else two or more letters or digits.
_CJK = r"\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]{{2,}}")
_STEM_LETTERS = 5
_GREATEST_WEIGHT = 7


class HashingEmbedder:
    def __init__(self, dimensions: int = 512) -> None:
        self.name = f"hashing-1-{dimensions}"
        self._dimensions = dimensions

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self.embed_query(text) for text in texts])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """Adds up the text's features. A feature's hash picks its dimension and its sign."""
        words = set(_WORD.findall(text.casefold()))
        packed = b"".join(map(_features, words))
        hashes, weights = np.frombuffer(packed, np.uint32).reshape(-1, 2).T
        signs = np.where(hashes >> 31, -1.0, 1.0)
        sums = np.bincount(hashes % self._dimensions, signs * weights, minlength=self._dimensions)
        vector = sums.astype(np.float32)
        if not vector.any():  # a text with no words still needs a direction
            vector[0] = 1
        return vector / np.linalg.norm(vector)


@lru_cache(maxsize=50_000)
def _features(word: str) -> bytes:
    """Two pairs of a hash and a weight: for the word, and for its first letters as a rough stem.

    They are packed as bytes, which are quick to join.
    """
    weight = min(len(word.encode()), _GREATEST_WEIGHT)  # short words are mostly common ones
    word_hash = zlib.crc32(word.encode())
    stem_hash = zlib.crc32(word[:_STEM_LETTERS].encode(), 1)
    return np.array([word_hash, weight, stem_hash, weight], np.uint32).tobytes()
