"""Streamable HTTP at /mcp and SSE at /sse, on one port, behind one guard."""

import hmac
import socket
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

import uvicorn
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from stackroom import audit_log

_LARGEST_BODY = 256 * 1024


class Guard:
    """Host and Origin keep a web page from reaching the server through the user's browser, on any bind address."""

    def __init__(self, app: ASGIApp, token: str, hosts: Iterable[str]) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {
            "localhost",
            "127.0.0.1",
            "::1",
            *(host.lower().strip("[]") for host in hosts),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            audit_log.record(
                "refusal",
                cause=refusal[1],
                status=refusal[0],
                client=(scope.get("client") or [None])[0],
            )
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            await PlainTextResponse(refusal[1], refusal[0], challenge)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        hosts = self._hosts | {scope["server"][0]}  # the address at which this request arrived
        if _host_of(f"//{headers.get('host', '')}") not in hosts:
            return 421, "This host name is not allowed; add it with --allow-host."
        if "origin" in headers and _host_of(headers["origin"]) not in hosts:
            return 403, "This origin is not allowed; add its host with --allow-host."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            given.strip().encode("latin-1"), self._token
        ):
            return 401, "Send the server's token as `Authorization: Bearer TOKEN`."
        if (length := headers.get("content-length", "")).isdecimal() and int(
            length
        ) > _LARGEST_BODY:
            return 413, f"A request may have at most {_LARGEST_BODY} bytes."
        return None


def _host_of(url: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(url).hostname
    return None


def serve_http(
    server: MCPServer, listener: socket.socket, token: str, hosts: Iterable[str]
) -> None:
    # The SDK checks hosts only when bound to loopback, so the guard does it in its place.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(
        max_request_body_size=_LARGEST_BODY, transport_security=unchecked
    )
    app.router.routes += server.sse_app(
        max_request_body_size=_LARGEST_BODY, transport_security=unchecked
    ).routes
    config = uvicorn.Config(
        Guard(app, token, hosts),
        loop="asyncio",
        ws="none",
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])
