"""The in-process reranker: a BERT cross-encoder, which reads the query and a passage together."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stackroom.errors import PartError
from stackroom.models.encoder import Encoder

# These bound the time that a search can spend here.
_MOST_QUERY_TOKENS = 64
_MOST_PAIR_TOKENS = 384


class CrossEncoder:
    def __init__(self, model: str, threads: int) -> None:
        self._encoder = Encoder(model, threads)
        if not self._encoder.spec.is_cross_encoder:
            raise PartError(
                f"{model} is no cross-encoder; pass it as --embedder, and choose another reranker"
            )

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        start, *words, separator = self._encoder.tokens(query, special=True)
        query_tokens = [start, *words[:_MOST_QUERY_TOKENS], separator]
        return self._encoder.on_all_cores(partial(self._logit, query_tokens), texts)

    def close(self) -> None:
        """Unloads the model. A later call loads it again."""
        self._encoder.close()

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
