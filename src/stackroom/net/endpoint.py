"""JSON over HTTP to one server, on connections that the porter makes."""

from __future__ import annotations

import json
import threading
from typing import TYPE_CHECKING, Any

from stackroom.errors import PartError
from stackroom.printable import one_line
from stackroom.seal.errands import Errand

if TYPE_CHECKING:  # loaded on first use, so that only those who have a server wait for httpx
    from stackroom.net.client import Client, Reply

TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)  # the server may be busy for a moment
_LONGEST_DETAIL = 2000


class EndpointError(PartError):
    """A request to a server failed.

    `status` is the HTTP status, or None if no reply came. `detail` is the server's own text. It is
    kept out of the message because it may quote what was sent.
    """

    def __init__(self, message: str, status: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail


class Endpoint:
    """One server, reached by one errand. No proxy is used and no redirect is followed."""

    def __init__(
        self,
        url: str,
        errand: Errand,
        headers: dict[str, str] | None = None,
        name: str | None = None,
    ) -> None:
        """`name` is what messages call the server; by default, its URL."""
        from stackroom.net.client import without_password

        self.name = name or without_password(url)
        self._url = url
        self._errand = errand
        self._headers = headers
        self._client: Client | None = None
        self._lock = threading.Lock()

    def call(self, method: str, path: str, body: object = None, timeout: float = 30) -> Any:
        """Sends `body` as JSON and returns the reply's JSON, or raises `EndpointError`."""
        client = self._open_client()
        try:
            reply = client.request(method, path, body, timeout)
        except PartError as error:
            if client.is_closed:  # not an EndpointError, which a caller would try again
                raise PartError(f"{self.name}: the connection was closed") from error
            cause = str(error).rstrip(".")
            raise EndpointError(f"{self.name}: {cause}") from error
        if not 200 <= reply.status < 300:
            raise self._refusal(reply)
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            message = f"{self.name} answered with something other than JSON"
            raise EndpointError(message, reply.status) from None

    def close(self) -> None:
        """Closes its connections, and so ends calls that wait on them. A later call reconnects."""
        with self._lock:
            if self._client is not None:
                self._client.close()
            self._client = None

    def _open_client(self) -> Client:
        from stackroom.net.client import Client

        with self._lock:
            if self._client is None:
                self._client = Client(self._url, self._errand, self._headers)
            return self._client

    def _refusal(self, reply: Reply) -> EndpointError:
        message = f"{self.name} answered {reply.status} {one_line(reply.reason, 40)}"
        if reply.status in (401, 403):
            message += "; check the API key"
        detail = reply.body[:_LONGEST_DETAIL].decode(errors="replace")
        return EndpointError(message, reply.status, detail)


def openai_base(url: str) -> str:
    """An OpenAI-compatible server's URL, without the `/v1` or the route that people may add."""
    for ending in ("/", "/embeddings", "/rerank", "/chat/completions", "/v1"):
        url = url.removesuffix(ending)
    return url


def bearer(key: str | None) -> dict[str, str]:
    """The headers that carry an API key, if there is one."""
    return {"Authorization": f"Bearer {key}"} if key else {}
