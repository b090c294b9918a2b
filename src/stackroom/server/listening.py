"""What an HTTP server must have in hand before the seal: its socket and its token."""

import os
import secrets
import socket

from filelock import FileLock

from stackroom import locations
from stackroom.errors import SettingsError, StackroomError


class _Listener(socket.socket):
    def listen(self, backlog: int = 0, /) -> None:
        """It is listening already. asyncio would ask again, which the seal denies."""


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = _Listener(
            fileno=socket.create_server((host, port), family=family, backlog=512).detach()
        )
    except OSError as error:
        raise StackroomError(
            f"cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port"
        ) from error
    return listener


def address(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def token() -> str:
    """`STACKROOM_TOKEN`, or else one that is made once and kept in a private file."""
    file = locations.config() / "token"
    if not (value := os.environ.get("STACKROOM_TOKEN", "").strip()):
        with FileLock(locations.private_folder(file.parent) / "token.lock"):
            if not (file.exists() and file.read_bytes().strip()):
                locations.write_atomically(file, secrets.token_urlsafe(32).encode())
            value = file.read_text("utf-8").strip()
    if not (value.isascii() and value.isprintable()):
        raise SettingsError("the token must be printable ASCII, to fit in an HTTP header")
    return value
