"""Opens what lies below a root without ever following a link, so nothing outside can be swapped in."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stackroom.seal.channel import Channel

doorman: Channel | None = None  # set by the seal; see doorman.py


def open_below(root: Path, names: Sequence[str]) -> int:
    try:
        return _open_below(root, names)
    except PermissionError:
        if not doorman:
            raise
    code, handle = doorman.ask([str(root), list(names)], timeout=30)
    if handle is None:
        raise OSError(code, os.strerror(code))
    return handle


def _open_below(root: Path, names: Sequence[str]) -> int:
    if sys.platform == "win32":
        if Path(os.path.realpath(path := root.joinpath(*names))) != path:
            raise OSError(errno.ELOOP, "it is a link")
        return os.open(path, os.O_RDONLY | os.O_BINARY)
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY  # opening a pipe must not wait for a writer
    handle = os.open(root, flags)
    for name in names:
        try:
            below = os.open(name, flags, dir_fd=handle)
        finally:
            os.close(handle)
        handle = below
    return handle


@contextmanager
def open_file(root: Path, names: Sequence[str]) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    handle = open_below(root, names)
    try:
        if not stat.S_ISREG((status := os.fstat(handle)).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(handle, "rb", closefd=False) as stream:
            yield stream, status
    finally:
        os.close(handle)


@contextmanager
def list_folder(root: Path, names: Sequence[str]) -> Iterator[Iterator[os.DirEntry[str]]]:
    handle = root.joinpath(*names) if sys.platform == "win32" else open_below(root, names)
    try:
        with os.scandir(handle) as entries:
            yield entries
    finally:
        if isinstance(handle, int):
            os.close(handle)


def stamp(status: os.stat_result) -> str:
    """Differs whenever the content may: the change time catches an edit that puts the modification time back."""
    return f"{status.st_size} {status.st_mtime_ns} {0 if sys.platform == 'win32' else status.st_ctime_ns}"


def settled_stamp(status: os.stat_result) -> str:
    """Empty, and so equal to no stamp, while another write could still fall within the same tick of the clock."""
    tick = 2.0 if status.st_mtime_ns % 10_000_000 == 0 else 0.02
    return "" if abs(time.time() - status.st_mtime) < tick else stamp(status)
