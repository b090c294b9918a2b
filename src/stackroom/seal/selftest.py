"""Finds out what is really in force, by trying what should be denied."""

import errno
import os
from typing import NamedTuple

from stackroom.seal import hook, seccomp

# The filter denies every family. A local one is tried, so that a trace shows no reach for the network.
_UNIX, _STREAM = 1, 1


class Level(NamedTuple):
    name: str  # "kernel", "hook" or "none"
    detail: str


def level(every_thread_bound: bool = True) -> Level:
    if (
        seccomp.is_supported()
        and _is_denied("socket", _UNIX, _STREAM, 0)
        and _is_denied("listen", -1, 0)
    ):
        try:
            os.listdir("/")
        except PermissionError:
            files = "files confined by Landlock" + (
                "" if every_thread_bound else " on threads started since"
            )
        else:
            files = "files not confined, which takes Landlock"
        return Level("kernel", f"network denied by seccomp; {files}")
    if hook.is_in_force():
        return Level("hook", "a Python audit hook: a guard against mistakes, not a wall")
    return Level("none", "this process is not sealed")


def _is_denied(call: str, *arguments: int) -> bool:
    try:
        os.close(seccomp.syscall(seccomp.number_of(call), *arguments))
    except OSError as error:
        return error.errno == errno.EPERM
    return False
