"""Tells this machine from others, so that two of them never share a collection on a server."""

import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from stackroom.system import locations

_SYSTEM_ID_FILE = Path("/etc/machine-id")  # on Linux only, and not in every container


def machine_id() -> str:
    """The system's id or, where there is none, a random one that is made once and stored."""
    return _system_id() or _stored_id()


def _system_id() -> str:
    with suppress(OSError):
        return _SYSTEM_ID_FILE.read_text("ascii").strip()
    return ""


def _stored_id() -> str:
    folder = locations.private_folder(locations.data() / "identity")
    file = folder / "machine-id"
    with FileLock(folder / ".lock"):
        if not file.exists():
            locations.write_atomically(file, secrets.token_hex(16).encode())
    return file.read_text("ascii")
