"""Serves Streamable HTTP at /mcp and SSE at /sse, on one port and behind one guard."""

import hmac
import socket
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stackroom.system import audit_log

_LARGEST_BODY = 256 * 1024
_LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}


class _Refusal(NamedTuple):
    status: int
    message: str
    headers: dict[str, str] | None = None


_FOREIGN_HOST = _Refusal(421, "This host name is not allowed; add it with --allow-host.")
_FOREIGN_ORIGIN = _Refusal(403, "This origin is not allowed; add its host with --allow-host.")
_NO_TOKEN = _Refusal(
    401, "Send the server's token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
)
_TOO_LARGE = _Refusal(413, f"A request may have at most {_LARGEST_BODY} bytes.")


class Guard:
    """ASGI middleware that checks each request's Host, Origin, token and size.

    Host and Origin keep a web page from reaching the server through the user's browser.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str]) -> None:
        """`hosts` are the names, besides those of loopback, by which clients may reach it."""
        self._app = app
        self._token = token.encode()
        self._hosts = _LOOPBACK_HOSTS | {host.lower().strip("[]") for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] != "lifespan"
        refusal = self._refusal(scope) if is_request else None
        if refusal is None:
            await self._app(scope, receive, send)
            return
        client = scope.get("client")
        address = client[0] if client else None
        audit_log.record("refusal", cause=refusal.message, status=refusal.status, client=address)
        response = PlainTextResponse(refusal.message, refusal.status, refusal.headers)
        await response(scope, receive, send)

    def _refusal(self, scope: Scope) -> _Refusal | None:
        """Why the request is refused, or None if it may pass."""
        headers = Headers(scope=scope)
        address_of_arrival = scope["server"][0]
        allowed_hosts = self._hosts | {address_of_arrival}
        if _host_of("//" + headers.get("host", "")) not in allowed_hosts:
            return _FOREIGN_HOST
        if "origin" in headers and _host_of(headers["origin"]) not in allowed_hosts:
            return _FOREIGN_ORIGIN
        if not self._has_token(headers):
            return _NO_TOKEN
        # A body that does not declare its length is cut off by the SDK, at the same size.
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > _LARGEST_BODY:
            return _TOO_LARGE
        return None

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        given_token = credentials.strip().encode("latin-1")
        return scheme.lower() == "bearer" and hmac.compare_digest(given_token, self._token)


def _host_of(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def serve_http(
    server: MCPServer, listener: socket.socket, token: str, hosts: Iterable[str]
) -> None:
    """Serves on a socket that is already listening, until the process is told to stop."""
    # The SDK checks hosts only when it is bound to loopback. The guard does it on every address.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(
        max_request_body_size=_LARGEST_BODY, transport_security=unchecked
    )
    sse_app = server.sse_app(max_request_body_size=_LARGEST_BODY, transport_security=unchecked)
    app.router.routes += sse_app.routes
    config = uvicorn.Config(
        Guard(app, token, hosts),
        loop="asyncio",
        ws="none",
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])
