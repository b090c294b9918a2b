"""Gets an HTTP server its socket and its token. Neither can be had once the seal is set."""

import os
import secrets
import socket

from filelock import FileLock

from stackroom.errors import SettingsError, StackroomError
from stackroom.system import locations


class _Listener(socket.socket):
    """A socket that is listening already."""

    def listen(self, backlog: int = 0, /) -> None:
        """Does nothing. asyncio calls this again as it starts, and the seal would deny that."""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise StackroomError(
            f"cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port"
        ) from error
    return _Listener(fileno=listening.detach())


def address(host: str, port: int) -> str:
    """The URL of the server at this host and port."""
    host_in_url = f"[{host}]" if _is_ipv6(host) else host
    return f"http://{host_in_url}:{port}"


def _is_ipv6(host: str) -> bool:
    return ":" in host


def token() -> str:
    """The bearer token: `STACKROOM_TOKEN`, or else one that is made once and kept private."""
    value = os.environ.get("STACKROOM_TOKEN", "").strip() or _stored_token()
    if not (value.isascii() and value.isprintable()):
        raise SettingsError("the token must be printable ASCII, to fit in an HTTP header")
    return value


def _stored_token() -> str:
    folder = locations.private_folder(locations.config())
    file = folder / "token"
    with FileLock(folder / "token.lock"):  # so that two first starts agree on one token
        has_token = file.exists() and file.read_bytes().strip()
        if not has_token:
            locations.write_atomically(file, secrets.token_urlsafe(32).encode())
        return file.read_text("utf-8").strip()
