"""The connections that the porter may make: to an endpoint that the settings name."""

import ipaddress
import socket
from urllib.parse import urlsplit

from stackroom.seal.porter import Errand


def connect(host: str, port: int, allow_remote: bool) -> socket.socket:
    """Runs in the porter."""
    fault = OSError(f"{host} is not on this machine")
    for *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
        if allow_remote or ipaddress.ip_address(address[0]).is_loopback:
            try:
                return socket.create_connection((str(address[0]), port), timeout=3)
            except OSError as error:
                fault = error
    raise fault


def connecting(url: str, allow_remote: bool) -> Errand:
    parts = urlsplit(url)
    return Errand(
        __name__,
        "connect",
        (parts.hostname, parts.port or {"https": 443}.get(parts.scheme, 80), allow_remote),
    )
