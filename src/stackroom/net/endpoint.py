"""JSON over HTTP to one endpoint, on connections that the porter makes. No proxy is used and no redirect followed."""

import json
import socket
import time
from typing import Any

from stackroom.errors import PartError
from stackroom.printable import one_line
from stackroom.seal import porter
from stackroom.seal.porter import Errand

_LARGEST_REPLY = 200_000_000


class EndpointError(PartError):
    """`status` is the HTTP status, or 0 if no reply came. `detail` is the server's own text, which may quote ours."""

    def __init__(self, message: str, status: int = 0, detail: str = "") -> None:
        super().__init__(message)
        self.status, self.detail = status, detail


def openai_base(url: str) -> str:
    """People give such a server's address with and without `/v1`, and sometimes with the route."""
    for ending in ("/", "/embeddings", "/rerank", "/chat/completions", "/v1"):
        url = url.removesuffix(ending)
    return url


class Endpoint:
    def __init__(
        self, url: str, errand: Errand, headers: dict[str, str] | None = None, name: str = ""
    ) -> None:
        import httpcore
        import httpx
        from httpcore._backends.sync import SyncStream

        class ThroughPorter(httpcore.NetworkBackend):
            def connect_tcp(self, *_: Any, **__: Any) -> httpcore.NetworkStream:
                connection = porter.run(errand)
                assert connection
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return SyncStream(connection)

        transport = httpx.HTTPTransport(
            verify=False
        )  # its pool, and so this setting, is replaced on the next line
        transport._pool = httpcore.ConnectionPool(
            httpx.create_ssl_context() if url.startswith("https") else None,
            max_connections=None,
            keepalive_expiry=3,
            network_backend=ThroughPorter(),
        )
        self._client = httpx.Client(
            base_url=url, headers=headers, transport=transport, trust_env=False
        )
        self.name = name or str(self._client.base_url.copy_with(userinfo=b"")).rstrip("/")

    def call(self, method: str, path: str, body: object = None, timeout: float = 30) -> Any:
        import httpx

        def exchange() -> tuple[httpx.Response, bytearray]:
            data = bytearray()
            with self._client.stream(method, path, json=body, timeout=timeout) as response:
                for piece in response.iter_bytes():
                    data += piece
                    if len(data) > _LARGEST_REPLY or time.monotonic() > deadline:
                        raise httpx.ReadTimeout("the reply does not end")
            return response, data

        deadline = time.monotonic() + timeout
        try:
            try:
                response, data = exchange()
            except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
                response, data = (
                    exchange()
                )  # a server may close a kept connection just as it is used again
        except (httpx.HTTPError, PartError) as error:
            cause = (
                f"no answer in {timeout:g} s"
                if isinstance(error, httpx.TimeoutException)
                else str(error).rstrip(".")
            )
            raise EndpointError(f"{self.name}: {cause}") from error
        if not response.is_success:
            advice = "; check the API key" if response.status_code in (401, 403) else ""
            message = f"{self.name} answered {response.status_code} {one_line(response.reason_phrase, 40)}{advice}"
            raise EndpointError(message, response.status_code, data[:2000].decode(errors="replace"))
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            raise EndpointError(
                f"{self.name} answered with something other than JSON", response.status_code
            ) from None


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}
