"""An embedder on a server that has OpenAI's `/v1/embeddings`."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from stackroom.errors import PartError
from stackroom.models.model_cache import usual_prefixes
from stackroom.models.served import replies
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.system import locations

_TEXTS_IN_A_BATCH = 32
_SHORTEST_TEXT_TO_SPLIT = 16
_IDLE_SECONDS = 240
_ollama_name = re.compile(r"[\w./-]+:[\w.-]+")  # it lists each model with a tag, as in NAME:latest

# This sentence is embedded now and then. If its vector changes, so has the server's model.
_PROBE = (
    "A ship's library holds charts, logbooks, letters and recipes, "
    "each of them on its own numbered shelf."
)
_SECONDS_BETWEEN_PROBES = 10
_LEAST_COSINE_OF_THE_SAME_MODEL = 0.98


class _Patience(NamedTuple):
    """How much trouble to take over a request."""

    tries: int
    timeout: float
    splits_refused_texts: bool  # and not only those that are too long


_FOR_INDEXING = _Patience(tries=3, timeout=120, splits_refused_texts=True)
_FOR_A_SEARCH = _Patience(tries=1, timeout=20, splits_refused_texts=False)


class ServedEmbedder:
    def __init__(
        self,
        server: Endpoint,
        model: str | None,
        query_prefix: str | None = None,
        passage_prefix: str | None = None,
    ) -> None:
        """Without a `model`, the server must have just one. It is asked for its list at once."""
        self._server = server
        self._model, identity = _identify(server, model)
        self._prefixes = usual_prefixes(self._model).overridden(query_prefix, passage_prefix)
        self.name = f"served-{locations.key(identity, *self._prefixes)}"
        self._first_probe: NDArray[np.float32] | None = None
        self._probe_passed_at: float | None = None
        self._is_on_ollama = isinstance(identity, str) and bool(_ollama_name.fullmatch(identity))
        self._is_embedding_passages = False
        self._answered_at = time.monotonic()

    def may_be_loading(self) -> bool:
        """Whether a slow answer could mean that the server is loading the model.

        Ollama loads a model only when it is asked for, and unloads an idle one. LM Studio does the
        same after a longer pause. A server that is at work on our passages is just busy.
        """
        has_been_idle = time.monotonic() > self._answered_at + _IDLE_SECONDS
        return (self._is_on_ollama or has_been_idle) and not self._is_embedding_passages

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = []
        self._is_embedding_passages = True
        try:
            for start in range(0, len(texts), _TEXTS_IN_A_BATCH):
                batch = texts[start : start + _TEXTS_IN_A_BATCH]
                vectors.append(self._embed(self._prefixes.passage, batch, _FOR_INDEXING))
        finally:
            self._is_embedding_passages = False
        joined = np.concatenate(vectors)
        self._check_model(_FOR_INDEXING)  # afterwards, so that no other model's vectors get stored
        return joined

    def embed_query(self, text: str) -> NDArray[np.float32]:
        passed_at = self._probe_passed_at
        if passed_at is None or time.monotonic() > passed_at + _SECONDS_BETWEEN_PROBES:
            self._check_model(_FOR_A_SEARCH)
        return self._embed(self._prefixes.query, [text], _FOR_A_SEARCH).ravel()

    def _check_model(self, patience: _Patience) -> None:
        """Raises `PartError` unless the server still runs the embedder that it ran at first.

        A server can be started again with another model, and its replies would not say so.
        """
        probe = self._request([_PROBE], patience).ravel()
        self._probe_passed_at = None
        sizes = abs(probe)
        if np.count_nonzero(sizes > 1e-4 * sizes.max()) < 3:
            raise PartError(
                "its vectors are nearly all zeros; check that its model is not a reranker"
            )
        probe /= np.linalg.norm(probe)
        if self._first_probe is None:
            self._first_probe = probe
        first = self._first_probe
        if first.shape != probe.shape or first @ probe < _LEAST_COSINE_OF_THE_SAME_MODEL:
            raise PartError("the server's model has changed; restart Stackroom to use the new one")
        self._probe_passed_at = time.monotonic()

    def _embed(self, prefix: str, texts: Sequence[str], patience: _Patience) -> NDArray[np.float32]:
        """A row for each text.

        One text that the server refuses fails the whole request. So a refused batch is halved,
        down to single texts, and then the text itself is halved.
        """
        try:
            return self._request([prefix + text for text in texts], patience)
        except EndpointError as error:
            if not self._is_the_fault_of_the_texts(error, patience):
                raise
        if len(texts) == 1:
            return self._embed_in_halves(prefix, texts[0], patience)
        middle = len(texts) // 2
        halves = (texts[:middle], texts[middle:])
        return np.concatenate([self._embed(prefix, half, patience) for half in halves])

    def _is_the_fault_of_the_texts(self, error: EndpointError, patience: _Patience) -> bool:
        if replies.is_too_long(error):
            return True
        if patience.splits_refused_texts and replies.may_be_bad_input(error):
            self._check_model(_FOR_A_SEARCH)  # which raises if the server takes no text at all
            return True
        return False

    def _embed_in_halves(self, prefix: str, text: str, patience: _Patience) -> NDArray[np.float32]:
        """One row: the mean of the vectors of the text's two halves."""
        if len(text) < _SHORTEST_TEXT_TO_SPLIT:
            # So little text must not hold up every other file. It gets a stand-in, which is scaled
            # down so that it hardly counts in a mean.
            return self._request([_PROBE], patience) * np.float32(1e-3)
        middle = _word_break_near_the_middle(text)
        halves = (text[:middle], text[middle:])
        vectors = np.concatenate([self._embed(prefix, [half], patience) for half in halves])
        mean: NDArray[np.float32] = vectors.mean(axis=0, keepdims=True)
        return mean

    def _request(self, texts: list[str], patience: _Patience) -> NDArray[np.float32]:
        retrying = Retrying(
            retry=retry_if_exception(_is_worth_another_try),
            stop=stop_after_attempt(patience.tries),
            wait=wait_chain(wait_fixed(0.2), wait_fixed(1)),
            reraise=True,
        )
        body = {"model": self._model, "input": texts}
        reply = retrying(self._server.call, "POST", "/v1/embeddings", body, patience.timeout)
        self._answered_at = time.monotonic()
        rows = replies.one_for_each_text(reply, "data", "embedding", len(texts))
        return _as_vectors(rows)


def _is_worth_another_try(error: BaseException) -> bool:
    if not isinstance(error, EndpointError):
        return False
    return replies.is_temporary(error) and not replies.is_too_long(error)


def _as_vectors(rows: list[Any]) -> NDArray[np.float32]:
    with suppress(ValueError, TypeError):
        vectors = np.array(rows, np.float32)
        if vectors.ndim == 2 and vectors.size > 0 and np.isfinite(vectors).all():
            return vectors
    raise PartError(
        "its reply holds something other than vectors; check that its model is not a reranker"
    )


def _word_break_near_the_middle(text: str) -> int:
    middle = len(text) // 2
    space = text.rfind(" ", middle * 3 // 4, middle)
    return middle if space == -1 else space + 1


def _identify(server: Endpoint, model: str | None) -> tuple[str, object]:
    """The name by which to ask for the model, and the identity under which its vectors are filed.

    A server with one model accepts any name, so the identity is the name that the server lists.
    """
    listed = listed_models(server)
    for spelling in (model, f"{model}:latest"):  # the second is how Ollama lists it
        if spelling in listed:
            return model or spelling, spelling
    if len(listed) == 1 and listed[0]:
        return model or listed[0], listed[0]
    if listed and not model:
        choices = ", ".join(listed)[:200]
        raise PartError(f"the server has several models; pass one as --embedder: {choices}")
    return model or replies.DEFAULT_MODEL, (server.name, model)


def listed_models(server: Endpoint) -> list[str]:
    """The names that the server lists, if it has such a list."""
    try:
        reply = server.call("GET", "/v1/models", timeout=4)
        return list(dict.fromkeys(str(entry["id"]) for entry in reply["data"]))
    except EndpointError as error:
        # A list that only fails for now must not be taken for none: the identity would differ.
        if replies.is_temporary(error) or error.status == 401:
            raise
        return []
    except (TypeError, LookupError):
        return []
