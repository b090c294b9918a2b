"""The errand that connects to an endpoint which the settings name."""

import ipaddress
import socket
from urllib.parse import urlsplit

from stackroom.seal.errands import Errand

_SECONDS_TO_CONNECT = 3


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
