"""An errand is one job that needs the network: fetching a model, or connecting to an endpoint.

It is written down as a function's name and all of its arguments, so that the full list can be
fixed before the seal is set. Nothing that the sealed process learns later can get into one.
"""

import ipaddress
import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from stackroom.errors import PartError

_SECONDS_TO_CONNECT = 3


class ErrandStoppedError(PartError):
    """The caller gave up on an errand, which has therefore not failed."""

    def __init__(self) -> None:
        super().__init__("it was stopped before it was done")


class Errand(NamedTuple):
    """A call of a function that returns either nothing or a connected socket."""

    module: str
    function: str
    arguments: tuple[Any, ...]
    seconds_paused_after_failure: float | None = None

    @classmethod
    def from_json(cls, text: str) -> "Errand":
        module, function, arguments, pause = json.loads(text)
        return cls(module, function, tuple(arguments), pause)

    def to_json(self) -> str:
        return json.dumps(self)

    def perform(self) -> socket.socket | None:
        """Makes the call, in this process. Raises `PartError` if it fails."""
        function = getattr(import_module(self.module), self.function)
        try:
            connection: socket.socket | None = function(*self.arguments)
        except OSError as error:
            raise PartError(error.strerror or str(error)) from error
        return connection


class _Failure(NamedTuple):
    message: str
    paused_until: float


_failures: dict[Errand, _Failure] = {}


@contextmanager
def pausing_after_failure(errand: Errand) -> Iterator[None]:
    """Wraps one try of an errand. While the errand is paused, its last error is raised at once.

    Background work asks for a missing model again and again, and a hub that has just failed should
    be left alone. A retry library does not fit: it would sleep, where the caller must go on.
    """
    failure = _failures.get(errand)
    if failure and time.monotonic() < failure.paused_until:
        raise PartError(failure.message)
    try:
        yield
    except ErrandStoppedError:
        raise
    except PartError as error:
        pause = errand.seconds_paused_after_failure
        if pause is not None:
            _failures[errand] = _Failure(str(error), time.monotonic() + pause)
        raise


def connecting(url: str, allow_remote: bool) -> Errand:
    """The errand for this URL's host and port."""
    parts = urlsplit(url)
    usual_port = 443 if parts.scheme == "https" else 80
    return Errand(__name__, "connect", (parts.hostname, parts.port or usual_port, allow_remote))


def connect(host: str, port: int, allow_remote: bool) -> socket.socket:
    """Connects to the first of the host's addresses that answers. Runs in the porter.

    Without `allow_remote` only loopback addresses are tried, whatever the name resolves to.
    """
    fault = OSError(f"{host} is not on this machine")
    for *_, socket_address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        address = str(socket_address[0])
        if not allow_remote and not ipaddress.ip_address(address).is_loopback:
            continue
        try:
            return socket.create_connection((address, port), timeout=_SECONDS_TO_CONNECT)
        except OSError as error:
            fault = error
    raise fault
