"""An httpx transport whose connections are all made by one errand, and so lead to one place.

httpx has no option for a socket that was opened elsewhere, so this joins it to an httpcore pool
that has. Failures come out as httpcore's exceptions.
"""

import selectors
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpcore
import httpx

from stackroom.seal import porter
from stackroom.seal.errands import Errand

_SECONDS_KEPT_ALIVE = 3


class ErrandTransport(httpx.BaseTransport):
    def __init__(self, errand: Errand, uses_tls: bool) -> None:
        self._pool = httpcore.ConnectionPool(
            ssl_context=httpx.create_ssl_context() if uses_tls else None,
            max_connections=None,
            keepalive_expiry=_SECONDS_KEPT_ALIVE,
            network_backend=_ErrandNetwork(errand),
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        pool_request = httpcore.Request(
            request.method,
            httpcore.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path),
            headers=request.headers.raw,
            content=request.read(),
            extensions=request.extensions,
        )
        response = self._pool.handle_request(pool_request)
        return httpx.Response(
            response.status,
            headers=response.headers,
            stream=_ResponseBody(response),
            extensions=response.extensions,
        )

    def close(self) -> None:
        self._pool.close()


class _ResponseBody(httpx.SyncByteStream):
    def __init__(self, response: httpcore.Response) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        return self._response.iter_stream()

    def close(self) -> None:
        self._response.close()


class _ErrandNetwork(httpcore.NetworkBackend):
    def __init__(self, errand: Errand) -> None:
        self._errand = errand

    def connect_tcp(self, *_: Any, **__: Any) -> httpcore.NetworkStream:
        """Runs the errand. The host and port that the pool asks for are ignored."""
        connection = porter.run(self._errand)
        if connection is None:
            raise httpcore.ConnectError("no connection was handed over")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _SocketStream(connection)


class _SocketStream(httpcore.NetworkStream):
    """A connected socket, as the pool wants it. httpcore's own class for this is private."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _raising(httpcore.ReadTimeout, httpcore.ReadError):
            self._socket.settimeout(timeout)
            return self._socket.recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with _raising(httpcore.WriteTimeout, httpcore.WriteError):
            self._socket.settimeout(timeout)
            self._socket.sendall(buffer)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        # The TLS socket takes the connection over, and closes it if the handshake fails.
        with _raising(httpcore.ConnectTimeout, httpcore.ConnectError), self._socket:
            self._socket.settimeout(timeout)
            secured = ssl_context.wrap_socket(self._socket, server_hostname=server_hostname)
        return _SocketStream(secured)

    def get_extra_info(self, info: str) -> Any:
        """The pool asks "is_readable" of an idle connection, to see if the server has closed it."""
        if info != "is_readable":
            return None
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self._socket, selectors.EVENT_READ)
                return bool(selector.select(timeout=0))
        except (OSError, ValueError):  # it is closed on our side
            return True

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # which wakes a thread that waits in `read`
        self._socket.close()


@contextmanager
def _raising(on_timeout: type[Exception], on_failure: type[Exception]) -> Iterator[None]:
    """Turns a socket's errors into those that the pool knows."""
    try:
        yield
    except TimeoutError as error:
        raise on_timeout(error) from error
    except OSError as error:
        raise on_failure(error) from error
