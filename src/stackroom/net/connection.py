"""One HTTP connection. An errand makes its socket, so it can lead to only one place."""

import os
import socket
import ssl
import time
from contextlib import suppress
from functools import cache
from http.client import HTTPS_PORT, HTTPConnection, HTTPResponse
from urllib.parse import SplitResult

import certifi

from stackroom.seal import porter
from stackroom.seal.errands import Errand

_LARGEST_REPLY = 200_000_000


class Connection(HTTPConnection):
    """It uses no proxy and follows no redirect."""

    def __init__(self, url: SplitResult, errand: Errand) -> None:
        self._uses_tls = url.scheme == "https"
        self.default_port = HTTPS_PORT if self._uses_tls else self.default_port
        super().__init__(url.hostname or "", url.port or self.default_port)
        self.used_at = time.monotonic()
        self._errand = errand

    def connect(self) -> None:
        self.sock = porter.run(self._errand)
        assert self.sock
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sock.settimeout(self.timeout)
        if self._uses_tls:
            tls = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
            self.sock = tls.wrap_socket(self.sock, server_hostname=self.host)

    def exchange(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float
    ) -> tuple[HTTPResponse, bytearray]:
        """Makes a request, and reads its whole reply within limits of time and size."""
        self.timeout, deadline = timeout, time.monotonic() + timeout
        if self.sock is None:
            self.connect()
        self.sock.settimeout(timeout)
        with suppress(ConnectionError):  # a server may answer and hang up before all is sent
            self.request(method, path, body, headers)
        received = bytearray()
        with self.getresponse() as response:
            while piece := response.read1():
                received += piece
                if len(received) > _LARGEST_REPLY or time.monotonic() > deadline:
                    raise TimeoutError
            if response.length:  # so much was promised, and is still missing
                raise ConnectionResetError
        self.used_at = time.monotonic()
        return response, received

    def interrupt(self) -> None:
        """Wakes a thread that waits for a reply."""
        with suppress(OSError, AttributeError):  # it may have no socket by now
            self.sock.shutdown(socket.SHUT_RDWR)


@cache
def _tls(certificates: str | None, folder: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=certificates or certifi.where(), capath=folder)
