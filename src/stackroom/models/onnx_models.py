"""The parts that run a prepared model: embedder, reranker and tokenizer."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.models.encoder import Encoder
from stackroom.models.spec import GRAPH_VERSION, Prefixes, PreparedModel
from stackroom.system import locations
from stackroom.system.threads import release_free_memory

_MOST_THREADS_FOR_A_QUERY = 4
# These bound the time that a search can spend here.
_MOST_QUERY_TOKENS = 64
_MOST_PAIR_TOKENS = 384
_CHARACTERS_IN_A_TOKEN = 4


class OnnxEmbedder:
    def __init__(
        self,
        model: PreparedModel,
        threads: int,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        """A prefix of None means the model's own."""
        self._encoder = Encoder(model, threads)
        spec = self._encoder.spec
        if spec.is_cross_encoder:
            raise PartError(
                f"{spec.model} is a cross-encoder; "
                "pass it as --reranker, and choose another embedder"
            )
        own_prefixes = Prefixes(spec.query_prefix, spec.passage_prefix)
        self._prefixes = own_prefixes.overridden(query_prefix, passage_prefix)
        key = locations.key(
            GRAPH_VERSION, spec.digest, spec.pooling, spec.max_tokens, *self._prefixes
        )
        self.name = f"int8-{key}"

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The longest go first, so that the cores finish together.
        order = np.argsort([-len(text) for text in texts])
        longest_first = [self._prefixes.passage + texts[index] for index in order]
        vectors = self._encoder.on_all_cores(self._embed, longest_first)
        release_free_memory()
        original_order = np.argsort(order)
        return np.stack(vectors)[original_order]

    def embed_query(self, text: str) -> NDArray[np.float32]:
        # The runtime's threads spin while they wait, so one core is left to the keyword search
        # that runs meanwhile.
        spare_threads = max(self._encoder.threads - 1, 1)
        threads = min(spare_threads, _MOST_THREADS_FOR_A_QUERY)
        return self._embed(self._prefixes.query + text, threads)

    def _embed(self, text: str, threads: int = 1) -> NDArray[np.float32]:
        """One unit vector. A text over the model's limit gets the mean of its equal windows."""
        start, *tokens, end = self._encoder.tokens(text, special=True)
        room = self._encoder.spec.max_tokens - 2
        window_count = max(math.ceil(len(tokens) / room), 1)
        windows = np.array_split(tokens, window_count)
        vectors = np.stack([self._pooled([start, *window, end], threads) for window in windows])
        unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        total: NDArray[np.float32] = unit_vectors.sum(axis=0)
        return total / np.linalg.norm(total)

    def _pooled(self, tokens: list[int], threads: int) -> NDArray[np.float32]:
        rows = self._encoder.run(tokens, threads)
        # A graph for CLS pooling returns a single row, so the mean serves for that too.
        pool = np.max if self._encoder.spec.pooling == "max" else np.mean
        vector: NDArray[np.float32] = pool(rows, axis=0)
        return vector


class CrossEncoder:
    def __init__(self, model: PreparedModel, threads: int) -> None:
        self._encoder = Encoder(model, threads)
        if not model.spec.is_cross_encoder:
            raise PartError(
                f"{model.spec.model} is no cross-encoder; "
                "pass it as --embedder, and choose another reranker"
            )

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        start, *words, separator = self._encoder.tokens(query, special=True)
        query_tokens = [start, *words[:_MOST_QUERY_TOKENS], separator]
        return self._encoder.on_all_cores(partial(self._logit, query_tokens), texts)

    def _logit(self, query_tokens: list[int], text: str) -> float:
        """Scores the pair `[CLS] query [SEP] text [SEP]`, with the text cut to fit."""
        encoder = self._encoder
        separator = query_tokens[-1]
        room = min(_MOST_PAIR_TOKENS, encoder.spec.max_tokens) - len(query_tokens) - 1
        pair = [*query_tokens, *encoder.tokens(text)[:room], separator]
        first_token = encoder.run(pair, second_segment=len(query_tokens))[0]

        # BERT's pooler and classifier are so small that they are not part of the graph.
        head = encoder.extras
        pooled = np.tanh(head["pooler.dense.weight"] @ first_token + head["pooler.dense.bias"])
        logits = head["classifier.weight"] @ pooled + head["classifier.bias"]
        return float(logits[0])


class CharacterTokenizer:
    """Estimates the number of tokens from the number of characters."""

    name = "characters"

    def count(self, text: str) -> int:
        return math.ceil(len(text) / _CHARACTERS_IN_A_TOKEN)


class ModelTokenizer:
    """Counts with a model's own tokenizer."""

    def __init__(self, model: str, fetch: Callable[[], PreparedModel]) -> None:
        """`fetch` is called before the first count."""
        self.name = model
        self._fetch = fetch
        self._encoder: Encoder | None = None

    def count(self, text: str) -> int:
        encoder = self._encoder = self._encoder or Encoder(self._fetch(), threads=1)
        return len(encoder.tokens(text))

    def unload(self) -> None:
        """A later count loads it again."""
        self._encoder = None
