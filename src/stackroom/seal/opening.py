"""Opens what lies below a searched folder without ever following a link.

A file or folder that is swapped for a link therefore cannot lead outside. Each function takes the
searched folder as `root`, and the `names` that lead down from it.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stackroom.seal.channel import Channel
from stackroom.system import windows

_SECONDS_FOR_THE_BROKER = 30

file_broker: Channel | None = None  # set by the seal; see file_broker.py


@contextmanager
def open_file(root: Path, names: Sequence[str]) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    """Opens a regular file for reading, and gives its status too."""
    handle = open_below(root, names)
    try:
        status = os.fstat(handle)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(handle, "rb", closefd=False) as stream:
            yield stream, status
    finally:
        os.close(handle)


@contextmanager
def list_folder(root: Path, names: Sequence[str]) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Gives a folder's entries, as `os.scandir` does."""
    if sys.platform == "win32":  # where a folder cannot be opened
        with os.scandir(root.joinpath(*names)) as entries:
            yield entries
    else:
        handle = open_below(root, names)
        try:
            with os.scandir(handle) as entries:
                yield entries
        finally:
            os.close(handle)


def status_of(root: Path, folder: Sequence[str], name: str) -> os.stat_result | None:
    """The status of one name in a folder, or None if there is none. The folder is not listed."""
    handle = None if sys.platform == "win32" else open_below(root, folder)
    try:
        return os.lstat(root.joinpath(*folder, name) if handle is None else name, dir_fd=handle)
    except FileNotFoundError:
        return None
    finally:
        if handle is not None:
            os.close(handle)


def open_below(root: Path, names: Sequence[str]) -> int:
    """A file descriptor for reading. If this process is denied, the file broker is asked."""
    try:
        return _open_directly(root, names)
    except PermissionError:
        if file_broker is None:
            raise
    return ask_broker(["open", str(root), list(names)])


def ask_broker(request: object) -> int:
    """The file descriptor that the file broker gives. Raises `OSError`."""
    assert file_broker
    reply = file_broker.ask(request, timeout=_SECONDS_FOR_THE_BROKER)
    if reply.handle is None:
        # With no fault either, the descriptor was dropped because this process has too many.
        code = reply.fault or errno.EMFILE
        raise OSError(code, os.strerror(code))
    return reply.handle


def _open_directly(root: Path, names: Sequence[str]) -> int:
    if sys.platform == "win32":
        path = root.joinpath(*names)
        if Path(os.path.realpath(path)) != path:
            raise OSError(errno.ELOOP, "it is a link")
        return windows.open_shared(path)
    # O_NOFOLLOW checks only the last name of a path, so the names are opened one at a time.
    # O_NONBLOCK is there because opening a pipe would otherwise wait for a writer.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    handle = os.open(root, flags)
    for name in names:
        parent = handle
        try:
            handle = os.open(name, flags, dir_fd=parent)
        finally:
            os.close(parent)
    return handle
