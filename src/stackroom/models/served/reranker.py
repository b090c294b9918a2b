"""A reranker on a server that has `/v1/rerank`."""

import math
from collections.abc import Sequence

from stackroom.models.served import replies
from stackroom.net.endpoint import Endpoint, EndpointError

_SHORTEST_TEXT_TO_CUT = 100
_MARGIN = 1e-5  # keeps the logits of the probabilities 0 and 1 finite


class ServedReranker:
    def __init__(self, server: Endpoint, model: str | None) -> None:
        self._server = server
        self._model = model or replies.DEFAULT_MODEL

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text. If the server finds any too long, the longest are cut by half."""
        body = {"model": self._model, "query": query, "documents": list(texts), "top_n": len(texts)}
        try:
            reply = self._server.call("POST", "/v1/rerank", body, timeout=20)
        except EndpointError as error:
            longest = max(len(text) for text in (query, *texts))
            if not replies.is_too_long(error) or longest < _SHORTEST_TEXT_TO_CUT:
                raise
            limit = longest // 2
            return self.rerank(query[:limit], [text[:limit] for text in texts])

        scores = replies.one_for_each_text(reply, "results", "relevance_score", len(texts))
        # llama-server gives logits, and most other servers give probabilities.
        are_probabilities = all(0 <= score <= 1 for score in scores)
        return [_logit(score) for score in scores] if are_probabilities else scores


def _logit(probability: float) -> float:
    return math.log((probability + _MARGIN) / (1 - probability + _MARGIN))
