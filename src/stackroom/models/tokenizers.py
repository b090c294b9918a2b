"""The tokenizers that run in process. The window chunker measures text with one."""

import math
from collections.abc import Callable
from functools import cached_property

from stackroom.models.encoder import Encoder


class CharacterTokenizer:
    name = "characters"

    def count(self, text: str) -> int:
        return math.ceil(len(text) / 4)


class ModelTokenizer:
    def __init__(self, model: str, fetch: Callable[[], None]) -> None:
        self.name, self._fetch = model, fetch

    @cached_property
    def _encoder(self) -> Encoder:
        self._fetch()
        return Encoder(self.name, 1)

    def count(self, text: str) -> int:
        return len(self._encoder.tokens(text))
