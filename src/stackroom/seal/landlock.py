"""Kernel rules on which files a process may read and write."""

import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

from stackroom.seal.seccomp import syscall

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES_OR_SOCKETS = 1 << 6 | 1 << 9 | 1 << 10 | 1 << 11
_READ, _ON_FILES = _EXECUTE | _READ_FILE | _READ_FOLDER, _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_ALL_THREADS = 8


def version() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return syscall(_CREATE, None, 0, 1)
    except OSError:
        return 0


def apply(read: Iterable[Path], write: Iterable[Path]) -> bool:
    """Says whether every thread is bound. Older kernels bind only this one, and those that it goes on to start."""
    if sys.platform != "linux" or not (abi := version()):
        return False
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    scoped = 3 if abi >= 6 else 0  # no signals or abstract sockets to processes outside
    rules = syscall(_CREATE, struct.pack("QQQ", handled, 0, scoped), 24 if scoped else 8, 0)
    try:
        for paths, access in ((read, _READ), (write, handled & ~_MAKE_DEVICES_OR_SOCKETS & ~_EXECUTE)):
            for path in paths:
                try:
                    handle = os.open(path, os.O_PATH)
                except OSError:
                    continue
                allowed = access & handled & (~0 if os.path.isdir(path) else _ON_FILES)
                syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
                os.close(handle)
        syscall(_RESTRICT, rules, _ALL_THREADS if abi >= 8 else 0)
    finally:
        os.close(rules)
    return abi >= 8 or len(os.listdir("/proc/self/task")) == 1
