"""An embedder, a reranker and a tokenizer on a model server: llama-server, Ollama, LM Studio and their like."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.errors import PartError
from stackroom.models.model_cache import usual_prefixes
from stackroom.net.endpoint import Endpoint, EndpointError

_BATCH = 32
_PAUSES = (0.2, 1.0)  # before the second and the third try
_PASSING = (0, 408, 429, 500, 502, 503, 504)
_too_long = re.compile(r"too (large|long|many)|context|exceed|maximum|max_|tokens", re.I)
_CANARY = "A ship's library holds charts, logbooks, letters and recipes, each of them on its own numbered shelf."


def _is_too_long(error: EndpointError) -> bool:
    return error.status == 413 or (
        error.status in (400, 422, 500) and bool(_too_long.search(error.detail))
    )


def _in_order(items: Any, field: str, count: int) -> list[Any]:
    """Some servers answer 200 to any route, so nothing about a reply is taken on trust."""
    with suppress(TypeError, LookupError, AttributeError):
        by_index = {item.get("index", at): item[field] for at, item in enumerate(items)}
        if len(items) == count:
            return [by_index[at] for at in range(count)]
    raise PartError(f"its reply does not hold one {field} for each text")


class ServedEmbedder:
    def __init__(
        self,
        server: Endpoint,
        model: str | None,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        self._server = server
        self._model, identity = _identify(server, model)
        usual = usual_prefixes(self._model)
        self._query_prefix = usual[0] if query_prefix is None else query_prefix
        self._passage_prefix = usual[1] if passage_prefix is None else passage_prefix
        self.name = f"served-{locations.key(identity, self._query_prefix, self._passage_prefix)}"
        self._canary: NDArray[np.float32] | None = None
        self._checked = -math.inf

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        vectors = np.concatenate(
            [self._embed(self._passage_prefix, batch, patient=True) for batch in batches]
        )
        self._check_model(patient=True)
        return vectors

    def embed_query(self, text: str) -> NDArray[np.float32]:
        if time.monotonic() > self._checked + 10:
            self._check_model(patient=False)
        return self._embed(self._query_prefix, [text], patient=False).ravel()

    def _check_model(self, patient: bool) -> None:
        """A server can be started again with another model, and its replies would not say so."""
        vector, self._checked = self._request([_CANARY], patient).ravel(), -math.inf
        if np.count_nonzero(abs(vector) > 1e-4 * abs(vector).max()) < 3:
            raise PartError(
                "its vectors are nearly all zeros; check that its model is not a reranker"
            )
        vector /= np.linalg.norm(vector)
        known = self._canary = vector if self._canary is None else self._canary
        if known.shape != vector.shape or known @ vector < 0.98:
            raise PartError("the server's model has changed; restart Stackroom to use the new one")
        self._checked = time.monotonic()

    def _embed(self, prefix: str, texts: Sequence[str], patient: bool) -> NDArray[np.float32]:
        """One text that the server refuses fails a whole request, so the batch is halved, and at last the text."""
        try:
            return self._request([prefix + text for text in texts], patient)
        except EndpointError as error:
            whole: Any = texts if len(texts) > 1 else texts[0]
            if not _is_too_long(error):
                if not patient or error.status not in (400, 422, 500):
                    raise
                self._check_model(patient=False)  # if this passes, the fault is in the texts
            if (
                len(texts) == 1 and len(whole) < 16
            ):  # too little to matter, or to hold up every other file
                return self._request([_CANARY], patient) * np.float32(1e-3)
        middle = len(whole) // 2
        if len(texts) == 1:
            middle = whole.rfind(" ", middle * 3 // 4, middle) + 1 or middle
        halves = whole[:middle], whole[middle:]
        vectors = np.concatenate(
            [self._embed(prefix, half if len(texts) > 1 else [half], patient) for half in halves]
        )
        return vectors if len(texts) > 1 else vectors.mean(axis=0, keepdims=True)

    def _request(self, texts: list[str], patient: bool) -> NDArray[np.float32]:
        body, pauses = {"model": self._model, "input": texts}, list(_PAUSES if patient else ())
        while True:
            try:
                reply = self._server.call("POST", "/v1/embeddings", body, 120 if patient else 20)
                break
            except EndpointError as error:
                if (
                    not pauses
                    or error.status not in _PASSING
                    or (error.status != 429 and _is_too_long(error))
                ):
                    raise
                time.sleep(pauses.pop(0))
        rows = _in_order(isinstance(reply, dict) and reply.get("data"), "embedding", len(texts))
        with suppress(ValueError, TypeError):
            if (
                (vectors := np.array(rows, np.float32)).ndim == 2
                and vectors.size
                and np.isfinite(vectors).all()
            ):
                return vectors
        raise PartError(
            "its reply holds something other than vectors; check that its model is not a reranker"
        )


def _identify(server: Endpoint, model: str | None) -> tuple[str, object]:
    """The name to ask for, and what tells the model from others. A server with one model accepts any name."""
    listed: dict[str, Any] = {}
    try:
        listed = {
            str(entry["id"]): entry for entry in server.call("GET", "/v1/models", timeout=4)["data"]
        }
    except EndpointError as error:
        if error.status in (*_PASSING, 401):
            raise
    except (TypeError, LookupError):
        pass
    named = [name for name in (model, f"{model}:latest") if name in listed]  # as Ollama lists it
    real = next(iter(named or (listed if len(listed) == 1 else ())), None)
    if real:
        return model or real, real
    if listed and not model:
        raise PartError(
            f"the server has several models; pass one as --embedder: {', '.join(listed)[:200]}"
        )
    return model or "default", (server.name, model)


class ServedReranker:
    def __init__(self, server: Endpoint, model: str | None) -> None:
        self._server, self._model = server, model or "default"

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        body = {"model": self._model, "query": query, "documents": list(texts), "top_n": len(texts)}
        try:
            reply = self._server.call("POST", "/v1/rerank", body, 20)
        except EndpointError as error:
            if not _is_too_long(error) or (longest := max(map(len, [query, *texts]))) < 100:
                raise
            return self.rerank(query[: longest // 2], [text[: longest // 2] for text in texts])
        scores = _in_order(
            isinstance(reply, dict) and reply.get("results"), "relevance_score", len(texts)
        )
        if all(
            0 <= score <= 1 for score in scores
        ):  # llama-server gives logits, and most others probabilities
            return [math.log((score + 1e-5) / (1 - score + 1e-5)) for score in scores]
        return scores


class ServedTokenizer:
    def __init__(self, server: Endpoint, model: str | None) -> None:
        self._server, self._model = server, model or "default"
        self.name = f"served-{model or server.name}"

    def count(self, text: str) -> int:
        try:
            return len(
                self._server.call("POST", "/tokenize", {"model": self._model, "content": text}, 10)[
                    "tokens"
                ]
            )
        except (EndpointError, TypeError, LookupError) as error:
            raise PartError(
                f"/tokenize failed ({error}); only llama-server has it, so try --tokenizer characters"
            ) from error
