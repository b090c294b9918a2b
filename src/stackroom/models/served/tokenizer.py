"""Counts tokens with llama-server's `/tokenize`."""

from stackroom.errors import PartError
from stackroom.models.served import replies
from stackroom.net.endpoint import Endpoint, EndpointError


class ServedTokenizer:
    def __init__(self, server: Endpoint, model: str | None) -> None:
        self.name = f"served-{model or server.name}"
        self._server = server
        self._model = model or replies.DEFAULT_MODEL

    def count(self, text: str) -> int:
        body = {"model": self._model, "content": text}
        try:
            reply = self._server.call("POST", "/tokenize", body, timeout=10)
            return len(reply["tokens"])
        except (EndpointError, TypeError, LookupError) as error:
            raise PartError(
                f"/tokenize failed ({error}); only llama-server has it, "
                "so try --tokenizer characters"
            ) from error

    def close(self) -> None:
        """Closes its connections to the server."""
        self._server.close()
