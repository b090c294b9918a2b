"""Finds out which seal is really in force, by trying what should be denied."""

import errno
import os
from typing import Literal, NamedTuple

from stackroom.seal.denying import hook, seccomp
from stackroom.seal.denying.seccomp import syscall

_AF_UNIX = 1
_SOCK_STREAM = 1
_NO_SUCH_SOCKET = -1


class Level(NamedTuple):
    """How strongly the process is sealed, as `status` shows it."""

    name: Literal["kernel", "hook", "none"]
    detail: str


def level(every_thread_bound: bool = True) -> Level:
    """The level in force. No test shows whether Landlock binds other threads, so that is given."""
    if _kernel_denies_the_network():
        return Level("kernel", f"network denied by seccomp; {_describe_files(every_thread_bound)}")
    if hook.is_in_force():
        reach = "only Python code is stopped from using the network; native libraries are not"
        return Level("hook", f"a Python audit hook: {reach}")
    return Level("none", "this process is not sealed")


def _kernel_denies_the_network() -> bool:
    if not seccomp.is_supported():
        return False
    # The filter denies every family of socket. A local one is tried, so that someone who traces
    # the process sees no attempt on the network.
    denies_sockets = _is_denied("socket", _AF_UNIX, _SOCK_STREAM, 0)
    return denies_sockets and _is_denied("listen", _NO_SUCH_SOCKET, 0)


def _is_denied(call: str, *arguments: int) -> bool:
    try:
        handle = syscall(seccomp.number_of(call), *arguments)
    except OSError as error:
        return error.errno == errno.EPERM
    os.close(handle)
    return False


def _describe_files(every_thread_bound: bool) -> str:
    try:
        os.listdir("/")
    except PermissionError:
        if every_thread_bound:
            return "files confined by Landlock"
        return "files confined by Landlock on threads started since"
    return "files not confined, which takes Landlock"
