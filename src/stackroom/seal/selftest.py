"""Finds out what is really in force, by trying what should be denied."""

import errno
import os
import socket
from typing import NamedTuple

from stackroom.seal import hook, seccomp


class Level(NamedTuple):
    name: str  # "kernel", "hook" or "none"
    detail: str


def level(every_thread_bound: bool = True) -> Level:
    if seccomp.is_supported() and all(map(_is_denied, (socket.AF_INET, socket.AF_INET6, 1))):
        try:
            os.listdir("/")
        except PermissionError:
            files = "files confined by Landlock" + ("" if every_thread_bound else " on threads started since")
        else:
            files = "files not confined, which takes Landlock"
        return Level("kernel", f"network denied by seccomp; {files}")
    if hook.is_in_force():
        return Level("hook", "a Python audit hook: a guard against mistakes, not a wall")
    return Level("none", "this process is not sealed")


def _is_denied(family: int) -> bool:
    try:
        os.close(seccomp.syscall(seccomp.number_of("socket"), int(family), int(socket.SOCK_STREAM), 0))
    except OSError as error:
        return error.errno == errno.EPERM
    return False
