"""JSON over HTTP to one server, on connections that the porter makes."""

import base64
import json
import time
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from stackroom.errors import PartError
from stackroom.net.connection import Connection
from stackroom.printable import one_line
from stackroom.seal.errands import Errand

_SECONDS_KEPT_ALIVE = 3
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
    """One server, reached by one errand. Any thread may call it."""

    def __init__(
        self, url: str, errand: Errand, headers: dict[str, str] | None = None, name: str = ""
    ) -> None:
        """`name` is what messages call the server; by default, its URL without any password."""
        self._url = urlsplit(url.rstrip("/"))
        login, _, address = self._url.netloc.rpartition("@")
        self.name = name or self._url._replace(netloc=address).geturl()
        self._errand = errand
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        if login:
            encoded = base64.b64encode(unquote(login).encode()).decode()
            self._headers["Authorization"] = f"Basic {encoded}"
        self._idle: list[Connection] = []
        self._busy: set[Connection] = set()

    def call(self, method: str, path: str, body: object = None, timeout: float = 30) -> Any:
        """Sends `body` as JSON and returns the reply's JSON, or raises `EndpointError`."""
        data = None if body is None else json.dumps(body).encode()
        response, received = self._exchange(method, path, data, timeout)
        if not 200 <= response.status < 300:
            message = f"{self.name} answered {response.status} {one_line(response.reason, 40)}"
            advice = "; check the API key" if response.status in (401, 403) else ""
            detail = received[:_LONGEST_DETAIL].decode(errors="replace")
            raise EndpointError(message + advice, response.status, detail)
        try:
            return json.loads(received)
        except (ValueError, RecursionError):
            message = f"{self.name} answered with something other than JSON"
            raise EndpointError(message, response.status) from None

    def close(self) -> None:
        """Closes its connections, and so ends calls that wait on them. A later call reconnects."""
        idle, self._idle, busy, self._busy = self._idle, [], self._busy, set()
        for connection in idle:
            connection.close()
        for connection in list(busy):
            connection.interrupt()

    def _exchange(
        self, method: str, path: str, data: bytes | None, timeout: float, may_retry: bool = True
    ) -> tuple[HTTPResponse, bytearray]:
        connection, busy = self._connection(is_reused=may_retry), self._busy
        busy.add(connection)
        try:
            target = quote(self._url.path, safe="/%:@") + path
            reply = connection.exchange(method, target, data, self._headers, timeout)
        except (OSError, HTTPException, PartError, ValueError) as error:
            connection.close()
            if busy is not self._busy:  # not an EndpointError, which a caller would try again
                raise PartError(f"{self.name}: the connection was closed") from error
            if may_retry and isinstance(error, ConnectionError):  # as a kept one may just have been
                return self._exchange(method, path, data, timeout, may_retry=False)
            raise EndpointError(f"{self.name}: {_cause(error, timeout)}") from error
        finally:
            busy.discard(connection)
        self._idle.append(connection)
        return reply

    def _connection(self, is_reused: bool) -> Connection:
        with suppress(IndexError):  # there is no idle one left
            while is_reused:
                connection = self._idle.pop()
                if time.monotonic() < connection.used_at + _SECONDS_KEPT_ALIVE:
                    return connection
                connection.close()
        return Connection(self._url, self._errand)


def _cause(error: Exception, timeout: float) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {timeout:g} s"
    if isinstance(error, ConnectionError):
        return "the server disconnected"
    if isinstance(error, OSError | PartError):
        return str(error).rstrip(".")
    return "the request or its reply is not valid HTTP"  # the error's own text may quote the key


def openai_base(url: str) -> str:
    """An OpenAI-compatible server's URL, without the `/v1` or the route that people may add."""
    for ending in ("/", "/embeddings", "/rerank", "/chat/completions", "/v1"):
        url = url.removesuffix(ending)
    return url


def bearer(key: str | None) -> dict[str, str]:
    """The headers that carry an API key, if there is one."""
    return {"Authorization": f"Bearer {key}"} if key else {}
