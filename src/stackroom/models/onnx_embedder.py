"""The default embedder: a BERT or ModernBERT model, in process, in int8."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.errors import PartError
from stackroom.models.encoder import Encoder
from stackroom.models.model_cache import GRAPH_VERSION


class OnnxEmbedder:
    def __init__(
        self,
        model: str,
        threads: int,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        self._encoder = Encoder(model, threads)
        spec = self._encoder.spec
        if spec.pooling == "score":
            raise PartError(
                f"{model} is a cross-encoder; pass it as --reranker, and choose another embedder"
            )
        self._query_prefix = spec.query_prefix if query_prefix is None else query_prefix
        self._passage_prefix = spec.passage_prefix if passage_prefix is None else passage_prefix
        recipe = (
            GRAPH_VERSION,
            spec.digest,
            spec.pooling,
            spec.max_tokens,
            self._query_prefix,
            self._passage_prefix,
        )
        self.name = f"int8-{locations.key(*recipe)}"

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        order = np.argsort(
            [-len(text) for text in texts]
        )  # longest first, so that the cores finish together
        vectors = self._encoder.on_all_cores(
            lambda n: self._embed(self._passage_prefix, texts[order[n]], 1), len(texts)
        )
        return np.stack(vectors)[np.argsort(order)]

    def embed_query(self, text: str) -> NDArray[np.float32]:
        # One core is left to the keyword search that runs meanwhile: the runtime's threads spin while they wait.
        return self._embed(self._query_prefix, text, min(max(self._encoder.threads - 1, 1), 4))

    def _embed(self, prefix: str, text: str, threads: int) -> NDArray[np.float32]:
        """A text over the model's limit is embedded in equal windows, which are averaged."""
        encoder = self._encoder
        first, *tokens, last = encoder.tokens(prefix + text, special=True)
        windows = np.array_split(
            tokens, math.ceil(len(tokens) / (encoder.spec.max_tokens - 2)) or 1
        )
        pool = np.max if encoder.spec.pooling == "max" else np.mean  # a CLS graph returns one row
        vectors = np.stack(
            [pool(encoder.run([first, *window, last], threads), axis=0) for window in windows]
        )
        vector: NDArray[np.float32] = (
            vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        ).sum(axis=0)
        return vector / np.linalg.norm(vector)
