"""Counts tokens with llama-server's `/tokenize`, which Ollama does not have."""

from http import HTTPStatus

from stackroom.errors import PartError
from stackroom.models.onnx_models import CharacterTokenizer
from stackroom.models.served import replies
from stackroom.net.endpoint import Endpoint, EndpointError


class ServedTokenizer:
    def __init__(self, server: Endpoint, model: str | None, may_estimate: bool = False) -> None:
        """With `may_estimate`, characters are counted where the server lacks the route."""
        self.name = f"served-{model or server.name}"
        self._server = server
        self._model = model or replies.DEFAULT_MODEL
        self._may_estimate = may_estimate
        self._estimator: CharacterTokenizer | None = None

    def count(self, text: str) -> int:
        if self._estimator:
            return self._estimator.count(text)
        body = {"model": self._model, "content": text}
        try:
            reply = self._server.call("POST", "/tokenize", body, timeout=10)
            return len(reply["tokens"])
        except (EndpointError, TypeError, LookupError) as error:
            if self._may_estimate and getattr(error, "status", None) == HTTPStatus.NOT_FOUND:
                self._estimator = CharacterTokenizer()
                return self._estimator.count(text)
            raise PartError(
                f"/tokenize failed ({error}); only llama-server has it, "
                "so try --tokenizer characters"
            ) from error
