"""The in-process reranker: a BERT cross-encoder, on the same int8 graph as the embedder."""

from collections.abc import Sequence

import numpy as np

from stackroom.errors import PartError
from stackroom.models.encoder import Encoder

_QUERY_TOKENS, _PAIR_TOKENS = 64, 384  # these bound the time that a search can spend here


class CrossEncoder:
    def __init__(self, model: str, threads: int) -> None:
        self._encoder = Encoder(model, threads)
        if self._encoder.spec.pooling != "score":
            raise PartError(
                f"{model} is no cross-encoder; pass it as --embedder, and choose another reranker"
            )

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        encoder, head = self._encoder, self._encoder.extras
        first, *words, separator = encoder.tokens(query, special=True)
        asked = [first, *words[:_QUERY_TOKENS], separator]
        room = min(_PAIR_TOKENS, encoder.spec.max_tokens) - len(asked) - 1

        def logit(number: int) -> float:
            pair = [*asked, *encoder.tokens(texts[number])[:room], separator]
            hidden = encoder.run(pair, second_segment=len(asked))[0]
            pooled = np.tanh(head["pooler.dense.weight"] @ hidden + head["pooler.dense.bias"])
            return float((head["classifier.weight"] @ pooled + head["classifier.bias"])[0])

        return encoder.on_all_cores(logit, len(texts))
