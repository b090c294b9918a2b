"""The tokenizers that run in this process. The window chunker measures text with one."""

import math
from collections.abc import Callable

from stackroom.models.encoder import Encoder

_CHARACTERS_IN_A_TOKEN = 4


class CharacterTokenizer:
    """Estimates the number of tokens from the number of characters."""

    name = "characters"

    def count(self, text: str) -> int:
        return math.ceil(len(text) / _CHARACTERS_IN_A_TOKEN)


class ModelTokenizer:
    """Counts with a model's own tokenizer."""

    def __init__(self, model: str, fetch: Callable[[], None]) -> None:
        """`fetch` is called before the first count, and must leave the model prepared."""
        self.name = model
        self._fetch = fetch
        self._encoder: Encoder | None = None

    def count(self, text: str) -> int:
        if self._encoder is None:
            self._fetch()
            self._encoder = Encoder(self.name, threads=1)
        return len(self._encoder.tokens(text))

    def close(self) -> None:
        """Unloads the tokenizer. A later count loads it again."""
        if self._encoder is not None:
            self._encoder.close()
