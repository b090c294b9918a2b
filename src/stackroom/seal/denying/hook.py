"""An audit hook that denies the network, for systems where the kernel offers no filter.

Only Python code is stopped from using the network; native libraries and child processes are not.
"""

import errno
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_NETWORK_EVENTS = {
    "socket.connect",
    "socket.sendto",
    "socket.sendmsg",
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "socket.gethostbyaddr",
    "socket.getnameinfo",
}
_SELFTEST_EVENT = "stackroom.selftest"


class _ThreadState(threading.local):
    is_on_errand = False


_this_thread = _ThreadState()


def apply() -> None:
    """Installs the hook. Python has no way to remove it again."""
    sys.addaudithook(_deny_network)
    if sys.platform == "win32":
        _audit_overlapped_calls()


def _audit_overlapped_calls() -> None:
    """On Windows, asyncio connects through `_overlapped`, which raises no audit event by itself."""
    module: Any = importlib.import_module("_overlapped")
    real_operation, real_connect = module.Overlapped, module.WSAConnect

    class AuditedOperation:
        def __init__(self, *arguments: object) -> None:
            self._operation = real_operation(*arguments)

        def __getattr__(self, name: str) -> object:
            if name in ("ConnectEx", "WSASendTo"):
                sys.audit("socket.connect", None, None)
            return getattr(self._operation, name)

    def audited_connect(handle: int, address: object) -> None:
        sys.audit("socket.connect", None, address)
        real_connect(handle, address)

    module.Overlapped, module.WSAConnect = AuditedOperation, audited_connect


def is_in_force() -> bool:
    try:
        sys.audit(_SELFTEST_EVENT)
    except PermissionError:
        return True
    return False


@contextmanager
def on_errand() -> Iterator[None]:
    """Lets this thread use the network, to run an errand where there is no porter."""
    _this_thread.is_on_errand = True
    try:
        yield
    finally:
        _this_thread.is_on_errand = False


def _deny_network(event: str, arguments: tuple[object, ...]) -> None:
    """Python calls this for every audited event, and an exception from it stops the action."""
    is_denied = event in _NETWORK_EVENTS and not _this_thread.is_on_errand
    if not is_denied and event != _SELFTEST_EVENT:
        return
    # With no address, `sendmsg` writes to a socket that is already connected, just as `send` does.
    # Since Python 3.12, asyncio sends the rest of a long reply that way.
    if event == "socket.sendmsg" and arguments[1] is None:
        return
    # Windows makes the socket pair that asyncio needs by connecting to itself.
    caller = sys._getframe(1).f_code.co_name
    if "socketpair" in caller:
        return
    raise PermissionError(errno.EPERM, "this process is sealed, and may not use the network")
