"""Where the kernel offers no filter: a guard against mistakes in Python code. It is not a wall."""

import errno
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_EVENTS = {
    f"socket.{name}"
    for name in ("connect", "sendto", "sendmsg", "getaddrinfo", "gethostbyname", "gethostbyaddr")
}
_PROBE = "stackroom.selftest"
_thread = threading.local()


def _guard(event: str, arguments: tuple[object, ...]) -> None:
    is_watched = event == _PROBE or (event in _EVENTS and not getattr(_thread, "on_errand", False))
    # Windows makes the socket pair that asyncio needs by connecting to itself.
    if is_watched and "socketpair" not in sys._getframe(1).f_code.co_name:
        raise PermissionError(errno.EPERM, "this process is sealed, and may not use the network")


def apply() -> None:
    sys.addaudithook(_guard)


def is_in_force() -> bool:
    try:
        sys.audit(_PROBE)
    except PermissionError:
        return True
    return False


@contextmanager
def on_errand() -> Iterator[None]:
    """Lets this thread do what the porter would do on Linux."""
    _thread.on_errand = True
    try:
        yield
    finally:
        _thread.on_errand = False
